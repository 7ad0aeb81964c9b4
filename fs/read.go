//go:build linux

package fs

import (
	"errors"
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/vfs"
)

// Open never waits. Even a cold file is read through the page cache, which
// turns a program's small reads into few large ones, and lets mmap and sendfile
// work. A handle needs no state, so its number is the thread that opened it.
func (fs *fileSystem) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if in.NodeId == testID {
		return fuse.OK
	}
	if in.Flags&(unix.O_ACCMODE|unix.O_TRUNC) != unix.O_RDONLY {
		return fuse.EROFS
	}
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
	n.Open()
	n.endSurvey(in.Pid)
	out.Fh = uint64(in.Pid)
	out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	return fuse.OK
}

func (fs *fileSystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	n := fs.nodes.get(in.NodeId)
	if n == nil {
		return
	}
	n.Release()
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
	if n.repeatsOutage(in) {
		return nil, fuse.EIO
	}
	c := fs.begin(interrupt, &in.InHeader, n, vfs.NeedData)
	defer c.end()
	c.paged = in.ReadFlags&fuse.READ_LOCKOWNER == 0
	// The kernel keeps what it reads for the page cache, so the daemon need not.
	got, err := n.Read(c, c.reader(), buf, int64(in.Offset), tree.Plan{Once: c.paged})
	if err == nil && got < len(buf) {
		fs.publishSize(n)
		err = fs.settle(c, 2)
	}
	if err != nil {
		if c.paged && errors.Is(err, fault.ErrUnavailable) {
			n.noteOutage(in)
		}
		return nil, fs.status(c, err)
	}
	if got == len(buf) {
		return nil, fuse.OK // go-fuse sends buf as it is, with no allocation
	}
	return fuse.ReadResultData(buf[:got]), fuse.OK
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

// repeatsOutage reports whether a read is that second one.
func (n *node) repeatsOutage(in *fuse.ReadIn) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, o := range n.outages {
		covered := o.from <= in.Offset && in.Offset < o.to
		if o.pid == in.Pid && covered && time.Now().Before(o.expires) {
			n.outages = slices.DeleteFunc(n.outages, func(o outage) bool { return o.pid == in.Pid })
			return true
		}
	}
	return false
}
