package webtest

import (
	"context"
	"net"
	"net/http"
	"testing"
)

// Pipe serves handler with no network, until the test ends, and returns the way
// to dial it. Unlike a socket, it lets the clock of testing/synctest advance.
func Pipe(t testing.TB, handler http.Handler) func(ctx context.Context, network, address string) (net.Conn, error) {
	listener := pipeListener{make(chan net.Conn), t.Context().Done()}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return func(ctx context.Context, _, _ string) (net.Conn, error) {
		near, far := net.Pipe()
		select {
		case listener.dialed <- far:
			return near, nil
		case <-listener.done:
			return nil, net.ErrClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

type pipeListener struct {
	dialed chan net.Conn
	done   <-chan struct{}
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.dialed:
		return conn, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

func (pipeListener) Close() error   { return nil }
func (pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }
