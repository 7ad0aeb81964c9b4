package store

import (
	"context"
	"io"
	"net/http"
)

// StatOpener is a Store that can find an object's version and begin to read it
// in one request. Callers use the function StatOpen.
type StatOpener interface {
	StatOpen(ctx context.Context, url string, n int64) (Object, io.ReadCloser, error)
}

// StatOpen returns what Stat would, and a reader of the first min(n, Size) bytes
// of that version, for n > 0. The reader is like that of Open: it lives as long
// as ctx, and must be closed. It is empty for an object of UnknownSize. StatOpen
// takes one request where s is able to, else two.
func StatOpen(ctx context.Context, s Store, url string, n int64) (Object, io.ReadCloser, error) {
	if opener, ok := s.(StatOpener); ok {
		return opener.StatOpen(ctx, url, n)
	}
	object, err := s.Stat(ctx, url)
	if err != nil {
		return Object{}, nil, err
	}
	if object.Size <= 0 {
		return object, http.NoBody, nil
	}
	body, err := s.Open(ctx, object, 0, min(n, object.Size))
	return object, body, err
}
