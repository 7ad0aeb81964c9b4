package serve

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"dsfs/internal/vfs"
)

// A connection costs about 64 KiB, and connections may take 1/8 of the memory.
const (
	memoryPerConnection = 8 * 64 << 10
	minConnections      = 256
)

// listener bounds the open connections without making a new one wait. At the
// limit, it closes the one that has been idle or stalled for longest.
type listener struct {
	net.Listener
	limit int
	clock atomic.Uint64 // counts events, to order them

	mu    sync.Mutex
	conns map[*conn]struct{}
}

func newListener(socket net.Listener, memory int64) *listener {
	return &listener{Listener: socket, limit: max(int(memory/memoryPerConnection), minConnections), conns: map[*conn]struct{}{}}
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: socket, listener: l, reader: vfs.Reader(l.clock.Add(1))}
	c.setWaiting(true)
	if surplus := l.add(c); surplus != nil {
		_ = surplus.Close()
	}
	return c, nil
}

// add gives the connection to close, if any. That is c if all the others are at work.
func (l *listener) add(c *conn) (surplus *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns[c] = struct{}{}; len(l.conns) <= l.limit {
		return nil
	}
	surplus, oldest := c, c.waitingSince.Load()
	for other := range l.conns {
		if since := other.waitingSince.Load(); since != 0 && since < oldest {
			surplus, oldest = other, since
		}
	}
	return surplus
}

type conn struct {
	net.Conn
	listener *listener
	reader   vfs.Reader
	// waitingSince is when it began to wait for its client; 0 while it does not.
	waitingSince atomic.Uint64
	// accepted says that the current request has reached the handler.
	accepted atomic.Bool
}

func (c *conn) enter(state http.ConnState) {
	c.setWaiting(state != http.StateActive)
	c.accepted.Store(false)
}

func (c *conn) setWaiting(waiting bool) {
	var since uint64
	if waiting {
		since = c.listener.clock.Add(1)
	}
	c.waitingSince.Store(since)
}

// Write adds the likely reason where net/http refuses a request and gives none.
// Such a reply has no length, and ends with the connection.
func (c *conn) Write(p []byte) (int, error) {
	c.setWaiting(true)
	defer c.setWaiting(false)
	n, err := c.Conn.Write(p)
	if err == nil && !c.accepted.Load() && bytes.HasSuffix(p, []byte("\r\n\r\n400 Bad Request")) {
		_, err = io.WriteString(c.Conn, `: malformed path or header; in a path, write "%" as %25 and a space as %20`+"\n")
	}
	return n, err
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.conns, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
