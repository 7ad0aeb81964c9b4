package fetch

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"dsfs/internal/engine/cache"
)

// wholeBodyIdle is how long an unread whole body keeps its connection.
const wholeBodyIdle = time.Minute

// wholeBody serves an object whose server ignores Range. Flights share
// one reply that runs from the start, and cache every block that they pass, so
// that a scan still fetches the object once.
type wholeBody struct {
	needed atomic.Bool

	mu       sync.Mutex // held across the network, but only by flights
	progress sync.Cond  // on mu; signalled whenever a flight has moved or ended
	body     io.ReadCloser
	next     int64
	idle     *time.Timer
}

// fromWholeBody delivers the flight's next block.
func (o *Object) fromWholeBody(f *flight) error {
	w := &o.whole
	w.mu.Lock()
	defer w.mu.Unlock()
	// The earliest flight goes first, or it might have to start over.
	for o.hasFlightIn(w.next, f.next) {
		w.progress.Wait()
	}
	if f.next >= cache.Blocks(o.size()) {
		return io.EOF // the flight began before the size was known
	}
	delivered := o.fromCache(f)
	if delivered {
		return nil // another flight passed it meanwhile
	}
	if w.body == nil || w.next > f.next {
		w.close()
		body, err := o.openWhole()
		if err != nil {
			return err
		}
		w.body = body
		w.idle = time.AfterFunc(wholeBodyIdle, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.close()
		})
	}
	for target := f.next; w.next <= target && w.next < cache.Blocks(o.size()); w.next++ {
		if err := o.receiveWithinLimit(w.body, w.next, f); err != nil {
			w.close()
			return err
		}
		w.idle.Reset(wholeBodyIdle)
	}
	if w.next == cache.Blocks(o.size()) {
		w.close()
	}
	return nil
}

// moved wakes the flights that wait for an earlier one.
func (w *wholeBody) moved() {
	if w.needed.Load() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.progress.Broadcast()
	}
}

func (o *Object) hasFlightIn(first, end int64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(o.flights, func(f *flight) bool { return first <= f.next && f.next < min(end, f.end) })
}

func (o *Object) receiveWithinLimit(body io.Reader, n int64, f *flight) error {
	if err := o.inspectNext(body, n); err != nil {
		return err
	}
	size, err := o.fetcher.reserve(o.extent(n, n+1))
	if err != nil {
		return fmt.Errorf("%s: %w", o.id.Name, err)
	}
	b, err := o.receive(body, n, f)
	if err != nil {
		o.fetcher.reserved.Add(-size)
		return err
	}
	f.disk.Put(n, b.Data)
	b.Release()
	return nil
}

func (w *wholeBody) close() {
	if w.body != nil {
		w.body.Close()
		w.idle.Stop()
	}
	w.body = nil
	w.next = 0
}
