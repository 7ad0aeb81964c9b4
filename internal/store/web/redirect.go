package web

import (
	"context"
	"net/http"
	"net/url"

	"dsfs/internal/store/wire"
)

// get goes straight to the last redirect target for as long as that works.
func (s *Service) get(ctx context.Context, source *url.URL, header http.Header) (*http.Response, error) {
	key := source.String()
	target, _ := s.targets.Get(key)
	if target == nil {
		return s.resolve(ctx, source, header)
	}
	response, err := s.send(ctx, source, target, header)
	if err != nil && ctx.Err() == nil {
		s.targets.Remove(key) // the source may know of a healthier server
	}
	if err != nil || !targetRefuses(response) {
		return response, err
	}
	wire.Discard(response)
	if response, err := s.renew(ctx, source, header); response != nil || err != nil {
		return response, err
	}
	response, err = s.resolve(ctx, source, header)
	if err == nil && !targetRefuses(response) {
		s.targets.Add(key, nil)
	}
	return response, err
}

// targetRefuses reports whether a reply is a refusal that another target might not
// give. A failed condition or range is an answer about the object itself.
func targetRefuses(response *http.Response) bool {
	status := response.StatusCode
	return refused(response) && status != http.StatusPreconditionFailed && status != http.StatusRequestedRangeNotSatisfiable
}

// renew tries a fresh target, and returns no reply if that is refused too. Some
// servers sign the method or the range into the target, so it asks with a GET
// that has no Range, and stops at the redirect that leaves the source's origin.
func (s *Service) renew(ctx context.Context, source *url.URL, header http.Header) (*http.Response, error) {
	request := s.request(source, source, nil)
	request.Stop = func(redirect *http.Response) bool {
		next, err := redirect.Location()
		return err == nil && wire.Origin(next) != wire.Origin(source)
	}
	response, err := wire.Follow(ctx, s.transport, request)
	if err != nil {
		return nil, err
	}
	wire.Discard(response)
	target := response.Request.URL
	if next, err := response.Location(); err == nil && wire.IsRedirect(response) {
		target = next
	}
	response, err = s.send(ctx, source, target, header)
	if err != nil {
		return nil, err
	}
	if targetRefuses(response) {
		wire.Discard(response)
		return nil, nil
	}
	s.targets.Add(source.String(), target)
	return response, nil
}

// resolve starts from the source, and remembers where that led.
func (s *Service) resolve(ctx context.Context, source *url.URL, header http.Header) (*http.Response, error) {
	response, err := s.send(ctx, source, source, header)
	if err != nil {
		return nil, err
	}
	key := source.String()
	target := response.Request.URL
	if old, known := s.targets.Peek(key); known && old == nil {
		return response, nil
	}
	if targetRefuses(response) || target.String() == key {
		s.targets.Remove(key)
	} else {
		s.targets.Add(key, target)
	}
	return response, nil
}
