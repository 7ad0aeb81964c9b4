package retry

import (
	"context"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"sync"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
)

// Open implements store.Store.
func (s *Store) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	r := &reader{store: s, object: object, off: off, end: off + n}
	if object.Size == store.UnknownSize {
		r.end = math.MaxInt64
		r.given = crc32.NewIEEE()
	}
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
	r.end = min(n, max(r.object.Size, 0))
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
	// given is the checksum of all that has been read of an object of unknown size.
	// It is nil for any other.
	given hash.Hash32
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
	if r.given != nil {
		r.given.Write(p[:n])
	}
	if err != nil || r.off == r.end {
		r.hangUp()
	}
	if _, temporary := errors.AsType[*store.Temporary](err); n > 0 && temporary {
		return n, nil // progress: the next Read reconnects, with a fresh budget
	}
	return n, err
}

func (r *reader) resume(ctx context.Context) (err error) {
	if r.given != nil {
		return r.resumeUnsized(ctx)
	}
	r.body, err = r.store.service.Open(ctx, r.object, r.off, r.end-r.off)
	if !errors.Is(err, store.ErrNoRanges) {
		return err
	}
	r.body, err = r.store.service.Open(ctx, r.object, 0, r.end)
	if err != nil {
		return err
	}
	_, err = io.CopyN(io.Discard, r.body, r.off)
	if err != nil {
		r.hangUp()
	}
	return err
}

// resumeUnsized starts over, and passes what has been read. With no size, and
// often no validator, only those bytes can show that it is still the same object.
func (r *reader) resumeUnsized(ctx context.Context) (err error) {
	r.body, err = r.store.service.Open(ctx, r.object, 0, store.UnknownSize)
	if err != nil {
		return err
	}
	passed := crc32.NewIEEE()
	_, err = io.CopyN(passed, r.body, r.off)
	differs := err == nil && passed.Sum32() != r.given.Sum32()
	if differs || err == io.EOF {
		err = fault.ErrChanged
	}
	if err != nil {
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
