package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

// maxThrottling is how long a run of 403s is taken for throttling. An object
// that has really been closed to the public is reported after this long.
const maxThrottling = time.Minute

// checkThrottling makes a request, and turns a 403 that means "slow down", as
// Common Crawl's does, into a temporary failure. That is a 403 to an anonymous
// request, where the object has been read before, or where the last request that
// succeeded at its origin is now refused too.
func (s *Service) checkThrottling(ctx context.Context, source *url.URL, request func() (*http.Response, error)) (*http.Response, error) {
	response, err := request()
	if err != nil || response.StatusCode != http.StatusForbidden || !s.logins.anonymous(source) {
		return response, err
	}
	earlier := s.successes.find(source)
	if earlier == nil {
		return response, nil
	}
	wire.Discard(response)
	wasRead := earlier.source.String() == source.String()
	looksThrottled := wasRead || s.nowRefused(ctx, earlier)
	if looksThrottled {
		looksThrottled = s.successes.refuse(earlier)
	}
	if !looksThrottled {
		return request() // any throttling may have ended meanwhile
	}
	s.transport.SlowDown(response.Request.URL)
	return nil, &store.Temporary{Err: fmt.Errorf("%v, which may be throttling; try fewer --connections", wire.Status(http.StatusForbidden, ""))} //nolint:errorlint // not yet a refusal
}

// nowRefused repeats a request that was granted. A failure that may pass counts
// as a refusal, since such hosts throttle with 503 too.
func (s *Service) nowRefused(ctx context.Context, earlier *success) bool {
	response, err := s.send(ctx, earlier.source, earlier.source, http.Header{"Range": {wire.Range(0, 1)}}) //nolint:bodyclose // Discard does
	if err != nil {
		_, temporary := errors.AsType[*store.Temporary](err)
		return temporary
	}
	wire.Discard(response)
	return response.StatusCode == http.StatusForbidden
}

// success is an anonymous request that was granted.
type success struct {
	source *url.URL
	// The first and the last of the refusals since then, if any.
	firstRefused, lastRefused time.Time
}

// successes holds the last success of each object, and of each origin.
type successes struct {
	mu     sync.Mutex
	recent *simplelru.LRU[string, *success]
}

func originKey(source *url.URL) string { return "origin " + wire.Origin(source) }

func (s *successes) add(source *url.URL) {
	s.mu.Lock()
	defer s.mu.Unlock()
	granted := &success{source: source}
	s.recent.Add(source.String(), granted)
	s.recent.Add(originKey(source), granted)
}

// find returns the best evidence that source is public, or nil.
func (s *successes) find(source *url.URL) *success {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range []string{source.String(), originKey(source)} {
		if found, ok := s.recent.Get(key); ok && found.lastRefused.Sub(found.firstRefused) < maxThrottling {
			return found
		}
	}
	return nil
}

// refuse notes a 403, and reports whether it may still be throttling.
func (s *successes) refuse(earlier *success) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if now.Sub(earlier.lastRefused) > maxThrottling {
		earlier.firstRefused = now
	}
	earlier.lastRefused = now
	return now.Sub(earlier.firstRefused) < maxThrottling
}
