package indexstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/memo"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/store"
)

const (
	// patience is how long an index store may take to answer, or to give one
	// chunk of a file. A store that is down should cost a scan, not an outage of
	// its own.
	patience  = 20 * time.Second
	chunkSize = 1 << 20
	// maxReplaced is how often a file that keeps being replaced is read again.
	maxReplaced = 16
)

// remote is one index store. Reading it needs no listing, and writing needs no
// coordination.
type remote struct {
	*shared
	url  string
	near bool // it is on this machine
	// reading holds the requests for summaries, by folder.
	reading *memo.Shared[*summary]

	mu       sync.Mutex
	failedAt time.Time
	warned   bool
	folders  *memo.Memo[*folder]
	unsent   unsent
}

func newRemote(url string, s *shared) *remote {
	r := &remote{shared: s, url: url, near: s.Fetcher.IsLocal(url)}
	r.reading = &memo.Shared[*summary]{Life: s.ctx, Spawn: s.spawn}
	r.folders = memo.New(maxWeight, (*folder).weight)
	return r
}

func (r *remote) locate(folder index.Key, name string) string {
	return store.Join(store.Join(r.url, folder.String()), name)
}

func (r *remote) indexURL(id tree.ID) string {
	return r.locate(index.KeyOf(id.Folder), index.KeyOf(id.Name).FileName())
}

func (r *remote) where(id tree.ID) string { return r.Fetcher.Store.Key(r.indexURL(id)) }

func (r *remote) open(ctx context.Context, effort tree.Effort, f File) (*index.Index, error) {
	worthAsking := r.near
	if !r.near && effort >= tree.PerFile {
		worthAsking = !r.knownToLack(f.ID)
	}
	if !worthAsking || r.resting() {
		return nil, fs.ErrNotExist
	}
	ix, err := r.openNow(ctx, f)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		r.noteMiss(f.ID)
	case err != nil && !isUnfit(err):
		r.noteFailure(ctx, err)
		return nil, fs.ErrNotExist
	}
	return ix, err
}

// openNow asks the store, whatever it has answered before.
func (r *remote) openNow(ctx context.Context, f File) (ix *index.Index, err error) {
	err = r.read(ctx, r.indexURL(f.ID), cache.BlockSize, func(object *fetch.Object) error {
		ix, err = index.Open(ctx, r.source(object, 0), object.Info().Stored, f.identity())
		return err
	})
	return ix, err
}

// isUnfit reports whether err is a verdict on a file that could be read.
func isUnfit(err error) bool {
	return isDamage(err) || errors.Is(err, index.ErrStale) || errors.Is(err, index.ErrTooNew)
}

func (r *remote) discard(ctx context.Context, f File, _ uint32) bool {
	// The cached copy may be what is damaged.
	_ = r.read(ctx, r.indexURL(f.ID), 0, func(object *fetch.Object) error {
		object.Forget()
		return nil
	})
	return false
}

// replacedError means that another writer replaced a file while it was read. It
// does not wrap fault.ErrChanged, which would be taken to speak of the data.
type replacedError struct{}

func (replacedError) Error() string { return "index was replaced while it was read" }
func (replacedError) Unwrap() error { return index.ErrUnreadable }

// read hands the current version of one of the store's files to parse, and
// starts over if it is replaced meanwhile. The first bytes come with the version.
func (r *remote) read(ctx context.Context, url string, first int64, parse func(*fetch.Object) error) (err error) {
	for range maxReplaced {
		var object *fetch.Object
		brief, cancel := context.WithTimeout(ctx, patience)
		object, err = r.Fetcher.Current(brief, url, first)
		cancel()
		if err != nil {
			return err
		}
		// This reads the file if its server gives no length.
		if _, err := tree.Size(ctx, object); err != nil {
			return err
		}
		err = parse(object)
		if isDamage(err) {
			object.Forget()
		}
		if !errors.Is(err, replacedError{}) {
			break
		}
	}
	return err
}

// source reads an object. Bytes up to sure are fetched ahead.
func (r *remote) source(object *fetch.Object, sure int64) index.Source {
	return func(ctx context.Context, p []byte, off int64) error {
		end := max(off+int64(len(p)), sure)
		for chunk := range slices.Chunk(p, chunkSize) {
			brief, cancel := context.WithTimeout(ctx, patience)
			_, err := object.ReadAt(brief, chunk, off, tree.Plan{Sure: end, Limit: end})
			cancel()
			switch {
			case err == nil:
				off += int64(len(chunk))
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case err == io.EOF:
				return fmt.Errorf("%w: it is cut short", index.ErrDamaged)
			case errors.Is(err, fault.ErrChanged) || errors.Is(err, fs.ErrNotExist):
				return replacedError{}
			default:
				r.noteFailure(ctx, err)
				return fmt.Errorf("%w: %s", index.ErrUnreadable, err.Error())
			}
		}
		return nil
	}
}

func (r *remote) resting() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.failedAt) < RetryAfter
}

// noteFailure leaves a failing store alone for a while.
func (r *remote) noteFailure(ctx context.Context, err error) {
	if ctx.Err() != nil || errors.Is(err, index.ErrUnreadable) {
		return // the second has been through here already
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// S3 refuses a missing key to those who may not list, so that is no outage.
	outage := !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fault.ErrLimit)
	newOutage := outage && time.Since(r.failedAt) >= RetryAfter
	if !r.warned || newOutage {
		r.warned = true
		r.Log.Warn("cannot read the index store", "store", r.Fetcher.Store.Key(r.url), "error", err)
	}
	if outage {
		r.failedAt = time.Now()
	}
}
