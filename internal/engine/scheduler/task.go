package scheduler

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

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
	reserved  int64      // the last total given to Reserve
	window    window

	// The scheduler's lock guards the rest.

	pool    *pool
	holding // changed only through pool.alter

	// What it waits for.
	requests   int     // in the queue
	fetches    int     // from stores
	awaited    []*Task // other tasks
	paused     bool
	expendable bool // it is paused, and not likely to be woken
	depth      int  // how many tasks, one within another, have waited for it

	// What has been demanded of it.
	askedToPage bool
	stopping    bool
	demandedAt  time.Time

	// Its history, from which the policy tells what giving way would cost.
	since         time.Time // the last change of state
	savedAt       time.Time // of its last checkpoint, moved on by its pauses and its time in the queue
	grantedAt     time.Time
	outputAtGrant int64
	lastPause     time.Duration
}

// holding is the memory that a task has been granted.
type holding struct {
	size     int64
	maxFixed int64 // the most of size that cannot be paged out, or 0 for all
	pagedOut bool
	onDisk   int64 // the bytes that were written when it was
	kept     int64 // the part of size that its codec did not offer then
}

// fixedOf returns how much of a size could not be paged out. While a task is
// paged out, that is at least what it has in fact kept, whatever it had promised.
func (h holding) fixedOf(size int64) int64 {
	if h.maxFixed == 0 {
		return size
	}
	return min(size, max(h.maxFixed, h.kept))
}

func (h holding) fixed() int64 { return h.fixedOf(h.size) }

func (h holding) resident() int64 {
	if h.pagedOut {
		return h.fixed()
	}
	return h.size
}

func (h holding) pageable() int64 { return h.resident() - h.fixed() }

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
		t.stopping = true
		t.pool.alter(t, func() { t.holding = holding{} })
	})
}

// stop ends the task for the sake of its memory.
func (t *Task) stop() {
	t.stopping = true
	t.demandedAt = time.Now()
	t.cancel()
}

// givingWay reports whether t has been told to page out, or to end.
func (t *Task) givingWay() bool { return t.askedToPage || t.stopping }

func (t *Task) state() state {
	switch {
	case t.requests > 0:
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
