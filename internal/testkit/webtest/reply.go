package webtest

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// reply writes one response, counted, paced and perhaps broken.
type reply struct {
	http.ResponseWriter
	ctx    context.Context
	front  *Front
	faults Faults
	fault  Fault
	luck   float64 // how far into the body the fault strikes, from 0 to 1
	sent   int64
	began  time.Time
}

func (r *reply) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *reply) Write(p []byte) (int, error) {
	if r.sent == 0 {
		r.began = time.Now()
	}
	end := r.breakingPoint(len(p))
	written := 0
	for written < len(p) {
		if r.sent == end || r.front.isDown() {
			_ = http.NewResponseController(r.ResponseWriter).Flush()
			r.abort()
		}
		size := min(int64(len(p)-written), 32<<10)
		if end >= 0 {
			size = min(size, end-r.sent)
		}
		if r.faults.Rate > 0 {
			due := time.Duration(float64(r.sent) / float64(r.faults.Rate) * float64(time.Second))
			r.sleep(time.Until(r.began.Add(due)))
		}
		r.front.bytes.Add(size) // first, so that no client sees bytes that are not counted
		n, err := r.ResponseWriter.Write(p[written : written+int(size)])
		r.front.bytes.Add(int64(n) - size)
		r.sent += int64(n)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// breakingPoint is the number of bytes to send before the fault, or -1.
func (r *reply) breakingPoint(firstWrite int) int64 {
	if r.fault == None {
		return -1
	}
	length, err := strconv.ParseInt(r.Header().Get("Content-Length"), 10, 64)
	if err != nil {
		length = int64(firstWrite)
	}
	return max(r.sent, int64(r.luck*float64(length)))
}

// abort closes the connection, after the client gives up if the fault is silence.
func (r *reply) abort() {
	if r.fault == Stall || r.fault == Ignore {
		<-r.ctx.Done()
	}
	panic(http.ErrAbortHandler)
}

func (r *reply) sleep(d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-r.ctx.Done():
	}
}
