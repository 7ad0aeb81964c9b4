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
	gate     *gate
	object   string
	admitted chan struct{}
	silence  time.Duration
	watchdog *time.Timer // runs only while we wait for the server
	body     io.ReadCloser
	// unreadSince is when the body's reader last went away; nil while it waits.
	unreadSince atomic.Pointer[time.Time]
}

func newExchange(request *http.Request, gate *gate, silence time.Duration) *exchange {
	x := &exchange{gate: gate, object: request.URL.Path, admitted: make(chan struct{}), silence: silence}
	x.ctx, x.cancel = context.WithCancelCause(request.Context())
	return x
}

func (x *exchange) begin() error {
	if err := x.gate.enter(x); err != nil {
		return err
	}
	// A request that is cancelled frees its place even if nobody closes its body.
	context.AfterFunc(x.ctx, func() { x.gate.leave(x) })
	silence := x.silence
	x.watchdog = time.AfterFunc(silence, func() {
		x.cancel(&store.Temporary{Err: fmt.Errorf("the server was silent for %v", silence)})
	})
	return nil
}

// receive puts the exchange in the place of the response's body.
func (x *exchange) receive(response *http.Response) {
	x.body, response.Body = response.Body, x
	x.rest()
}

func (x *exchange) rest() {
	x.watchdog.Stop()
	x.unreadSince.Store(new(time.Now()))
}

func (x *exchange) Read(p []byte) (int, error) {
	x.unreadSince.Store(nil)
	x.watchdog.Reset(x.silence)
	n, err := x.body.Read(p)
	x.rest()
	if errors.Is(err, io.EOF) {
		x.gate.leave(x)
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
	x.gate.leave(x)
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
	u.x.watchdog.Reset(u.x.silence)
	return u.ReadCloser.Read(p)
}
