package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"dsfs/internal/base/fault"
)

// request asks that a task be resident, and hold more bytes than it does.
type request struct {
	task     *Task
	more     int64
	optional bool
	granted  chan struct{}
}

func (r *request) isGranted() bool {
	select {
	case <-r.granted:
		return true
	default:
		return false
	}
}

// Reserve waits until the job may use total bytes, beside what it has borrowed.
// A smaller total than the last gives the difference back.
func (t *Task) Reserve(total int64) error {
	t.reserving.Lock()
	defer t.reserving.Unlock()
	if err := t.adjust(t.ctx, total-t.reserved); err != nil {
		return err
	}
	t.reserved = total
	return nil
}

// TryReserve is Reserve for memory that the job can do without. It gives false
// at once if other tasks would lose work, or the cache room, to make way.
func (t *Task) TryReserve(total int64) bool {
	t.reserving.Lock()
	defer t.reserving.Unlock()
	if err := t.acquire(t.ctx, &request{more: total - t.reserved, optional: true}); err != nil {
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

// adjust waits for more bytes, or gives some back if more is negative.
func (t *Task) adjust(ctx context.Context, more int64) error {
	if more > 0 {
		return t.acquire(ctx, &request{more: more})
	}
	t.scheduler.update(func() { t.giveBack(-more) })
	return nil
}

func (t *Task) giveBack(bytes int64) {
	t.pool.alter(t, func() {
		t.size = max(t.size-bytes, 0)
		t.kept = max(t.kept-bytes, 0) // what is on disk cannot be given back
	})
}

// acquire waits until r is granted. Meanwhile the task pages out if it is asked to.
func (t *Task) acquire(ctx context.Context, r *request) (err error) {
	s := t.scheduler
	s.update(func() { err = t.enqueue(r) })
	if err != nil {
		return err
	}
	for {
		select {
		case <-r.granted:
			t.pageIn()
			return nil
		case <-t.window.wanted():
			t.pageOut()
			if t.ctx.Err() == nil {
				// The request may have been granted just before the task was asked.
				s.update(func() { r = t.renew(r) })
				continue
			}
		case <-ctx.Done():
		}
		s.update(func() { t.withdraw(r) })
		return cmp.Or(context.Cause(ctx), context.Cause(t.ctx))
	}
}

// The scheduler's lock is held for the methods from here on.

func (t *Task) enqueue(r *request) error {
	s := t.scheduler
	r.task = t
	r.granted = make(chan struct{})
	size := t.size + r.more
	if largest := max(s.options.Stretch, s.options.Huge); size > largest {
		return fmt.Errorf("%w: decoding needs %s of memory and %s is allowed; raise --memory to %s", fault.ErrLimit,
			humanize.IBytes(uint64(size)), humanize.IBytes(uint64(largest)), humanize.IBytes(uint64(size)*3/2))
	}
	if r.optional && !t.pool.hasSpare(r) {
		return fault.ErrLimit
	}
	if size > s.options.Stretch && t.requests == 0 {
		t.moveTo(&s.huge)
	}
	t.requests++
	t.since = time.Now()
	t.pool.queue = append(t.pool.queue, r)
	return nil
}

func (t *Task) moveTo(p *pool) {
	held := t.holding
	t.pool.alter(t, func() { t.holding = holding{} })
	t.pool = p
	t.pool.alter(t, func() { t.holding = held })
}

// grant takes r out of the queue, and wakes its task.
func (t *Task) grant(r *request, now time.Time) {
	t.pool.queue = remove(t.pool.queue, r)
	t.requests--
	t.pool.alter(t, func() {
		t.size += r.more
		t.pagedOut = false
		t.onDisk = 0
		t.kept = 0
	})
	t.savedAt = t.savedAt.Add(now.Sub(t.since))
	t.since = now
	t.grantedAt = now
	t.outputAtGrant = t.output.Load()
	close(r.granted)
}

// renew returns r if it is still queued, and otherwise a request to page in.
func (t *Task) renew(r *request) *request {
	if r.isGranted() {
		r = new(request)
		_ = t.enqueue(r) // it holds this much already
	}
	return r
}

// withdraw undoes a request, granted or not.
func (t *Task) withdraw(r *request) {
	if r.isGranted() {
		t.giveBack(r.more)
		return
	}
	t.requests--
	t.pool.queue = remove(t.pool.queue, r)
}
