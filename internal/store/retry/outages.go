package retry

import (
	"log/slog"
	"strings"
	"sync"
	"time"

	"dsfs/internal/base/printable"
	"dsfs/internal/store"
)

// noticeable is the delay that turns a few failures into an outage.
const noticeable = time.Second

// outages logs the start and the end of an outage once, however many requests
// wait it out.
type outages struct {
	log    *slog.Logger
	budget time.Duration

	mu      sync.Mutex
	waiting map[string]int // by host or bucket
}

// join counts a request as waiting, until it calls end.
func (o *outages) join(key string, cause error) (end func(recovered bool)) {
	key = printable.String(key)
	place := placeOf(key)
	if o.add(place, 1) == 1 {
		o.log.Warn("store is failing; retrying", "source", key, "cause", printable.String(store.Redact(cause.Error())), "for", o.budget)
	}
	return func(recovered bool) {
		if o.add(place, -1) == 0 && recovered {
			o.log.Info("store answers again", "source", key)
		}
	}
}

func (o *outages) add(place string, delta int) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting[place] += delta
	return o.waiting[place]
}

func placeOf(key string) string {
	_, rest, _ := strings.Cut(key, "://")
	place, _, _ := strings.Cut(rest, "/")
	return place
}
