package memo

import (
	"context"
	"sync"

	"dsfs/internal/base/fault"
)

// Shared gives callers that want the same value at one time the result of one call.
// By default a call outlives a caller that gives up, since others may be waiting,
// and an interrupted one usually asks again. The zero value is ready for use.
type Shared[T any] struct {
	// Life, if not nil, is the context of the calls. Otherwise a call has the
	// values of its first caller's context, and no end.
	Life context.Context
	// Spawn, if not nil, starts a call in the background, or says why it cannot.
	Spawn func(work func()) error
	// CancelUnwanted ends a call's context once nobody waits for it.
	CancelUnwanted bool

	mu    sync.Mutex
	calls map[string]*call[T] // those under way
}

type call[T any] struct {
	waiters int                // guarded by the Shared's lock
	cancel  context.CancelFunc // nil without CancelUnwanted
	done    chan struct{}      // closed once value and err are set
	value   T
	err     error
}

// Do calls build, or waits for the call under way for key.
func (s *Shared[T]) Do(ctx context.Context, key string, build func(context.Context) (T, error)) (T, error) {
	var none T
	c, err := s.join(ctx, key, build)
	if err != nil {
		return none, err
	}
	defer s.leave(key, c)
	select {
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case <-c.done:
	}
	if c.err != nil {
		return none, c.err
	}
	return c.value, nil
}

// join adds a waiter to the call for key, which it starts if there is none.
func (s *Shared[T]) join(ctx context.Context, key string, build func(context.Context) (T, error)) (*call[T], error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c, underWay := s.calls[key]; underWay {
		c.waiters++
		return c, nil
	}
	c := &call[T]{waiters: 1, done: make(chan struct{})}
	life := s.Life
	if life == nil {
		life = context.WithoutCancel(ctx)
	}
	if s.CancelUnwanted {
		life, c.cancel = context.WithCancel(life)
	}
	err := s.spawn(func() {
		defer s.finish(key, c)
		defer fault.Recover(&c.err)
		c.value, c.err = build(life)
	})
	if err != nil {
		return nil, err
	}
	if s.calls == nil {
		s.calls = map[string]*call[T]{}
	}
	s.calls[key] = c
	return c, nil
}

func (s *Shared[T]) spawn(work func()) error {
	if s.Spawn != nil {
		return s.Spawn(work)
	}
	go work()
	return nil
}

func (s *Shared[T]) leave(key string, c *call[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.waiters--
	if c.waiters == 0 && s.CancelUnwanted {
		c.cancel()
		s.drop(key, c)
	}
}

func (s *Shared[T]) finish(key string, c *call[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(key, c)
	close(c.done)
}

// drop lets the next caller start a call of its own. The lock is held.
func (s *Shared[T]) drop(key string, c *call[T]) {
	if s.calls[key] == c {
		delete(s.calls, key)
	}
}
