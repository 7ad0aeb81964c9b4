package serve

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"dsfs"
)

var (
	errBadRange = errors.New("malformed range: write bytes=FIRST-LAST, bytes=FIRST- or bytes=-COUNT, with FIRST at most LAST and COUNT above 0")
	errReplaced = errors.New("the file has changed, so this range would not fit those before it: start again with HEAD or a plain GET, or send If-Match")
)

// sendFile starts at once where the reply can do without the size, and leaves
// every other case to net/http.
func (s *Server) sendFile(w *reply, r *http.Request, name string, file *dsfs.File, about dsfs.Description) error {
	first, last, closed, err := parseRange(r.Header.Get("Range"))
	if err != nil {
		return err
	}
	tag := `"` + about.Version + `"`
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Etag", tag)
	// Only a HEAD gets the id, since it may take a request for each file of the corpus.
	if r.Method == http.MethodHead {
		id, err := file.CorpusID()
		if err != nil {
			return err
		}
		if id != "" {
			w.Header().Set("Dsfs-Id", id)
		}
	}
	distrustDates(r.Header, tag)
	if !conditionsHold(w, r, about.ModTime) {
		return nil
	}
	// Clients that send no HEAD ask for a byte or two, to learn the total.
	probe := closed && last <= 1
	namesVersion := r.Header.Get("If-Range") == tag || strings.Contains(r.Header.Get("If-Match"), tag)
	midway := r.Method == http.MethodGet && r.Header.Get("Range") != "" && !probe && !namesVersion
	size, ok := s.history.update(name, fileState{about.Version, about.Size}, !midway)
	if !ok {
		return errReplaced
	}
	if size < 0 && (!s.options.ExactSizes || about.Stream) {
		switch {
		case r.Method == http.MethodHead:
			if s.options.StreamSizes || about.Stream {
				return nil
			}
		case r.Header.Get("Range") == "":
			if r.ProtoAtLeast(1, 1) { // without chunks, nothing would mark the end
				_, err := w.ReadFrom(file)
				return err
			}
		case closed && !probe:
			if n, err := file.ReadAt(make([]byte, 1), last); n == 1 {
				w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/*", first, last))
				w.Header().Set("Content-Length", strconv.FormatInt(last-first+1, 10))
				w.WriteHeader(http.StatusPartialContent)
				_, err := w.ReadFrom(io.NewSectionReader(file, first, last-first+1))
				return err
			} else if err != io.EOF {
				return err
			}
		}
	}
	// A HEAD always asks, since the next files are read ahead of a client that does.
	if size < 0 || r.Method == http.MethodHead {
		if size, err = file.Seek(0, io.SeekEnd); err != nil {
			return err
		}
		s.history.update(name, fileState{about.Version, size}, false)
	}
	if size == 0 {
		r.Header.Del("Range") // or net/http would answer bytes=-5 with "bytes 0--1/0"
	}
	content := &watchedReader{ReaderAt: file}
	http.ServeContent(w, r, "", about.ModTime, io.NewSectionReader(content, 0, size))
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

var rangeSpec = regexp.MustCompile(`^[ \t]*(\d*)-(\d*)[ \t]*$`)

// parseRange checks a Range header, which may be empty. closed says that it is
// one range with both of its ends given.
func parseRange(header string) (first, last int64, closed bool, err error) {
	if header == "" {
		return 0, 0, false, nil
	}
	list, ok := strings.CutPrefix(header, "bytes=")
	for spec := range strings.SplitSeq(list, ",") {
		ends := rangeSpec.FindStringSubmatch(spec)
		if !ok || ends == nil {
			return 0, 0, false, errBadRange
		}
		var errFirst, errLast error
		first, errFirst = strconv.ParseInt("0"+ends[1], 10, 64)
		last, errLast = strconv.ParseInt("0"+ends[2], 10, 64)
		closed = ends[1] != "" && ends[2] != ""
		if errFirst != nil || errLast != nil || closed && first > last || ends[1] == "" && last == 0 {
			return 0, 0, false, errBadRange
		}
	}
	return first, last, closed && last < math.MaxInt64 && !strings.Contains(list, ","), nil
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
