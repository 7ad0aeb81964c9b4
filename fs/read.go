//go:build linux

package fs

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// Open never waits. Even a cold file is read through the page cache, which
// turns a program's small reads into few large ones, and lets mmap and sendfile
// work. A handle needs no state, so its number is the thread that opened it.
func (fs *fileSystem) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	n := fs.nodes.live(in.NodeId)
	if n == nil {
		return errStale
	}
	n.mu.Lock()
	n.openers = append(n.openers, in.Pid)
	n.mu.Unlock()
	if fs.nodes.get(n.id) == nil {
		return errStale // swept away just now
	}
	fs.openFiles.Add(1)
	out.Fh, out.OpenFlags = uint64(in.Pid), fuse.FOPEN_KEEP_CACHE
	if fs.ScanAhead {
		fs.ahead.opened(n)
	}
	return fuse.OK
}

func (fs *fileSystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	fs.openFiles.Add(-1)
	n := fs.nodes.get(in.NodeId)
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if i := slices.Index(n.openers, uint32(in.Fh)); i >= 0 {
		n.openers = slices.Delete(n.openers, i, i+1)
	}
}

// Read gives all that was asked for, or all up to the true end, or an error:
// the kernel takes a short reply for the end of the file.
func (fs *fileSystem) Read(interrupt <-chan struct{}, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	n := fs.nodes.get(in.NodeId)
	if n == nil {
		return nil, errStale
	}
	off := int64(in.Offset)
	if status := n.refusal(in); status != fuse.OK {
		return nil, status
	}
	c := fs.begin(interrupt, &in.InHeader, n, NeedData)
	defer c.end()
	c.paged = in.ReadFlags&fuse.READ_LOCKOWNER == 0
	got, err := fs.read(c, buf, off)
	if err != nil {
		if c.paged && errors.Is(err, fault.ErrUnavailable) {
			n.noteOutage(in)
		}
		return nil, fs.fail(c, err, off+int64(len(buf))-1) // the fault may lie as late as that
	}
	fs.account(n, off, got, got < len(buf))
	if got == len(buf) {
		return nil, fuse.OK // go-fuse sends buf as it is, with no allocation
	}
	return fuse.ReadResultData(buf[:got]), fuse.OK
}

func (fs *fileSystem) read(c *call, buf []byte, off int64) (int, error) {
	n := c.node
	file, err := n.pin(c, tree.Wait)
	if err != nil {
		return 0, err
	}
	got, err := file.ReadAt(c, buf, off, tree.Plan{})
	if err != nil && err != io.EOF {
		return 0, err
	}
	if got == len(buf) {
		return got, nil
	}
	if err := fs.learn(c, tree.Wait, n); err != nil {
		return 0, err
	}
	if size := n.state().size; off+int64(got) != max(size, off) {
		return 0, fmt.Errorf("%w: the content ends at %d, but its size is %d", fault.ErrCorrupt, off+int64(got), size)
	}
	return got, fs.settle(c, 2)
}

// account notes a read that succeeded.
func (fs *fileSystem) account(n *node, off int64, got int, atEnd bool) {
	fs.reads.Add(1)
	fs.served.Add(int64(got))
	served, size := n.served.Add(int64(got)), n.state().size
	end := off + int64(got)
	if atEnd || end == size {
		end = tree.End
	}
	fs.failures.succeeded(n, off, end)
	// Reaching the end is not enough, since tail does that.
	if fs.ScanAhead && size != unknown && served >= size && n.served.CompareAndSwap(served, 0) {
		fs.ahead.finished(n, size)
	}
}

// outage is a stretch of readahead that failed after the whole retry budget.
// The kernel follows that with a read of the one page it needs, which should
// not make the program sit through the budget again.
type outage struct {
	pid      uint32
	from, to uint64
	expires  time.Time
}

func (n *node) noteOutage(in *fuse.ReadIn) {
	n.mu.Lock()
	defer n.mu.Unlock()
	now := time.Now()
	n.outages = slices.DeleteFunc(n.outages, func(o outage) bool { return now.After(o.expires) })
	n.outages = append(n.outages, outage{in.Pid, in.Offset, in.Offset + uint64(in.Size), now.Add(time.Second)})
}

// refusal gives the error for a read that is not worth trying.
func (n *node) refusal(in *fuse.ReadIn) fuse.Status {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.death != nil {
		return statusOf(n.death)
	}
	for _, o := range n.outages {
		if o.pid == in.Pid && o.from <= in.Offset && in.Offset < o.to && time.Now().Before(o.expires) {
			n.outages = slices.DeleteFunc(n.outages, func(o outage) bool { return o.pid == in.Pid })
			return fuse.EIO
		}
	}
	return fuse.OK
}
