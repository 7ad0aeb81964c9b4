package engine

import (
	"context"
	"runtime"
	"runtime/debug"

	"dsfs/internal/base/budget"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/scheduler"
)

const (
	// MinMemory is the least that runs a decoder beside a useful cache.
	MinMemory = 16 << 20

	// runtimeOverhead is the Go heap that is allowed beyond Options.Memory.
	runtimeOverhead = 24 << 20
)

func (c *core) bytes(share budget.Share) int64 { return share.Of(c.options.Memory) }

// divideMemory makes the block cache, the readahead pool and the scheduler.
func (c *core) divideMemory() (err error) {
	if c.blocks, err = cache.NewMemory(c.bytes(budget.Cache)); err != nil {
		return err
	}
	c.readahead.Size = c.roomForReadahead
	options := scheduler.Options{
		Usual: c.bytes(budget.Work), Stretch: c.bytes(budget.MostWork), Cores: c.cores,
		Scratch: c.Scratch, Changed: c.rebalance, Log: c.log,
	}
	if c.options.MemoryElastic {
		options.Huge = scheduler.MachineMemory() / 2
	}
	c.scheduler = scheduler.New(options)
	return nil
}

// roomForReadahead is what readers may have ahead of them within their files. It
// shrinks with the cache, and by what the planner has loaded of their next files.
func (c *core) roomForReadahead() int64 {
	_, cacheSize := c.blocks.Usage()
	room := cacheSize * int64(budget.Readahead) / int64(budget.Cache)
	return max(room-c.planner.Held(), room/4)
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
	c.blocks.Resize(max(c.bytes(budget.Cache)-usage.Overdrawn, c.bytes(budget.LeastCache)))
	if c.tuned.Load() {
		// The runtime counts windows that are paged out as if they were resident.
		debug.SetMemoryLimit(c.bytes(budget.Work+budget.Heap) + usage.Overdrawn + usage.Huge + usage.PagedOut + runtimeOverhead)
	}
}

// Memory implements Workspace.
func (e *Engine) Memory() int64 { return e.options.Memory }

// Reserve implements Workspace.
func (e *Engine) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	return e.scheduler.Borrow(ctx, bytes)
}
