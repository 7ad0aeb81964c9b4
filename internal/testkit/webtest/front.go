package webtest

import (
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Fault is what befalls one request.
type Fault int

// The kinds of Fault.
const (
	None   Fault = iota
	Fail         // 408, 429, 500, 502 or 503
	Cut          // the connection closes in mid-body
	Stall        // the body goes silent
	Drop         // the connection closes with no reply
	Ignore       // no reply ever comes
)

// Faults describes a bad network. The zero value is a perfect one.
type Faults struct {
	Latency time.Duration // before each reply
	Rate    int64         // bytes a second on each connection; 0 for no limit
	// The shares of requests, from 0 to 1, that meet each Fault.
	Fail, Cut, Stall float64
	Seed             uint64
}

// Hook sees a request before the server does, and reports whether it answered.
type Hook func(w http.ResponseWriter, r *http.Request) bool

// Refuse returns a Hook that answers the first n requests that match with a
// status and a body. A nil match takes every request.
func Refuse(n int64, status int, body string, match func(*http.Request) bool) Hook {
	var seen atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) bool {
		if match != nil && !match(r) {
			return false
		}
		matched := seen.Add(1)
		if matched > n {
			return false
		}
		http.Error(w, body, status)
		return true
	}
}

// Front serves any handler on loopback, adding counters and faults.
type Front struct {
	URL string // with no final slash

	handler                      http.Handler
	requests, bytes, connections atomic.Int64

	mu      sync.Mutex
	faults  Faults
	random  *rand.Rand
	planned map[int64]Fault
	down    bool
	hook    Hook
}

// NewFront starts serving handler, until the test ends.
func NewFront(t testing.TB, handler http.Handler) *Front {
	f := &Front{handler: handler, planned: map[int64]Fault{}}
	f.SetFaults(Faults{})
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	server := httptest.NewUnstartedServer(http.HandlerFunc(f.serve))
	server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			f.connections.Add(1)
		}
	}
	server.Start()
	f.URL = server.URL
	t.Cleanup(func() {
		cancel()
		server.CloseClientConnections()
		server.Close()
	})
	return f
}

// Requests is the number of requests received.
func (f *Front) Requests() int64 { return f.requests.Load() }

// Bytes is the number of body bytes sent.
func (f *Front) Bytes() int64 { return f.bytes.Load() }

// Connections is the number of connections accepted.
func (f *Front) Connections() int64 { return f.connections.Load() }

// SetFaults replaces the network's faults, and forgets those of FailNth.
func (f *Front) SetFaults(faults Faults) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults = faults
	f.random = rand.New(rand.NewPCG(faults.Seed, 0))
	clear(f.planned)
}

// FailNth makes the n-th request from now, counting from 1, meet fault.
func (f *Front) FailNth(n int, fault Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.planned[f.requests.Load()+int64(n)] = fault
}

// Down drops every request, and cuts the replies under way, until Up.
func (f *Front) Down() { f.setDown(true) }

// Up ends the outage that Down began.
func (f *Front) Up() { f.setDown(false) }

func (f *Front) setDown(down bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.down = down
}

func (f *Front) isDown() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.down
}

// SetHook replaces the hook; nil removes it.
func (f *Front) SetHook(hook Hook) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = hook
}

// plan counts a request and decides its fate.
func (f *Front) plan(w http.ResponseWriter, r *http.Request) (*reply, Hook) {
	f.mu.Lock()
	defer f.mu.Unlock()
	number := f.requests.Add(1)
	fault := f.planned[number]
	draw := f.random.Float64()
	switch {
	case f.down:
		fault = Drop
	case fault != None: // FailNth has chosen
	case draw < f.faults.Fail:
		fault = Fail
	case draw < f.faults.Fail+f.faults.Cut:
		fault = Cut
	case draw < f.faults.Fail+f.faults.Cut+f.faults.Stall:
		fault = Stall
	}
	return &reply{ResponseWriter: w, ctx: r.Context(), front: f, faults: f.faults, fault: fault, luck: f.random.Float64()}, f.hook
}

func (f *Front) serve(w http.ResponseWriter, r *http.Request) {
	reply, hook := f.plan(w, r)
	reply.sleep(reply.faults.Latency)
	switch reply.fault {
	case Fail:
		statuses := []int{408, 429, 500, 502, 503}
		w.WriteHeader(statuses[int(reply.luck*float64(len(statuses)))])
		return
	case Drop, Ignore:
		reply.abort()
	}
	answered := hook != nil && hook(reply, r)
	if !answered {
		f.handler.ServeHTTP(reply, r)
	}
	if reply.fault != None {
		reply.abort() // there was no body to break
	}
}
