package serve

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"dsfs"
)

var errReplaced = errors.New("the file has changed, so this range would not fit those before it: start again with HEAD or a plain GET, or send If-Match")

// sendFile starts at once where the reply can do without the size, and leaves
// every other case to net/http.
func (s *Server) sendFile(w *reply, r *http.Request, name string, file *dsfs.File, about dsfs.Description) error {
	tag := `"` + about.Version + `"`
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Etag", tag)
	distrustDates(r.Header, tag)
	if !conditionsHold(w, r, about.ModTime) {
		return nil
	}
	if r.Method == http.MethodHead {
		r.Header.Del("Range") // it has a meaning only for GET
	}
	asked, err := parseRanges(r.Header.Get("Range"))
	if err != nil {
		return err
	}
	r.Header.Set("Range", asked.header())

	only, closed := asked.closed()
	// Clients that send no HEAD ask for a byte or two, to learn the total.
	probe := closed && only.last <= 1
	namesVersion := r.Header.Get("If-Range") == tag || strings.Contains(r.Header.Get("If-Match"), tag)
	midway := len(asked) > 0 && !probe && !namesVersion
	size, ok := s.history.update(name, fileState{about.Version, about.Size}, !midway)
	if !ok {
		return errReplaced
	}

	mayOmitSize := about.Stream || !s.options.ExactSizes
	if size < 0 && mayOmitSize {
		switch {
		case r.Method == http.MethodHead:
			if s.options.StreamSizes || about.Stream {
				return nil
			}
		case len(asked) == 0:
			if r.ProtoAtLeast(1, 1) { // without chunks, nothing would mark the end
				_, err := w.ReadFrom(file)
				return err
			}
		case closed && !probe:
			// It waits for the size only if the file ends within the range.
			if err := sendColdRange(w, file, only); err != io.EOF {
				return err
			}
		}
	}
	// A HEAD always asks, since the next files are read ahead of a client that does.
	if size < 0 || r.Method == http.MethodHead {
		size, err = file.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		s.history.update(name, fileState{about.Version, size}, false)
	}
	return sendSized(w, r, file, size, about.ModTime)
}

// sendColdRange sends a range with no total. If the file ends before the range
// does, it sends nothing and gives io.EOF.
func sendColdRange(w *reply, file *dsfs.File, r byteRange) error {
	if n, err := file.ReadAt(make([]byte, 1), r.last); n == 0 {
		return err
	}
	length := r.last - r.first + 1
	w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/*", r.first, r.last))
	w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	w.WriteHeader(http.StatusPartialContent)
	_, err := w.ReadFrom(io.NewSectionReader(file, r.first, length))
	return err
}

func sendSized(w *reply, r *http.Request, file *dsfs.File, size int64, modified time.Time) error {
	if size == 0 {
		r.Header.Del("Range") // or net/http would answer bytes=-5 with "bytes 0--1/0"
	}
	content := &watchedReader{ReaderAt: file}
	http.ServeContent(w, r, "", modified, io.NewSectionReader(content, 0, size))
	if err := content.err.Load(); err != nil {
		return *err
	}
	return nil
}

// distrustDates lets only the tag show that a file is unchanged. It may have been
// replaced within the second or by an older one, and many have no date of their own.
func distrustDates(request http.Header, tag string) {
	request.Del("If-Modified-Since")
	if given := request.Get("If-Range"); given != "" && given != tag {
		request.Del("Range")
	}
}

// conditionsHold has net/http judge the If- headers as for an empty file, so that
// they wait for no size. It leaves in w the status, and the headers of any file.
func conditionsHold(w *reply, r *http.Request, modified time.Time) bool {
	head := r.Clone(r.Context())
	head.Method = http.MethodHead
	head.Header.Del("Range")
	http.ServeContent(w, head, "", modified, strings.NewReader(""))
	w.Header().Del("Content-Length")
	return w.status == http.StatusOK
}

// watchedReader keeps the error that http.ServeContent drops.
type watchedReader struct {
	io.ReaderAt
	err atomic.Pointer[error]
}

func (r *watchedReader) ReadAt(p []byte, off int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, off)
	if n < len(p) {
		r.err.Store(&err)
	}
	return n, err
}
