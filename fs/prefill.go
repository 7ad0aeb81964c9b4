//go:build linux

package fs

import (
	"context"
	"path/filepath"

	"golang.org/x/sys/unix"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// A program that opens a cold shard and asks for its size, as cp, Java and Python's
// read() do, reads it once the scan has ended. By then the daemon's own cache has
// only the shard's end, and all the rest would be decoded again. So while the
// program waits, the daemon has the kernel read along behind the scan, into the
// page cache.
const (
	// prefillStep is how far the scan gets between two requests to the kernel.
	prefillStep = 1 << 20
	// Further behind the scan than --memory over maxLag, it skips ahead.
	maxLag = 8
	// maxPrefill, in units of --memory, bounds what is put in the page cache.
	maxPrefill = 4
	// A shard of less than --memory over this, as stored, stays in the daemon's cache.
	prefillAbove = 16
	// kernelReadahead is the kernel's default window.
	kernelReadahead = 128 << 10
)

// prefill reads along behind the scan that c waits for, if its program is about to
// read the file, until stop is called. A mount does so for one file at a time.
func (fs *fileSystem) prefill(c *call) (stop func()) {
	n := c.node
	coldShard := n.Entry.Shard && n.State().Size == tree.Unknown
	if !coldShard || fs.point.inherited || !n.openedBy(c.pid) {
		return func() {}
	}
	_, name := c.process().identity()
	readsFromTheEnd := name == "tail" || name == "tac"
	if readsFromTheEnd {
		return func() {}
	}
	if !fs.prefilling.TryLock() {
		return func() {}
	}
	ctx, cancel := context.WithCancel(fs.ctx)
	go func() {
		defer fs.prefilling.Unlock()
		// The program meets any other error itself.
		fault.LogPanic(fs.files.Log(), fs.followScan(ctx, n))
	}()
	return cancel
}

func (fs *fileSystem) followScan(ctx context.Context, n *node) (err error) {
	defer fault.Recover(&err)
	memory := fs.files.Memory()
	file, err := n.Pin(ctx, tree.Wait)
	if err != nil || file.Info().Stored <= memory/prefillAbove {
		return err
	}
	// scanPasses waits for the scan to pass off, and reports whether it goes on.
	scanPasses := func(off int64) bool {
		_, err = file.ReadAt(ctx, make([]byte, 1), off, tree.Plan{Limit: 1})
		return err == nil && tree.Known(file).Size == tree.Unknown
	}
	// An index from elsewhere, or the first byte of a plain file, shows that there is no scan.
	totals, err := file.Totals(ctx, tree.PerFile, tree.WantAll)
	if err != nil || totals.Size != tree.Unknown {
		return err
	}
	if !scanPasses(file.Info().Scanned) {
		return err
	}
	path := filepath.Join(fs.point.dir, fs.newAlias(n))
	scanned := make(chan int64)
	defer close(scanned)
	fs.threads.run(func() { adviseEach(path, scanned) })
	for off := int64(0); ; off += prefillStep {
		// What has left the daemon's cache would have to be decoded again.
		if at := file.Info().Scanned; at-off > memory/maxLag {
			off = at
		}
		if off >= maxPrefill*memory || !scanPasses(off+prefillStep) {
			return err
		}
		select {
		case scanned <- off:
		case <-ctx.Done():
			return nil
		}
	}
}

// adviseEach asks the kernel to read a step of the file at each offset. That
// does not wait for the bytes, and is only advice.
func adviseEach(path string, offsets <-chan int64) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
	}
	for off := range offsets {
		if err != nil {
			continue // the sender must not be left waiting
		}
		// The kernel cuts one call down to its readahead window.
		for at := off; at < off+prefillStep; at += kernelReadahead {
			_ = unix.Fadvise(fd, at, kernelReadahead, unix.FADV_WILLNEED)
		}
	}
}
