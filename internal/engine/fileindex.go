package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"dsfs/index"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/indexstore"
	"dsfs/internal/engine/scheduler"
)

// maxRepairs is how many damaged indexes one call replaces before it gives up.
const maxRepairs = 4

// storage says what is saved of a file's index.
type storage int

const (
	// indexOrRow saves an index file, or a summary row if there is only one block.
	indexOrRow storage = iota
	// rowIfShort saves only a row, unless the file has a span to skip.
	rowIfShort
	// nothing is for small members, of which an archive may have millions.
	nothing
	// content is for a materialized file, whose index holds its bytes.
	content
	// privateContent never leaves the cache folder.
	privateContent
)

func (s storage) holdsContent() bool { return s == content || s == privateContent }

// rowOnly reports whether a file of this size has a summary row in place of an index file.
func (s storage) rowOnly(size int64) bool {
	switch s {
	case indexOrRow:
		return size <= blockSize
	case rowIfShort:
		return size <= replayLength
	default:
		return false
	}
}

// fileIndex is the index that a file is using, and the jobs that rely on it.
type fileIndex struct {
	*index.Index
	writer   *index.Writer // nil if the index was found complete
	consumed atomic.Int64  // how far into the input the scan is

	// Guarded by the file's lock.
	saved   *indexstore.Saved // nil until the index is complete and accepted
	scan    *scan
	replays []*replay
}

// blocks returns how many blocks the index has so far.
func (ix *fileIndex) blocks() int64 {
	totals, _ := ix.Totals()
	return cache.Blocks(totals.Size)
}

// identity is the file as index stores know it.
func (f *file) identity() indexstore.File {
	id := f.ID()
	id.Volatile = id.Volatile || f.storage == nothing
	return indexstore.File{ID: id, Source: f.source(), Private: f.storage == privateContent}
}

// usesSaved reports whether saved indexes are looked for and added to. What is
// private cannot be made again, or has nothing to be verified against.
func (f *file) usesSaved() bool {
	if f.identity().ID.Volatile {
		return false
	}
	return !f.engine.options.Verify || f.storage == privateContent
}

func (f *file) currentIndex() *fileIndex {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.index
}

// completeIndex returns the index in use if it is complete and accepted.
func (f *file) completeIndex() *fileIndex {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.index == nil || f.index.saved == nil {
		return nil
	}
	return f.index
}

// worthSearching reports whether looking for a saved index could find news.
func (f *file) worthSearching() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ix := f.index; ix != nil {
		if ix.saved != nil || ix.scan != nil {
			return false
		}
	}
	return time.Since(f.searched) > indexstore.RetryAfter && f.usesSaved()
}

// savedTotals returns the totals if they are known, or saved where effort reaches.
func (f *file) savedTotals(ctx context.Context, effort tree.Effort) (*index.Totals, error) {
	if f.totals.Load() != nil || !f.worthSearching() {
		return f.totals.Load(), f.err()
	}
	// An index on this machine comes first, as it also names the codec.
	if err := f.search(ctx, tree.Instant); err != nil || f.totals.Load() != nil {
		return f.totals.Load(), err
	}
	done := scheduler.Waiting(ctx, nil)
	totals, found := f.engine.indexes.Totals(ctx, effort, f.identity())
	done()
	if found {
		var err error
		if found, err = f.believes(ctx, effort, totals.Size); err != nil {
			return nil, err
		}
	}
	if found {
		_ = f.learn(totals) // f.err reports it
		return f.totals.Load(), f.err()
	}
	if effort >= tree.PerFile {
		if err := f.search(ctx, effort); err != nil {
			return nil, err
		}
	}
	return f.totals.Load(), f.err()
}

// search looks for a saved index, and uses it in place of any unfinished one.
func (f *file) search(ctx context.Context, effort tree.Effort) error {
	if !f.worthSearching() {
		return f.err()
	}
	saved, err := f.find(ctx, effort)
	if errors.Is(err, fs.ErrNotExist) {
		if effort == tree.Wait {
			f.mu.Lock()
			f.searched = time.Now()
			f.mu.Unlock()
		}
		return f.err()
	}
	if err != nil {
		return err
	}
	totals, _ := saved.Totals()
	if err := f.learn(totals); err != nil {
		return err
	}
	f.mu.Lock()
	unfinished := f.index
	if unfinished != nil && unfinished.saved != nil {
		f.mu.Unlock()
		return nil
	}
	f.index = &fileIndex{Index: saved.Index, saved: saved}
	f.mu.Unlock()
	f.drop(unfinished)
	return nil
}

