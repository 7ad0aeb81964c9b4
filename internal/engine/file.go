package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/readers/lines"
)

func (s *stream) ID() tree.ID { return s.key.id }

func (s *stream) codecName() string {
	if s.coded != nil {
		return s.coded.name()
	}
	return s.recipe.Info.Codec
}

func (s *stream) Info() tree.Info {
	info := s.recipe.Info
	info.Codec = s.codecName()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.totals != nil:
		info.State, info.Progress = tree.Indexed, 1
	case s.scan != nil && !s.scan.paused:
		info.State, info.Progress = tree.Scanning, s.scan.progress()
	default:
		info.State, info.Progress = tree.Cold, s.progress
	}
	return info
}

// afford lets a glance at a small file do all that it takes.
func (s *stream) afford(ctx context.Context) context.Context {
	if effortOf(ctx) != tree.Instant && s.coded.small() {
		return withEffort(ctx, tree.Wait)
	}
	return ctx
}

func (s *stream) knownTotals() *index.Totals {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.totals
}

func (s *stream) Size(ctx context.Context) (int64, error) {
	if err := s.err(); err != nil {
		return 0, err
	}
	if s.coded.isPlain() {
		return tree.SizeOf(ctx, s.coded.raw, effortOf(ctx))
	}
	if s.knownTotals() == nil {
		if err := s.search(s.afford(ctx)); err != nil {
			return 0, err
		}
	}
	if totals := s.knownTotals(); totals != nil {
		return totals.Size, nil
	}
	if s.recipe.Size != nil {
		return s.recipe.Size(ctx, effortOf(ctx))
	}
	if err := s.recognise(s.afford(ctx)); err != nil {
		return 0, err
	}
	if s.coded.isPlain() {
		return tree.SizeOf(ctx, s.coded.raw, effortOf(ctx))
	}
	totals, err := s.measure(ctx)
	return totals.Size, err
}

// measure returns the file's totals, scanning it if need be.
func (s *stream) measure(ctx context.Context) (index.Totals, error) {
	if s.knownTotals() == nil {
		err := s.withIndex(s.afford(ctx), func(ix *index.Index) (bool, error) {
			if s.finished(ix) {
				totals, _ := ix.Totals()
				return true, s.learn(totals)
			}
			return false, s.awaitScan(s.afford(ctx), ix, tree.End)
		})
		// A summary may have given the totals without an index.
		if s.knownTotals() == nil {
			return index.Totals{}, err
		}
	}
	return *s.knownTotals(), s.err()
}

func (s *stream) Inputs() []tree.Bytes { return s.recipe.Inputs }

func (s *stream) Slice(first, end int64) tree.File {
	if s.recipe.Slice == nil {
		return nil
	}
	return s.recipe.Slice(first, end)
}

func (s *stream) Stat(ctx context.Context, effort tree.Effort) (tree.Totals, error) {
	ctx, totals := withEffort(ctx, min(effort, tree.PerFile)), tree.NoTotals
	size, err := s.Size(ctx)
	if err == nil {
		totals.Size = size
	} else if !errors.Is(err, fault.ErrWouldWait) {
		return totals, err
	}
	lines, newlines, err := s.count(ctx)
	if err == nil {
		totals.Lines, totals.Newlines = lines, newlines
	} else if !errors.Is(err, fault.ErrWouldWait) {
		return totals, err
	}
	return totals, nil
}

func (s *stream) count(ctx context.Context) (lines, newlines int64, err error) {
	if s.recipe.Lines != nil && s.knownTotals() == nil {
		return s.recipe.Lines(ctx, effortOf(ctx))
	}
	totals, err := s.measure(ctx)
	return totals.Lines, totals.Newlines, err
}

func (s *stream) Lines(ctx context.Context) (int64, error) {
	lines, _, err := s.count(ctx)
	return lines, err
}

func (s *stream) Newlines(ctx context.Context, off int64) (newlines int64, err error) {
	if off <= 0 {
		return 0, s.err()
	}
	if totals := s.knownTotals(); off == tree.End || totals != nil && off >= totals.Size {
		_, newlines, err = s.count(ctx)
		return newlines, err
	}
	ctx, n := s.afford(ctx), (off-1)/blockSize
	err = s.withIndex(ctx, func(ix *index.Index) (bool, error) {
		b, entry, err := s.indexedBlock(ctx, ix, n)
		switch {
		case err == io.EOF:
			totals, _ := ix.Totals()
			newlines = totals.Newlines
			return true, nil
		case b == nil:
			return false, err
		}
		defer b.Release()
		newlines = entry.NewlinesBefore + int64(lines.Count(b.Data[:min(off-n*blockSize, int64(len(b.Data)))]))
		return true, nil
	})
	return newlines, err
}

