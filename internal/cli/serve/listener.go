package serve

import (
	"bytes"
	"io"
	"math"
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
//
// Connections that have shown the token are counted apart from those that have
// not, so that strangers can only displace each other.
type listener struct {
	net.Listener
	limit int           // for each of the two groups
	clock atomic.Uint64 // counts events, to order them

	mu                 sync.Mutex
	strangers, clients group
}

type group map[*conn]struct{}

func newListener(socket net.Listener, memory int64) *listener {
	limit := max(int(memory/memoryPerConnection), minConnections)
	return &listener{Listener: socket, limit: limit, strangers: group{}, clients: group{}}
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: socket, listener: l, reader: vfs.Reader(l.clock.Add(1))}
	c.setWaiting(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(l.strangers, c)
	return c, nil
}

// trust counts c among those that have shown the token.
func (l *listener) trust(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, isStranger := l.strangers[c]; isStranger {
		delete(l.strangers, c)
		l.add(l.clients, c)
	}
}

// add puts c in a group. If that is full, it closes the member that has waited
// longest, or c if all the others are at work. The lock is held.
func (l *listener) add(members group, c *conn) {
	if len(members) < l.limit {
		members[c] = struct{}{}
		return
	}
	surplus := c
	oldest := uint64(math.MaxUint64)
	for other := range members {
		if since := other.waitingSince.Load(); since != 0 && since < oldest {
			surplus = other
			oldest = since
		}
	}
	members[c] = struct{}{}
	delete(members, surplus)
	_ = surplus.Conn.Close()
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
	delete(c.listener.strangers, c)
	delete(c.listener.clients, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
