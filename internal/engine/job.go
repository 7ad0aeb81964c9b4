package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/scheduler"
	"dsfs/readers"
)

const (
	// idleLife is how long a paused job waits for its reader to come back. One
	// that is longSpan past its last checkpoint waits for longIdleLife.
	idleLife     = time.Minute
	longIdleLife = time.Hour
	longSpan     = 32 << 20

	// A producer that nobody waits for is ended if it gives no block for
	// abandonedLife after its last waiter gave up, or for readaheadLife otherwise.
	// A filter that matches nothing would go on to read all its input.
	abandonedLife = 500 * time.Millisecond
	readaheadLife = 5 * time.Second
)

// errEnded stops the producer of a job that is no longer wanted.
var errEnded = errors.New("job ended")

// job is what a scan and a replay have in common: one run of a file's producer
// from a checkpoint, as far as readers want.
type job struct {
	file   *file
	index  *fileIndex
	route  route
	limit  int64 // the block at which it ends; tree.End for a scan
	pass   pass
	task   *scheduler.Task
	ctx    context.Context
	wake   chan struct{}
	urgent chan struct{} // signalled when someone starts to wait

	// Only the producer's goroutine uses these.
	skip       int64        // bytes between the checkpoint and the first whole block
	number     int64        // of the block being filled
	block      *cache.Block // nil until it has a byte
	stopped    error        // what Write has returned
	streamable bool         // the output cannot all stay in memory
	halt       func()       // ends reads that the producer's other goroutines wait in

	// Guarded by the file's lock.
	next       int64         // the block that it will give next
	goal       int64         // it pauses before this block, unless anyone waits
	aheadFrom  int64         // if not 0, the first block that readahead asked for
	waiters    cache.Waiters // for blocks
	counters   cache.Waiters // for a count of newlines
	toEnd      bool          // someone waits for the whole scan
	sequential bool          // its reader is known to go on
	repack     bool
	paused     bool
	watchdog   *time.Timer
}

// pass is what a scan and a replay each do in their own way.
type pass interface {
	// run runs the producer, and does what is due when that ends.
	run() error
	// ready reports whether the block being filled can be served as it is.
	ready(size int64) bool
	// accept checks or indexes a block.
	accept(n int64, data []byte) error
	// checkpointBefore gives the last place at or before off where a job could start.
	checkpointBefore(off int64) int64
	// leave takes the job out of its index. The file's lock is held.
	leave()
	// cleanUp runs after that, with no lock held.
	cleanUp()
}

type jobKey struct{}

// jobOf returns the job that ctx belongs to, or nil for a reader's.
func jobOf(ctx context.Context) *job {
	j, _ := ctx.Value(jobKey{}).(*job)
	return j
}

// start runs j for a reader of block n. The file's lock is held.
func (j *job) start(ctx context.Context, n int64) error {
	c := j.file.engine.core
	j.number = cache.Blocks(j.route.From.Out)
	j.next = j.number
	j.goal = j.number
	j.skip = j.number*blockSize - j.route.From.Out
	j.wake = make(chan struct{}, 1)
	j.urgent = make(chan struct{}, 1)
	j.considerRepacking(n)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.life.Err(); err != nil {
		return err
	}
	j.task = c.scheduler.Start(context.WithValue(c.life, jobKey{}, j), ctx)
	j.ctx = j.task.Context()
	c.running.Go(j.live)
	return nil
}

// live is the job's goroutine.
func (j *job) live() {
	f := j.file
	err := j.runPass()
	if j.stopped != nil {
		err = j.stopped // whatever the producer made of it
	}
	if errors.Is(err, errEnded) || j.ctx.Err() != nil {
		err = nil // its waiters try again
	}
	if bug, ok := errors.AsType[*fault.Panic](err); ok {
		f.engine.log.Error("a producer panicked", "file", f.source(), "cause", bug.Cause, "stack", bug.Stack)
	}
	j.block.Release()
	j.task.Done()
	err = f.fail(err)
	f.mu.Lock()
	j.pass.leave()
	j.waiters.Dismiss(err)
	j.counters.Dismiss(err)
	if j.watchdog != nil {
		j.watchdog.Stop()
	}
	f.mu.Unlock()
	j.pass.cleanUp()
}

func (j *job) runPass() (err error) {
	defer fault.Recover(&err)
	return j.pass.run()
}

// produce runs the file's producer. mark is nil for a replay.
func (j *job) produce(mark func(readers.Checkpoint) error, workers int) error {
	ctx, halt := context.WithCancel(j.ctx)
	defer halt()
	j.halt = halt
	from := j.route.From
	done := scheduler.Waiting(ctx, nil)
	state, err := j.index.State(ctx, from)
	done()
	if err != nil {
		return err
	}
	return j.file.producer.Run(ctx, readers.Job{
		From: readers.Checkpoint{Out: from.Out, In: from.In, State: state},
		Out:  j, Mark: mark, Spacing: j.file.engine.options.Spacing, Workers: workers,
		Reserve: j.task.Reserve, TryReserve: j.task.TryReserve, SpareCores: j.task.SpareCores,
	})
}

// isLong is false for a replay between checkpoints that are as close as usual. Its
// neighbours can run beside it, so it needs only one core.
func (j *job) isLong() bool {
	blocks := j.limit - j.route.From.Out/blockSize
	return blocks > 4*replayLength/blockSize
}

