package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"dsfs/internal/store"
)

var (
	errCut     = errors.New("the connection closed early")
	errYielded = &store.Temporary{Err: errors.New("an idle connection was given to another request")}
)

// exchange is one request, from its wait at the gate to the end of its body.
type exchange struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	host     *host
	object   string
	admitted chan struct{}
	silence  time.Duration
	watchdog *time.Timer  // runs only while we wait for the server
	allowed  atomic.Int64 // the nanoseconds that the watchdog was last set to
	body     io.ReadCloser
	flowing  bool // some of the body has come
	sent     time.Time
	delay    time.Duration // from sent until the headers came
	// unreadSince is when the body's reader last went away; nil while it waits.
	unreadSince atomic.Pointer[time.Time]
}

func newExchange(request *http.Request, host *host, silence time.Duration) *exchange {
	x := &exchange{host: host, object: request.URL.Path, admitted: make(chan struct{}), silence: silence}
	x.ctx, x.cancel = context.WithCancelCause(request.Context())
	return x
}

func (x *exchange) begin() error {
	if err := x.host.gate.enter(x); err != nil {
		return err
	}
	// A request that is cancelled frees its place even if nobody closes its body.
	context.AfterFunc(x.ctx, func() { x.host.gate.leave(x) })
	x.sent = time.Now()
	x.watchdog = time.AfterFunc(x.silence, func() {
		silence := time.Duration(x.allowed.Load())
		x.cancel(&store.Temporary{Err: fmt.Errorf("the server was silent for %v", silence.Round(time.Millisecond)), Silence: silence})
	})
	return nil
}

// watch starts the watchdog before the first byte, allowing for a slow host.
func (x *exchange) watch() { x.allow(max(x.silence, 2*time.Duration(x.host.delay.Load()))) }

func (x *exchange) allow(silence time.Duration) {
	x.allowed.Store(int64(silence))
	x.watchdog.Reset(silence)
}

// receive puts the exchange in the place of the response's body.
func (x *exchange) receive(response *http.Response) {
	x.body = response.Body
	response.Body = x
	// The delay of any other request includes an upload.
	if method := response.Request.Method; method == http.MethodGet || method == http.MethodHead {
		x.delay = time.Since(x.sent)
		x.host.delay.Store(max(x.host.delay.Load(), int64(x.delay)))
	}
	x.rest()
}

// readFirst also learns the host's delay. A quick reply takes a quarter off it.
func (x *exchange) readFirst(p []byte) (int, error) {
	began := time.Now()
	x.watch()
	n, err := x.body.Read(p)
	x.flowing = n > 0
	if x.flowing {
		x.host.delay.Store(max(x.host.delay.Load()/4*3, int64(max(x.delay, time.Since(began)))))
	}
	return n, err
}

func (x *exchange) rest() {
	x.watchdog.Stop()
	x.unreadSince.Store(new(time.Now()))
}

func (x *exchange) Read(p []byte) (n int, err error) {
	x.unreadSince.Store(nil)
	if x.flowing {
		x.allow(x.silence)
		n, err = x.body.Read(p)
	} else {
		n, err = x.readFirst(p)
	}
	x.rest()
	x.host.gate.count(n)
	if errors.Is(err, io.EOF) {
		x.host.gate.leave(x)
	} else if err != nil {
		err = x.explain(err)
	}
	return n, err
}

func (x *exchange) Close() error {
	defer x.end()
	return x.body.Close()
}

func (x *exchange) end() {
	x.watchdog.Stop()
	x.cancel(nil)
	x.host.gate.leave(x)
}

func (x *exchange) explain(err error) error {
	if x.ctx.Err() != nil {
		return context.Cause(x.ctx)
	}
	return Classify(err)
}

// upload is a request's body. Sending it counts as a sign of life.
type upload struct {
	io.ReadCloser
	x *exchange
}

func (u upload) Read(p []byte) (int, error) {
	u.x.allow(u.x.silence)
	return u.ReadCloser.Read(p)
}
