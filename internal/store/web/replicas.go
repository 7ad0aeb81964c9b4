package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"

	"dsfs/internal/base/fault"
	"dsfs/internal/store/wire"
)

// Behind one address there may be replicas that give one file different ETags or
// dates. Nothing proves that their bytes agree, so a reply of another version is
// never used; but a new connection may reach a replica that has the pinned one.
const (
	// replicaProbes finds one replica in four 999 times out of 1,000. It is also
	// the cost, in one-byte requests, of an object replaced by one of the same size.
	replicaProbes = 24
	// replicaTries applies to an origin that is known to have such replicas. A scan
	// makes thousands of requests, and the search must not fail for any of them.
	replicaTries = 128
)

// getVersion returns a reply that is not of another version than pinned.
func (s *Service) getVersion(ctx context.Context, source *url.URL, pinned version, size int64, header http.Header) (*http.Response, error) {
	get := func() (*http.Response, error) { return s.get(ctx, source, header) }
	response, err := s.checkThrottling(ctx, source, get)
	if err != nil || !pinned.contradictedBy(response) {
		return response, err
	}
	s.leaveReplica(source, response)
	if _, known := s.replicated.Load(wire.Origin(source)); !known {
		if err := s.findReplica(ctx, source, pinned, size); err != nil {
			return nil, err
		}
	}
	header.Set("Connection", "close")
	for range replicaTries {
		// Now that another version is about, a reply that names none will not do.
		response, err := s.checkThrottling(ctx, source, get)
		if err != nil {
			return nil, err
		}
		plainRefusal := refused(response) && !pinned.contradictedBy(response)
		if plainRefusal || pinned.confirmedBy(response) {
			return response, nil
		}
		s.leaveReplica(source, response)
	}
	// A 412 does not name the other version, but a probe does.
	return nil, cmp.Or(s.findReplica(ctx, source, pinned, size), versionsDiffer(pinned, version{}))
}

// leaveReplica discards a reply, and whatever would lead to its server again: a
// redirect's target, or a load balancer's cookie.
func (s *Service) leaveReplica(source *url.URL, response *http.Response) {
	wire.Discard(response)
	s.targets.Remove(source.String())
	s.cookies.forget(source, response.Request.URL)
}

// findReplica fails unless some server still has the pinned version.
func (s *Service) findReplica(ctx context.Context, source *url.URL, pinned version, size int64) error {
	header := pinned.conditions()
	header.Del("If-Match")
	header.Set("Range", wire.Range(0, 1))
	header.Set("Connection", "close")
	var other version
	for range replicaProbes {
		response, err := s.getFromSource(ctx, source, header)
		if err != nil {
			return err
		}
		if pinned.confirmedBy(response) {
			response.Body.Close()
			s.replicated.Store(wire.Origin(source), true)
			return nil
		}
		s.leaveReplica(source, response)
		stated := wire.StatedSize(response)
		otherSize := stated >= 0 && stated != size
		if refused(response) || otherSize {
			return fault.ErrChanged
		}
		if pinned.contradictedBy(response) {
			other = versionOf(response.Header)
		}
	}
	return versionsDiffer(pinned, other)
}

func versionsDiffer(pinned, other version) error {
	switch {
	case pinned.etag != other.etag:
		return headerDiffers("ETag", pinned.etag, other.etag)
	case pinned.modified != other.modified:
		return headerDiffers("Last-Modified", pinned.modified, other.modified)
	}
	return fault.ErrChanged
}

func headerDiffers(what, was, now string) error {
	return fmt.Errorf("%w: its %s was %.100s and is now %.100s; if the server's replicas disagree about one file, use --mirror to read from one of them, or from a copy",
		fault.ErrChanged, what, was, cmp.Or(now, "another"))
}
