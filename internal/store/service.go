package store

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"time"

	"dsfs/internal/base/fault"
)

// Service is one kind of remote store. It makes each request once, and marks a
// failure that may pass as Temporary; package retry turns it into a Store.
// Its methods are those of Store, but its errors give only the cause.
type Service interface {
	Key(url string) string
	Stat(ctx context.Context, url string) (Object, error)
	// Page lists a part of a folder. The first page has the token "".
	Page(ctx context.Context, url, token string) (Page, error)
	Open(ctx context.Context, object Object, off, n int64) (io.ReadCloser, error)
	Put(ctx context.Context, url string, content *io.SectionReader) error
}

// StatOpenService is a Service that can answer StatOpen in one request. Where it
// learns the version but gets none of the bytes, its reader is nil.
type StatOpenService interface {
	StatOpen(ctx context.Context, url string, n int64) (Object, io.ReadCloser, error)
}

// Page is a part of a listing.
type Page struct {
	Entries []Entry
	Next    string // the next page's token, or "" after the last
	// Exists says that the folder is there even if no page has an entry.
	Exists bool
}

// Temporary is a failure that may pass.
type Temporary struct {
	Err   error
	After time.Duration // how long the server asked to be left alone, if it did
	// Silence is how long the server was waited for in vain, if that is the failure.
	Silence time.Duration
}

func (t *Temporary) Error() string { return t.Err.Error() }
func (t *Temporary) Unwrap() error { return t.Err }

type patienceKey struct{}

// WithPatience lets the requests made with a context wait for a silent server
// for at least this long. A context is the only way through a vendor's SDK.
func WithPatience(ctx context.Context, patience time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, patience)
}

// Patience returns what WithPatience set, or 0.
func Patience(ctx context.Context) time.Duration {
	patience, _ := ctx.Value(patienceKey{}).(time.Duration)
	return patience
}

var (
	// ErrFolder is what Stat gives for a folder.
	ErrFolder = Explain(fs.ErrNotExist, "a folder, not an object; to list it, end its name with a slash")
	// ErrDeleted is what Open gives for an object that is no longer there.
	ErrDeleted = fmt.Errorf("%w: %w", fault.ErrChanged, Explain(fs.ErrNotExist, "it was deleted"))
)

// Explain returns an error that wraps kind but has only the given text.
func Explain(kind error, format string, args ...any) error {
	return &explained{kind, fmt.Sprintf(format, args...)}
}

type explained struct {
	kind error
	text string
}

func (e *explained) Error() string { return e.text }
func (e *explained) Unwrap() error { return e.kind }

// KeyAt returns the Key of url at a custom endpoint, or url if there is none.
// Two endpoints may hold different objects under one URL.
func KeyAt(endpoint, url string) string {
	if endpoint == "" {
		return url
	}
	return "[" + Redact(endpoint) + "] " + url
}
