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

// minPlaces is what throttling always leaves.
const minPlaces = 2

// gate limits the requests under way to one host, first come first served.
// The last quarter of its places is kept for objects that have none, so that
// the parallel reads of one silent object hold up no other.
type gate struct {
	growth *growth // nil if the limit is fixed

	mu       sync.Mutex
	limit    int
	inside   map[*exchange]struct{}
	objects  map[string]int // how many of those are for each object
	waiting  []*exchange
	withheld int // places that are closed because the host throttles
	narrowed time.Time
}

func newGate(limit int, grows bool) *gate {
	g := &gate{limit: limit, inside: map[*exchange]struct{}{}, objects: map[string]int{}}
	if grows {
		g.growth = &growth{least: limit, began: time.Now()}
	}
	return g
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
			g.makeRoom()
		}
	}
}

// leave may be called more than once.
func (g *gate) leave(x *exchange) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, inside := g.inside[x]; inside {
		delete(g.inside, x)
		g.objects[x.object]--
		if g.objects[x.object] == 0 {
			delete(g.objects, x.object)
		}
	} else if i := slices.Index(g.waiting, x); i >= 0 {
		g.waiting = slices.Delete(g.waiting, i, i+1)
	}
	g.admit()
}

// count notes bytes that have come from the host.
func (g *gate) count(n int) {
	if g.growth != nil {
		g.growth.received.Add(int64(n))
	}
}

// narrow halves the places. Those that growth has added must be earned again by
// a trial, and the others come back one by one, with widen.
func (g *gate) narrow() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.narrowed) < narrowingGap {
		return
	}
	g.narrowed = time.Now()
	places := max((g.limit-g.withheld)/2, minPlaces)
	if g.growth != nil {
		g.limit = g.growth.throttled(g.limit)
	}
	g.withheld = max(g.limit-places, 0)
}

// widen gives one place back.
func (g *gate) widen() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.withheld = max(g.withheld-1, 0)
	g.admit()
}

// admit lets in the waiting requests that there is room for. The lock is held.
func (g *gate) admit() {
	if g.growth != nil {
		g.limit = g.growth.adjust(g.limit)
	}
	places := g.limit - g.withheld
	reserved := max(places/4, min(g.withheld, 1))
	for i := 0; i < len(g.waiting) && len(g.inside) < places; {
		x := g.waiting[i]
		onlyReservedLeft := len(g.inside) >= places-reserved
		if onlyReservedLeft && g.objects[x.object] > 0 {
			i++
			continue
		}
		g.waiting = slices.Delete(g.waiting, i, i+1)
		g.inside[x] = struct{}{}
		g.objects[x.object]++
		close(x.admitted)
	}
	if g.growth != nil && len(g.waiting) > 0 {
		g.growth.queued = true
	}
}

// makeRoom lets the limit grow if that is due, and ends one exchange whose
// reader has gone away, if there is any.
func (g *gate) makeRoom() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.admit()
	for x := range g.inside {
		since := x.unreadSince.Load()
		abandoned := since != nil && time.Since(*since) > unreadLimit
		if abandoned && x.ctx.Err() == nil {
			x.cancel(errYielded)
			return
		}
	}
}
