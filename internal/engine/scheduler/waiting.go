package scheduler

import (
	"context"
	"sync"
	"time"
)

// maxExpendable is how many paused tasks are kept for readers that have not proved
// sequential. Random reads would otherwise leave one behind each.
const maxExpendable = 4

// Progress says how many bytes the job has made, and how many of those another
// job would not have to make again. The task may be paged out here.
func (t *Task) Progress(output, saved int64) error {
	t.output.Store(output)
	passedCheckpoint := t.saved.Swap(saved) != saved
	if passedCheckpoint {
		t.scheduler.update(func() { t.savedAt = time.Now() })
	} else if t.scheduler.contended.Load() {
		t.scheduler.reconsider()
	}
	return t.Idle(func(context.Context, bool) error { return nil })
}

// Pause waits for wake, and ends the task if that takes longer than life. An
// expendable task is one that is not likely to be woken.
func (t *Task) Pause(wake <-chan struct{}, life time.Duration, expendable bool) error {
	expiry := time.AfterFunc(life, t.cancel)
	t.scheduler.update(func() { t.beginPause(expendable) })
	resume := sync.OnceFunc(func() {
		expiry.Stop()
		t.scheduler.update(t.endPause)
	})
	defer resume()
	return t.Idle(func(ctx context.Context, _ bool) error {
		select {
		case <-wake:
			resume() // before it queues to be paged in
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}

func (t *Task) beginPause(expendable bool) {
	t.paused = true
	t.expendable = expendable
	t.since = time.Now()
	if expendable {
		t.pool.trimExpendable()
	}
}

func (t *Task) endPause() {
	t.paused = false
	t.lastPause = time.Since(t.since)
	t.savedAt = t.savedAt.Add(t.lastPause)
	t.since = time.Now()
}

// trimExpendable ends the oldest expendable task, if there are too many.
func (p *pool) trimExpendable() {
	var oldest *Task
	expendable := 0
	for _, t := range p.holders {
		if !t.paused || !t.expendable || t.stopping {
			continue
		}
		expendable++
		if oldest == nil || t.since.Before(oldest.since) {
			oldest = t
		}
	}
	if expendable > maxExpendable {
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
	t.scheduler.update(func() { t.beginWait(other) })
	return func() {
		// The end of a wait frees nothing, so the queues need no round.
		t.scheduler.mu.Lock()
		defer t.scheduler.mu.Unlock()
		t.endWait(other)
	}
}

func (t *Task) beginWait(other *Task) {
	t.since = time.Now()
	if other == nil {
		t.fetches++
		return
	}
	t.awaited = append(t.awaited, other)
	other.depth = max(other.depth, t.depth+1)
}

func (t *Task) endWait(other *Task) {
	t.since = time.Now()
	if other == nil {
		t.fetches--
		return
	}
	t.awaited = remove(t.awaited, other)
}
