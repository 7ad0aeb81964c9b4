// Package shelf reads and writes an index store: a folder, anywhere, that
// holds FOLDER-KEY/FILE-KEY.dsi for each index and FOLDER-KEY/summary beside
// them. Reading needs no listing, and writing needs no coordination.
package shelf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/store"
)

const (
	// patience is how long a lookup may take. A store that is down should cost
	// a scan, not an outage of its own.
	patience = 20 * time.Second
	// Recheck is how long an answer of "not there" is believed.
	Recheck = 30 * time.Second
	// recentSummaries is how many folders' summaries are remembered.
	recentSummaries = 1024
)

// Shelf is one index store. It is safe for concurrent use.
type Shelf struct {
	url       string
	fetcher   *fetch.Fetcher
	log       *slog.Logger
	summaries *lru.Cache[string, summary]

	mu       sync.Mutex
	failedAt time.Time
	warned   bool
	noted    map[string]map[index.Key]index.Row // by folder
}

// New returns the index store at url. It makes no request.
func New(url string, fetcher *fetch.Fetcher, log *slog.Logger) *Shelf {
	summaries, _ := lru.New[string, summary](recentSummaries) // fails only for a size below 1
	return &Shelf{url: url, fetcher: fetcher, log: log, summaries: summaries, noted: map[string]map[index.Key]index.Row{}}
}

// Local reports whether reading the store needs no network.
func (s *Shelf) Local() bool { return s.fetcher.IsLocal(s.url) }

func (s *Shelf) locate(folder, name string) string {
	return store.Join(store.Join(s.url, index.KeyOf(folder).String()), name)
}

func (s *Shelf) indexURL(id tree.ID) string {
	return s.locate(id.Folder, index.KeyOf(id.Name).FileName())
}

// Where names the place of a file's index, for messages.
func (s *Shelf) Where(id tree.ID) string { return s.fetcher.Store.Key(s.indexURL(id)) }

// Open returns the index of a file. The error is io/fs.ErrNotExist if there is
// none, or if the store cannot be reached.
func (s *Shelf) Open(ctx context.Context, id tree.ID) (*index.Index, error) {
	var ix *index.Index
	err := s.read(ctx, s.indexURL(id), func(ctx context.Context, source index.Source, length int64) (err error) {
		ix, err = index.Open(ctx, source, length, index.Identify(id.Name, id.Version))
		return err
	})
	return ix, err
}

// Forget drops the cached copy of a file's index, which may be what is damaged.
func (s *Shelf) Forget(ctx context.Context, id tree.ID) {
	if object, err := s.stat(ctx, s.indexURL(id)); err == nil {
		object.Forget()
	}
}

// read hands the current version of one of the store's files to parse.
func (s *Shelf) read(ctx context.Context, url string, parse func(context.Context, index.Source, int64) error) error {
	object, err := s.stat(ctx, url)
	if err != nil {
		return err
	}
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = parse(brief, source(object), object.Info().Stored)
	switch {
	case errors.Is(err, index.ErrDamaged):
		object.Forget()
	case err != nil && !errors.Is(err, index.ErrStale) && !errors.Is(err, index.ErrTooNew):
		return s.unreachable(ctx, err)
	}
	return err
}

func (s *Shelf) stat(ctx context.Context, url string) (*fetch.Object, error) {
	s.mu.Lock()
	resting := time.Since(s.failedAt) < Recheck
	s.mu.Unlock()
	if resting {
		return nil, fs.ErrNotExist
	}
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	object, err := s.fetcher.Current(brief, url)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		err = s.unreachable(ctx, err)
	}
	return object, err
}

// unreachable turns a failure of the store into "not there".
func (s *Shelf) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// S3 refuses a missing key to those who may not list, so that is no outage.
	refused := errors.Is(err, fs.ErrPermission)
	if !refused {
		s.failedAt = time.Now()
	}
	if !refused || !s.warned {
		s.warned = true
		s.log.Warn("cannot read the index store", "store", s.fetcher.Store.Key(s.url), "error", err)
	}
	return fs.ErrNotExist
}

func source(object *fetch.Object) index.Source {
	return func(ctx context.Context, p []byte, off int64) error {
		_, err := object.ReadAt(ctx, p, off, tree.Plan{Limit: off + int64(len(p))})
		if err == io.EOF || errors.Is(err, fault.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
			// Not wrapped: it is the index that changed, not the data.
			return fmt.Errorf("%w: %s", index.ErrDamaged, err.Error())
		}
		return err
	}
}

// Put stores the complete index of a file.
func (s *Shelf) Put(ctx context.Context, id tree.ID, ix *index.Index) error {
	if err := s.fetcher.Store.Put(ctx, s.indexURL(id), ix.File(ctx)); err != nil {
		return fmt.Errorf("write to the index store: %w", err)
	}
	s.Note(id, ix)
	return nil
}
