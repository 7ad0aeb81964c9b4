package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/shelf"
)

func (s *stream) identity() index.Identity { return index.Identify(s.key.id.Name, s.key.id.Version) }

// lasting reports whether the stream's index is kept beyond the process.
func (s *stream) lasting() bool { return !s.key.id.Volatile && !s.coded.smallMember() }

func (s *stream) private() bool { return s.kept != nil && s.kept.private }

// verifying reports whether saved indexes are to be checked instead of used.
// What is private cannot be made again, or has nothing to be compared with.
func (s *stream) verifying() bool { return s.engine.options.Verify && !s.private() }

// places lists where a saved index may be, best first. nil is the cache folder.
func (s *stream) places() []*shelf.Shelf {
	switch {
	case !s.lasting():
		return nil
	case s.private():
		return []*shelf.Shelf{nil}
	case s.engine.outbox.shelf != nil:
		return slices.Insert(slices.Clone(s.engine.shelves), 1, nil)
	}
	return append([]*shelf.Shelf{nil}, s.engine.shelves...)
}

func (s *stream) openSaved(ctx context.Context, place *shelf.Shelf) (*index.Index, error) {
	if place == nil {
		return index.OpenFile(ctx, s.engine.indexPath(s.key.id), s.identity())
	}
	return place.Open(ctx, s.key.id)
}

func (s *stream) where(place *shelf.Shelf) string {
	if place == nil {
		return s.engine.indexPath(s.key.id)
	}
	return place.Where(s.key.id)
}

// search looks for a saved index, as far as the effort allows and unless
// that was done a moment ago.
func (s *stream) search(ctx context.Context) error {
	s.mu.Lock()
	settled := s.index != nil && s.writer == nil || s.scan != nil || time.Since(s.searched) < shelf.Recheck
	s.mu.Unlock()
	if settled || s.verifying() {
		return s.err()
	}
	effort := effortOf(ctx)
	for _, place := range s.places() {
		if place != nil && !place.Local() && effort != tree.Wait {
			if effort == tree.Instant {
				continue
			}
			if totals, ok := place.Totals(ctx, s.key.id); ok {
				return s.learn(totals)
			}
			if effort < tree.PerFile {
				continue
			}
		}
		ix, err := s.openSaved(ctx, place)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil && !s.hasRefused(s.label(place, ix)):
			return s.use(ix, place)
		case err == nil || errors.Is(err, fs.ErrNotExist):
		case s.noteRefusal(s.where(place)):
			s.engine.log.Warn("ignoring an index", "file", s.recipe.Info.Source, "index", s.where(place), "error", err)
		}
	}
	if effort == tree.Wait {
		s.mu.Lock()
		s.searched = time.Now()
		s.mu.Unlock()
	}
	return s.err()
}

// use makes a saved index the stream's, in place of any unfinished one.
func (s *stream) use(ix *index.Index, place *shelf.Shelf) error {
	totals, _ := ix.Totals()
	s.recall(ix.Codec())
	if err := s.learn(totals); err != nil {
		return err
	}
	s.mu.Lock()
	first := s.index == nil || s.writer != nil
	if first {
		s.dropIndex()
		s.index, s.origin = ix, place
	}
	s.mu.Unlock()
	if first {
		s.engine.outbox.add(s, ix, place)
	}
	return nil
}

// openIndex returns the stream's index: the one in use, a saved one, or a new one.
func (s *stream) openIndex(ctx context.Context) (*index.Index, error) {
	if err := s.search(ctx); err != nil {
		return nil, err
	}
	s.mu.Lock()
	ix := s.index
	s.mu.Unlock()
	if ix != nil {
		return ix, nil
	}
	if effortOf(ctx) != tree.Wait {
		return nil, fault.ErrWouldWait
	}
	if err := s.recognise(ctx); err != nil {
		return nil, err
	}
	path, begin := "", index.Resume
	if s.lasting() && !s.verifying() {
		path = s.engine.indexPath(s.key.id)
	}
	if s.kept != nil {
		begin = index.Create
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index == nil && s.err() == nil {
		s.writer = begin(path, s.identity(), s.codecName(), s.engine.Scratch)
		s.index = s.writer.Index
	}
	return s.index, s.err()
}

// refuse stops using an index that has proved to be damaged.
func (s *stream) refuse(ctx context.Context, ix *index.Index, cause error) {
	s.mu.Lock()
	current, place := s.index == ix, s.origin
	if current {
		s.dropIndex()
	}
	s.mu.Unlock()
	if !current {
		return
	}
	s.noteRefusal(s.label(place, ix))
	s.engine.log.Warn("ignoring an index", "file", s.recipe.Info.Source, "index", s.where(place), "error", cause)
	if place != nil {
		place.Forget(ctx, s.key.id)
	} else if saved, err := s.openSaved(ctx, nil); err == nil && saved.Fingerprint() == ix.Fingerprint() {
		// One with another fingerprint is another process's, and sound.
		_ = os.Remove(s.where(nil)) // if it stays, it is refused again
	}
}

func (s *stream) label(place *shelf.Shelf, ix *index.Index) string {
	return fmt.Sprint(s.where(place), "#", ix.Fingerprint())
}

func (s *stream) hasRefused(label string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.refused, label)
}

// noteRefusal reports whether the refusal is news.
func (s *stream) noteRefusal(label string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.refused, label) {
		return false
	}
	s.refused = append(s.refused, label)
	return true
}

// verify compares the saved indexes with a fresh one.
func (s *stream) verify(ctx context.Context, fresh *index.Index) error {
	want, err := fresh.Digest(ctx)
	if err != nil {
		return err
	}
	for _, place := range s.places() {
		saved, err := s.openSaved(ctx, place)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, index.ErrStale) || errors.Is(err, index.ErrTooNew) {
			continue
		}
		var got string
		if err == nil {
			err = saved.Check(ctx)
		}
		if err == nil {
			got, err = saved.Digest(ctx)
		}
		switch {
		case errors.Is(err, index.ErrDamaged):
			return fmt.Errorf("%s: %w: %s; delete %s", s.recipe.Info.Source, fault.ErrCorrupt, err.Error(), s.where(place))
		case err != nil:
			return err
		case got != want:
			return fmt.Errorf("%s: %w: it no longer matches the checksums in its index, %s", s.recipe.Info.Source, fault.ErrCorrupt, s.where(place))
		}
	}
	return nil
}
