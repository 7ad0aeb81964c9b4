package dsfs

import (
	"io/fs"
	"path"
	"time"

	"dsfs/internal/base/tree"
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
	tree         *Tree
	folder, name string
	mode         fs.FileMode
}

func (e dirEntry) Name() string               { return e.name }
func (e dirEntry) IsDir() bool                { return e.mode.IsDir() }
func (e dirEntry) Type() fs.FileMode          { return e.mode.Type() }
func (e dirEntry) Info() (fs.FileInfo, error) { return e.tree.Lstat(path.Join(e.folder, e.name)) }
func (e dirEntry) String() string             { return fs.FormatDirEntry(e) }
