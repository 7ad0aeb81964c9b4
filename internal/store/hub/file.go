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
	"sync/atomic"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/lazy"
	"dsfs/internal/store/wire"
)

const (
	// maxFailures in a row are the end of an address that gives 5xx or no reply.
	maxFailures = 3
	// maxRenewalGap bounds the quota that one file uses while its CDN is down.
	maxRenewalGap = 30 * time.Second
)

// file is an object at a commit, resolved.
type file struct {
	version string
	size    int64 // -1 if only the target can tell
	target  *url.URL
}

// resolution is shared among the parallel reads of an object.
type resolution struct {
	*lazy.Value[file]
	began    time.Time
	gap      time.Duration // how long it is kept in spite of failures
	failures atomic.Int64
}

// versionOf prefers the content's hash, which a gated repository may mask.
func versionOf(l location, hash string) string {
	hash = strings.Trim(strings.TrimPrefix(hash, "W/"), `"`)
	if isHash(hash) {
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
	if object, ok := s.fromListing(ctx, l); ok {
		object.URL = url
		object.Revision = l.name
		return object, nil
	}
	f, err := s.file(l).Get(ctx)
	if err == nil && f.size < 0 {
		f.size, err = s.measure(ctx, l)
	}
	if err != nil {
		return store.Object{}, err
	}
	return store.Object{URL: url, Version: f.version, Size: f.size, Revision: l.name}, nil
}

// measure asks for the size of a small file, whose redirect does not give it.
func (s *Service) measure(ctx context.Context, l location) (int64, error) {
	response, err := s.get(ctx, l, "", wire.Range(0, 1)) //nolint:bodyclose // Discard does
	if err != nil {
		return 0, err
	}
	wire.Discard(response)
	if response.StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return 0, nil
	}
	if size := wire.StatedSize(response); size >= 0 {
		return size, nil
	}
	return 0, errNoSize
}

var errNoSize = errors.New("the Hub gave no size for the file")

func (s *Service) file(l location) *resolution {
	if known, ok := s.files.Get(l); ok {
		return known
	}
	fresh := s.newResolution(l, 0)
	known, _, _ := s.files.PeekOrAdd(l, fresh)
	return cmp.Or(known, fresh)
}

func (s *Service) newResolution(l location, gap time.Duration) *resolution {
	return &resolution{Value: lazy.New(func(ctx context.Context) (file, error) { return s.resolve(ctx, l) }), began: time.Now(), gap: gap}
}

// renew replaces a resolution, unless another reader already has.
func (s *Service) renew(l location, old *resolution, gap time.Duration) {
	s.renewing.Lock()
	defer s.renewing.Unlock()
	if current, _ := s.files.Peek(l); current == old {
		s.files.Add(l, s.newResolution(l, gap))
	}
}

// resolve asks with a GET that has no Range, because the address may be signed
// for one method or one range alone, and stops at the redirect.
func (s *Service) resolve(ctx context.Context, l location) (file, error) {
	u, err := s.address(l.page() + "/resolve/" + l.name + "/" + store.Escape(l.path))
	if err != nil {
		return file{}, err
	}
	if err := s.resolvers.check(); err != nil {
		return file{}, err
	}
	// Other redirects, as for a renamed repository, lead to the one with the hash.
	response, err := s.send(ctx, wire.Request{ //nolint:bodyclose // Discard does
		Method: http.MethodGet, URL: u,
		Observe: func(response *http.Response) { s.resolvers.note(response.Header) },
		Stop:    func(redirect *http.Response) bool { return redirect.Header.Get("X-Linked-Etag") != "" },
	})
	if err != nil {
		return file{}, s.resolvers.failed(err)
	}
	defer wire.Discard(response)
	f := file{size: -1, target: response.Request.URL}
	switch {
	case wire.IsRedirect(response):
		if f.target, err = response.Location(); err != nil {
			return file{}, errors.New("the Hub redirects to a malformed address")
		}
	case response.StatusCode == http.StatusOK:
		f.size = response.ContentLength
	default:
		return file{}, s.refusal(l.revision, response)
	}
	if linked := response.Header.Get("X-Linked-Size"); linked != "" {
		f.size, err = strconv.ParseInt(linked, 10, 64)
		if err != nil || f.size < 0 {
			return file{}, errNoSize
		}
	}
	// The CDN's ETag is a different hash.
	f.version = versionOf(l, cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("ETag")))
	return f, nil
}

// Open implements store.Service. The commit is what pins the content.
func (s *Service) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	l, err := s.locationOf(ctx, object)
	if err != nil {
		return nil, err
	}
	response, err := s.get(ctx, l, object.Version, wire.Range(off, n)) //nolint:bodyclose // Body takes it over
	if err != nil {
		return nil, err
	}
	return wire.Body(response, object.Size, off, n)
}

// locationOf gives an object's location at its commit.
func (s *Service) locationOf(ctx context.Context, object store.Object) (location, error) {
	if !object.Locked || !isHash(object.Revision) {
		return s.pin(ctx, object.URL)
	}
	l, err := parse(object.URL)
	l.name = object.Revision
	return l, err
}

// get asks a file's address for a range. An address that is refused is resolved
// again at once, and one that keeps failing at growing intervals.
func (s *Service) get(ctx context.Context, l location, version, byteRange string) (*http.Response, error) {
	for renewed := false; ; renewed = true {
		resolved := s.file(l)
		f, err := resolved.Get(ctx)
		if err != nil {
			return nil, err
		}
		if len(f.version) == len(version) && f.version != version {
			return nil, fault.ErrChanged // hashes of different kinds cannot be compared
		}
		response, err := s.send(ctx, wire.Request{Method: http.MethodGet, URL: f.target, Header: http.Header{"Range": {byteRange}}})
		switch _, temporary := errors.AsType[*store.Temporary](err); {
		case ctx.Err() != nil && err != nil:
			return nil, err
		case temporary:
			if resolved.failures.Add(1) >= maxFailures && time.Since(resolved.began) >= resolved.gap {
				s.renew(l, resolved, min(2*resolved.gap+time.Second, maxRenewalGap))
			}
			return nil, err
		case err != nil: // such as a host that no longer exists
		case response.StatusCode < 400 || response.StatusCode == http.StatusRequestedRangeNotSatisfiable:
			resolved.failures.Store(0)
			return response, nil
		default:
			wire.Discard(response)
			err = wire.Status(response.StatusCode, "")
		}
		s.renew(l, resolved, 0)
		if renewed {
			return nil, fmt.Errorf("the address that the Hub gave for the file fails: %w", err)
		}
	}
}
