package dsfs

import (
	"context"
	"io/fs"
	"path"
	"time"

	"dsfs/internal/base/tree"
	"dsfs/internal/vfs"
)

func modeOf(entry tree.Entry) fs.FileMode {
	switch {
	case entry.Dir != nil:
		return fs.ModeDir | 0o555
	case entry.Open != nil:
		return 0o444
	}
	return fs.ModeSymlink | 0o777
}

type fileInfo struct {
	name     string
	mode     fs.FileMode
	size     int64
	modified time.Time
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return i.modified }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }
func (i fileInfo) String() string     { return fs.FormatFileInfo(i) }

type dirEntry struct {
	tree   *Tree
	folder string
	node   *vfs.Node
}

func (e dirEntry) Name() string               { return e.node.Entry.Name }
func (e dirEntry) IsDir() bool                { return e.Type().IsDir() }
func (e dirEntry) Type() fs.FileMode          { return modeOf(e.node.Entry).Type() }
func (e dirEntry) Info() (fs.FileInfo, error) { return e.tree.Lstat(path.Join(e.folder, e.Name())) }
func (e dirEntry) String() string             { return fs.FormatDirEntry(e) }

// ListedSize gives the size that `ls -l` would show under a mount, or -1 if that
// takes a scan. Once ctx has ended, it gives only a size that costs nothing.
func (e dirEntry) ListedSize(ctx context.Context) int64 {
	size := int64(tree.Unknown)
	if e.node.Entry.Open == nil {
		return size
	}
	f := e.tree.newFile(context.WithoutCancel(ctx), e.folder)
	defer f.Close()
	_ = f.do("stat", vfs.NeedLookup, func() error { // whoever opens the file meets its error
		if ctx.Err() == nil {
			_, _ = e.node.Size(ctx, tree.Listing)
		}
		size = e.node.KnownSize()
		return nil
	})
	return size
}
