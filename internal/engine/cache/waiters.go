package cache

import (
	"context"
	"slices"
	"sync"
)

// Waiters are the callers that wait for blocks from one producer. The
// producer's lock guards them.
type Waiters []*Waiter

// Waiter is one caller's wait.
type Waiter struct {
	n     int64
	done  chan struct{}
	block *Block
	err   error
}

// Add starts a wait for block n.
func (ws *Waiters) Add(n int64) *Waiter {
	w := &Waiter{n: n, done: make(chan struct{})}
	*ws = append(*ws, w)
	return w
}

// Wait lends the block that w waits for. The caller must not hold lock, the
// producer's.
func (ws *Waiters) Wait(ctx context.Context, w *Waiter, lock sync.Locker) (*Block, error) {
	select {
	case <-w.done:
		return w.block, w.err
	case <-ctx.Done():
		lock.Lock()
		defer lock.Unlock()
		*ws = slices.DeleteFunc(*ws, func(other *Waiter) bool { return other == w })
		w.block.Release()
		return nil, context.Cause(ctx)
	}
}

// Deliver hands b to those who wait for block n.
func (ws *Waiters) Deliver(n int64, b *Block) {
	*ws = slices.DeleteFunc(*ws, func(w *Waiter) bool {
		if w.n == n {
			w.block = b.Retain()
			close(w.done)
		}
		return w.n == n
	})
}

// Dismiss ends every wait with no block and with err, which may be nil.
func (ws *Waiters) Dismiss(err error) {
	for _, w := range *ws {
		w.err = err
		close(w.done)
	}
	*ws = nil
}

// Reach ends, with no block, the waits for n or less.
func (ws *Waiters) Reach(n int64) {
	*ws = slices.DeleteFunc(*ws, func(w *Waiter) bool {
		if w.n <= n {
			close(w.done)
		}
		return w.n <= n
	})
}
