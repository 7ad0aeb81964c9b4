package engine

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/readers"
	"dsfs/readers/lines"
)

// saveAfter is how long a scan stands still before it saves its progress. A
// busy one saves as it goes.
const saveAfter = 500 * time.Millisecond

// scan is the job that extends an index. An index has at most one at a time.
type scan struct {
	job
	began time.Time
	saver *time.Timer

	marking sync.Mutex
	passed  int64   // the last checkpoint that the output has reached
	marked  []int64 // those after it
}

// startScan starts the scan of ix for a reader of block n. The lock is held.
func (f *file) startScan(ctx context.Context, ix *fileIndex, route route, n int64) (*job, error) {
	s := &scan{job: job{file: f, index: ix, route: route, limit: tree.End}, began: time.Now(), passed: route.From.Out}
	s.pass = s
	ix.consumed.Store(route.From.In)
	if err := s.start(ctx, n); err != nil {
		return nil, err
	}
	ix.scan = s
	return &s.job, nil
}

func (s *scan) run() error {
	c := s.file.engine.core
	c.mu.Lock()
	c.scans[s] = struct{}{}
	c.mu.Unlock()
	s.saver = time.AfterFunc(saveAfter, s.save)
	defer s.save()
	defer s.saver.Stop()
	if err := s.produce(s.mark, c.cores); err != nil {
		return err
	}
	return s.finish()
}

func (s *scan) save() {
	if !s.file.storage.holdsContent() {
		s.index.writer.Save()
	}
}

func (s *scan) leave() {
	ix := s.index
	ix.scan = nil
	if ix.saved == nil && s.file.storage.holdsContent() && s.file.index == ix {
		s.file.index = nil // it has no checkpoints to resume from
	}
}

func (s *scan) cleanUp() {
	f := s.file
	ix := s.index
	f.engine.mu.Lock()
	delete(f.engine.scans, s)
	f.engine.mu.Unlock()
	if f.currentIndex() != ix {
		f.drop(ix)
	}
}

func (s *scan) mark(c readers.Checkpoint) error {
	if s.ctx.Err() != nil {
		return errEnded
	}
	if s.index.writer.AddCheckpoint(c) != nil {
		return nil // it was dropped, which only makes a span longer
	}
	if c.In > s.index.consumed.Load() {
		s.index.consumed.Store(c.In)
	}
	s.marking.Lock()
	defer s.marking.Unlock()
	s.marked = append(s.marked, c.Out)
	return nil
}

func (s *scan) checkpointBefore(off int64) int64 {
	s.marking.Lock()
	defer s.marking.Unlock()
	for len(s.marked) > 0 && s.marked[0] <= off {
		s.passed = s.marked[0]
		s.marked = s.marked[1:]
	}
	return s.passed
}

// ready holds a full block back until more comes, so that the last one is
// served only after the producer's final checks.
func (s *scan) ready(int64) bool { return false }

func (s *scan) accept(n int64, data []byte) error {
	if n < s.index.blocks() {
		return s.file.check(s.ctx, s.index, n, data)
	}
	s.index.writer.AddBlock(index.Checksum(data), lines.Count(data))
	s.saver.Reset(saveAfter)
	return nil
}

// finish completes the index when the producer has reached the end.
func (s *scan) finish() error {
	f := s.file
	ix := s.index
	totals, _ := ix.Totals()
	if s.stopped != nil || s.ctx.Err() != nil {
		return errEnded
	}
	// A resumed scan always has more to add.
	addedNothing := s.block == nil && totals.Size > 0
	endedElsewhere := s.skip > 0 || s.number*blockSize != totals.Size
	if endedElsewhere || addedNothing {
		return f.mismatch(s.number)
	}
	var last []byte
	if s.block != nil {
		last = s.block.Data
	}
	newlines := lines.Count(last)
	totals = totals.With(last, newlines)
	if err := s.checkTotals(totals); err != nil {
		return err
	}
	saved := f.engine.indexes.Finish(f.identity(), ix.writer, last, newlines, f.storage.rowOnly(totals.Size))
	f.vouch(s.ctx, totals.Size)
	if err := f.learn(totals); err != nil {
		return err
	}
	f.mu.Lock()
	ix.saved = saved
	f.mu.Unlock()
	if s.block != nil {
		s.serve()
	}
	return nil
}

// checkTotals holds the output to what has been said of it.
func (s *scan) checkTotals(totals index.Totals) error {
	f := s.file
	if f.totals.Load() != nil {
		return f.learn(totals)
	}
	promised, err := f.promised(s.ctx, tree.Wait, tree.WantAll)
	if err != nil {
		return err
	}
	compare := func(unit string, promised, got int64) error {
		if promised == tree.Unknown || promised == got {
			return nil
		}
		return fmt.Errorf("%s: %w: it should have %d %s, but has %d", f.source(), fault.ErrCorrupt, promised, unit, got)
	}
	return cmp.Or(
		compare("bytes", promised.Size, totals.Size),
		compare("lines", promised.Lines, totals.Lines),
		compare("line ends", promised.Newlines, totals.Newlines),
	)
}
