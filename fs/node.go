//go:build linux

package fs

import (
	"container/list"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/vfs"
)

const errStale = fuse.Status(unix.ESTALE)

// node is one kernel inode. Its Key is its st_ino.
type node struct {
	*vfs.Node
	id     uint64 // the kernel's name for it, never reused
	parent *node

	// Guarded by the table.
	lookups uint64
	age     *list.Element

	calls     atomic.Int32 // requests at work on it
	slowUntil atomic.Int64 // for a folder: its files get no requests from `ls -l` before this Unix time

	mu       sync.Mutex
	size     int64 // what the kernel may be told; set once
	settled  bool  // the kernel has adopted size
	settling *settling
	openers  []uint32 // the thread that opened each handle
	outages  []outage
	survey   survey // for a folder
}

// newNode makes a node that the kernel has not heard of, so a size that is
// known already needs no settling.
func newNode(parent *node, child *vfs.Node) *node {
	n := &node{Node: child, parent: parent, size: tree.Unknown}
	if child.Entry.Open != nil {
		n.size = child.KnownSize()
		n.settled = n.size != tree.Unknown
	}
	return n
}

func (n *node) kernelSize() (size int64, settled bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.size, n.settled
}

func modeOf(entry tree.Entry) uint32 {
	switch {
	case entry.Dir != nil:
		return unix.S_IFDIR | 0o555
	case entry.Open != nil:
		return unix.S_IFREG | 0o444
	}
	return unix.S_IFLNK | 0o777
}

// status turns the result of a call into an errno.
func (fs *fileSystem) status(c *call, err error) fuse.Status {
	switch {
	case err == nil:
		return fuse.OK
	case fs.ctx.Err() != nil:
		return fuse.Status(unix.ENOTCONN)
	case fault.Fatal(err):
		if c.node.Entry.Open != nil {
			fs.invalidate(c.node) // so that the next stat is told, and looks up afresh
		}
		if errors.Is(err, fault.ErrChanged) {
			return errStale
		}
	case c.Err() != nil:
		return fuse.EINTR
	case errors.Is(err, os.ErrNotExist):
		return fuse.ENOENT
	case errors.Is(err, os.ErrPermission):
		return fuse.EACCES
	}
	return fuse.EIO
}
