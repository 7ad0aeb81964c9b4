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
// dates. Nothing proves that their bytes agree, so only a reply with the pinned
// version is ever used; but a new connection may reach a replica that has it.
const (
	// replicaProbes finds one replica in four 999 times out of 1,000. It is also
	// the cost, in one-byte requests, of an object replaced by one of the same size.
	replicaProbes = 24
	// replicaTries applies once a probe has shown that the version still exists.
	replicaTries = 100
)

// getVersion returns a reply that is not of another version than pinned.
func (s *Service) getVersion(ctx context.Context, source *url.URL, pinned version, size int64, header http.Header) (*http.Response, error) {
	var other version
	for tries := range replicaTries {
		response, err := s.checkThrottling(ctx, source, func() (*http.Response, error) { return s.get(ctx, source, header) })
		if err != nil || !pinned.contradictedBy(response) {
			return response, err
		}
		wire.Discard(response)
		s.targets.Remove(source.String())
		header.Set("Connection", "close")
		if response.StatusCode != http.StatusPreconditionFailed {
			other = versionOf(response.Header)
		}
		if tries == 0 {
			if err := s.findReplica(ctx, source, pinned, size, &other); err != nil {
				return nil, err
			}
		}
	}
	return nil, versionsDiffer(pinned, other)
}

// findReplica fails unless some server still has the pinned version. It leaves in
// other the last different one that it saw.
func (s *Service) findReplica(ctx context.Context, source *url.URL, pinned version, size int64, other *version) error {
	header := pinned.conditions()
	header.Del("If-Match")
	header.Set("Range", wire.Range(0, 1))
	header.Set("Connection", "close")
	for range replicaProbes {
		response, err := s.send(ctx, http.MethodGet, source, source, header)
		if err != nil {
			return err
		}
		response.Body.Close()
		if stated := wire.StatedSize(response); refused(response) || stated >= 0 && stated != size {
			return fault.ErrChanged
		}
		if !pinned.contradictedBy(response) {
			return nil
		}
		*other = versionOf(response.Header)
	}
	return versionsDiffer(pinned, *other)
}

func versionsDiffer(pinned, other version) error {
	what, was, now := "ETag", pinned.etag, other.etag
	if was == now {
		what, was, now = "Last-Modified", pinned.modified, other.modified
	}
	if was == now {
		return fault.ErrChanged
	}
	return fmt.Errorf("%w: its %s was %.100s and is now %.100s; if the server's replicas disagree about one file, use --mirror to read from one of them, or from a copy",
		fault.ErrChanged, what, was, cmp.Or(now, "another"))
}