func (s *stream) LineStart(ctx context.Context, line int64) (off int64, err error) {
	if line <= 0 {
		return 0, s.err()
	}
	if totals := s.knownTotals(); totals != nil && line >= totals.Lines {
		return totals.Size, s.err()
	}
	ctx = s.afford(ctx)
	err = s.withIndex(ctx, func(ix *index.Index) (bool, error) {
		switch totals, complete := ix.Totals(); {
		case complete && line >= totals.Lines:
			off = totals.Size
			return true, nil
		case line > totals.Newlines:
			return false, s.awaitScan(ctx, ix, line)
		}
		entry, err := ix.BlockOfNewline(ctx, line)
		if err != nil {
			return false, err
		}
		b, _, err := s.indexedBlock(ctx, ix, entry.Number)
		if b == nil {
			return false, err
		}
		defer b.Release()
		off = entry.Number*blockSize + int64(lines.Start(b.Data, int(line-entry.NewlinesBefore)))
		return true, nil
	})
	return off, err
}

// indexedBlock lends block n together with its entry in ix. Neither a block nor
// an error means: try again.
func (s *stream) indexedBlock(ctx context.Context, ix *index.Index, n int64) (*cache.Block, index.Block, error) {
	var b *cache.Block
	if totals, _ := ix.Totals(); n < cache.Blocks(totals.Size) {
		b = s.engine.blocks.Get(s.blockKey(n))
	}
	if b == nil {
		if effortOf(ctx) != tree.Wait {
			return nil, index.Block{}, fault.ErrWouldWait
		}
		var err error
		if b, err = s.produce(ctx, ix, n); b == nil {
			return nil, index.Block{}, err
		}
	}
	entry, err := ix.Block(ctx, n)
	if err == nil && int64(lines.Count(b.Data)) != entry.Newlines {
		err = fmt.Errorf("%w: wrong count of lines in block %d", index.ErrDamaged, n)
	}
	if err != nil {
		b.Release()
		return nil, entry, err
	}
	return b, entry, nil
}

func (s *stream) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if effortOf(ctx) != tree.Wait {
		ctx = withEffort(ctx, tree.Wait)
	}
	if reader, ok := ctx.Value(readerKey{}).(*stream); ok {
		reader.input.Store(s)
	}
	if direct, err := s.readyToRead(ctx); err != nil {
		return 0, err
	} else if direct {
		n, err := s.coded.raw.ReadAt(ctx, p, off, plan)
		return n, s.noteFailure(err)
	}
	if from, to := s.tracker.Read(off, off+int64(len(p)), plan); off >= 0 && from < to {
		s.prefetch(ctx, off, off+int64(len(p)), from, to, plan.Limit)
	}
	return cache.ReadAt(p, off, func(n int64) (b *cache.Block, err error) {
		if b = s.engine.blocks.Get(s.blockKey(n)); b != nil {
			s.engine.hits.Add(1)
			return b, nil
		}
		s.tracker.Waited(off)
		err = s.withIndex(ctx, func(ix *index.Index) (done bool, err error) {
			if b, err = s.produce(ctx, ix, n); b != nil && s.err() != nil {
				b.Release()
			}
			return b != nil, err
		})
		return b, err
	})
}

// readyToRead settles how the file is read: direct means straight from the
// stored bytes, because they are plain and there is no index to check them by.
func (s *stream) readyToRead(ctx context.Context) (direct bool, err error) {
	if s.coded == nil {
		return false, s.err()
	}
	s.mu.Lock()
	indexed, searched := s.index != nil && s.writer == nil, !s.searched.IsZero()
	s.mu.Unlock()
	if indexed {
		return false, s.err()
	}
	if !searched {
		if err := s.search(ctx); err != nil {
			return false, err
		}
		if s.knownTotals() != nil {
			return false, nil
		}
	}
	if err := s.recognise(ctx); err != nil || s.coded.isPlain() {
		return true, cmp.Or(err, s.err())
	}
	if s.coded.small() {
		_, err = s.measure(ctx)
	}
	return false, cmp.Or(err, s.err())
}
