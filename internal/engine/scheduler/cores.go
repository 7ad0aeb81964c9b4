package scheduler

import (
	"context"
	"sync"
	"time"
)

const (
	// slotLease ends the hold on a decode slot of a job that is slow, or has stalled.
	slotLease = time.Second
	// briefFetch is how long a task may wait for input and still count as busy.
	briefFetch = 10 * time.Millisecond
	// helperMemory is the least free memory with which a job is offered more cores.
	helperMemory = 24 << 20
)

// SpareCores is readers.Job's SpareCores. Busy tasks share the cores equally.
// Using more cores takes more memory, so none is spare once memory is short.
func (t *Task) SpareCores() int {
	s := t.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	free := s.options.Usual - s.ordinary.resident + t.resident()
	if free < max(s.options.Usual/2, helperMemory) {
		return 0
	}
	busy := 1
	for _, p := range s.pools() {
		for _, other := range p.holders {
			if other != t && other.busy() {
				busy++
			}
		}
	}
	return max(s.options.Cores/busy-1, 0)
}

// busy reports whether t is likely to be using a core.
func (t *Task) busy() bool {
	if !t.isJob() {
		return false
	}
	if t.state() == fetching {
		return time.Since(t.since) < briefFetch
	}
	return t.state() == running
}

// DecodeSlot waits for one of Options.Cores slots, for work that nobody needs
// yet. It gives up waiting, and returns nil, once urgent is ready or ctx ends.
// release may be called more than once.
func (s *Scheduler) DecodeSlot(ctx context.Context, urgent <-chan struct{}) (release func()) {
	select {
	case s.cores <- struct{}{}:
	case <-urgent:
		return nil
	case <-ctx.Done():
		return nil
	}
	free := sync.OnceFunc(func() { <-s.cores })
	lease := time.AfterFunc(slotLease, free)
	return func() {
		lease.Stop()
		free()
	}
}