// Write cuts the producer's output into blocks.
func (j *job) Write(p []byte) (int, error) {
	size := len(p)
	skipped := min(j.skip, int64(len(p)))
	j.skip -= skipped
	p = p[skipped:]
	for len(p) > 0 && j.stopped == nil {
		if j.block == nil {
			j.block = j.file.engine.blocks.Take()
		}
		data := j.block.Data
		n := copy(data[len(data):blockSize], p)
		j.block.Data = data[:len(data)+n]
		p = p[n:]
		if len(p) > 0 || j.pass.ready(int64(len(data)+n)) {
			j.stopped = j.emit()
		}
	}
	if j.stopped != nil {
		j.halt()
	}
	return size - len(p), j.stopped
}

// emit serves the block that has been filled, and pauses until more is wanted.
func (j *job) emit() error {
	if j.ctx.Err() != nil {
		return errEnded
	}
	if err := j.pass.accept(j.number, j.block.Data); err != nil {
		return err
	}
	pause, expendable := j.serve()
	if j.number >= j.limit {
		return errEnded
	}
	at := j.number * blockSize
	start := j.route.From.Out
	checkpoint := j.pass.checkpointBefore(at)
	if j.task.Progress(at-start, checkpoint-start) != nil {
		return errEnded
	}
	if !pause {
		return nil
	}
	life := idleLife
	if at-checkpoint >= longSpan {
		life = longIdleLife
	}
	if j.task.Pause(j.wake, life, expendable) != nil {
		return errEnded
	}
	return nil
}

// serve caches the accepted block, and hands it to those who wait for it. It
// reports whether the job should pause, and whether it is then expendable: no
// reader is known to be coming back.
func (j *job) serve() (pause, expendable bool) {
	f := j.file
	b := j.block
	n := j.number
	defer b.Release()
	j.block = nil
	j.number++
	f.engine.decodedBytes.Add(int64(len(b.Data)))
	totals, _ := j.index.Totals()
	f.mu.Lock()
	j.cache(n, b)
	j.waiters.Deliver(n, b)
	j.counters.Reach(totals.Newlines)
	j.next = n + 1
	j.paused = j.next < j.limit && !j.wanted()
	j.watch(readaheadLife)
	pause = j.paused
	expendable = !j.sequential
	repack := j.repack
	j.repack = repack && !pause
	f.mu.Unlock()
	if repack {
		f.repackBlock(n, b.Data)
	}
	return pause, expendable
}

// cache puts a block in the queue that fits how soon it will be read. The file's lock is held.
func (j *job) cache(n int64, b *cache.Block) {
	f := j.file
	readAhead := j.aheadFrom > 0 && j.aheadFrom <= n && n < j.goal
	onlyCounted := j.toEnd && !f.hasReader.Load()
	switch {
	case f.kind.loader() != nil: // it can be had again with no job
	case readAhead && !j.repack:
		f.engine.blocks.PutAhead(f.blockKey(n), b)
	case onlyCounted && j.streamable:
		f.engine.blocks.PutSpent(f.blockKey(n), b)
	default:
		f.engine.blocks.Put(f.blockKey(n), b)
	}
}

// check holds a block to its entry in the index.
func (f *file) check(ctx context.Context, ix *fileIndex, n int64, data []byte) error {
	entry, err := ix.Block(ctx, n)
	if err == nil && entry.Checksum != index.Checksum(data) {
		err = f.mismatch(n)
	}
	return err
}

func (f *file) mismatch(n int64) error {
	return fmt.Errorf("%s: %w: the bytes at %d differ from those that were indexed; `dsfs verify` names the index",
		f.source(), fault.ErrCorrupt, n*blockSize)
}

// The file's lock is held for the methods from here to wait.

func (j *job) awaited() bool { return len(j.waiters)+len(j.counters) > 0 }
func (j *job) wanted() bool  { return j.next < j.goal || j.awaited() }

func (j *job) resume() {
	if j.paused && j.wanted() {
		j.paused = false
		j.wake <- struct{}{}
	}
}

// runAhead asks for the blocks from first up to goal, which nobody waits for yet.
func (j *job) runAhead(first, goal int64) {
	if j.aheadFrom == 0 {
		j.aheadFrom = max(first, 1)
	}
	j.goal = max(j.goal, goal)
	j.sequential = true
	j.resume()
	j.watch(readaheadLife)
}

// watch ends the job after life, if by then it works for nobody and has not been
// watched again.
func (j *job) watch(life time.Duration) {
	switch {
	case j.file.kind.bounded():
	case j.watchdog != nil:
		j.watchdog.Reset(life)
	default:
		j.watchdog = time.AfterFunc(life, func() {
			j.file.mu.Lock()
			defer j.file.mu.Unlock()
			if !j.paused && !j.awaited() {
				j.task.Cancel()
			}
		})
	}
}

// enqueue adds a waiter to one of the job's queues.
func (j *job) enqueue(queue *cache.Waiters, n int64) *cache.Waiter {
	w := queue.Add(n)
	j.resume()
	select {
	case j.urgent <- struct{}{}:
	default:
	}
	return w
}

// wait ends when the job has reached what w waits for, or has ended.
func (j *job) wait(ctx context.Context, queue *cache.Waiters, w *cache.Waiter) (*cache.Block, error) {
	f := j.file
	defer scheduler.Waiting(ctx, j.task)()
	b, err := queue.Wait(ctx, w, &f.mu)
	if ctx.Err() != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		if !j.awaited() && j.ctx.Err() == nil {
			j.goal = min(j.goal, j.next)
			j.toEnd = false
			j.watch(abandonedLife)
		}
	}
	return b, err
}
