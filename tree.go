package dsfs

import (
	"context"
	"io"
	"io/fs"
	"path"
	"strings"

	"dsfs/internal/stack"
	"dsfs/internal/vfs"
)

// Tree is the files of some sources. It is safe for concurrent use.
type Tree struct {
	holder
}

// holder keeps the name of the embedded field unexported.
type holder = stack.Holder

func (t *Tree) stack() *stack.Stack { return stack.Of(&t.holder) }

var _ interface {
	fs.ReadFileFS
	fs.ReadLinkFS
	io.Closer
} = (*Tree)(nil)

// Close ends all calls, and saves unfinished scans for a later process. From
// then on, the tree and its files give fs.ErrClosed.
func (t *Tree) Close() error {
	t.stack().Close()
	return nil
}

// Open is OpenContext with no context of its own. Its result is a *File.
func (t *Tree) Open(name string) (fs.File, error) {
	f, err := t.OpenContext(context.Background(), name)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// OpenContext opens a file or a folder, following links. A file is pinned to the
// version that its objects have now. Once ctx ends, calls on it fail.
func (t *Tree) OpenContext(ctx context.Context, name string) (*File, error) {
	f := t.newFile(ctx, name)
	if err := f.open(); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// ReadFile reads a whole file. Unlike a Stat and then a Read, it decodes once.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	f, err := t.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

// Lstat describes a name without following it. Only archives hold links.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	f, err := t.lookup("lstat", name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Stat()
}

// ReadLink gives the target of a link, which is relative and inside its archive.
func (t *Tree) ReadLink(name string) (string, error) {
	f, err := t.lookup("readlink", name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if f.node.Entry.Link == "" {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	return f.node.Entry.Link, nil
}

// lookup finds a name, and neither follows nor pins it.
func (t *Tree) lookup(op, name string) (*File, error) {
	f := t.newFile(context.Background(), name)
	err := f.do(op, vfs.NeedLookup, func() (err error) {
		if !validPath(name) {
			return fs.ErrInvalid
		}
		n, err := f.node.Resolve(f.ctx, path.Dir(name))
		if err == nil && name != "." {
			n, err = n.Lookup(f.ctx, path.Base(name))
		}
		if err == nil {
			f.node = n
		}
		return err
	})
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// validPath is fs.ValidPath, but allows the names that are not UTF-8, which
// folders and archives may hold.
func validPath(name string) bool { return fs.ValidPath(strings.ToValidUTF8(name, "?")) }
