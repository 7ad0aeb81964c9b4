package memory

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dsfs/internal/base/fault"
)

func newBudget() *Budget {
	return &Budget{Limits: Limits{Usual: 100, Stretch: 200, Largest: 1000}, Reclaim: func() {}, Overdrawn: func(int64) {}}
}

// hold returns a share of size bytes, and how long that took.
func hold(ctx context.Context, t *testing.T, b *Budget, size int64) (*Hold, time.Duration) {
	t.Helper()
	h, began := b.NewHold(ctx), time.Now()
	if err := h.Grow(ctx, size); err != nil {
		t.Fatal(err)
	}
	return h, time.Since(began)
}

func TestIdleMemoryIsReclaimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget()
		idle, _ := hold(t.Context(), t, b, 50)
		b.Reclaim = idle.Release
		if _, waited := hold(t.Context(), t, b, 50); waited > 0 || b.Used() != 50 {
			t.Errorf("waited %v, and %d bytes are in use", waited, b.Used())
		}
	})
}

func TestNestedWorkNeverDeadlocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, inner := newBudget(), Within(t.Context())
		hold(t.Context(), t, b, 40)
		hold(t.Context(), t, b, 35)
		if _, waited := hold(inner, t, b, 25); waited > 0 {
			t.Error("no room was kept for inner work")
		}
		for range 4 {
			hold(inner, t, b, 50)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := b.NewHold(ctx).Grow(ctx, 1); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("outer work overdrew without bound: %v", err)
		}
	})
}

func TestOutsizeRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget()
		var overdrawn int64
		b.Overdrawn = func(bytes int64) { overdrawn = bytes }
		hold(t.Context(), t, b, 900)
		if _, waited := hold(t.Context(), t, b, 10); waited > 0 || overdrawn != 810 {
			t.Errorf("waited %v, overdrawn by %d", waited, overdrawn)
		}
		if err := b.NewHold(t.Context()).Grow(t.Context(), 2<<30); !errors.Is(err, fault.ErrLimit) || !strings.Contains(err.Error(), "2.0 GiB") {
			t.Errorf("got %v", err)
		}
	})
}
