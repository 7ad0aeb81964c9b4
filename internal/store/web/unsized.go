package web

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

const (
	// maxMeasured is the largest object that Stat reads to find a size that no header gives.
	maxMeasured = 1 << 20
	// maxNotice is above the size of a usual notice of maintenance or of a quota.
	maxNotice = 256 << 10
)

// measure describes an object for which no header has given a size. A small one
// is read to its end, and a larger one gets store.UnknownSize.
func (s *Service) measure(ctx context.Context, source *url.URL, header http.Header) (description, error) {
	response, err := s.getWhole(ctx, source, header)
	if err != nil {
		return description{}, err
	}
	found := description{response.Header, response.ContentLength}
	body := s.wholeBody(ctx, source, header, response)
	defer body.Close()
	if found.size >= 0 {
		return found, nil
	}
	found.size, err = io.Copy(io.Discard, io.LimitReader(body, maxMeasured+1))
	if found.size > maxMeasured {
		found.size = store.UnknownSize
	}
	return found, err
}

// openUnsized reads an object of unknown size from its start to its end.
func (s *Service) openUnsized(ctx context.Context, source *url.URL, pinned version) (io.ReadCloser, error) {
	response, err := s.getVersion(ctx, source, pinned, store.UnknownSize, pinned.conditions())
	if err != nil {
		return nil, err
	}
	switch status := response.StatusCode; {
	case status == http.StatusNotFound, status == http.StatusGone:
		err = store.ErrDeleted
	case status != http.StatusOK:
		err = s.advise(source, wire.Status(status, ""))
	case !pinned.comparableWith(response):
		err = checkLength(response, maxMeasured)
	}
	if err != nil {
		response.Body.Close()
		return nil, err
	}
	return s.wholeBody(ctx, source, pinned.conditions(), response), nil
}

func (s *Service) getWhole(ctx context.Context, source *url.URL, header http.Header) (*http.Response, error) {
	response, err := s.getFromSource(ctx, source, header)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		wire.Discard(response)
		return nil, wire.Status(response.StatusCode, "")
	}
	return response, nil
}

// wholeBody gives the body of a reply, which ends with io.EOF only at the object's
// true end. A body that has neither a length nor chunks looks whole even when it
// is cut, so its end is believed only if a second download ends at the same byte.
func (s *Service) wholeBody(ctx context.Context, source *url.URL, header http.Header, response *http.Response) io.ReadCloser {
	if marksItsEnd(response) {
		return response.Body
	}
	return &checkedEnd{ReadCloser: response.Body, check: func(size int64) error {
		second, err := s.getWhole(ctx, source, header)
		if err != nil {
			return err
		}
		defer second.Body.Close()
		secondSize, err := io.Copy(io.Discard, second.Body)
		if err == nil && secondSize != size {
			return &store.Temporary{Err: errors.New("the server gives no length, and sent two different ones")}
		}
		return err
	}}
}

// marksItsEnd reports whether a reply has a length or chunks, so that a cut shows.
func marksItsEnd(response *http.Response) bool {
	return response.ContentLength >= 0 || len(response.TransferEncoding) > 0
}

// checkedEnd is a body that is checked before it reports its end.
type checkedEnd struct {
	io.ReadCloser
	check func(size int64) error
	size  int64
}

func (b *checkedEnd) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.size += int64(n)
	if err != io.EOF {
		return n, err
	}
	if err := b.check(b.size); err != nil {
		return n, err
	}
	return n, io.EOF
}

// checkLength reads up to maxNotice of a reply that states no length, and puts
// that back. If a notice stands in for the object, none of it may be passed on:
// its end would look like a cut, and the object would be resumed after it.
func checkLength(response *http.Response, size int64) error {
	wanted := int(min(size+1, maxNotice))
	buffered := bufio.NewReaderSize(response.Body, wanted)
	head, err := buffered.Peek(wanted)
	switch {
	case int64(len(head)) > size:
		return fault.ErrChanged
	case errors.Is(err, io.EOF) && int64(len(head)) < size:
		return &store.Temporary{Err: fmt.Errorf("the server sent only %d bytes in place of the object", len(head))}
	case err != nil && !errors.Is(err, io.EOF):
		return err
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{buffered, response.Body}
	return nil
}
