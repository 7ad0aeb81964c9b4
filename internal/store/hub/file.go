package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/lazy"
	"dsfs/internal/store/wire"
)

// file is an object at a commit, resolved.
type file struct {
	version string
	size    int64
	target  *url.URL
}

// versionOf prefers the content's hash, which a gated repository may mask.
func versionOf(l location, hash string) string {
	if hash = strings.Trim(strings.TrimPrefix(hash, "W/"), `"`); isHash(hash) {
		return hash
	}
	return "commit-" + l.name
}

// Stat implements store.Service.
func (s *Service) Stat(ctx context.Context, url string) (store.Object, error) {
	l, err := s.pin(ctx, url)
	if err != nil {
		return store.Object{}, err
	}
	if l.path == "" || strings.HasSuffix(l.path, "/") {
		return store.Object{}, store.ErrFolder
	}
	f, err := s.file(l).Get(ctx)
	if err != nil {
		return store.Object{}, err
	}
	return store.Object{URL: url, Version: f.version, Size: f.size}, nil
}

// file shares one resolution among the parallel reads of an object.
func (s *Service) file(l location) *lazy.Value[file] {
	if known, ok := s.files.Get(l); ok {
		return known
	}
	fresh := lazy.New(func(ctx context.Context) (file, error) { return s.resolve(ctx, l) })
	known, _, _ := s.files.PeekOrAdd(l, fresh)
	return cmp.Or(known, fresh)
}

// resolve sends no Range, or else the signed URL would serve that range only.
func (s *Service) resolve(ctx context.Context, l location) (file, error) {
	u, err := s.address(l.page() + "/resolve/" + l.name + "/" + store.Escape(l.path))
	if err != nil {
		return file{}, err
	}
	if err := s.resolvers.check(); err != nil {
		return file{}, err
	}
	var hash string // on a redirect, since the CDN's ETag is a different hash
	response, err := s.send(ctx, wire.Request{Method: http.MethodHead, URL: u, Stop: func(redirect *http.Response) bool {
		s.resolvers.note(redirect.Header)
		hash = cmp.Or(redirect.Header.Get("X-Linked-Etag"), hash)
		return hash != "" && redirect.Header.Get("X-Linked-Size") != ""
	}})
	if err != nil {
		return file{}, s.resolvers.failed(err)
	}
	defer response.Body.Close()
	s.resolvers.note(response.Header)
	f := file{size: response.ContentLength, target: response.Request.URL}
	if wire.IsRedirect(response) {
		if f.target, err = response.Location(); err != nil {
			return file{}, errors.New("the Hub redirects to a malformed address")
		}
	} else if response.StatusCode != http.StatusOK {
		return file{}, s.refusal(l.revision, response)
	}
	if linked := response.Header.Get("X-Linked-Size"); linked != "" {
		f.size, err = strconv.ParseInt(linked, 10, 64)
	}
	if err != nil || f.size < 0 {
		return file{}, errors.New("the Hub gave no size for the file")
	}
	f.version = versionOf(l, cmp.Or(hash, response.Header.Get("X-Linked-Etag"), response.Header.Get("ETag")))
	return f, nil
}

// Open implements store.Service. The commit is what pins the content.
func (s *Service) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	l, err := s.pin(ctx, object.URL)
	if err != nil {
		return nil, err
	}
	for renewed := false; ; renewed = true {
		resolution := s.file(l)
		f, err := resolution.Get(ctx)
		if err != nil {
			return nil, err
		}
		if len(f.version) == len(object.Version) && f.version != object.Version {
			return nil, fault.ErrChanged // hashes of different kinds cannot be compared
		}
		response, err := s.send(ctx, wire.Request{Method: http.MethodGet, URL: f.target, Header: http.Header{"Range": {wire.Range(off, n)}}}) //nolint:bodyclose // Body or Discard does
		if err != nil {
			return nil, err
		}
		if response.StatusCode < 400 || response.StatusCode == http.StatusRequestedRangeNotSatisfiable {
			return wire.Body(response, object.Size, off, n)
		}
		wire.Discard(response)
		if current, _ := s.files.Peek(l); current == resolution {
			s.files.Remove(l)
		}
		if renewed {
			return nil, fmt.Errorf("the address that the Hub gave for the file fails: %w", wire.Status(response.StatusCode, ""))
		}
	}
}
