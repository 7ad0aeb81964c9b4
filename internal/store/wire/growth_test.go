package wire_test

import (
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dsfs/internal/store/wire"
	"dsfs/internal/testkit/webtest"
)

// link is a server on which a reply takes 0.4 s, as if each connection had a
// fixed rate. Past its capacity the connections share that, and past its
// tolerance it throttles.
type link struct {
	capacity  int64
	tolerance atomic.Int64
	inside    atomic.Int64
}

func (l *link) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	inside := l.inside.Add(1)
	defer l.inside.Add(-1)
	if inside > l.tolerance.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	for range 4 {
		sharing := max(l.inside.Load(), l.capacity)
		time.Sleep(100 * time.Millisecond * time.Duration(sharing) / time.Duration(l.capacity))
		_, _ = w.Write(make([]byte, 100))
		_ = http.NewResponseController(w).Flush()
	}
}

// load keeps 300 readers busy, each with an object of its own, until the test ends.
func load(t *testing.T, transport http.RoundTripper) {
	var readers sync.WaitGroup
	t.Cleanup(func() {
		readers.Wait()
		time.Sleep(time.Minute) // for the server's handlers
	})
	for i := range 300 {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1/"+strconv.Itoa(i), nil)
		readers.Go(func() {
			for t.Context().Err() == nil {
				response, err := transport.RoundTrip(request)
				if err != nil {
					time.Sleep(200 * time.Millisecond)
					continue
				}
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		})
	}
}

func TestConnectionsGrowWhileThatHelps(t *testing.T) {
	for name, c := range map[string]struct {
		fixed          int
		objectStore    bool
		capacity, want int64
	}{
		"a wide link":   {objectStore: true, capacity: 1000, want: 256},
		"a narrow link": {objectStore: true, capacity: 60, want: 64},
		"a full link":   {objectStore: true, capacity: 16, want: 16},
		"another host":  {capacity: 1000, want: 16},
		"a fixed limit": {objectStore: true, fixed: 20, capacity: 1000, want: 20},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := &link{capacity: c.capacity}
			server.tolerance.Store(1000)
			transport := wire.New(wire.Config{Connections: c.fixed, Dial: webtest.Pipe(t, server)})
			if c.objectStore {
				transport = transport.ForObjectStores()
			}
			load(t, transport)
			time.Sleep(10*time.Second + time.Millisecond)
			if got := server.inside.Load(); got != c.want {
				t.Errorf("%s: %d requests at once, want %d", name, got, c.want)
			}
		})
	}
}

func TestConnectionsShrinkWhenTheStoreThrottles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &link{capacity: 1000}
		server.tolerance.Store(1000)
		load(t, wire.New(wire.Config{Dial: webtest.Pipe(t, server)}).ForObjectStores())
		for _, stage := range []struct {
			tolerance   int64
			wait        time.Duration
			least, most int64
		}{
			{1000, 8 * time.Second, 256, 256},
			{50, 5 * time.Second, 16, 32},
			{1000, 20 * time.Second, 256, 256},
		} {
			server.tolerance.Store(stage.tolerance)
			time.Sleep(stage.wait + time.Millisecond)
			if got := server.inside.Load(); got < stage.least || got > stage.most {
				t.Errorf("%d requests at once, where %d are tolerated", got, stage.tolerance)
			}
		}
	})
}
