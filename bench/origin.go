package main

import (
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"time"
)

// link is the network that the origin imitates. The zero value is loopback as it is.
type link struct {
	latency time.Duration // before each reply
	rate    float64       // bytes a second for each reply
}

// origin serves a folder on loopback, as a web server would, and counts the bytes.
type origin struct {
	url    string
	dir    string
	server http.Server
	link   atomic.Pointer[link]
	sent   atomic.Int64
}

func newOrigin(dir string) (*origin, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	o := &origin{url: "http://" + listener.Addr().String(), dir: dir}
	o.link.Store(&link{})
	o.server.Handler = o
	go o.server.Serve(listener) //nolint:errcheck // ends with close; an earlier failure shows in every trial
	return o, nil
}

func (o *origin) close() { o.server.Close() }

// sentOnceQuiet returns the bytes sent, once a quarter of a second has passed with none.
func (o *origin) sentOnceQuiet() int64 {
	for {
		sent := o.sent.Load()
		time.Sleep(250 * time.Millisecond)
		if o.sent.Load() == sent {
			return sent
		}
	}
}

func (o *origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	link := o.link.Load()
	time.Sleep(link.latency)
	name := filepath.Join(o.dir, path.Clean("/"+r.URL.Path))
	info, err := os.Stat(name)
	if err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("ETag", fmt.Sprintf(`"%x-%x"`, info.Size(), info.ModTime().UnixNano()))
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeFile(meter{w, &o.sent, link.rate}, r, name)
}

// meter counts and paces a reply's body.
type meter struct {
	http.ResponseWriter
	sent *atomic.Int64
	rate float64
}

// ReadFrom sends the file in slices. It unwraps the limit that net/http puts
// around the file, because sendfile sees through only one, and without
// sendfile the origin would take much of the processor from the entrants.
func (m meter) ReadFrom(body io.Reader) (total int64, err error) {
	const slice = 256 << 10
	limited, ok := body.(*io.LimitedReader)
	if !ok {
		limited = &io.LimitedReader{R: body, N: math.MaxInt64}
	}
	for began := time.Now(); total < limited.N && err == nil; {
		var n int64
		n, err = io.CopyN(m.ResponseWriter, limited.R, min(slice, limited.N-total))
		total += n
		m.sent.Add(n)
		if m.rate > 0 {
			time.Sleep(time.Until(began.Add(time.Duration(float64(total) / m.rate * float64(time.Second)))))
		}
	}
	return total, err
}
