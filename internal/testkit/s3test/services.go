package s3test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// DirectoryBucket is an S3 Express bucket in us-east-1. It shows the objects of Bucket.
const DirectoryBucket = "fast--use1-az4--x-s3"

// serveDirectoryBucket lets in only requests that belong to a session.
func (s *Server) serveDirectoryBucket(w http.ResponseWriter, r *http.Request) {
	const token = "test-session"
	switch {
	case !strings.Contains(r.Header.Get("Authorization"), "/us-east-1/s3express/"):
		Refuse(w, http.StatusBadRequest, "AuthorizationHeaderMalformed")
	case r.URL.Query().Has("session"):
		fmt.Fprintf(w, "<CreateSessionResult><Credentials><SessionToken>%s</SessionToken><SecretAccessKey>s</SecretAccessKey>"+
			"<AccessKeyId>a</AccessKeyId><Expiration>2099-01-01T00:00:00Z</Expiration></Credentials></CreateSessionResult>", token)
	case r.Header.Get("X-Amz-S3session-Token") != token:
		Refuse(w, http.StatusForbidden, "AccessDenied")
	default:
		r.URL.Path = strings.Replace(r.URL.Path, DirectoryBucket, Bucket, 1)
		s.serve(w, r)
	}
}

// Inflater is a service that inflates an object that is stored with
// Content-Encoding: gzip, unless the request accepts gzip.
type Inflater int

// The kinds of Inflater.
const (
	R2           Inflater = iota // it weakens the ETag
	CloudStorage                 // it names the stored encoding, and refuses a signed Accept-Encoding
)

// SetGzipped is Set for content that is gzip, and is labelled so.
func (s *Server) SetGzipped(name string, content []byte, service Inflater) string {
	s.gzipped.Store(name, service)
	return s.Set(name, content)
}

func (s *Server) serveObject(w http.ResponseWriter, r *http.Request, name string) {
	service, gzipped := s.gzipped.Load(name)
	if !gzipped {
		s.fake.ServeHTTP(w, r)
		return
	}
	if service == CloudStorage {
		if strings.Contains(r.Header.Get("Authorization"), "accept-encoding") {
			Refuse(w, http.StatusForbidden, "SignatureDoesNotMatch")
			return
		}
		w.Header().Set("X-Goog-Stored-Content-Encoding", "gzip")
	}
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		s.fake.ServeHTTP(w, r)
		return
	}
	object, err := s.backend.GetObject(Bucket, name, nil)
	if err != nil {
		Refuse(w, http.StatusNotFound, "NoSuchKey")
		return
	}
	etag := fmt.Sprintf(`"%x"`, object.Hash)
	if service == R2 {
		etag = "W/" + etag
	}
	w.Header().Set("ETag", etag)
	w.Header().Set("Last-Modified", object.Metadata["Last-Modified"])
	inflated, err := gzip.NewReader(object.Contents)
	if err != nil {
		s.t.Error(err)
		return
	}
	_, _ = io.Copy(w, inflated) // the client may hang up
}
