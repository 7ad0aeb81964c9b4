package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/memory"
	"dsfs/readers"
)

// errEnded stops the codec of a job that is no longer wanted.
var errEnded = errors.New("job ended")

// job is one run of a stream's codec or recipe.
type job struct {
	stream  *stream
	index   *index.Index
	writer  *index.Writer // nil for a replay
	route   route
	limit   int64 // the block at which a replay ends
	hold    *memory.Hold
	ctx     context.Context
	cancel  context.CancelFunc
	wake    chan struct{}
	urgent  chan struct{} // signalled when someone starts to wait
	began   time.Time
	hasTurn bool

	consumed atomic.Int64 // how far into the input it is
	marked   atomic.Int64 // Out of the last checkpoint that it passed

	// Guarded by the stream's lock.
	next       int64         // the block that it will give next
	goal       int64         // it pauses before this block, unless anyone waits
	readAhead  int64         // if not 0, the first block that readahead asked it for
	waiters    cache.Waiters // for blocks
	counters   cache.Waiters // for a count of newlines
	toEnd      bool          // someone waits for the whole scan
	sequential bool          // its reader is known to go on
	early      bool          // it is far ahead of its reader; see turn.go
	repack     bool
	paused     bool
	abandoned  bool // its last waiter gave up, and it has given no block since
	ended      bool
	active     time.Time

	blocker
}

// startJob starts a replay that ends at block limit, or with tree.End the scan.
// The stream's lock is held.
func (s *stream) startJob(ctx context.Context, route route, limit int64) (*job, error) {
	first := cache.Blocks(route.From.Out)
	j := &job{
		stream: s, index: s.index, route: route, limit: limit, hold: s.engine.budget.NewHold(ctx),
		wake: make(chan struct{}, 1), urgent: make(chan struct{}, 1), began: time.Now(), active: time.Now(),
		next: first, goal: first, blocker: blocker{number: first, skip: first*blockSize - route.From.Out},
	}
	if limit == tree.End {
		j.writer = s.writer
	}
	j.consumed.Store(route.From.In)
	j.marked.Store(route.From.Out)
	if err := s.engine.jobs.start(j); err != nil {
		return nil, err
	}
	s.jobs = append(s.jobs, j)
	if j.writer != nil {
		s.scan = j
	}
	return j, nil
}

func (j *job) run() {
	s := j.stream
	err := j.work()
	j.endTurn()
	j.hold.Release()
	if err == nil {
		err = j.finish()
	}
	j.block.Release()
	if j.stopped != nil {
		err = j.stopped // whatever the codec made of it
	}
	if errors.Is(err, errEnded) || j.ctx.Err() != nil {
		err = nil
	}
	_ = s.noteFailure(err) // its waiters find it in the stream
	if j.writer != nil && s.kept == nil {
		j.writer.Save()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	j.end(err)
}

func (j *job) work() (err error) {
	defer fault.Recover(&err)
	s := j.stream
	ctx, halt := context.WithCancel(context.WithValue(memory.Within(j.ctx), readerKey{}, s))
	defer halt()
	j.halt = halt
	state, err := j.index.State(ctx, j.route.From)
	if err != nil {
		return err
	}
	work := readers.Job{
		From: readers.Checkpoint{Out: j.route.From.Out, In: j.route.From.In, State: state},
		Out:  j, Spacing: s.engine.options.Spacing, Workers: 1,
		Reserve: func(bytes int64) error { return j.hold.Grow(ctx, bytes) },
	}
	if j.writer != nil {
		work.Mark, work.Workers = j.mark, s.engine.cores
	}
	if s.coded != nil {
		return j.decode(ctx, work)
	}
	return s.recipe.Run(ctx, work)
}

// scanSlice is how long a scan keeps its memory while others wait for some.
const scanSlice = time.Second

func (j *job) mark(c readers.Checkpoint) error {
	if j.writer.AddCheckpoint(c) != nil {
		return nil // it was dropped, which only makes a span longer
	}
	j.marked.Store(c.Out)
	if j.stream.coded == nil {
		j.consumed.Store(c.In)
	}
	// Whoever waits for the scan starts another, at the back of the queue.
	totals, _ := j.index.Totals()
	if time.Since(j.began) > scanSlice && j.route.From.Out < min(c.Out, totals.Size)-runLength && j.stream.engine.budget.Starved(scanSlice/4) {
		j.cancel()
	}
	return nil
}

// aim moves the job's goal forward. The stream's lock is held.
func (j *job) aim(goal int64) {
	j.goal, j.active, j.abandoned = max(j.goal, goal), time.Now(), false
	j.resume()
}

func (j *job) resume() {
	if j.paused && j.wanted() {
		j.paused = false
		j.wake <- struct{}{}
	}
}

func (j *job) awaited() bool { return len(j.waiters)+len(j.counters) > 0 }
func (j *job) wanted() bool  { return j.next < j.goal || j.awaited() }

// await adds the caller to one of the job's queues, unlocks the stream and waits.
func (j *job) await(ctx context.Context, queue *cache.Waiters, n int64) (*cache.Block, error) {
	s := j.stream
	w := queue.Add(n)
	j.resume()
	j.hurry()
	s.mu.Unlock()
	b, err := queue.Wait(ctx, w, &s.mu)
	if ctx.Err() != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !j.awaited() {
			j.goal, j.toEnd, j.abandoned = min(j.goal, j.next), false, true
		}
	}
	return b, err
}

// deliver hands over and releases the job's next block, then pauses until more is wanted.
func (j *job) deliver(b *cache.Block) error {
	s := j.stream
	totals, _ := j.index.Totals()
	s.mu.Lock()
	j.waiters.Deliver(j.next, b)
	j.counters.Reach(totals.Newlines)
	j.next++
	j.active, j.abandoned = time.Now(), false
	done := j.next >= j.limit || j.ctx.Err() != nil
	j.paused = !done && !j.wanted()
	paused, stray := j.paused, !j.sequential
	s.mu.Unlock()
	b.Release()
	if done {
		return errEnded
	}
	if !paused {
		return nil
	}
	j.endTurn()
	if stray {
		s.engine.jobs.trimStrays()
	}
	select {
	case <-j.wake:
		return nil
	case <-j.ctx.Done():
		return errEnded
	}
}

// end takes the job out of its stream, and gives err to those who wait for it.
// With no error they try again. The stream's lock is held.
func (j *job) end(err error) {
	s := j.stream
	if j.ended {
		return
	}
	j.ended = true
	j.cancel()
	j.waiters.Dismiss(err)
	j.counters.Dismiss(err)
	s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
	if s.scan == j {
		s.scan, s.progress = nil, j.progress()
		if s.kept != nil && s.writer != nil {
			s.dropIndex() // it has no checkpoints to resume from
		}
	}
}

// progress returns the share of a scan that is done.
func (j *job) progress() float64 {
	return j.shareAt(j.consumed.Load())
}

func (j *job) shareAt(in int64) float64 {
	extent := j.stream.recipe.Extent
	if c := j.stream.coded; c != nil {
		extent, _ = c.size()
	}
	if extent <= 0 {
		return 0
	}
	return min(max(float64(in)/float64(extent), 0), 1)
}
