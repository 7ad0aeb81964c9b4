package engine

import (
	"errors"
	"fmt"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/readers/lines"
)

// blocker cuts a job's output into blocks. Only the job's goroutine uses it.
type blocker struct {
	skip    int64 // bytes between the checkpoint and the first whole block
	number  int64
	block   *cache.Block
	stopped error  // what Write has returned
	halt    func() // ends reads that the codec's other goroutines are waiting in
}

// Write takes the output of the job's codec.
func (j *job) Write(p []byte) (int, error) {
	size := len(p)
	skipped := min(j.skip, int64(len(p)))
	j.skip, p = j.skip-skipped, p[skipped:]
	for len(p) > 0 && j.stopped == nil {
		// A scan holds a full block back until more comes, so that the last
		// one is served only after the codec's final checks.
		if j.block != nil && len(j.block.Data) == blockSize {
			j.stopped = j.emit()
			continue
		}
		if j.block == nil {
			j.block = j.stream.engine.blocks.Take()
		}
		data := j.block.Data
		n := copy(data[len(data):blockSize], p)
		j.block.Data, p = data[:len(data)+n], p[n:]
		if totals, _ := j.index.Totals(); j.writer == nil && int64(len(data)+n) >= min(blockSize, totals.Size-j.number*blockSize) {
			j.stopped = j.emit()
		}
	}
	if j.stopped != nil {
		j.halt()
	}
	return size - len(p), j.stopped
}

// emit checks or indexes the finished block, and then serves it.
func (j *job) emit() error {
	s, b, n := j.stream, j.block, j.number
	if j.ctx.Err() != nil {
		return errEnded
	}
	if totals, _ := j.index.Totals(); n < cache.Blocks(totals.Size) {
		if err := j.check(b.Data); err != nil {
			return err
		}
	} else {
		if err := j.keep(b.Data); err != nil {
			return err
		}
		if !j.ifCurrent(func() { j.writer.AddBlock(index.Checksum(b.Data), lines.Count(b.Data)) }) {
			return errEnded
		}
	}
	j.block, j.number = nil, n+1
	s.engine.decoded.Add(int64(len(b.Data)))
	s.engine.budget.Progress()
	if s.kept == nil {
		j.cache(n, b)
	}
	return j.deliver(b)
}

func (j *job) cache(n int64, b *cache.Block) {
	s := j.stream
	s.mu.Lock()
	ahead, repack := j.readAhead > 0 && j.readAhead <= n && n < j.goal, j.repack
	s.mu.Unlock()
	if ahead {
		s.engine.blocks.PutAhead(s.blockKey(n), b)
	} else {
		s.engine.blocks.Put(s.blockKey(n), b)
	}
	if repack {
		s.repackBlock(n, b.Data)
	}
}

// ifCurrent runs change unless the job has been ended, after which another scan
// may be extending the same index.
func (j *job) ifCurrent(change func()) bool {
	j.stream.mu.Lock()
	defer j.stream.mu.Unlock()
	if !j.ended {
		change()
	}
	return !j.ended
}

func (j *job) check(data []byte) error {
	entry, err := j.index.Block(j.ctx, j.number)
	if err == nil && entry.Checksum != index.Checksum(data) {
		err = j.mismatch()
	}
	return err
}

func (j *job) mismatch() error {
	return fmt.Errorf("%s: %w: the bytes at %d differ from those that were indexed; `dsfs verify` names the index",
		j.stream.recipe.Info.Source, fault.ErrCorrupt, j.number*blockSize)
}

// finish completes the index when a scan's codec has reached the end.
func (j *job) finish() error {
	s := j.stream
	totals, _ := j.index.Totals()
	if j.stopped != nil || j.ctx.Err() != nil {
		return errEnded
	}
	// A replay ends at its limit, and a resumed scan has more to add.
	if j.writer == nil || j.skip > 0 || j.number*blockSize != totals.Size || j.block == nil && totals.Size > 0 {
		return j.mismatch()
	}
	if j.block == nil {
		j.block = s.engine.blocks.Take()
	}
	last := j.block.Data
	newlines := lines.Count(last)
	totals = totals.With(last, newlines)
	if err := errors.Join(j.checkTotals(totals), j.keep(last)); err != nil {
		return err
	}
	var unsaved error
	if !j.ifCurrent(func() { unsaved, s.writer = j.writer.Finish(last, newlines), nil }) {
		return errEnded
	}
	if unsaved != nil {
		s.engine.log.Warn("cannot save an index", "file", s.recipe.Info.Source, "error", unsaved)
	}
	if s.verifying() {
		if err := s.verify(j.ctx, j.index); err != nil {
			return err
		}
	}
	s.engine.outbox.add(s, j.index, nil)
	if err := s.learn(totals); err != nil || len(last) == 0 || s.kept != nil {
		return err
	}
	s.engine.decoded.Add(int64(len(last)))
	s.engine.blocks.Put(s.blockKey(j.number), j.block)
	j.ifCurrent(func() { j.waiters.Deliver(j.number, j.block) })
	return nil
}

// checkTotals holds the output to what has been said of it.
func (j *job) checkTotals(totals index.Totals) error {
	s := j.stream
	if s.knownTotals() != nil {
		return s.learn(totals)
	}
	if s.recipe.Size == nil {
		return nil
	}
	promised, err := s.recipe.Size(j.ctx, tree.Wait)
	if err == nil && promised != totals.Size {
		err = fmt.Errorf("%s: %w: it should have %d bytes, but has %d", s.recipe.Info.Source, fault.ErrCorrupt, promised, totals.Size)
	}
	return err
}
