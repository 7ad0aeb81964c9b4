//go:build linux

package fs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/vfs"
)

// maxName is the longest name that every kernel's FUSE accepts.
const maxName = 1024

// listing is an open folder. An offset is a count of entries, so seekdir
// backwards lists the folder again.
type listing struct {
	mu     sync.Mutex
	cursor *vfs.Cursor
	// window holds the entries from offset start up to the cursor. The kernel
	// asks again for those that did not fit in the program's buffer.
	window []fuse.DirEntry
	start  uint64
	// failed is an error that came after some entries, and is still to be told.
	failed error
}

func (fs *fileSystem) OpenDir(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	n := fs.nodes.get(in.NodeId)
	if n == nil {
		return errStale
	}
	out.Fh = fs.lastHandle.Add(1)
	fs.listings.Store(out.Fh, &listing{cursor: n.List()})
	return fuse.OK
}

func (fs *fileSystem) ReleaseDir(in *fuse.ReleaseIn) {
	if l, ok := fs.listings.LoadAndDelete(in.Fh); ok {
		l.(*listing).close()
	}
}

func (l *listing) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cursor.Close()
}

func (fs *fileSystem) ReadDir(interrupt <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	n := fs.nodes.get(in.NodeId)
	l, ok := fs.listings.Load(in.Fh)
	if n == nil || !ok {
		return errStale
	}
	c := fs.begin(interrupt, &in.InHeader, n, vfs.NeedListing)
	defer c.end()
	if err := l.(*listing).read(c, in.Offset, out); err != nil {
		if status := fs.status(c, err); status != fuse.ENOENT {
			return status
		}
		return fuse.EIO // the C library takes ENOENT for the end of the folder
	}
	return fuse.OK
}

func (l *listing) read(c *call, offset uint64, out *fuse.DirEntryList) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := c.node
	if offset == 0 || offset < l.start || l.window == nil {
		l.rewind(n)
	}
	passed := min(offset-l.start, uint64(len(l.window)))
	l.window, l.start = slices.Delete(l.window, 0, int(passed)), l.start+passed
	for _, entry := range l.window {
		if !out.AddDirEntry(entry) {
			return nil
		}
	}
	if l.failed == nil {
		var unfit error
		before := l.cursor.Last()
		err := l.cursor.Walk(c, func(entry tree.Entry) bool {
			if unfit = checkName(entry.Name); unfit != nil {
				return false
			}
			before = entry.Name
			if l.start < offset {
				l.start++
				return true
			}
			dirent := fuse.DirEntry{Name: entry.Name, Mode: modeOf(entry), Ino: n.ChildKey(entry.Name)}
			l.window = append(l.window, dirent)
			return out.AddDirEntry(dirent)
		})
		if unfit != nil {
			n.Fail(c, unfit)
			l.cursor.MoveTo(before) // so that reading on cannot skip it
		}
		if err != nil && c.Err() != nil {
			return err
		}
		l.failed = cmp.Or(unfit, err)
	}
	if out.Offset > offset {
		return nil
	}
	err := l.failed
	l.failed = nil
	return err
}

func (l *listing) rewind(n *node) {
	l.cursor.MoveTo("")
	l.start, l.failed = 0, nil
	l.window = append(l.window[:0],
		fuse.DirEntry{Name: ".", Mode: unix.S_IFDIR, Ino: n.Key},
		fuse.DirEntry{Name: "..", Mode: unix.S_IFDIR, Ino: cmp.Or(n.parent, n).Key})
}

// checkName gives a cause to what the kernel would refuse without one.
func checkName(name string) error {
	if len(name) > maxName {
		return fmt.Errorf("%w: the name %.40q... is longer than %d bytes", fault.ErrLimit, name, maxName)
	}
	if name == "" || strings.ContainsAny(name, "/\x00") {
		return fmt.Errorf("%w: %q cannot be a file's name", fault.ErrUnsupported, name)
	}
	return nil
}
