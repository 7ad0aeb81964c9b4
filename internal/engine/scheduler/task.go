package scheduler

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"dsfs/internal/base/fault"
)

// maxStrays is how many paused tasks are kept for readers that have not proved
// sequential. Random reads would otherwise leave one behind each.
const maxStrays = 4

type state int

const (
	queued   state = iota // for memory
	running               // or about to
	fetching              // from a store
	nested                // waiting for another task
	paused                // until more of its output is wanted
)

// Task is one job's share of a Scheduler.
type Task struct {
	scheduler *Scheduler
	ctx       context.Context
	cancel    context.CancelFunc // nil for a loan to work that is no job
	began     time.Time

	// output is how many bytes the job has made, and saved how many of them lie
	// before its last checkpoint.
	output, saved atomic.Int64

	reserving sync.Mutex // taken before the scheduler's
	reserved  int64
	window    window

	// Guarded by the scheduler's lock.
	pool          *pool
	depth         int // how many tasks, one within another, have waited for it
	size          int64
	maxPinned     int64 // the most of size that is pinned, or 0 for all
	pagedOut      bool
	onDisk        int64 // the bytes that it has paged out
	asked         bool  // to page out
	stopping      bool
	stray         bool
	queued        int
	fetches       int
	awaited       []*Task
	paused        bool
	since         time.Time // the last change of state
	grantedAt     time.Time
	savedAt       time.Time // of its last checkpoint, moved on by its pauses and its time in the queue
	takenAt       time.Time // when it was asked to page out, or stopped
	outputAtGrant int64
	lastPause     time.Duration
}

type taskKey struct{}

func taskOf(ctx context.Context) *Task {
	t, _ := ctx.Value(taskKey{}).(*Task)
	return t
}

// Start returns the task of a job that lives within life, and that the owner of
// caller wants. The job ends when the task's Context does, and calls Done.
func (s *Scheduler) Start(life, caller context.Context) *Task {
	now := time.Now()
	t := &Task{scheduler: s, pool: &s.ordinary, began: now, since: now, savedAt: now}
	if taskOf(caller) != nil {
		t.depth = 1
	}
	t.ctx, t.cancel = context.WithCancel(context.WithValue(life, taskKey{}, t))
	return t
}

// isJob is false for a loan to other work, which cannot be ended.
func (t *Task) isJob() bool { return t.cancel != nil }

// Context is for all that the job waits on.
func (t *Task) Context() context.Context { return t.ctx }

// Cancel ends the task's Context.
func (t *Task) Cancel() { t.cancel() }

// Done gives all the task's memory back.
func (t *Task) Done() {
	t.cancel()
	t.window.discard()
	t.scheduler.update(func() {
		t.stopping, t.scheduler.pagedOut, t.onDisk = true, t.scheduler.pagedOut-t.onDisk, 0
		t.pool.alter(t, func() { t.size = 0 })
	})
}

func (t *Task) state() state {
	switch {
	case t.queued > 0:
		return queued
	case t.paused:
		return paused
	case len(t.awaited) > 0:
		return nested
	case t.fetches > 0:
		return fetching
	}
	return running
}

// stalledSince gives the time at which t, or what it waits for, began to fetch.
func (t *Task) stalledSince() (time.Time, bool) {
	if t.state() == nested {
		return t.awaited[0].stalledSince()
	}
	return t.since, t.state() == fetching
}

func (t *Task) pinnedOf(size int64) int64 {
	if t.maxPinned == 0 {
		return size
	}
	return min(size, t.maxPinned)
}

func (t *Task) resident() int64 {
	if t.pagedOut {
		return t.pinnedOf(t.size)
	}
	return t.size
}

func (t *Task) pageable() int64 { return t.resident() - t.pinnedOf(t.size) }

func (t *Task) stop() {
	t.stopping, t.takenAt = true, time.Now()
	t.cancel()
}

// Reserve waits until the job may use total bytes, beside what it has borrowed.
// A smaller total than the last gives the difference back.
func (t *Task) Reserve(total int64) error {
	t.reserving.Lock()
	defer t.reserving.Unlock()
	err := t.adjust(t.ctx, total-t.reserved)
	if err == nil {
		t.reserved = total
	}
	return err
}

// TryReserve is Reserve for memory that the job can do without. It gives false
// at once if other tasks would lose work, or the cache room, to make way.
func (t *Task) TryReserve(total int64) bool {
	t.reserving.Lock()
	defer t.reserving.Unlock()
	if t.acquire(t.ctx, &request{more: total - t.reserved, optional: true}) != nil {
		return false
	}
	t.reserved = total
	return true
}

// Borrow waits for memory, which counts towards the task in ctx if there is one.
func (s *Scheduler) Borrow(ctx context.Context, bytes int64) (release func(), err error) {
	t := taskOf(ctx)
	if t == nil {
		t = &Task{scheduler: s, ctx: ctx, pool: &s.ordinary}
	}
	if err := t.adjust(ctx, bytes); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { _ = t.adjust(ctx, -bytes) }), nil // giving back cannot fail
}