// find gives a saved index that is believed, or io/fs.ErrNotExist.
func (f *file) find(ctx context.Context, effort tree.Effort) (*indexstore.Saved, error) {
	done := scheduler.Waiting(ctx, nil)
	saved, err := f.engine.indexes.Find(ctx, effort, f.identity())
	done()
	if err != nil {
		return nil, err
	}
	totals, _ := saved.Totals()
	believed, err := f.believes(ctx, effort, totals.Size)
	if !believed {
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	return saved, nil
}

// openIndex returns the file's index: the one in use, a saved one, or a new one.
func (f *file) openIndex(ctx context.Context) (*fileIndex, error) {
	if err := f.search(ctx, tree.Wait); err != nil {
		return nil, err
	}
	codec, err := f.kind.codec(ctx)
	if err != nil {
		return nil, err
	}
	if ix := f.currentIndex(); ix != nil {
		return ix, nil
	}
	f.opening.Lock()
	defer f.opening.Unlock()
	if ix := f.currentIndex(); ix != nil {
		return ix, nil
	}
	ix := new(fileIndex)
	if f.usesSaved() {
		ix.writer = f.engine.indexes.Begin(f.identity(), codec, f.mayResume(ctx))
		f.vouch(ctx, tree.Unknown)
	} else {
		ix.writer = f.engine.indexes.BeginUnsaved(f.identity(), codec)
	}
	ix.Index = ix.writer.Index
	f.mu.Lock()
	if f.index == nil && f.err() == nil {
		f.index = ix
	}
	current := f.index
	f.mu.Unlock()
	if current != ix {
		ix.writer.Discard()
	}
	return current, f.err()
}

// drop stops using ix, which may be nil: it ends its jobs, and deletes it if it
// is unfinished. It reports whether ix was the file's index.
func (f *file) drop(ix *fileIndex) (wasCurrent bool) {
	if ix == nil {
		return false
	}
	f.mu.Lock()
	wasCurrent = f.index == ix
	if wasCurrent {
		f.index = nil
		f.searched = time.Time{}
	}
	for _, r := range ix.replays {
		r.task.Cancel()
	}
	scanning := ix.scan != nil
	unfinished := ix.saved == nil
	if scanning {
		ix.scan.task.Cancel()
	}
	f.mu.Unlock()
	if unfinished && !scanning { // a scan does this as it ends
		ix.writer.Discard()
	}
	return wasCurrent
}

// close leaves an unfinished index for another process to resume.
func (f *file) close() {
	if ix := f.currentIndex(); ix != nil && f.completeIndex() == nil {
		ix.writer.Close()
	}
}

// withIndex calls try with the file's index, finished or not, and again for as
// long as it returns errTryAgain. An index that proves to be damaged is replaced
// on the way.
func (f *file) withIndex(ctx context.Context, try func(*fileIndex) error) error {
	return f.engine.fetcher.OutlastOutage(func() error {
		repairs := 0
		for {
			ix, err := f.openIndex(ctx)
			if err != nil {
				return err
			}
			err = try(ix)
			if f.err() != nil {
				return f.err()
			}
			if errors.Is(err, errTryAgain) {
				continue
			}
			if !errors.Is(err, index.ErrDamaged) {
				return err
			}
			f.refuse(ctx, ix, err)
			repairs++
			if repairs > maxRepairs {
				// Not wrapped, or a file that reads this one would blame its own index.
				return fmt.Errorf("%s: %s", f.source(), err.Error())
			}
		}
	})
}

// refuse stops using an index that has proved to be damaged.
func (f *file) refuse(ctx context.Context, ix *fileIndex, cause error) {
	f.mu.Lock()
	saved := ix.saved
	f.mu.Unlock()
	if saved != nil {
		saved.Refuse(ctx, cause)
	}
	f.drop(ix)
}

// complete returns the file's complete index, scanning it if need be.
func (f *file) complete(ctx context.Context) (complete *fileIndex, err error) {
	err = f.withIndex(ctx, func(ix *fileIndex) error {
		complete = f.completeIndex()
		if complete == nil {
			return f.retryAfterScan(ctx, ix, tree.End)
		}
		return nil
	})
	return complete, err
}
