// Package webtest is a loopback HTTP origin for tests. It counts what it
// serves, and misbehaves on request in the ways that real servers do.
package webtest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"dsfs/internal/store"
)

// Validators says how a server tells one version of an object from another.
type Validators int

// The kinds of Validators.
const (
	StrongETag Validators = iota
	WeakETag
	LastModified
	NoValidators
)

// Quirks are lawful but awkward habits. The zero value has none.
type Quirks struct {
	IgnoreRange bool
	RefuseHead  bool
	FalseHead   bool  // HEAD gives another length than GET sends
	NoChunks    bool  // with NoLength, a reply just ends with its connection
	NoLength    bool  // replies are chunked, with no Content-Length
	MaxRange    int64 // a 206 holds at most this many bytes
	NeedCookie  bool  // a request without it is redirected to itself, and given it
	// Replicas share out the connections in turn. Each has its own validators.
	Replicas   int
	Validators Validators
	Header     http.Header // added to every reply
}

// Server serves objects from memory, behind a Front.
type Server struct {
	*Front

	mu      sync.Mutex
	objects map[string]object
	quirks  Quirks
	clock   time.Time
	clients map[string]int // the number of each connection, by its address
}

type object struct {
	content  []byte
	etag     string
	modified time.Time
}

// New starts an empty server, which stops when the test ends.
func New(t testing.TB) *Server {
	s := &Server{objects: map[string]object{}, clients: map[string]int{}, clock: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
	s.Front = NewFront(t, s)
	return s
}

// Set creates or replaces an object, and returns its URL.
func (s *Server) Set(name string, content []byte) string {
	name = strings.TrimPrefix(name, "/")
	etag := fmt.Sprintf(`"%.12x"`, sha256.Sum256(content))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clock = s.clock.Add(time.Second)
	s.objects[name] = object{content, etag, s.clock}
	return store.Join(s.URL, name)
}

// Delete removes an object.
func (s *Server) Delete(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, strings.TrimPrefix(name, "/"))
}

// SetQuirks replaces the server's quirks.
func (s *Server) SetQuirks(quirks Quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quirks = quirks
}

// ServeHTTP serves the objects directly, with no counting and no faults.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	object, found, quirks := s.find(r)
	_, noCookie := r.Cookie("visited")
	if quirks.NeedCookie && noCookie != nil {
		w.Header().Set("Set-Cookie", "visited=1; Path=/")
		http.Redirect(w, r, r.RequestURI, http.StatusFound)
		return
	}
	if quirks.RefuseHead && r.Method == http.MethodHead {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	if quirks.FalseHead && r.Method == http.MethodHead {
		object.content = make([]byte, 20)
	}
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	switch quirks.Validators {
	case StrongETag:
		w.Header().Set("ETag", object.etag)
	case WeakETag:
		w.Header().Set("ETag", "W/"+object.etag)
		object.modified = time.Time{}
	case NoValidators:
		object.modified = time.Time{}
	}
	quirks.editRange(r)
	http.ServeContent(quirkyWriter{w, quirks}, r, "", object.modified, bytes.NewReader(object.content))
}

// find gives the object asked for, as the replica that serves r's connection has it.
func (s *Server) find(r *http.Request) (_ object, found bool, _ Quirks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	object, found := s.objects[strings.TrimPrefix(r.URL.Path, "/")]
	if s.quirks.Replicas > 0 && found {
		if s.clients[r.RemoteAddr] == 0 {
			s.clients[r.RemoteAddr] = len(s.clients) + 1
		}
		replica := s.clients[r.RemoteAddr] % s.quirks.Replicas
		object.etag = fmt.Sprintf(`"%d-%s`, replica, object.etag[1:])
		object.modified = object.modified.AddDate(0, 0, replica)
	}
	return object, found, s.quirks
}

// editRange makes r ask for only what the server is willing to send.
func (q Quirks) editRange(r *http.Request) {
	if q.IgnoreRange {
		r.Header.Del("Range")
	}
	var first, last int64
	_, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last)
	if err == nil && q.MaxRange > 0 {
		last = min(last, first+q.MaxRange-1)
		r.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", first, last))
	}
}

// quirkyWriter edits the headers that http.ServeContent has chosen.
type quirkyWriter struct {
	http.ResponseWriter
	quirks Quirks
}

// Write leaves out the text that http.ServeContent sends with a 416, so that
// Front.Bytes counts only data.
func (w quirkyWriter) Write(p []byte) (int, error) {
	if strings.HasPrefix(w.Header().Get("Content-Range"), "bytes */") {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

func (w quirkyWriter) WriteHeader(status int) {
	for name, values := range w.quirks.Header {
		w.Header()[name] = values
	}
	if w.quirks.IgnoreRange {
		w.Header().Del("Accept-Ranges")
	}
	if w.quirks.NoLength {
		w.Header().Del("Content-Length")
	}
	if w.quirks.NoChunks {
		w.Header().Set("Transfer-Encoding", "identity")
	}
	w.ResponseWriter.WriteHeader(status)
	if w.quirks.NoLength {
		_ = http.NewResponseController(w.ResponseWriter).Flush() // or a short reply gets a length after all
	}
}
