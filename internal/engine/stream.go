package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/engine/readahead"
	"dsfs/internal/engine/shelf"
)

// maxRepairs is how many damaged indexes one call replaces before it gives up.
const maxRepairs = 4

type streamKey struct {
	id        tree.ID
	scope     string
	mustMatch bool
}

// stream is what the readers of one file share. It implements tree.File.
type stream struct {
	engine  *Engine
	key     streamKey
	recipe  Producer
	coded   *coded // nil for a derived file
	kept    *kept  // nil unless the content is in the index
	owner   cache.Owner
	tracker readahead.Tracker
	failed  atomic.Pointer[error]  // a fault.Fatal error
	input   atomic.Pointer[stream] // what its jobs read last

	mu       sync.Mutex
	index    *index.Index  // nil until found or begun
	writer   *index.Writer // while index is this stream's own and unfinished
	origin   *shelf.Shelf  // where index was found, unless in the cache folder
	totals   *index.Totals // once known, for good
	searched time.Time     // when all places were last searched for an index
	refused  []string      // saved indexes that were found wanting
	jobs     []*job
	scan     *job
	progress float64
	waste    map[int64]int64 // see repack.go
}

func (e *Engine) stream(key streamKey, create func() *stream) *stream {
	key.scope = e.scope
	return e.streams.Get(key, func() *stream {
		s := e.adopt(key, create())
		e.outbox.watch(s)
		return s
	})
}

func (e *Engine) adopt(key streamKey, s *stream) *stream {
	s.engine, s.key, s.owner = e, key, cache.NewOwner()
	// Each core can replay one run ahead, and as many again can be fetching.
	s.tracker = readahead.Tracker{Pool: &e.readahead, Max: int64(max(e.cores, 4)) * 2 * runLength, Step: 1 << 20}
	return s
}

func (s *stream) blockKey(n int64) cache.Key { return cache.Key{Owner: s.owner, Block: n} }

func (s *stream) err() error {
	if err := s.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// noteFailure ends the stream's life if err is fatal, so that whoever opens
// the file next starts afresh. It returns err.
func (s *stream) noteFailure(err error) error {
	if !fault.Fatal(err) || !s.failed.CompareAndSwap(nil, &err) {
		return err
	}
	if errors.Is(err, fault.ErrCorrupt) {
		s.forgetInput()
	}
	s.mu.Lock()
	s.dropIndex()
	s.mu.Unlock()
	s.engine.streams.Remove(s.key, s)
	return err
}

// Forget drops the cached copies and the pinned versions of the objects behind
// b, which has proved corrupt. They may have been damaged on the way, or been
// mended since.
func Forget(b tree.Bytes) {
	for input := range tree.Closure(b) {
		if object, ok := input.(*fetch.Object); ok {
			object.Forget()
		}
	}
}

func (s *stream) forgetInput() {
	if input := s.input.Load(); s.coded == nil && input != nil {
		input.forgetInput()
	} else if s.coded != nil {
		Forget(s)
	}
}

// readerKey holds, in a job's context, the stream that the job works for.
type readerKey struct{}

// dropIndex ends the jobs that rely on the index, and deletes it if it is
// unfinished. The lock is held.
func (s *stream) dropIndex() {
	for len(s.jobs) > 0 {
		s.jobs[0].end(nil)
	}
	if s.writer != nil {
		s.writer.Discard()
	}
	s.index, s.writer, s.origin, s.searched, s.progress = nil, nil, nil, time.Time{}, 0
}

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writer != nil {
		s.writer.Close()
	}
}

// learn fixes the file's totals. Programs may have acted on them, so any that
// come later must agree.
func (s *stream) learn(totals index.Totals) error {
	s.mu.Lock()
	if s.totals == nil {
		s.totals = &totals
	}
	known := *s.totals
	s.mu.Unlock()
	if known != totals {
		return s.noteFailure(fmt.Errorf("%s: %w: it had %d bytes in %d lines, and now has %d in %d",
			s.recipe.Info.Source, fault.ErrChanged, known.Size, known.Lines, totals.Size, totals.Lines))
	}
	return nil
}

// withIndex calls try with the stream's index, finished or not, until it is
// done. An index that proves to be damaged is replaced on the way.
func (s *stream) withIndex(ctx context.Context, try func(*index.Index) (done bool, err error)) error {
	since, repairs, waitedAgain := time.Now(), 0, false
	for {
		ix, err := s.openIndex(ctx)
		if err != nil {
			return err
		}
		done, err := try(ix)
		switch {
		case s.err() != nil:
			return s.err()
		case errors.Is(err, index.ErrDamaged):
			s.refuse(ctx, ix, err)
			if repairs++; repairs > maxRepairs {
				// Not wrapped, or a file that reads this one would blame its own index.
				return fmt.Errorf("%s: %s", s.recipe.Info.Source, err.Error())
			}
		case !waitedAgain && s.engine.fetcher.JoinedLate(err, since):
			waitedAgain = true
		case err != nil || done:
			return err
		}
	}
}

// finished reports whether ix is the stream's index, complete and accepted.
func (s *stream) finished(ix *index.Index) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.index == ix && s.writer == nil && s.scan == nil
}