func (t *Task) adjust(ctx context.Context, more int64) error {
	if more > 0 {
		return t.acquire(ctx, &request{more: more})
	}
	t.scheduler.update(func() { t.pool.alter(t, func() { t.size = max(t.size+more, 0) }) })
	return nil
}

// acquire waits until r is granted.
func (t *Task) acquire(ctx context.Context, r *request) (err error) {
	s := t.scheduler
	s.update(func() { err = t.enqueue(r) })
	for err == nil {
		select {
		case <-r.granted:
			t.pageIn()
			return nil
		case <-t.window.wanted():
			if t.pageOut(); t.ctx.Err() == nil {
				// The request may have been granted just before the task was asked.
				s.update(func() { r = t.renew(r) })
				continue
			}
		case <-ctx.Done():
		}
		err = context.Cause(ctx)
		s.update(func() { t.withdraw(r) })
	}
	return err
}

func (t *Task) enqueue(r *request) error {
	s, size := t.scheduler, t.size+r.more
	r.task, r.granted = t, make(chan struct{})
	if largest := max(s.options.Stretch, s.options.Huge); size > largest {
		return fmt.Errorf("%w: decoding needs %s of memory and %s is allowed; raise --memory to %s", fault.ErrLimit,
			humanize.IBytes(uint64(size)), humanize.IBytes(uint64(largest)), humanize.IBytes(uint64(size)*3/2))
	}
	if r.optional && !t.pool.hasSpare(r) {
		return fault.ErrLimit
	}
	if size > s.options.Stretch && t.pool != &s.huge && t.queued == 0 {
		held := t.size
		t.pool.alter(t, func() { t.size = 0 })
		t.pool = &s.huge
		t.pool.alter(t, func() { t.size = held })
	}
	t.queued++
	t.since = time.Now()
	t.pool.queue = append(t.pool.queue, r)
	return nil
}

func (r *request) done() bool {
	select {
	case <-r.granted:
		return true
	default:
		return false
	}
}

// renew returns r if it is still queued, and otherwise a request to page in.
func (t *Task) renew(r *request) *request {
	if r.done() {
		r = new(request)
		_ = t.enqueue(r) // it holds this much already
	}
	return r
}

// withdraw undoes a request, granted or not.
func (t *Task) withdraw(r *request) {
	if r.done() {
		t.pool.alter(t, func() { t.size = max(t.size-r.more, 0) })
		return
	}
	t.queued--
	t.pool.queue = remove(t.pool.queue, r)
}

// Progress says how many bytes the job has made, and how many of those another
// job would not have to make again. The task may be paged out here.
func (t *Task) Progress(output, saved int64) error {
	t.output.Store(output)
	if t.saved.Swap(saved) != saved {
		t.scheduler.update(func() { t.savedAt = time.Now() })
	} else if t.scheduler.contended.Load() {
		t.scheduler.update(func() {})
	}
	return t.Idle(func(context.Context, bool) error { return nil })
}

// Pause waits for wake, and ends the task if that takes longer than life. A
// stray task is one that is not likely to be woken.
func (t *Task) Pause(wake <-chan struct{}, life time.Duration, stray bool) error {
	expiry := time.AfterFunc(life, t.cancel)
	t.scheduler.update(func() {
		t.paused, t.stray, t.since = true, stray, time.Now()
		if stray {
			t.pool.trimStrays()
		}
	})
	resume := sync.OnceFunc(func() {
		expiry.Stop()
		t.scheduler.update(func() {
			t.paused, t.lastPause, t.since = false, time.Since(t.since), time.Now()
			t.savedAt = t.savedAt.Add(t.lastPause)
		})
	})
	defer resume()
	return t.Idle(func(ctx context.Context, _ bool) error {
		select {
		case <-wake:
			resume()
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}

func (p *pool) trimStrays() {
	var oldest *Task
	strays := 0
	for _, t := range p.holders {
		if t.paused && t.stray && !t.stopping {
			if strays++; oldest == nil || t.since.Before(oldest.since) {
				oldest = t
			}
		}
	}
	if strays > maxStrays {
		oldest.stop()
	}
}

// Waiting says that the task in ctx, if there is one, waits until done is
// called: for another task, or with nil for a store.
func Waiting(ctx context.Context, other *Task) (done func()) {
	t := taskOf(ctx)
	if t == nil {
		return func() {}
	}
	t.scheduler.update(func() {
		if t.since = time.Now(); other == nil {
			t.fetches++
		} else {
			t.awaited, other.depth = append(t.awaited, other), max(other.depth, t.depth+1)
		}
	})
	return func() {
		t.scheduler.mu.Lock()
		defer t.scheduler.mu.Unlock()
		if t.since = time.Now(); other == nil {
			t.fetches--
		} else {
			t.awaited = remove(t.awaited, other)
		}
	}
}
