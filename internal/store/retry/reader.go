package retry

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"

	"dsfs/internal/store"
)

// Open implements store.Store.
func (s *Store) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	r := &reader{store: s, object: object, off: off, end: off + n}
	r.ctx, r.cancel = context.WithCancel(ctx)
	err := s.do(r.ctx, object.URL, func(ctx context.Context) (err error) {
		r.body, err = s.service.Open(ctx, object, off, n)
		return err
	})
	if err != nil {
		r.cancel()
		return nil, err
	}
	return r, nil
}

// StatOpen implements store.StatOpener.
func (s *Store) StatOpen(ctx context.Context, url string, n int64) (store.Object, io.ReadCloser, error) {
	r := &reader{store: s}
	r.ctx, r.cancel = context.WithCancel(ctx)
	err := s.do(r.ctx, url, func(ctx context.Context) (err error) {
		if service, ok := s.service.(store.StatOpenService); ok {
			r.object, r.body, err = service.StatOpen(ctx, url, n)
		} else {
			r.object, err = s.service.Stat(ctx, url)
		}
		return err
	})
	if err != nil {
		r.cancel()
		return store.Object{}, nil, err
	}
	r.end = min(n, r.object.Size)
	return r.object, r, nil // with no body yet, the first Read connects
}

// reader reconnects beneath its caller. Close may interrupt a Read.
type reader struct {
	store  *Store
	object store.Object
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	body     io.ReadCloser // nil between connections
	off, end int64
	err      error
}

func (r *reader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.off == r.end {
		return 0, io.EOF
	}
	if r.err != nil || len(p) == 0 {
		return 0, r.err
	}
	r.err = r.store.do(r.ctx, r.object.URL, func(ctx context.Context) error {
		n, err = r.attempt(ctx, p)
		return err
	})
	return n, r.err
}

func (r *reader) attempt(ctx context.Context, p []byte) (int, error) {
	if r.body == nil {
		if err := r.resume(ctx); err != nil {
			return 0, err
		}
	}
	n, err := r.body.Read(p)
	r.off += int64(n)
	if err != nil || r.off == r.end {
		r.hangUp()
	}
	if _, temporary := errors.AsType[*store.Temporary](err); n > 0 && temporary {
		return n, nil // progress: the next Read reconnects, with a fresh budget
	}
	return n, err
}

func (r *reader) resume(ctx context.Context) (err error) {
	r.body, err = r.store.service.Open(ctx, r.object, r.off, r.end-r.off)
	if !errors.Is(err, store.ErrNoRanges) {
		return err
	}
	if r.body, err = r.store.service.Open(ctx, r.object, 0, r.end); err != nil {
		return err
	}
	if _, err = io.CopyN(io.Discard, r.body, r.off); err != nil {
		r.hangUp()
	}
	return err
}

func (r *reader) hangUp() {
	if r.body != nil {
		r.body.Close()
		r.body = nil
	}
}

func (r *reader) Close() error {
	r.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hangUp()
	r.err = fs.ErrClosed
	return nil
}
