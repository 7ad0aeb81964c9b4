package hubtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"dsfs/internal/store"
)

// Signature appears in every signed URL, for tests that look for leaks.
const Signature = "cdn-signature"

// request is a request for the repository, at a commit that exists.
type request struct {
	*http.Request
	commit  string
	files   map[string]file
	allowed bool
	epoch   int
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Error-Code", code)
	w.WriteHeader(status)
}

// handle refuses a request as the Hub would, or else passes it to serve.
func (s *Server) handle(serve func(http.ResponseWriter, request)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.head() // so that main exists
		commit := cmp.Or(s.refs[r.PathValue("rev")], r.PathValue("rev"))
		access := s.access
		token := r.Header.Get("Authorization")
		allowed := access.Token == "" || token == "Bearer "+access.Token
		known := request{r, commit, s.commits[commit], allowed, s.epoch}
		s.mu.Unlock()
		private := !allowed && !access.Gated
		hidden := private || r.PathValue("org")+"/"+r.PathValue("name") != Repo
		switch {
		case token == "Bearer "+ExpiredToken:
			w.Header().Set("X-Error-Message", "Invalid credentials in Authorization header")
			w.WriteHeader(http.StatusUnauthorized)
		case hidden && token == "":
			w.WriteHeader(http.StatusUnauthorized)
		case hidden:
			refuse(w, http.StatusNotFound, "RepoNotFound")
		case known.files == nil:
			refuse(w, http.StatusNotFound, "RevisionNotFound")
		default:
			serve(w, known)
		}
	})
}

func (s *Server) revision(w http.ResponseWriter, r request) {
	fmt.Fprintf(w, `{"id":%q,"sha":%q}`, Repo, r.commit)
}

type treeEntry struct {
	Type string      `json:"type"`
	Path string      `json:"path"`
	OID  string      `json:"oid"`
	Size int         `json:"size"`
	LFS  *largeEntry `json:"lfs,omitempty"`
}

type largeEntry struct {
	OID string `json:"oid"`
}

func (s *Server) tree(w http.ResponseWriter, r request) {
	prefix := strings.TrimPrefix(r.PathValue("path")+"/", "/")
	entries := map[string]treeEntry{}
	for path, f := range r.files {
		rest, inside := strings.CutPrefix(path, prefix)
		if !inside {
			continue
		}
		entry := treeEntry{Type: "file", Path: path, OID: f.oid, Size: len(f.content)}
		name, _, deeper := strings.Cut(rest, "/")
		switch {
		case deeper:
			entry = treeEntry{Type: "directory", Path: prefix + name}
		case f.sha256 != "" && r.allowed:
			entry.LFS = &largeEntry{f.sha256}
		case f.sha256 != "":
			entry.LFS = &largeEntry{strings.Repeat("*", 64)}
		}
		entries[entry.Path] = entry
	}
	if len(entries) == 0 && prefix != "" {
		refuse(w, http.StatusNotFound, "EntryNotFound")
		return
	}
	paths := slices.Sorted(maps.Keys(entries))
	slices.Reverse(paths) // no order is promised
	cursor, _ := strconv.Atoi(r.URL.Query().Get("cursor"))
	paths = paths[cursor:]
	if len(paths) > pageSize {
		paths = paths[:pageSize]
		// Like a mirror, it names a host other than its own.
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?cursor=%d>; rel="next"`, s.CDN.URL, r.URL.EscapedPath(), cursor+pageSize))
	}
	page := []treeEntry{}
	for _, path := range paths {
		page = append(page, entries[path])
	}
	_ = json.NewEncoder(w).Encode(page)
}

// file returns the file asked for, or else refuses the request.
func (r request) file(w http.ResponseWriter) (file, bool) {
	f, found := r.files[r.PathValue("path")]
	if !r.allowed {
		refuse(w, http.StatusUnauthorized, "GatedRepo")
		return f, false
	}
	if !found {
		refuse(w, http.StatusNotFound, "EntryNotFound")
	}
	return f, found
}

// resolve redirects: to small for a small file, and to the CDN's download for a large one.
func (s *Server) resolve(w http.ResponseWriter, r request) {
	s.resolves.Add(1)
	f, ok := r.file(w)
	if !ok {
		return
	}
	w.Header().Set("X-Repo-Commit", r.commit)
	w.Header().Set("X-Linked-Etag", `"`+cmp.Or(f.sha256, f.oid)+`"`)
	w.Header().Set("Content-Length", "0")
	if f.sha256 == "" {
		w.Header().Set("Location", "/api/resolve-cache/datasets/"+Repo+"/"+r.commit+"/"+store.Escape(r.PathValue("path")))
		w.WriteHeader(http.StatusTemporaryRedirect)
		return
	}
	w.Header().Set("X-Linked-Size", strconv.Itoa(len(f.content)))
	w.Header().Set("Location", s.CDN.URL+"/"+f.sha256+"?"+sign(r.epoch, r.Method+r.Header.Get("Range")))
	w.WriteHeader(http.StatusFound)
}

// sign makes a query that breaks if it is sorted or escaped anew. It is good
// only for the method, and the range if any, that it was asked for with.
func sign(epoch int, only string) string {
	return fmt.Sprintf("Signature=%s%%7e&Expires=%d&Policy=%s", Signature, epoch, url.QueryEscape(only))
}

func (s *Server) small(w http.ResponseWriter, r request) {
	if f, ok := r.file(w); ok {
		w.Header().Set("ETag", `"`+f.oid+`"`)
		http.ServeContent(w, r.Request, "", time.Time{}, bytes.NewReader(f.content))
	}
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	content := s.large[r.URL.Path[1:]]
	epoch := s.epoch
	if r.Header.Get("Authorization") != "" || r.Referer() != "" {
		s.leaked = true
	}
	s.mu.Unlock()
	signed := r.URL.RawQuery == sign(epoch, r.Method) || r.URL.RawQuery == sign(epoch, r.Method+r.Header.Get("Range"))
	if content == nil || !signed {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	w.Header().Set("ETag", `"xet-`+r.URL.Path[1:]+`"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}
