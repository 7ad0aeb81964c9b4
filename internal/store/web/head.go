package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

// headPause is how long an origin is asked with GET alone, after its HEAD has
// failed or has been contradicted.
const headPause = 10 * time.Minute

// headTrust says whether an origin's replies to HEAD are believed. HEAD costs no
// bytes, but some servers answer it with another length or version than they
// send. So the first such reply of each origin is checked against a GET.
type headTrust struct {
	checking    chan struct{} // full during the check, so that only one is made
	confirmed   atomic.Bool
	pausedUntil atomic.Pointer[time.Time]
}

func (s *Service) headTrust(source *url.URL) *headTrust {
	trust, _ := s.heads.LoadOrStore(wire.Origin(source), &headTrust{checking: make(chan struct{}, 1)})
	return trust.(*headTrust)
}

func (t *headTrust) pause() {
	t.pausedUntil.Store(new(time.Now().Add(headPause)))
	t.confirmed.Store(false)
}

func (t *headTrust) paused() bool {
	until := t.pausedUntil.Load()
	return until != nil && time.Now().Before(*until)
}

// head describes an object with HEAD, or returns nil if GET must be asked instead.
func (s *Service) head(ctx context.Context, source *url.URL) (*description, error) {
	trust := s.headTrust(source)
	if trust.paused() || isSigned(source) { // a signature covers the method
		return nil, nil
	}
	response, err := s.resolve(ctx, http.MethodHead, source, nil)
	if _, temporary := errors.AsType[*store.Temporary](err); temporary {
		// The GET is left to the next try, which pauses or waits longer as needed.
		trust.pause()
		return nil, err
	}
	if err != nil {
		return nil, ctx.Err()
	}
	response.Body.Close()
	found := description{response.Header, wire.StatedSize(response)}
	// Some servers answer every HEAD with length 0.
	if found.size <= 0 || inflated(found.header) || ledToFolder(source, response) {
		return nil, nil
	}
	if err := s.checkHead(ctx, source, found); err != nil {
		return nil, err
	}
	if !trust.confirmed.Load() {
		return nil, nil
	}
	return &found, nil
}

// checkHead settles whether the origin's HEAD is believed, unless that is settled.
func (s *Service) checkHead(ctx context.Context, source *url.URL, claimed description) error {
	trust := s.headTrust(source)
	select {
	case trust.checking <- struct{}{}:
		defer func() { <-trust.checking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if trust.confirmed.Load() || trust.paused() {
		return nil
	}
	agrees, err := s.getAgrees(ctx, source, claimed)
	if agrees {
		trust.confirmed.Store(true)
	} else if ctx.Err() == nil {
		trust.pause()
	}
	return err
}

// getAgrees reports whether a GET confirms what HEAD said. It asks for the bytes
// after the claimed end, so that none come if HEAD was right. A server that ignores
// Range starts to send the object, but only that reply shows its true length.
func (s *Service) getAgrees(ctx context.Context, source *url.URL, claimed description) (bool, error) {
	pinned := versionOf(claimed.header)
	header := pinned.conditions()
	header.Set("Range", fmt.Sprintf("bytes=%d-", claimed.size))
	response, err := s.checkThrottling(ctx, source, func() (*http.Response, error) { return s.get(ctx, source, header) })
	if err != nil {
		return false, err
	}
	abandon(response)
	if response.StatusCode == http.StatusRequestedRangeNotSatisfiable {
		sameSize := response.Header.Get("Content-Range") == fmt.Sprintf("bytes */%d", claimed.size)
		return sameSize && !differ(pinned.etag, response.Header.Get("ETag")), nil
	}
	return wire.StatedSize(response) == claimed.size && versionOf(response.Header) == pinned, nil
}

// abandon closes a reply. It reads a short body to save the connection, but
// nothing of a whole object.
func abandon(response *http.Response) {
	if response.StatusCode == http.StatusOK {
		response.Body.Close()
	} else {
		wire.Discard(response)
	}
}
