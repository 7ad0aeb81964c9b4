//go:build linux

package fs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/tree"
	"dsfs/internal/vfs"
)

const (
	// coldSize is what the kernel believes of a cold file: 1 PiB.
	coldSize = 1 << 50
	// cacheTime is how long the kernel may keep what cannot change.
	cacheTime = time.Hour
	// blockSize is the buffer size that Python and C's stdio choose.
	blockSize = 1 << 20
	// briefTime bounds what `ls -l` spends on one file. After such a wait, the
	// folder's other files get no request for slowTime, so that a dead store
	// costs a listing one pause and not one for each name.
	briefTime = 3 * time.Second
	slowTime  = 10 * time.Second
)

func (fs *fileSystem) GetAttr(interrupt <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	if in.NodeId == testID {
		return fs.testPlaceholder(in, &out.Attr)
	}
	n := fs.nodes.live(in.NodeId)
	if n == nil {
		return errStale
	}
	if n.needsMeasuring() {
		c := fs.begin(interrupt, &in.InHeader, n, vfs.NeedScan)
		defer c.end()
		shown, status := fs.measure(c, fs.roleOf(c, in))
		if status != fuse.OK {
			return status
		}
		fs.publishSize(n)
		given, status := fs.placeholder(n, shown, &out.Attr)
		if given {
			return status
		}
		if err := fs.settle(c, 1); err != nil {
			return fs.status(c, err)
		}
	}
	out.SetTimeout(fs.describe(n, &out.Attr))
	return fuse.OK
}

// needsMeasuring reports whether a stat of the node is of concern to the tree: the
// kernel lacks the file's size, or reading ahead wants to hear that it is used.
func (n *node) needsMeasuring() bool {
	if n.Entry.Open == nil {
		return false
	}
	_, settled := n.kernelSize()
	return !settled || n.Expected()
}

// roleOf decides what the caller of a GETATTR may be told.
func (fs *fileSystem) roleOf(c *call, in *fuse.GetAttrIn) role {
	switch {
	case in.Flags()&fuse.FUSE_GETATTR_FH != 0:
		return exacting // the kernel is asking, for lseek
	case fs.Sizes == SizesStream || c.node.Entry.Stream:
		return min(c.process().role(), dated)
	case fs.Sizes == SizesExact:
		return exacting
	}
	r := c.process().role()
	if r == shell && c.node.openedBy(c.pid) {
		return exacting // `source` reads as many bytes as fstat says
	}
	if r == exacting && c.node.KnownSize() == tree.Unknown {
		return fs.roleByCallSite(c)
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
// caller sees damage here; the others meet the error on reading.
func (fs *fileSystem) measure(c *call, r role) (shown uint64, status fuse.Status) {
	n := c.node
	switch r {
	case exacting:
		stopPrefill := fs.prefill(c)
		defer stopPrefill()
		c.noteSizeQuestion()
		_, err := n.WaitForSize(c, c.reader())
		c.explainSurvey()
		status = fs.status(c, err)
		if status == fuse.ENOENT && n.State().File != nil {
			return 0, fuse.EIO // it was there a moment ago, and must not just vanish
		}
		return 0, status
	case shell:
		return 1, fs.probe(c)
	case dated:
		status = fs.status(c, n.PinForTime(c, c.reader()))
		if status != fuse.OK {
			return 0, status
		}
	}
	fs.measureCheaply(c)
	return 0, fuse.OK
}

// measureFirst learns the size of a node that the kernel has not heard of yet.
func (fs *fileSystem) measureFirst(interrupt <-chan struct{}, in *fuse.InHeader, n *node) fuse.Status {
	c := fs.begin(interrupt, in, n, vfs.NeedScan)
	defer c.end()
	_, status := fs.measure(c, exacting)
	n.size = n.State().Size
	n.settled = true
	return status
}

// measureCheaply learns the node's size from what its folder's files share.
func (fs *fileSystem) measureCheaply(c *call) {
	fs.briefly(c, tree.Listing, func(ctx context.Context, effort tree.Effort) error {
		_, err := c.node.Size(ctx, effort)
		return err
	})
}

// briefly runs work for a caller that must not be kept waiting, and reports
// whether it succeeded.
func (fs *fileSystem) briefly(c *call, effort tree.Effort, work func(context.Context, tree.Effort) error) bool {
	folder := c.node.parent
	if time.Now().Unix() < folder.slowUntil.Load() {
		effort = tree.Instant
	}
	ctx, cancel := context.WithTimeout(c, briefTime)
	defer cancel()
	err := work(ctx, effort)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		folder.slowUntil.Store(time.Now().Add(slowTime).Unix())
	}
	return fs.status(c, err) == fuse.OK
}

// probe reads a cold file's first byte, because `[ -f ]` must be false for a
// missing object, and `[ -s ]` for a view or a filter that turns out to be empty.
func (fs *fileSystem) probe(c *call) fuse.Status {
	n := c.node
	_, err := n.Pin(c, tree.Wait)
	if fs.status(c, err) == fuse.ENOENT {
		return fuse.ENOENT
	}
	if err == nil {
		fs.measureCheaply(c)
		if n.State().Size == tree.Unknown {
			_, err = n.Read(c, c.reader(), make([]byte, 1), 0, tree.Plan{})
		}
	}
	status := fs.status(c, err)
	if c.Err() != nil {
		return status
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
	if n.size != tree.Unknown {
		return false, fuse.OK
	}
	attr.Size = shown
	return true, fs.invalidate(n)
}

// invalidate drops the kernel's attributes for n, and no page.
func (fs *fileSystem) invalidate(n *node) fuse.Status { return fs.notify(n.id) }

// describe fills in what the kernel should believe, and says for how long.
func (fs *fileSystem) describe(n *node, attr *fuse.Attr) time.Duration {
	// One link tells find that a folder's subfolders have not been counted.
	*attr = fuse.Attr{Ino: n.Key, Mode: modeOf(n.Entry), Nlink: 1, Owner: fs.owner, Blksize: blockSize}
	state := n.State()
	modified := fs.mounted
	size, settled := n.kernelSize()
	if state.File != nil {
		if stored := state.File.Info().ModTime; stored.Unix() >= 0 {
			modified = stored
		}
	}
	attr.SetTimes(&modified, &modified, &modified)
	switch {
	case n.Entry.Open == nil:
		attr.Size = uint64(len(n.Entry.Link))
		return cacheTime
	case size == tree.Unknown:
		attr.Size = coldSize
		attr.Mode |= unix.S_ISVTX
		return 0
	}
	// With fewer blocks than bytes, tar and cp would take it for a sparse file.
	attr.Blocks = uint64(size+511) / 512
	attr.Size = uint64(size)
	mayCache := settled && state.Death == nil && !n.Expected()
	if !mayCache {
		return 0
	}
	return cacheTime
}
