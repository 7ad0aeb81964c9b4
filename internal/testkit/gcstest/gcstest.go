// Package gcstest runs fake-gcs-server in process, behind a webtest.Front.
package gcstest

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"dsfs/internal/testkit/webtest"
)

// Bucket is the one bucket that a Server starts with.
const Bucket = "bucket"

// Access is what the real service checks and the emulator does not.
type Access struct {
	Token         string // if not empty, the only bearer token let in
	RequesterPays bool
}

// Server is a Cloud Storage emulator.
type Server struct {
	*webtest.Front
	Fake *fakestorage.Server

	t      testing.TB
	access atomic.Pointer[Access]
}

// New starts a server, which stops when the test ends.
func New(t testing.TB) *Server {
	fake, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Stop)
	fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: Bucket})
	s := &Server{Fake: fake, t: t}
	s.SetAccess(Access{})
	s.Front = webtest.NewFront(t, http.HandlerFunc(s.serve))
	return s
}

// Env is the environment that points dsfs at the server.
func (s *Server) Env() []string { return []string{"STORAGE_EMULATOR_HOST=" + s.URL} }

// SetAccess replaces the rules of access.
func (s *Server) SetAccess(access Access) { s.access.Store(&access) }

// Set creates or replaces an object in Bucket, and returns its URL.
func (s *Server) Set(name string, content []byte) string {
	s.Fake.CreateObject(fakestorage.Object{ObjectAttrs: fakestorage.ObjectAttrs{BucketName: Bucket, Name: name}, Content: content})
	return "gs://" + Bucket + "/" + name
}

// Delete removes an object from Bucket.
func (s *Server) Delete(name string) {
	if err := s.Fake.Backend().DeleteObject(Bucket, name); err != nil {
		s.t.Error(err)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	access := s.access.Load()
	switch token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
	case access.Token != "" && token == "":
		http.Error(w, `{"error":{"code":401,"message":"Anonymous callers have no access."}}`, http.StatusUnauthorized)
	case access.Token != "" && token != access.Token:
		http.Error(w, `{"error":{"code":403,"message":"This account has no access."}}`, http.StatusForbidden)
	case access.RequesterPays && r.URL.Query().Get("userProject") == "":
		http.Error(w, `{"error":{"code":400,"message":"Bucket is a requester pays bucket but no user project provided."}}`, http.StatusBadRequest)
	default:
		// A page may be shorter than asked, which lets tests page through few objects.
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "maxResults=1000", "maxResults=100", 1)
		s.Fake.HTTPHandler().ServeHTTP(w, r)
	}
}
