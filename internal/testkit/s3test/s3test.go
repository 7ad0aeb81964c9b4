// Package s3test runs gofakes3 in process, behind a webtest.Front, and adds
// what the real services do: regions, refusals, If-Match, encoded listings,
// sessions for directory buckets, and the inflating of gzip.
package s3test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"dsfs/internal/testkit/webtest"
)

// The one bucket that a Server starts with, and the credentials in Env.
const (
	Bucket    = "bucket"
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
)

// Access is what the real service checks and the emulator does not.
type Access struct {
	Private       bool // only AccessKey is let in
	DenySigned    bool // the caller's own account forbids this bucket
	RequesterPays bool
	Region        string // if not empty, requests signed for another are redirected
}

// Server is an S3 emulator.
type Server struct {
	*webtest.Front

	t       testing.TB
	backend *s3mem.Backend
	fake    http.Handler
	access  atomic.Pointer[Access]
	gzipped sync.Map // the Inflater of each object that is stored with gzip, by name
}

// New starts a server, which stops when the test ends.
func New(t testing.TB) *Server {
	s := &Server{t: t, backend: s3mem.New()}
	if err := s.backend.CreateBucket(Bucket); err != nil {
		t.Fatal(err)
	}
	s.fake = gofakes3.New(s.backend).Server()
	s.SetAccess(Access{})
	s.Front = webtest.NewFront(t, http.HandlerFunc(s.serve))
	return s
}

// Env is the environment that points dsfs at the server, and away from the
// user's own AWS account.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ENDPOINT_URL_S3=",
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_CA_BUNDLE=", "AWS_PROFILE=", "AWS_DEFAULT_PROFILE=", "AWS_REGION=", "AWS_DEFAULT_REGION=", "AWS_WEB_IDENTITY_TOKEN_FILE=",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=", "AWS_CONTAINER_CREDENTIALS_FULL_URI=",
	}
}

// SetAccess replaces the rules of access.
func (s *Server) SetAccess(access Access) { s.access.Store(&access) }

// Set creates or replaces an object in Bucket, and returns its URL.
func (s *Server) Set(name string, content []byte) string {
	meta := map[string]string{"Last-Modified": time.Now().UTC().Format(http.TimeFormat)}
	if _, err := s.backend.PutObject(Bucket, name, meta, bytes.NewReader(content), int64(len(content)), nil); err != nil {
		s.t.Error(err)
	}
	return "s3://" + Bucket + "/" + name
}

// KeepVersions makes Bucket keep the objects that are replaced or deleted from now on.
func (s *Server) KeepVersions() {
	if err := s.backend.SetVersioningConfiguration(Bucket, gofakes3.VersioningConfiguration{Status: gofakes3.VersioningEnabled}); err != nil {
		s.t.Error(err)
	}
}

// Delete removes an object from Bucket.
func (s *Server) Delete(name string) {
	if _, err := s.backend.DeleteObject(Bucket, name); err != nil {
		s.t.Error(err)
	}
}

// Refuse sends an error in S3's form.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "%s<Error><Code>%s</Code></Error>", xml.Header, code)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	access := s.access.Load()
	signature := r.Header.Get("Authorization")
	bucket, name, _ := strings.Cut(r.URL.Path[1:], "/")
	switch {
	case bucket == DirectoryBucket:
		s.serveDirectoryBucket(w, r)
	case access.Region != "" && !strings.Contains(signature, "/"+access.Region+"/s3/"):
		if r.Method == http.MethodHead && name == "" { // the one reply that is sure to name it
			w.Header().Set("X-Amz-Bucket-Region", access.Region)
		}
		Refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
	case access.Private && !strings.Contains(signature, "Credential="+AccessKey+"/"),
		access.DenySigned && signature != "",
		access.RequesterPays && r.Header.Get("X-Amz-Request-Payer") != "requester":
		Refuse(w, http.StatusForbidden, "AccessDenied")
	case !r.URL.Query().Has("versionId") && s.mismatch(bucket, name, r.Header.Get("If-Match")):
		Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
	case r.URL.Query().Get("encoding-type") == "url":
		s.listEncoded(w, r)
	default:
		s.serveObject(w, r, name)
	}
}

// mismatch reports whether an object exists, and fails the condition If-Match: etag.
func (s *Server) mismatch(bucket, name, etag string) bool {
	if etag == "" {
		return false
	}
	object, err := s.backend.HeadObject(bucket, name)
	return err == nil && etag != fmt.Sprintf(`"%x"`, object.Hash)
}

var listedName = regexp.MustCompile(`<(Key|Prefix)>[^<]*`)

// listEncoded escapes the names in a listing, which gofakes3 does not do.
func (s *Server) listEncoded(w http.ResponseWriter, r *http.Request) {
	// A page may be shorter than asked, which lets tests page through few objects.
	r.URL.RawQuery += "&max-keys=100"
	plain := httptest.NewRecorder()
	s.fake.ServeHTTP(plain, r)
	body := listedName.ReplaceAllStringFunc(plain.Body.String(), func(element string) string {
		tag, name, _ := strings.Cut(element, ">")
		return tag + ">" + url.QueryEscape(html.UnescapeString(name))
	})
	w.WriteHeader(plain.Code)
	fmt.Fprint(w, strings.Replace(body, "</ListBucketResult>", "<EncodingType>url</EncodingType></ListBucketResult>", 1))
}
