//go:build linux

package fs

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

const (
	// coldSize is what the kernel believes of a cold file: 1 PiB.
	coldSize = 1 << 50
	// cacheTime is how long the kernel may keep what cannot change.
	cacheTime = time.Hour
	// blockSize is the buffer size that Python and C's stdio choose.
	blockSize = 1 << 20
	// glanceTime bounds what `ls -l` spends on one file. After such a wait, the
	// folder's other files get no glance for slowTime, so that a dead store
	// costs a listing one pause and not one for each name.
	glanceTime = 3 * time.Second
	slowTime   = 10 * time.Second
)

func (fs *fileSystem) GetAttr(interrupt <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	n := fs.nodes.live(in.NodeId)
	if n == nil {
		return errStale
	}
	if n.entry.Open != nil && !n.state().settled {
		c := fs.begin(interrupt, &in.InHeader, n, NeedScan)
		defer c.end()
		shown, status := fs.measure(c, fs.roleOf(c, in))
		if status != fuse.OK {
			return status
		}
		if given, status := fs.placeholder(n, shown, &out.Attr); given {
			return status
		}
		if err := fs.settle(c, 1); err != nil {
			return fs.fail(c, err, tree.End)
		}
	}
	out.SetTimeout(fs.describe(n, &out.Attr))
	return fuse.OK
}

func (fs *fileSystem) roleOf(c *call, in *fuse.GetAttrIn) role {
	switch {
	case in.Flags()&fuse.FUSE_GETATTR_FH != 0:
		return exacting // the kernel is asking, for lseek
	case fs.Sizes == SizesExact:
		return exacting
	case fs.Sizes == SizesStream:
		return harmless
	}
	r := process(c.pid).role()
	if r == shell && c.node.openedBy(c.pid) {
		return exacting // `source` reads as many bytes as fstat says
	}
	return r
}

func (n *node) openedBy(pid uint32) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Contains(n.openers, pid)
}

// measure tries to learn the node's size, as hard as the caller's role
// requires, and gives the size to show if it stays unknown. Only an exacting
// caller sees a broken file fail here; the others meet the error on reading.
func (fs *fileSystem) measure(c *call, r role) (shown uint64, status fuse.Status) {
	switch r {
	case exacting:
		return 0, fs.waitForSize(c)
	case shell:
		if _, err := c.node.pin(c, tree.Wait); err != nil {
			if status := fs.fail(c, err, anywhere); status == fuse.ENOENT || c.Err() != nil {
				return 0, status
			}
			return 1, fuse.OK
		}
		fs.glance(c)
		return 1, fs.probe(c)
	}
	fs.glance(c)
	return 0, fuse.OK
}

func (fs *fileSystem) waitForSize(c *call) fuse.Status {
	n := c.node
	if fs.learn(c, tree.Instant, n) == nil {
		return fuse.OK
	}
	if _, err := n.pin(c, tree.Wait); err != nil {
		return fs.fail(c, err, anywhere)
	}
	fs.announce(c)
	if err := fs.learn(c, tree.Wait, n); err != nil {
		if status := fs.fail(c, err, tree.End); status != fuse.ENOENT {
			return status
		}
		return fuse.EIO // it was there a moment ago, and must not just vanish
	}
	fs.failures.succeeded(n, tree.End, tree.End)
	return fuse.OK
}

// glance learns the node's size if that is cheap.
func (fs *fileSystem) glance(c *call) {
	err := fs.briefly(c, tree.MetadataOnly, func(ctx context.Context, effort tree.Effort) error { return fs.learn(ctx, effort, c.node) })
	if err != nil {
		fs.fail(c, err, tree.End)
	}
}

// briefly runs work for a caller that must not be kept waiting. Running out of
// time or effort is not an error.
func (fs *fileSystem) briefly(c *call, effort tree.Effort, work func(context.Context, tree.Effort) error) error {
	folder := c.node.parent
	if time.Now().Unix() < folder.slowUntil.Load() {
		effort = tree.Instant
	}
	ctx, cancel := context.WithTimeout(c, glanceTime)
	defer cancel()
	err := work(ctx, effort)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		folder.slowUntil.Store(time.Now().Add(slowTime).Unix())
		return nil
	}
	if errors.Is(err, fault.ErrWouldWait) {
		return nil
	}
	return err
}

// probe reads a cold file's first byte, because `[ -s ]` must be false for a
// view or a filter that turns out to be empty.
func (fs *fileSystem) probe(c *call) fuse.Status {
	state := c.node.state()
	if state.size != unknown || state.death != nil {
		return fuse.OK
	}
	got, err := state.file.ReadAt(c, make([]byte, 1), 0, tree.Plan{Limit: 1})
	if err == io.EOF {
		if got == 0 {
			fs.setSize(c.node, 0)
		}
	} else if err != nil {
		if status := fs.fail(c, err, 0); c.Err() != nil {
			return status
		}
	}
	return fuse.OK
}

// placeholder describes a node that is still cold, with a size meant
// for the caller alone. The kernel passes a reply on, but does not adopt it, if
// the inode was invalidated since it asked.
func (fs *fileSystem) placeholder(n *node, shown uint64, attr *fuse.Attr) (given bool, status fuse.Status) {
	fs.describe(n, attr)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.size != unknown {
		return false, fuse.OK
	}
	attr.Size = shown
	return true, fs.invalidate(n)
}

// invalidate drops the kernel's attributes for n, and no page.
func (fs *fileSystem) invalidate(n *node) fuse.Status { return fs.kernel.InodeNotify(n.id, -1, 0) }

// describe fills in what the kernel should believe, and says for how long.
func (fs *fileSystem) describe(n *node, attr *fuse.Attr) time.Duration {
	// One link tells find that a folder's subfolders have not been counted.
	*attr = fuse.Attr{Ino: n.ino, Mode: modeOf(n.entry), Nlink: 1, Owner: fs.owner, Blksize: blockSize}
	state, modified := n.state(), fs.mounted
	if state.file != nil {
		if stored := state.file.Info().ModTime; stored.Unix() >= 0 {
			modified = stored
		}
	}
	attr.SetTimes(&modified, &modified, &modified)
	switch {
	case n.entry.Open == nil:
		attr.Size = uint64(len(n.entry.Link))
		return cacheTime
	case state.size == unknown:
		attr.Size = coldSize
		attr.Mode |= unix.S_ISVTX
		return 0
	}
	// With fewer blocks than bytes, tar and cp would take it for a sparse file.
	attr.Size, attr.Blocks = uint64(state.size), uint64(state.size+511)/512
	if !state.settled || state.death != nil {
		return 0
	}
	return cacheTime
}
