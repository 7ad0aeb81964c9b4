// Package hubtest stands in for the Hugging Face Hub and its CDN, on two
// loopback ports. It holds one dataset repository.
package hubtest

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"dsfs/internal/testkit/webtest"
)

const (
	// Repo is the repository's name, and Root its URL.
	Repo = "org/name"
	Root = "hf://datasets/" + Repo + "/"
	// LargeFile is the size from which a file is served by the CDN.
	LargeFile = 1024
	// ExpiredToken is refused, even where no token is needed.
	ExpiredToken = "expired-token"
	pageSize     = 100 // a tenth of the Hub's, so that tests page through few files
)

// Access is who may read the repository.
type Access struct {
	Token string // if not empty, the only token let in
	Gated bool   // others may still list it, with hashes masked
}

// Server is the Hub.
type Server struct {
	*webtest.Front
	CDN *webtest.Front

	mu       sync.Mutex
	files    map[string]file // what main would hold, if committed now
	refs     map[string]string
	commits  map[string]map[string]file
	large    map[string][]byte // by SHA-256
	epoch    int               // signatures from an earlier one have expired
	access   Access
	leaked   bool
	resolves atomic.Int64
}

type file struct {
	content     []byte
	oid, sha256 string // the latter only if large
}

// New starts a server, which stops when the test ends.
func New(t testing.TB) *Server {
	s := &Server{files: map[string]file{}, refs: map[string]string{}, commits: map[string]map[string]file{}, large: map[string][]byte{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusUnauthorized, "RepoNotFound") })
	mux.Handle("GET /api/datasets/{org}/{name}/revision/{rev}", s.handle(s.revision))
	mux.Handle("GET /api/datasets/{org}/{name}/tree/{rev}", s.handle(s.tree))
	mux.Handle("GET /api/datasets/{org}/{name}/tree/{rev}/{path...}", s.handle(s.tree))
	mux.Handle("GET /datasets/{org}/{name}/resolve/{rev}/{path...}", s.handle(s.resolve))
	mux.Handle("GET /api/resolve-cache/datasets/{org}/{name}/{rev}/{path...}", s.handle(s.small))
	s.Front = webtest.NewFront(t, mux)
	s.CDN = webtest.NewFront(t, http.HandlerFunc(s.download))
	return s
}

// Env is the environment that points dsfs at the server, with no token.
func (s *Server) Env() []string {
	return []string{"HF_ENDPOINT=" + s.URL, "HF_TOKEN=", "HUGGING_FACE_HUB_TOKEN=", "HF_TOKEN_PATH=" + os.DevNull, "HF_HUB_DISABLE_IMPLICIT_TOKEN="}
}

// Set creates or replaces a file in a new commit on main, and returns its URL.
func (s *Server) Set(name string, content []byte) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := file{content: content, oid: fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))}
	if len(content) >= LargeFile {
		f.sha256 = fmt.Sprintf("%x", sha256.Sum256(content))
		s.large[f.sha256] = content
	}
	s.files[name] = f
	delete(s.refs, "main")
	return Root + name
}

// Delete removes a file in a new commit on main.
func (s *Server) Delete(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.files, name)
	delete(s.refs, "main")
}

// Tag gives main's commit another name, and returns the commit.
func (s *Server) Tag(ref string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refs[ref] = s.head()
	return s.refs[ref]
}

// head gives main's commit. It makes that only when asked, so that adding many
// files takes linear time.
func (s *Server) head() string {
	if s.refs["main"] == "" {
		commit := fmt.Sprintf("%040x", len(s.commits)+1)
		s.commits[commit] = maps.Clone(s.files)
		s.refs["main"] = commit
	}
	return s.refs["main"]
}

// SetAccess replaces the rules of access.
func (s *Server) SetAccess(access Access) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.access = access
}

// Expire ends the life of every signed URL given out so far.
func (s *Server) Expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.epoch++
}

// Resolves is the number of requests that count against the quota for files.
func (s *Server) Resolves() int64 { return s.resolves.Load() }

// Leaked reports whether the CDN has seen an Authorization or Referer header.
func (s *Server) Leaked() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.leaked
}
