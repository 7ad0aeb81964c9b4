package serve

import (
	"io"
	"net/http"
	"sync"

	"dsfs/internal/base/budget"
)

const (
	// largeBuffer makes a scan's system calls few, and still fits a core's cache.
	largeBuffer = 256 << 10
	smallBuffer = 16 << 10
)

// reply holds back its status until the first byte of its body, so that an error
// before that can still be told with its cause.
type reply struct {
	http.ResponseWriter
	buffers *buffers
	status  int
	started bool
}

func (w *reply) WriteHeader(status int) { w.status = status }

func (w *reply) start() {
	if !w.started {
		w.started = true
		w.ResponseWriter.WriteHeader(w.status)
	}
}

func (w *reply) Write(p []byte) (int, error) {
	w.start()
	return w.ResponseWriter.Write(p)
}

// ReadFrom sends a body. Small reads come first, so that `curl | head` decodes little.
func (w *reply) ReadFrom(body io.Reader) (sent int64, err error) {
	buffer, release := w.buffers.take()
	defer release()
	for size := smallBuffer; ; size = min(2*size, len(buffer)) {
		n, err := body.Read(buffer[:size])
		if n > 0 {
			if _, err := w.Write(buffer[:n]); err != nil {
				return sent, err
			}
			sent += int64(n)
		}
		if err == io.EOF {
			return sent, nil
		} else if err != nil {
			return sent, err
		}
	}
}

// buffers lends large buffers, up to 1/64 of the memory, and then small ones. So
// no client waits for one that a stalled client holds.
type buffers struct {
	lent chan struct{}
	pool sync.Pool
}

func newBuffers(memory int64) *buffers {
	return &buffers{
		lent: make(chan struct{}, budget.ServeBuffers.Of(memory)/largeBuffer),
		pool: sync.Pool{New: func() any { return new([largeBuffer]byte) }},
	}
}

func (b *buffers) take() (buffer []byte, release func()) {
	select {
	case b.lent <- struct{}{}:
		large := b.pool.Get().(*[largeBuffer]byte)
		return large[:], func() {
			b.pool.Put(large)
			<-b.lent
		}
	default:
		return make([]byte, smallBuffer), func() {}
	}
}
