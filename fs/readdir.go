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
		status := fs.status(c, err)
		if status == fuse.ENOENT {
			return fuse.EIO // the C library takes ENOENT for the end of the folder
		}
		return status
	}
	return fuse.OK
}

// read fills out with the entries from offset on.
func (l *listing) read(c *call, offset uint64, out *fuse.DirEntryList) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	startsOver := offset == 0 || offset < l.start
	if startsOver || l.window == nil {
		l.rewind(c.node)
	}
	passed := min(offset-l.start, uint64(len(l.window)))
	l.window = slices.Delete(l.window, 0, int(passed))
	l.start += passed
	for _, entry := range l.window {
		if !out.AddDirEntry(entry) {
			return nil
		}
	}
	if l.failed == nil {
		if err := l.advance(c, offset, out); err != nil {
			return err
		}
	}
	gaveEntries := out.Offset > offset
	if gaveEntries {
		return nil // a failure is told by the next call
	}
	err := l.failed
	l.failed = nil
	return err
}

// advance adds new entries to the window and to out, until that is full. It leaves
// a failure of the folder in l.failed, and returns only that of the call.
func (l *listing) advance(c *call, offset uint64, out *fuse.DirEntryList) error {
	n := c.node
	var badName error
	lastGood := l.cursor.Last()
	err := l.cursor.Walk(c, func(entry tree.Entry) bool {
		badName = checkName(entry.Name)
		if badName != nil {
			return false
		}
		lastGood = entry.Name
		if l.start < offset {
			l.start++
			return true
		}
		dirent := fuse.DirEntry{Name: entry.Name, Mode: modeOf(entry), Ino: n.ChildKey(entry.Name)}
		l.window = append(l.window, dirent)
		return out.AddDirEntry(dirent)
	})
	if badName != nil {
		n.Fail(c, badName)
		l.cursor.MoveTo(lastGood) // so that reading on cannot skip it
	}
	if err != nil && c.Err() != nil {
		return err
	}
	l.failed = cmp.Or(badName, err)
	return nil
}

func (l *listing) rewind(n *node) {
	l.cursor.MoveTo("")
	l.start = 0
	l.failed = nil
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
