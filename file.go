package dsfs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"sync"
	"syscall"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/vfs"
)

// File is an open file or folder. It is safe for concurrent use, and calls of
// ReadAt run in parallel. Its errors are *fs.PathError, or io.EOF at the true end.
type File struct {
	tree   *Tree
	name   string
	node   *vfs.Node
	client vfs.Client
	ctx    context.Context
	cancel context.CancelCauseFunc
	detach func() bool

	mu      sync.Mutex
	counted bool // node.Open has been called
	closed  bool
	offset  int64
	cursor  *vfs.Cursor
}

var _ interface {
	fs.ReadDirFile
	io.ReaderAt
	io.Seeker
} = (*File)(nil)

// newFile gives a File whose node is the root.
func (t *Tree) newFile(ctx context.Context, name string) *File {
	f := &File{tree: t, name: name, node: t.stack().Files().Root(), client: vfs.ClientOf(ctx)}
	f.ctx, f.cancel = context.WithCancelCause(ctx)
	whole := t.stack().Context()
	f.detach = context.AfterFunc(whole, func() { f.cancel(context.Cause(whole)) })
	return f
}

// do runs one call, unless the file or the tree has ended.
func (f *File) do(op string, need vfs.Need, work func() error) error {
	s := f.tree.stack()
	s.Enter()
	defer s.Leave()
	err := cmp.Or(context.Cause(s.Context()), context.Cause(f.ctx))
	if err == nil {
		defer f.client.Watch(f.node, f.name, need)()
		err = work()
		if err == nil {
			return nil
		}
		err = cmp.Or(context.Cause(f.ctx), err)
	}
	return &fs.PathError{Op: op, Path: f.name, Err: err}
}

func (f *File) open() error {
	return f.do("open", vfs.NeedLookup, func() error {
		if !validPath(f.name) {
			return fs.ErrInvalid
		}
		n, err := f.node.Resolve(f.ctx, f.name)
		if err != nil {
			return err
		}
		f.node = n
		if n.Entry.Open != nil {
			n.Open()
			f.counted = true
			_, err = n.Pin(f.ctx, tree.Wait)
		}
		return err
	})
}

// Close ends the calls that are waiting on the file.
func (f *File) Close() error {
	f.cancel(fs.ErrClosed)
	f.detach()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return &fs.PathError{Op: "close", Path: f.name, Err: fs.ErrClosed}
	}
	f.closed = true
	if f.counted {
		f.node.Release()
	}
	if f.cursor != nil {
		f.cursor.Close()
	}
	return nil
}

// Read never waits for a scan.
func (f *File) Read(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, err := f.ReadAt(p, f.offset)
	f.offset += int64(n)
	if n > 0 {
		return n, nil
	}
	return 0, err
}

// ReadAt fills p, or says why not. On a cold file it decodes as far as p reaches.
func (f *File) ReadAt(p []byte, off int64) (n int, err error) {
	err = f.do("read", vfs.NeedData, func() (err error) {
		switch {
		case f.node.Entry.Open == nil:
			return syscall.EISDIR
		case off < 0:
			return fs.ErrInvalid
		case len(p) > 0:
			off = min(off, math.MaxInt64/2) // so that no sum overflows
			n, err = f.node.Read(f.ctx, f.client.Reader, p, off, tree.Plan{})
		}
		return err
	})
	if err == nil && n < len(p) {
		return n, io.EOF
	}
	return n, err
}

// Seek waits for the scan of a cold file only with io.SeekEnd.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.do("seek", vfs.NeedScan, func() (err error) {
		var from int64
		switch {
		case f.node.Entry.Open == nil:
			return syscall.EISDIR
		case whence == io.SeekCurrent:
			from = f.offset
		case whence == io.SeekEnd:
			if from, err = f.node.WaitForSize(f.ctx, f.client.Reader); err != nil {
				return err
			}
		case whence != io.SeekStart:
			return fs.ErrInvalid
		}
		if from+offset < 0 {
			return fs.ErrInvalid
		}
		f.offset = from + offset
		return nil
	})
	return f.offset, err
}

// Stat waits for the scan of a cold file. Describe does not.
func (f *File) Stat() (fs.FileInfo, error) {
	info := fileInfo{name: path.Base(f.name), mode: modeOf(f.node.Entry), size: int64(len(f.node.Entry.Link))}
	err := f.do("stat", vfs.NeedScan, func() (err error) {
		if f.node.Entry.Open != nil {
			info.size, err = f.node.WaitForSize(f.ctx, f.client.Reader)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	info.modified = f.modTime()
	return info, nil
}

// Description is what can be said of a file without a scan.
type Description struct {
	IsDir bool
	// Size is -1 if it is not known yet.
	Size    int64
	ModTime time.Time
	// Version changes whenever the content does, and is the same on every
	// machine. It holds only letters and digits.
	Version string
	// Stream marks a file under @stream, whose reader would rather do without a
	// size than wait for it.
	Stream bool
}

// Describe may look for the file's index, but starts no long scan.
func (f *File) Describe() (Description, error) {
	d := Description{IsDir: f.node.Entry.Dir != nil, ModTime: f.modTime(), Stream: f.node.Entry.Stream}
	err := f.do("describe", vfs.NeedLookup, func() (err error) {
		if d.IsDir {
			return nil
		}
		id := f.node.State().File.ID()
		d.Version = fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q%q", id.Name, id.Version)))
		d.Size, err = f.node.Size(f.ctx, tree.PerFile)
		if errors.Is(err, fault.ErrWouldWait) {
			return nil
		}
		return err
	})
	return d, err
}

// CorpusID gives the id of the corpus behind a file of @join, as the option id= of
// that view takes it. It may ask for the version of each file of the corpus. It is
// empty for any other file, and if a server gives no versions.
func (f *File) CorpusID() (id string, err error) {
	err = f.do("id", vfs.NeedLookup, func() (err error) {
		id, err = f.node.CorpusID(f.ctx)
		return err
	})
	return id, err
}

// modTime is that of the stored object, or else the time of Open.
func (f *File) modTime() time.Time {
	if file := f.node.State().File; file != nil && !file.Info().ModTime.IsZero() {
		return file.Info().ModTime
	}
	return f.tree.stack().Opened()
}

// ReadDir lists a folder in name order. Views are not listed.
func (f *File) ReadDir(count int) ([]fs.DirEntry, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var entries []fs.DirEntry
	err := f.do("readdir", vfs.NeedListing, func() error {
		if f.node.Entry.Dir == nil {
			return syscall.ENOTDIR
		}
		if f.cursor == nil {
			f.cursor = f.node.List()
		}
		return f.cursor.Walk(f.ctx, func(entry tree.Entry) bool {
			entries = append(entries, dirEntry{f.tree, f.name, f.node.Child(entry)})
			return len(entries) != count
		})
	})
	if err == nil && count > 0 && len(entries) == 0 {
		return nil, io.EOF
	}
	return entries, err
}
