package engine

import (
	"context"
	"runtime"
	"runtime/debug"

	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/scheduler"
)

const (
	// MinMemory is the least that runs a decoder beside a useful cache.
	MinMemory = 16 << 20

	// How Options.Memory is divided, in sixteenths. The rest is for listings,
	// tables, inodes and garbage. Work that must overdraw takes from the cache.
	cacheShare    = 6
	workShare     = 7
	maxWorkShare  = 12
	minCacheShare = cacheShare + workShare - maxWorkShare

	// runtimeOverhead is the Go heap that is allowed beyond Options.Memory.
	runtimeOverhead = 24 << 20
)

func (c *core) sixteenths(n int64) int64 { return c.options.Memory / 16 * n }

// divideMemory makes the block cache, the readahead pool and the scheduler.
func (c *core) divideMemory() (err error) {
	if c.blocks, err = cache.NewMemory(c.sixteenths(cacheShare)); err != nil {
		return err
	}
	c.readahead.Size = func() int64 {
		_, limit := c.blocks.Usage()
		return limit * 2 / 3
	}
	options := scheduler.Options{
		Usual: c.sixteenths(workShare), Stretch: c.sixteenths(maxWorkShare), Cores: c.cores,
		Scratch: c.Scratch, Changed: c.rebalance, Log: c.log,
	}
	if c.options.MemoryElastic {
		options.Huge = scheduler.MachineMemory() / 2
	}
	c.scheduler = scheduler.New(options)
	return nil
}

// TuneRuntime fits the Go runtime to the engine. It affects the whole process.
func (e *Engine) TuneRuntime() {
	// With a thread to spare, the kernel can run a reply to a reader at once.
	// Otherwise it waits for a decoder's time slice to end.
	runtime.GOMAXPROCS(e.cores + 2)
	// The memory limit is what bounds the heap, so collect seldom below it.
	debug.SetGCPercent(300)
	e.tuned.Store(true)
	e.rebalance(scheduler.Usage{})
}

// rebalance moves memory from the cache to work that has overdrawn its share.
func (c *core) rebalance(usage scheduler.Usage) {
	c.blocks.Resize(max(c.sixteenths(cacheShare)-usage.Overdrawn, c.sixteenths(minCacheShare)))
	if c.tuned.Load() {
		// The runtime counts windows that are paged out as if they were resident.
		debug.SetMemoryLimit(c.sixteenths(16-cacheShare) + usage.Overdrawn + usage.Huge + usage.PagedOut + runtimeOverhead)
	}
}

// Memory implements Workspace.
func (e *Engine) Memory() int64 { return e.options.Memory }

// Reserve implements Workspace.
func (e *Engine) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	return e.scheduler.Borrow(ctx, bytes)
}
