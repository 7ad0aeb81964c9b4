// Package web reads objects from plain HTTP servers.
//
// It assumes little: a server may refuse HEAD, ignore Range, omit lengths and
// validators, or redirect to an address that expires. Every reply is checked
// against the version that Stat saw, as far as its headers allow.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

// maxTargets bounds the redirect targets kept, at about 1 KiB each.
const maxTargets = 1024

// Service implements store.Service.
type Service struct {
	transport http.RoundTripper
	logins    *logins
	// targets holds where each URL last redirected to. A nil target says that
	// this URL's targets cannot be used twice.
	targets *lru.Cache[string, *url.URL]
}

// New returns a Service that sends the given headers, each written as
// "PREFIX=Name: value", to the URLs under their prefixes.
func New(transport http.RoundTripper, headers []string) (*Service, error) {
	logins, err := newLogins(headers)
	if err != nil {
		return nil, err
	}
	targets, err := lru.New[string, *url.URL](maxTargets)
	return &Service{transport, logins, targets}, err
}

// Page implements store.Service.
func (*Service) Page(context.Context, string, string) (store.Page, error) {
	return store.Page{}, store.Explain(store.ErrNoListing, "plain HTTP cannot list folders; name the objects with a pattern such as {00..29}.jsonl.zst, or in a manifest")
}

// Put implements store.Service.
func (*Service) Put(context.Context, string, *io.SectionReader) error {
	return store.Explain(store.ErrReadOnly, "http(s):// is read-only; write to a folder, gs:// or s3://, and serve that")
}

// Open implements store.Service.
func (s *Service) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	source, err := wire.ParseURL(object.URL)
	if err != nil {
		return nil, err
	}
	pinned := parseVersion(object.Version)
	header := pinned.conditions()
	header.Set("Range", wire.Range(off, n))
	response, err := s.get(ctx, source, header)
	if err != nil {
		return nil, err
	}
	if err := pinned.check(response); err != nil {
		response.Body.Close()
		return nil, err
	}
	body, err := wire.Body(response, object.Size, off, n)
	return body, s.advise(source, err)
}

// get goes straight to the last redirect target for as long as that works.
func (s *Service) get(ctx context.Context, source *url.URL, header http.Header) (*http.Response, error) {
	key := source.String()
	if target, _ := s.targets.Get(key); target != nil {
		response, err := s.send(ctx, http.MethodGet, source, target, header)
		if err != nil && ctx.Err() == nil {
			s.targets.Remove(key) // the source may know of a healthier server
		}
		if err != nil || !refused(response) {
			return response, err
		}
		wire.Discard(response)
		if response, err := s.renew(ctx, source, header); response != nil || err != nil {
			return response, err
		}
		s.targets.Add(key, nil)
	}
	return s.resolve(ctx, http.MethodGet, source, header)
}

// renew tries a fresh target, and returns no reply if that is refused too. It
// asks without Range, because some servers sign the range into the target.
func (s *Service) renew(ctx context.Context, source *url.URL, header http.Header) (*http.Response, error) {
	head, err := s.resolve(ctx, http.MethodHead, source, nil)
	if err != nil {
		return nil, err
	}
	head.Body.Close()
	response, err := s.send(ctx, http.MethodGet, source, head.Request.URL, header)
	if err != nil {
		return nil, err
	}
	if refused(response) {
		wire.Discard(response)
		return nil, nil
	}
	s.targets.Add(source.String(), head.Request.URL)
	return response, nil
}

func refused(response *http.Response) bool { return response.StatusCode >= 400 }

// resolve starts from the source, and remembers where that led.
func (s *Service) resolve(ctx context.Context, method string, source *url.URL, header http.Header) (*http.Response, error) {
	response, err := s.send(ctx, method, source, source, header)
	if err != nil {
		return nil, err
	}
	key, target := source.String(), response.Request.URL
	if old, known := s.targets.Peek(key); known && old == nil {
		return response, nil
	}
	if refused(response) || target.String() == key {
		s.targets.Remove(key)
	} else {
		s.targets.Add(key, target)
	}
	return response, nil
}

// send asks target on behalf of source, whose credentials stay with its origin.
func (s *Service) send(ctx context.Context, method string, source, target *url.URL, header http.Header) (*http.Response, error) {
	request := wire.Request{Method: method, URL: target, Header: header, Authorize: func(hop *url.URL, header http.Header) {
		s.logins.authorize(source, hop, header)
	}}
	response, err := wire.Follow(ctx, s.transport, request)
	if err != nil || !s.logins.challenged(source, response) {
		return response, err
	}
	wire.Discard(response)
	return wire.Follow(ctx, s.transport, request)
}

// advise adds the next step to a refusal.
func (s *Service) advise(source *url.URL, err error) error {
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if isSigned(source) {
		return fmt.Errorf("%w; the URL's signature may have expired", err)
	}
	if _, netrcErr := netrcLogin(source.Hostname()); netrcErr != nil {
		return fmt.Errorf("%w; %w", err, netrcErr)
	}
	return fmt.Errorf("%w; check the login for this host, given in ~/.netrc or with --header", err)
}
