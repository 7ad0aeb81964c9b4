package web

import (
	"context"
	"errors"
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
	found, err := s.describe(ctx, source, http.Header{})
	if err == nil && justModified(found.header) {
		// Another write within this second would leave the date as it is.
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
		found, err = s.describe(ctx, source, http.Header{})
	}
	if err != nil {
		return store.Object{}, s.advise(source, err)
	}
	return found.object(rawURL)
}

// StatOpen implements store.StatOpenService. Whatever is unusual about a reply
// is left to Stat.
func (s *Service) StatOpen(ctx context.Context, rawURL string, n int64) (store.Object, io.ReadCloser, error) {
	source, err := wire.ParseURL(rawURL)
	if err != nil {
		return store.Object{}, nil, err
	}
	if isFolder(source) {
		return store.Object{}, nil, store.ErrFolder
	}
	response, err := s.resolve(ctx, http.MethodGet, source, http.Header{"Range": {wire.Range(0, n)}})
	if err != nil {
		return store.Object{}, nil, err
	}
	if status := response.StatusCode; refused(response) && status != http.StatusRequestedRangeNotSatisfiable {
		wire.Discard(response)
		return store.Object{}, nil, s.advise(source, wire.Status(status, ""))
	}
	found := description{response.Header, wire.StatedSize(response)}
	// Some servers leave validators out of a 206 that they put in a HEAD.
	current := versionOf(found.header)
	complete := current.strong() || current.modified != "" || response.StatusCode == http.StatusOK
	if found.size <= 0 || !complete || inflated(found.header) || justModified(found.header) || ledToFolder(source, response) {
		response.Body.Close()
		object, err := s.Stat(ctx, rawURL)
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

// describe asks in the cheapest way that gives a size to be trusted.
func (s *Service) describe(ctx context.Context, source *url.URL, header http.Header) (description, error) {
	method := http.MethodHead
	if isSigned(source) {
		method = http.MethodGet // a signature covers the method
	}
	for {
		if method == http.MethodGet {
			header.Set("Range", wire.Range(0, 1))
		}
		response, err := s.resolve(ctx, method, source, header)
		if err != nil {
			return description{}, err
		}
		size := wire.StatedSize(response)
		if response.StatusCode == http.StatusPartialContent {
			wire.Discard(response)
		} else {
			response.Body.Close()
		}
		switch status := response.StatusCode; {
		case ledToFolder(source, response):
			return description{}, store.ErrFolder
		case inflated(response.Header) && header.Get("Accept-Encoding") == "":
			header.Set("Accept-Encoding", "gzip")
		case size > 0, size == 0 && method == http.MethodGet: // some servers answer every HEAD with length 0
			return description{response.Header, size}, nil
		case method == http.MethodHead && status != http.StatusNotFound && status != http.StatusGone:
			method = http.MethodGet
		case status == http.StatusOK || status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable:
			header.Del("Range")
			return s.measure(ctx, source, header)
		default:
			return description{}, wire.Status(status, "")
		}
	}
}

// inflated reports whether Cloud Storage has undone the gzip that an object is
// stored with. It then ignores Range and gives no length.
func inflated(header http.Header) bool {
	return header.Get("X-Goog-Stored-Content-Encoding") == "gzip" && header.Get("Content-Encoding") == ""
}

// measure finds a size that no header gives, by reading the object.
func (s *Service) measure(ctx context.Context, source *url.URL, header http.Header) (description, error) {
	first, framed, err := s.count(ctx, source, header)
	if err != nil || framed {
		return first, err
	}
	// A body that ends with its connection looks whole even when it is cut.
	second, _, err := s.count(ctx, source, header)
	if err == nil && second.size != first.size {
		err = &store.Temporary{Err: errors.New("the server gives no length, and sent two different ones")}
	}
	return second, err
}

func (s *Service) count(ctx context.Context, source *url.URL, header http.Header) (found description, framed bool, err error) {
	response, err := s.resolve(ctx, http.MethodGet, source, header)
	if err != nil {
		return found, false, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return found, false, wire.Status(response.StatusCode, "")
	}
	found = description{response.Header, response.ContentLength}
	if found.size < 0 {
		found.size, err = io.Copy(io.Discard, response.Body)
	}
	return found, response.ContentLength >= 0 || len(response.TransferEncoding) > 0, err
}
