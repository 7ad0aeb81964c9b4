// Package web reads objects from plain HTTP servers.
//
// It assumes little: a server may ignore Range, omit lengths and validators,
// demand a cookie, throttle with 403, or redirect to an address that expires. Every
// request is a GET, and every reply is checked against the version that Stat saw,
// as far as its headers allow.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

// maxObjects bounds what is remembered of single objects, at about 1 KiB each.
const maxObjects = 1024

// Service implements store.Service.
type Service struct {
	transport *wire.Transport
	logins    *logins
	cookies   cookies
	successes successes
	// targets holds where each URL last redirected to. A nil target says that
	// this URL's targets cannot be used twice.
	targets *lru.Cache[string, *url.URL]
	// hidesNoValidators holds the origins whose 206 says all that a whole reply does.
	hidesNoValidators sync.Map
	// replicated holds the origins that have had two versions of an object at once.
	replicated sync.Map
}

// New returns a Service that sends the given headers, each written as
// "PREFIX=Name: value", to the URLs under their prefixes.
func New(transport *wire.Transport, headers []string) (*Service, error) {
	logins, err := newLogins(headers)
	if err != nil {
		return nil, err
	}
	s := &Service{transport: transport, logins: logins}
	// These fail only for a size of 0.
	s.targets, _ = lru.New[string, *url.URL](maxObjects)
	s.cookies.jars, _ = lru.New[jarKey, *jar](maxJars)
	s.successes.recent, _ = simplelru.NewLRU[string, *success](maxObjects, nil)
	return s, nil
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
	if object.Size == store.UnknownSize {
		return s.openUnsized(ctx, source, pinned)
	}
	header := pinned.conditions()
	header.Set("Range", wire.Range(off, n))
	response, err := s.getVersion(ctx, source, pinned, object.Size, header)
	if err != nil {
		return nil, err
	}
	if off == 0 && pinned.unprovenBy(response) {
		if err := checkLength(response, object.Size); err != nil {
			response.Body.Close()
			return nil, err
		}
	}
	body, err := wire.Body(response, object.Size, off, n)
	return body, s.advise(source, err)
}

func refused(response *http.Response) bool { return response.StatusCode >= 400 }

// request asks target on behalf of source, whose credentials stay with its origin.
func (s *Service) request(source, target *url.URL, header http.Header) wire.Request {
	return wire.Request{
		Method: http.MethodGet, URL: target, Header: header,
		Authorize: func(hop *url.URL, header http.Header) {
			s.logins.authorize(source, hop, header)
			s.cookies.add(source, hop, header)
		},
		Observe: func(response *http.Response) { s.cookies.save(source, response) },
	}
}

// send makes a request, and makes it again if the server asks for a login.
func (s *Service) send(ctx context.Context, source, target *url.URL, header http.Header) (*http.Response, error) {
	request := s.request(source, target, header)
	response, err := wire.Follow(ctx, s.transport, request)
	if err == nil && s.logins.challenged(source, response) {
		wire.Discard(response)
		response, err = wire.Follow(ctx, s.transport, request)
	}
	if err == nil && response.StatusCode/100 == 2 && s.logins.anonymous(source) {
		s.successes.add(source)
	}
	return response, err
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
