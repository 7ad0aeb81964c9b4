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

var errBadRange = errors.New("malformed range: write bytes=FIRST-LAST, bytes=FIRST- or bytes=-COUNT, with FIRST at most LAST")

// needsTotal matches the clients that refuse a Content-Range whose total is "*":
// those built on Arrow's object_store.
var needsTotal = regexp.MustCompile(`(?i)polars|object_store`)

// sendFile starts at once where the reply can do without the size, and leaves
// every other case to net/http.
func (s *Server) sendFile(w *reply, r *http.Request, file *dsfs.File, about dsfs.Description) error {
	wanted := r.Header.Get("Range")
	first, last, closed, err := parseRange(wanted)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Etag", `"`+about.Version+`"`)
	if about.Size < 0 && !conditional(r) && (!s.options.ExactSizes || about.Stream) {
		w.Header().Set("Accept-Ranges", "bytes")
		w.Header().Set("Last-Modified", about.ModTime.UTC().Format(http.TimeFormat))
		switch {
		case r.Method == http.MethodHead:
			if s.options.StreamSizes || about.Stream {
				return nil
			}
		case wanted == "" && r.ProtoAtLeast(1, 1): // without chunks, a cut would look like the end
			_, err := w.ReadFrom(file)
			return err
		case closed && !needsTotal.MatchString(r.UserAgent()):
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
	info, err := file.Stat()
	if err != nil {
		return err
	}
	content := &watchedReader{ReaderAt: file}
	http.ServeContent(w, r, "", about.ModTime, io.NewSectionReader(content, 0, info.Size()))
	if err := content.err.Load(); err != nil {
		return *err
	}
	return nil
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
