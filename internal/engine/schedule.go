package engine

import (
	"cmp"
	"context"
	"io"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
)

const (
	// runLength is the least that one replay covers, so that starting it and
	// the overlap with the next are cheap beside it. It is just under zstd's span.
	runLength = 7 << 20
	// scanAhead is the most that a scan runs ahead of its reader. It is serial,
	// so more would hide nothing; the stored bytes have their own readahead.
	scanAhead = 4 << 20
)

// route is where a new job would start, and how far a replay would go.
type route struct {
	index.Span
	until index.Checkpoint // with In 0 if unknown
}

// routeTo finds the route to block n, which may lie past the end of ix.
func (s *stream) routeTo(ctx context.Context, ix *index.Index, n int64) (route, error) {
	totals, complete := ix.Totals()
	off := min(n, totals.Size/blockSize) * blockSize
	span, err := ix.Span(ctx, off)
	if err != nil {
		return route{}, err
	}
	last, err := ix.Span(ctx, max(span.From.Out+runLength, off+blockSize)-1)
	r := route{span, last.To}
	if r.until.Out == 0 && complete && s.coded != nil {
		r.until.Out = totals.Size
		r.until.In, _ = s.coded.size()
	}
	return r, err
}

// produce lends block n, which is not in memory. Neither a block nor an error
// means: try again.
func (s *stream) produce(ctx context.Context, ix *index.Index, n int64) (*cache.Block, error) {
	totals, complete := ix.Totals()
	switch indexed := n < cache.Blocks(totals.Size); {
	case complete && !indexed:
		return nil, io.EOF
	case s.kept != nil && !complete:
		return nil, s.awaitScan(ctx, ix, tree.End)
	case s.kept != nil:
		return s.unpackMaterialized(ctx, ix, n)
	case indexed:
		if b, err := s.unpackRepacked(ctx, ix, n); b != nil || err != nil {
			return b, err
		}
	}
	route, err := s.routeTo(ctx, ix, n)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	// A block from an index that was dropped may be beyond this one's end.
	if totals, _ := ix.Totals(); n < cache.Blocks(totals.Size) {
		if b := s.engine.blocks.Get(s.blockKey(n)); b != nil {
			s.mu.Unlock()
			return b, nil
		}
	}
	j, err := s.jobFor(ctx, ix, n, route)
	if j == nil {
		s.mu.Unlock()
		return nil, err
	}
	s.engine.misses.Add(1)
	s.considerRepacking(j, n)
	j.aim(n + 1)
	return j.await(ctx, &j.waiters, n)
}

// awaitScan waits until the scan has counted so many newlines, or has ended.
func (s *stream) awaitScan(ctx context.Context, ix *index.Index, newlines int64) error {
	if effortOf(ctx) != tree.Wait {
		return fault.ErrWouldWait
	}
	route, err := s.routeTo(ctx, ix, tree.End)
	if err != nil {
		return err
	}
	s.mu.Lock()
	var j *job
	if totals, _ := ix.Totals(); totals.Newlines < newlines {
		j, err = s.jobFor(ctx, ix, tree.End, route)
	}
	if j == nil {
		s.mu.Unlock()
		return err
	}
	j.toEnd = j.toEnd || newlines == tree.End
	j.sequential = true
	_, err = j.await(ctx, &j.counters, newlines)
	return err
}

// jobFor returns the job that will reach block n soonest, starting one if need
// be. It returns nil if ix is out of date. The lock is held.
func (s *stream) jobFor(ctx context.Context, ix *index.Index, n int64, route route) (*job, error) {
	if s.index != ix {
		return nil, nil
	}
	totals, _ := ix.Totals()
	indexed := cache.Blocks(totals.Size)
	if n >= indexed {
		if s.scan != nil || s.writer == nil {
			return s.scan, nil
		}
		return s.startJob(ctx, route, tree.End)
	}
	var best *job
	for _, j := range s.jobs {
		// One that is behind the checkpoint will do if it is going that far anyway.
		if j.next <= n && n < j.limit && j.goal >= route.From.Out/blockSize && (best == nil || j.next > best.next) {
			best = j
		}
	}
	if best != nil {
		return best, nil
	}
	limit := indexed
	if route.until.Out > 0 {
		limit = min(max(cache.Blocks(route.until.Out), n+1), indexed)
	}
	return s.startJob(ctx, route, limit)
}

// prefetch sets jobs to work on [from, to), for a reader of [off, end) whose
// plan has the given limit. Errors are left for that reader to meet.
func (s *stream) prefetch(ctx context.Context, off, end, from, to, limit int64) {
	if s.kept != nil {
		return
	}
	ix, err := s.openIndex(ctx)
	if err != nil {
		return
	}
	if from == end {
		from = off // so that the same job serves the read itself
	}
	for n, last := from/blockSize, cache.Blocks(to); n < last; {
		if totals, complete := ix.Totals(); n >= cache.Blocks(totals.Size) {
			// The read itself may be far ahead of the scan, and be given up.
			last = min(last, cache.Blocks(min(end, totals.Size+scanAhead)+scanAhead))
			if complete || last <= cache.Blocks(totals.Size) {
				return
			}
			n = tree.End
		} else if s.engine.blocks.Keep(s.blockKey(n)) {
			n++
			continue
		}
		route, err := s.routeTo(ctx, ix, n)
		if err != nil {
			return
		}
		s.mu.Lock()
		j, _ := s.jobFor(ctx, ix, n, route)
		if j == nil {
			s.mu.Unlock()
			return
		}
		j.sequential, j.readAhead = true, cmp.Or(j.readAhead, max(from/blockSize, 1))
		goal := min(last, j.limit)
		if j.writer == nil && to-end >= 2*runLength {
			// So far ahead, a whole run is little more, and it takes one request.
			goal = min(j.limit, cache.Blocks(cmp.Or(limit, tree.End)))
			j.early = true
		}
		j.aim(goal)
		n = j.limit
		s.mu.Unlock()
	}
}
