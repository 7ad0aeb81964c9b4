package engine

import (
	"context"
	"io"
	"sync"

	"dsfs/index"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/shelf"
)

// maxRecheck is the largest remote index that Index reads whole before it
// skips a file. Damage in a larger one is for Verify to find.
const maxRecheck = 16 << 20

// outbox collects the indexes that the index store should have and may lack:
// those of every file that was touched, so that a derived file's inputs are
// shared with it.
type outbox struct {
	shelf *shelf.Shelf // nil unless publishing

	mu      sync.Mutex
	opened  []*stream // which may have a saved index that nothing has needed
	parcels []parcel
}

type parcel struct {
	id    tree.ID
	index *index.Index
}

// watch is told of each new stream.
func (o *outbox) watch(s *stream) {
	if o.shelf != nil && s.lasting() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.opened = append(o.opened, s)
	}
}

// add is told of each complete index that comes into use.
func (o *outbox) add(s *stream, ix *index.Index, origin *shelf.Shelf) {
	switch {
	case o.shelf == nil || !s.lasting() || s.private():
	case origin == o.shelf:
		o.shelf.Note(s.key.id, ix)
	default:
		o.mu.Lock()
		defer o.mu.Unlock()
		o.parcels = append(o.parcels, parcel{s.key.id, ix})
	}
}

func (o *outbox) send(ctx context.Context) error {
	o.mu.Lock()
	opened := o.opened
	o.opened = nil
	o.mu.Unlock()
	for _, s := range opened {
		_ = s.search(ctx) // a file that has failed is its own reader's to report
	}
	o.mu.Lock()
	parcels := o.parcels
	o.parcels = nil
	o.mu.Unlock()
	for _, p := range parcels {
		if err := o.shelf.Put(ctx, p.id, p.index); err != nil {
			return err
		}
	}
	return nil
}

// Index makes sure that f has a complete index, which under Options.Publish is
// in the index store too. It skips what is done and resumes what is half done.
func (e *Engine) Index(ctx context.Context, f tree.File) error {
	for inputs := f.Inputs(); len(inputs) == 1 && inputs[0].ID() == f.ID(); inputs = f.Inputs() {
		f = inputs[0].(tree.File)
	}
	s, isStream := f.(*stream)
	if isStream && !e.options.Verify {
		if s.coded.smallMember() {
			return e.outbox.send(ctx)
		}
		if s.key.id.Volatile {
			e.log.Warn("the server gives no ETag or date, so the index cannot be kept", "file", s.recipe.Info.Source)
		}
		if err := s.ensureSound(ctx); err != nil {
			return err
		}
	}
	if _, err := f.Lines(ctx); err != nil {
		return err
	}
	if _, err := f.Size(ctx); err != nil {
		return err
	}
	return e.outbox.send(ctx)
}

// ensureSound completes the stream's index, and replaces a damaged one.
func (s *stream) ensureSound(ctx context.Context) error {
	scanned, shared := false, false
	err := s.withIndex(ctx, func(ix *index.Index) (bool, error) {
		if !s.finished(ix) {
			scanned = true
			return false, s.awaitScan(ctx, ix, tree.End)
		}
		s.mu.Lock()
		origin := s.origin
		s.mu.Unlock()
		shared = origin == s.engine.outbox.shelf
		if scanned || origin != nil && !origin.Local() && ix.File(ctx).Size() > maxRecheck {
			return true, nil
		}
		return true, ix.Check(ctx)
	})
	if err != nil || scanned || shared || s.engine.outbox.shelf == nil || s.coded.object() != nil {
		return err
	}
	// Only running a recipe shows which inputs it has, whose indexes go with its own.
	_, err = io.Copy(io.Discard, tree.NewReader(ctx, s, 0, tree.End))
	return err
}

// Summarize refreshes the index store's summaries of the folders that Index
// has dealt with.
func (e *Engine) Summarize(ctx context.Context) error {
	if e.outbox.shelf == nil {
		return nil
	}
	if err := e.outbox.send(ctx); err != nil {
		return err
	}
	return e.outbox.shelf.Summarize(ctx)
}
