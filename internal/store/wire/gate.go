package wire

import (
	"slices"
	"sync"
	"time"
)

// unreadLimit is how long a body may lie unread while another request waits
// for its connection. Its reader later resumes from the byte reached.
const unreadLimit = time.Second

// narrowingGap makes the refusals of requests that were sent together count once.
const narrowingGap = 100 * time.Millisecond

// gate limits the requests under way to one host, first come first served.
// The last quarter of its places is kept for objects that have none, so that
// the parallel reads of one silent object hold up no other.
type gate struct {
	limit int

	mu       sync.Mutex
	inside   []*exchange
	waiting  []*exchange
	withheld int // places that are closed because the host throttles
	narrowed time.Time
}

func (g *gate) enter(x *exchange) error {
	g.mu.Lock()
	g.waiting = append(g.waiting, x)
	g.admit()
	g.mu.Unlock()
	for {
		select {
		case <-x.admitted:
			return nil
		case <-x.ctx.Done():
			g.leave(x)
			return x.ctx.Err()
		case <-time.After(unreadLimit / 4):
			g.evictUnread()
		}
	}
}

// leave may be called more than once.
func (g *gate) leave(x *exchange) {
	g.mu.Lock()
	defer g.mu.Unlock()
	same := func(other *exchange) bool { return other == x }
	g.inside = slices.DeleteFunc(g.inside, same)
	g.waiting = slices.DeleteFunc(g.waiting, same)
	g.admit()
}

// narrow halves the places, but leaves two.
func (g *gate) narrow() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.narrowed) >= narrowingGap {
		g.withheld, g.narrowed = max(g.limit-max((g.limit-g.withheld)/2, 2), 0), time.Now()
	}
}

// widen gives one place back.
func (g *gate) widen() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.withheld = max(g.withheld-1, 0)
	g.admit()
}

func (g *gate) admit() {
	places := g.limit - g.withheld
	reserved := max(places/4, min(g.withheld, 1))
	for i := 0; i < len(g.waiting) && len(g.inside) < places; {
		x := g.waiting[i]
		sameObject := func(other *exchange) bool { return other.object == x.object }
		if len(g.inside) >= places-reserved && slices.ContainsFunc(g.inside, sameObject) {
			i++
			continue
		}
		g.waiting = slices.Delete(g.waiting, i, i+1)
		g.inside = append(g.inside, x)
		close(x.admitted)
	}
}

// evictUnread ends one exchange whose reader has gone away, if there is any.
func (g *gate) evictUnread() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, x := range g.inside {
		if since := x.unreadSince.Load(); since != nil && time.Since(*since) > unreadLimit && x.ctx.Err() == nil {
			x.cancel(errYielded)
			return
		}
	}
}
