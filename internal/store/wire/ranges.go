package wire

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
)

// Range is the Range header for n > 0 bytes at off.
func Range(off, n int64) string { return fmt.Sprintf("bytes=%d-%d", off, off+n-1) }

// ContentRange parses the header of a 206. The size is -1 if it is not given.
func ContentRange(header string) (first, last, size int64, err error) {
	if _, err = fmt.Sscanf(header, "bytes %d-%d/%d", &first, &last, &size); err != nil {
		size = -1
		_, err = fmt.Sscanf(header, "bytes %d-%d/*", &first, &last)
	}
	ordered := 0 <= first && first <= last && last < math.MaxInt64
	fits := size == -1 || last < size
	if err != nil || !ordered || !fits {
		return 0, 0, 0, fmt.Errorf("the server sent a malformed Content-Range, %.60q", header)
	}
	return first, last, size, nil
}

// StatedSize is the size of the whole object, or -1 if the reply lacks it.
func StatedSize(response *http.Response) int64 {
	switch response.StatusCode {
	case http.StatusOK:
		return response.ContentLength
	case http.StatusPartialContent:
		if _, _, size, err := ContentRange(response.Header.Get("Content-Range")); err == nil {
			return size
		}
	}
	return -1
}

// Body checks that a reply holds the bytes at off of an object of the given
// size, and returns a reader of exactly n of them. On error it closes the reply.
func Body(response *http.Response, size, off, n int64) (io.ReadCloser, error) {
	held, err := heldRange(response, size, off)
	if err != nil {
		response.Body.Close()
		return nil, err
	}
	return Exactly(response.Body, n, held), nil
}

// heldRange is the number of bytes, from off on, that a reply holds.
func heldRange(response *http.Response, size, off int64) (int64, error) {
	switch response.StatusCode {
	case http.StatusOK:
		if response.ContentLength >= 0 && response.ContentLength != size {
			return 0, fault.ErrChanged
		}
		if off > 0 {
			return 0, store.ErrNoRanges
		}
		return size, nil
	case http.StatusPartialContent:
		first, last, total, err := ContentRange(response.Header.Get("Content-Range"))
		switch {
		case err != nil:
			return 0, err
		case total >= 0 && total != size:
			return 0, fault.ErrChanged
		case first != off:
			return 0, fmt.Errorf("asked for byte %d, the server sent byte %d", off, first)
		case response.ContentLength >= 0 && response.ContentLength != last-first+1:
			return 0, errors.New("the server's Content-Length contradicts its Content-Range")
		}
		return last - first + 1, nil
	case http.StatusNotFound, http.StatusGone:
		return 0, store.ErrDeleted
	}
	return 0, Status(response.StatusCode, "")
}

// Exactly returns a reader of the first n bytes of body, which claims to hold
// held bytes. A body that ends sooner is a temporary failure.
func Exactly(body io.ReadCloser, n, held int64) io.ReadCloser {
	return &exact{ReadCloser: body, wanted: n, held: held}
}

type exact struct {
	io.ReadCloser
	wanted, held int64 // both count down
}

func (e *exact) Read(p []byte) (int, error) {
	if e.wanted == 0 {
		return 0, io.EOF
	}
	if e.held == 0 {
		return 0, &store.Temporary{Err: errors.New("the server sent less than was asked for")}
	}
	n, err := e.ReadCloser.Read(p[:min(int64(len(p)), e.wanted, e.held)])
	e.wanted -= int64(n)
	e.held -= int64(n)
	if e.held == 0 && err == nil {
		// Reaching the end frees the connection. With no Content-Length, it is
		// also the only way to see that the object has grown.
		if extra, _ := e.ReadCloser.Read(make([]byte, 1)); extra > 0 {
			return 0, fault.ErrChanged
		}
	}
	switch {
	case e.wanted == 0 || e.held == 0:
		return n, nil
	case errors.Is(err, io.EOF):
		return n, &store.Temporary{Err: errCut}
	}
	return n, err
}
