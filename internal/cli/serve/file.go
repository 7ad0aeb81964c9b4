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

	"dsfs"
)

var (
	errBadRange = errors.New("malformed range: write bytes=FIRST-LAST, bytes=FIRST- or bytes=-COUNT, with FIRST at most LAST")
	errReplaced = errors.New("the file has changed, so this range would not fit those before it: start again with HEAD or a plain GET, or send If-Match")
)

// sendFile starts at once where the reply can do without the size, and leaves
// every other case to net/http.
func (s *Server) sendFile(w *reply, r *http.Request, name string, file *dsfs.File, about dsfs.Description) error {
	first, last, closed, err := parseRange(r.Header.Get("Range"))
	if err != nil {
		return err
	}
	// Clients that send no HEAD ask for a byte or two, to learn the total.
	probe := closed && last <= 1
	midway := r.Method == http.MethodGet && r.Header.Get("Range") != "" && !probe &&
		r.Header.Get("If-Match") == "" && r.Header.Get("If-Range") == ""
	size, ok := s.history.update(name, fileState{about.Version, about.Size}, !midway)
	if !ok {
		return errReplaced
	}
	tag := `"` + about.Version + `"`
	simplifyConditions(r.Header, tag)
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Etag", tag)
	if size < 0 && !conditional(r) && (!s.options.ExactSizes || about.Stream) {
		w.Header().Set("Accept-Ranges", "bytes")
		w.Header().Set("Last-Modified", about.ModTime.UTC().Format(http.TimeFormat))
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
	content := &watchedReader{ReaderAt: file}
	http.ServeContent(w, r, "", about.ModTime, io.NewSectionReader(content, 0, size))
	if err := content.err.Load(); err != nil {
		return *err
	}
	return nil
}

// simplifyConditions drops the conditions that hold, so that they wait for no
// size. A date never shows that a file is unchanged: it may have been replaced
// within the second or by an older one, and many have no date of their own.
func simplifyConditions(request http.Header, tag string) {
	request.Del("If-Modified-Since")
	if given := request.Get("If-Range"); given != "" && given != tag {
		request.Del("Range")
	}
	request.Del("If-Range")
	if request.Get("If-Match") == tag {
		request.Del("If-Match")
		request.Del("If-Unmodified-Since") // which If-Match overrides
	}
}

func conditional(r *http.Request) bool {
	for name := range r.Header {
		if strings.HasPrefix(name, "If-") {
			return true
		}
	}
	return false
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
		if !ok || ends == nil || ends[1]+ends[2] == "" {
			return 0, 0, false, errBadRange
		}
		var errFirst, errLast error
		first, errFirst = strconv.ParseInt("0"+ends[1], 10, 64)
		last, errLast = strconv.ParseInt("0"+ends[2], 10, 64)
		closed = ends[1] != "" && ends[2] != ""
		if errFirst != nil || errLast != nil || closed && first > last {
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
