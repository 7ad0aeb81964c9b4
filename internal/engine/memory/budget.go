// Package memory shares out working memory, such as decoder windows.
//
// Work nests: a derived file's job reads a tar, whose job reads a gzip stream.
// A job that holds memory may therefore wait for one that needs some, and a
// plain semaphore would deadlock. Inner requests go first, part of the budget
// is kept for them, and if nothing moves at all one of them overdraws.
package memory

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"dsfs/internal/base/fault"
)

const (
	// poll is how often a waiter asks again for idle memory to be given up.
	poll = 10 * time.Millisecond
	// stall is how long everything must stand still before a waiter overdraws.
	stall = 300 * time.Millisecond
)

// Limits are a Budget's sizes in bytes, in rising order.
type Limits struct {
	// Usual is shared by requests of ordinary size.
	Usual int64
	// Stretch is what they may share while all holders are stuck.
	Stretch int64
	// Largest bounds the total, once large requests are added.
	Largest int64
}

// Budget grants memory in order of asking. Its fields are set before first use.
type Budget struct {
	Limits
	// Reclaim asks an idle holder to give its memory up soon.
	Reclaim func()
	// Overdrawn is told, under the Budget's lock, by how much Usual is exceeded
	// whenever that changes.
	Overdrawn func(bytes int64)

	progress atomic.Int64

	mu           sync.Mutex
	small, large int64
	queue        []*request
}

type request struct {
	hold    *Hold
	size    int64
	inner   bool
	since   time.Time
	granted chan struct{}
}

// Hold is one holder's share of a Budget.
type Hold struct {
	budget *Budget
	inner  bool
	size   int64 // guarded by budget.mu
}

type innerKey struct{}

// Within marks ctx as belonging to a holder.
func Within(ctx context.Context) context.Context {
	return context.WithValue(ctx, innerKey{}, true)
}

// NewHold returns an empty share for work that ctx's owner waits for.
func (b *Budget) NewHold(ctx context.Context) *Hold {
	return &Hold{budget: b, inner: ctx.Value(innerKey{}) != nil}
}

// Grow waits until the hold is at least size bytes.
func (h *Hold) Grow(ctx context.Context, size int64) error {
	b := h.budget
	if size > b.Largest {
		return fmt.Errorf("%w: decoding needs %s of memory and %s is allowed; raise --memory to %s", fault.ErrLimit,
			humanize.IBytes(uint64(size)), humanize.IBytes(uint64(b.Largest)), humanize.IBytes(uint64(size)*3/2))
	}
	b.mu.Lock()
	if size <= h.size {
		b.mu.Unlock()
		return nil
	}
	r := &request{hold: h, size: size, inner: h.inner || h.size > 0, since: time.Now(), granted: make(chan struct{})}
	place := len(b.queue)
	for r.inner && place > 0 && !b.queue[place-1].inner {
		place--
	}
	b.queue = slices.Insert(b.queue, place, r)
	b.serve(false)
	granted := h.size >= size
	b.mu.Unlock()
	if granted {
		return nil
	}
	return b.wait(ctx, r)
}

func (b *Budget) wait(ctx context.Context, r *request) error {
	ticker := time.NewTicker(poll)
	defer ticker.Stop()
	progress, moved := b.progress.Load(), time.Now()
	for {
		b.Reclaim()
		select {
		case <-r.granted:
			return nil
		case <-ctx.Done():
			b.mu.Lock()
			defer b.mu.Unlock()
			b.queue = slices.DeleteFunc(b.queue, func(other *request) bool { return other == r })
			b.serve(false)
			return context.Cause(ctx)
		case <-ticker.C:
		}
		if now := b.progress.Load(); now != progress {
			progress, moved = now, time.Now()
		} else if time.Since(moved) > stall {
			b.mu.Lock()
			b.serve(len(b.queue) > 0 && b.queue[0] == r)
			b.mu.Unlock()
		}
	}
}

// serve grants what fits from the head of the queue.
func (b *Budget) serve(stalled bool) {
	for len(b.queue) > 0 && b.fits(b.queue[0], stalled) {
		r := b.queue[0]
		b.queue = slices.Delete(b.queue, 0, 1)
		b.resize(r.hold, max(r.size, r.hold.size))
		b.Progress()
		close(r.granted)
		stalled = false
	}
}

func (b *Budget) isLarge(size int64) bool { return size > b.Usual/2 }

func (b *Budget) fits(r *request, stalled bool) bool {
	more := r.size - r.hold.size
	switch {
	case stalled && r.inner:
		return true
	case b.small+b.large+more > b.Largest:
		return false
	case b.isLarge(r.size):
		return true
	case stalled:
		return b.small+more <= b.Stretch
	case r.inner:
		return b.small+more <= b.Usual
	}
	return b.small+more <= b.Usual*3/4
}

func (b *Budget) resize(h *Hold, size int64) {
	pool := func(size int64) *int64 {
		if b.isLarge(size) {
			return &b.large
		}
		return &b.small
	}
	before := max(b.small+b.large-b.Usual, 0)
	*pool(h.size) -= h.size
	*pool(size) += size
	h.size = size
	if after := max(b.small+b.large-b.Usual, 0); after != before {
		b.Overdrawn(after)
	}
}

// Release gives the hold's memory back.
func (h *Hold) Release() {
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.resize(h, 0)
	b.serve(false)
}

// Progress tells the budget that some holder is not stuck.
func (b *Budget) Progress() { b.progress.Add(1) }

// Starved reports whether someone has waited for longer than patience.
func (b *Budget) Starved(patience time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.queue) > 0 && time.Since(b.queue[0].since) > patience
}

// Used returns the bytes held.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.small + b.large
}
