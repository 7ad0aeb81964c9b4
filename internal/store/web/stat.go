package web

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

// description is what a server says of an object.
type description struct {
	header http.Header
	size   int64
}

// Stat implements store.Service.
func (s *Service) Stat(ctx context.Context, rawURL string) (store.Object, error) {
	source, err := wire.ParseURL(rawURL)
	if err != nil {
		return store.Object{}, err
	}
	if isFolder(source) {
		return store.Object{}, store.ErrFolder
	}
	return s.stat(ctx, rawURL, source)
}

func (s *Service) stat(ctx context.Context, rawURL string, source *url.URL) (store.Object, error) {
	found, err := s.describe(ctx, source)
	if err == nil && justModified(found.header) {
		// Another write within this second would leave the date as it is.
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
		found, err = s.describe(ctx, source)
	}
	if err != nil {
		return store.Object{}, s.advise(source, err)
	}
	return found.object(rawURL)
}

// StatOpen implements store.StatOpenService. If the first reply is unusual in any
// way, it describes the object with further GETs, and gives no reader.
func (s *Service) StatOpen(ctx context.Context, rawURL string, n int64) (store.Object, io.ReadCloser, error) {
	source, err := wire.ParseURL(rawURL)
	if err != nil {
		return store.Object{}, nil, err
	}
	if isFolder(source) {
		return store.Object{}, nil, store.ErrFolder
	}
	response, err := s.getFromSource(ctx, source, http.Header{"Range": {wire.Range(0, n)}})
	if err != nil {
		return store.Object{}, nil, err
	}
	if status := response.StatusCode; refused(response) && status != http.StatusRequestedRangeNotSatisfiable {
		wire.Discard(response)
		return store.Object{}, nil, s.advise(source, wire.Status(status, ""))
	}
	found := description{response.Header, wire.StatedSize(response)}
	versionIsUnsure := s.mayHideValidators(source, response) || justModified(found.header)
	notTheObject := inflated(found.header) || ledToFolder(source, response)
	if found.size <= 0 || versionIsUnsure || notTheObject {
		response.Body.Close()
		object, err := s.stat(ctx, rawURL, source)
		return object, nil, err
	}
	object, err := found.object(rawURL)
	if err != nil {
		response.Body.Close()
		return object, nil, err
	}
	body, err := wire.Body(response, object.Size, 0, min(n, object.Size))
	return object, body, err
}

func (found description) object(rawURL string) (store.Object, error) {
	current := versionOf(found.header)
	if justModified(found.header) {
		current.modified = "" // the server stamps every reply with the present
	}
	switch current.encoding {
	case "br", "deflate", "compress":
		return store.Object{}, store.Explain(fault.ErrUnsupported, "the server insists on Content-Encoding %s, which dsfs cannot decode", current.encoding)
	}
	modTime, _ := http.ParseTime(found.header.Get("Last-Modified"))
	return store.Object{URL: rawURL, Version: current.String(), Size: found.size, ModTime: modTime}, nil
}

func isFolder(u *url.URL) bool {
	return u.RawQuery == "" && (u.Path == "" || strings.HasSuffix(u.Path, "/"))
}

func ledToFolder(source *url.URL, response *http.Response) bool {
	return response.Request.URL.Path == source.Path+"/" && isFolder(response.Request.URL)
}

// describe asks for the first byte, and then for whatever that reply lacks. It does
// not use HEAD, which some servers answer with another length or version than they send.
func (s *Service) describe(ctx context.Context, source *url.URL) (description, error) {
	header := http.Header{"Range": {wire.Range(0, 1)}}
	size := int64(store.UnknownSize)
	var ranged *version // of a 206 that may have left out validators
	for {
		response, err := s.getFromSource(ctx, source, header)
		if err != nil {
			return description{}, err
		}
		if stated := wire.StatedSize(response); stated >= 0 || response.StatusCode != http.StatusOK {
			size = stated // else that of the 206 before it stands
		}
		abandon(response)
		if ranged != nil {
			s.compareValidators(source, *ranged, response)
		}
		switch status := response.StatusCode; {
		case ledToFolder(source, response):
			return description{}, store.ErrFolder
		case inflated(response.Header) && header.Get("Accept-Encoding") == "":
			header.Set("Accept-Encoding", "gzip")
			size = store.UnknownSize
		case s.mayHideValidators(source, response) && header.Get("Range") != "":
			ranged = new(versionOf(response.Header))
			header.Del("Range")
		case size >= 0:
			return description{response.Header, size}, nil
		case status == http.StatusOK || status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable:
			header.Del("Range")
			return s.measure(ctx, source, header)
		default:
			return description{}, wire.Status(status, "")
		}
	}
}

// mayHideValidators reports whether a reply is a 206 that may have left out what a
// whole reply would say of the version.
func (s *Service) mayHideValidators(source *url.URL, response *http.Response) bool {
	got := versionOf(response.Header)
	if response.StatusCode != http.StatusPartialContent || got.strong() || got.modified != "" {
		return false
	}
	_, hidesNone := s.hidesNoValidators.Load(wire.Origin(source))
	return !hidesNone
}

// compareValidators spares an origin the second request from now on, if a whole
// reply says no more of the version than a 206 did.
func (s *Service) compareValidators(source *url.URL, ranged version, whole *http.Response) {
	if whole.StatusCode == http.StatusOK && versionOf(whole.Header) == ranged {
		s.hidesNoValidators.Store(wire.Origin(source), true)
	}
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

// getFromSource passes over any redirect target that is remembered.
func (s *Service) getFromSource(ctx context.Context, source *url.URL, header http.Header) (*http.Response, error) {
	return s.checkThrottling(ctx, source, func() (*http.Response, error) { return s.resolve(ctx, source, header) })
}

// inflated reports whether Cloud Storage has undone the gzip that an object is
// stored with. It then ignores Range and gives no length.
func inflated(header http.Header) bool {
	return header.Get("X-Goog-Stored-Content-Encoding") == "gzip" && header.Get("Content-Encoding") == ""
}
