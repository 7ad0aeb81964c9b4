//go:build linux

package fs

import (
	"context"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"dsfs/internal/vfs"
)

// call is the context of one request. Most requests never wait, so it costs
// nothing until somebody asks for Done. From then on it is listed in status,
// and ends when its program is being stopped.
type call struct {
	fs    *fileSystem
	node  *node
	child string // the name being looked up
	need  vfs.Need
	pid   uint32
	paged bool // a read for the page cache
	// surveying says that its program is asking for the size of one file after another.
	surveying atomic.Bool

	mu        sync.Mutex
	interrupt <-chan struct{} // nil once the request has been answered
	waiting   context.Context
	cancel    context.CancelFunc
	timer     *time.Timer
}

var calls = sync.Pool{New: func() any { return new(call) }}

func (fs *fileSystem) begin(interrupt <-chan struct{}, in *fuse.InHeader, n *node, need vfs.Need) *call {
	n.calls.Add(1)
	c := calls.Get().(*call)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fs = fs
	c.node = n
	c.child = ""
	c.need = need
	c.pid = in.Pid
	c.paged = false
	c.surveying.Store(false)
	c.interrupt = interrupt
	return c
}

func (c *call) end() {
	c.node.calls.Add(-1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interrupt = nil
	if c.waiting == nil {
		c.node = nil
		calls.Put(c)
		return
	}
	c.timer.Stop()
	c.cancel()
}

func (c *call) reader() vfs.Reader { return vfs.Reader(c.pid) }

// process is the caller, as far as the daemon can see it.
func (c *call) process() process { return c.fs.process(c.pid) }

// process gives none for an inherited mount, whose requests are numbered in its
// launcher's PID namespace.
func (fs *fileSystem) process(pid uint32) process {
	if fs.point.inherited {
		return 0
	}
	return process(pid)
}

func (c *call) Deadline() (time.Time, bool) { return time.Time{}, false }

func (c *call) Done() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting == nil && c.interrupt == nil {
		return c.fs.ctx.Done() // kept by somebody beyond its request
	}
	c.startWaiting()
	return c.waiting.Done()
}

func (c *call) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if isClosed(c.interrupt) {
		c.startWaiting() // work that polls Err can be stopped too
	}
	if c.waiting == nil {
		return nil
	}
	return c.waiting.Err()
}

// Value lets contexts made from this one attach to it without a goroutine.
func (c *call) Value(key any) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting == nil {
		return nil
	}
	return c.waiting.Value(key)
}

func (c *call) startWaiting() {
	if c.waiting != nil {
		return
	}
	c.waiting, c.cancel = context.WithCancel(c.fs.ctx)
	interrupt := c.interrupt
	since := time.Now()
	c.timer = time.AfterFunc(vfs.WatchInterval, func() { c.watch(interrupt, since) })
}

// watch runs for as long as the request waits.
func (c *call) watch(interrupt <-chan struct{}, since time.Time) {
	c.node.Watch(c.waiting, c.waiter(since), func() bool { return c.unwanted(isClosed(interrupt)) })
	c.cancel()
}

// waiter describes the call for status and the log.
func (c *call) waiter(since time.Time) vfs.Waiter {
	pid, name := c.process().identity()
	return vfs.Waiter{
		PID:       pid,
		Program:   name,
		Path:      path.Join(c.node.Path(), c.child),
		Need:      c.need,
		Since:     since,
		EveryFile: c.surveying.Load(),
	}
}

// unwanted reports whether to give up with EINTR. The kernel interrupts a
// request for any signal, a timer's too, and EINTR for those would make
// os.path.exists false. It does so only once, hence the polling.
func (c *call) unwanted(interrupted bool) bool {
	if c.paged {
		// Readahead is never interrupted, and outlives its program.
		pending, known := c.process().pendingSignals()
		return known && pending&pagedSignals != 0
	}
	if !interrupted {
		return false
	}
	pending, known := c.process().pendingSignals()
	return known && pending&stopSignals != 0
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
