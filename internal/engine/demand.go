package engine

import (
	"cmp"
	"context"
	"io"
	"time"

	"dsfs/index"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
)

// This file turns what readers want into work for jobs.

const (
	// replayLength is the least that one replay covers, so that starting it and
	// the overlap with the next are cheap beside it. It is just under zstd's span.
	replayLength = 7 << 20
	// scanAhead is the most that a scan runs ahead of its reader. It is serial,
	// so more would hide nothing; the stored bytes have their own readahead.
	scanAhead = 4 << 20
)

// route is where a new job would start, and how far a replay would go.
type route struct {
	index.Span
	until index.Checkpoint // zero if the index has no checkpoint that far on
}

// routeTo finds the route to block n, which may lie past the end of ix.
func (ix *fileIndex) routeTo(ctx context.Context, n int64) (route, error) {
	totals, _ := ix.Totals()
	off := min(n, totals.Size/blockSize) * blockSize
	span, err := ix.Span(ctx, off)
	if err != nil {
		return route{}, err
	}
	last, err := ix.Span(ctx, max(span.From.Out+replayLength, off+blockSize)-1)
	return route{span, last.To}, err
}

// obtain lends block n, as ix describes it, to a reader who wants those up to
// goal too. Neither a block nor an error means: try again.
func (f *file) obtain(ctx context.Context, ix *fileIndex, n, goal int64) (*cache.Block, error) {
	totals, complete := ix.Totals()
	indexed := n < cache.Blocks(totals.Size)
	switch load := f.kind.loader(); {
	case complete && !indexed && f.completeIndex() == ix:
		return nil, io.EOF
	case complete && !indexed, !complete && f.storage.holdsContent():
		return nil, f.awaitScan(ctx, ix, tree.End)
	case !indexed:
	case load != nil:
		if b := f.engine.blocks.Get(f.blockKey(n)); b != nil {
			return b, nil
		}
		return load(ctx, ix, n)
	default:
		if b, err := f.cachedBlock(ctx, ix, n); b != nil || err != nil {
			return b, err
		}
	}
	route, err := ix.routeTo(ctx, n)
	if err != nil {
		return nil, err
	}
	b, j, w, err := f.demand(ctx, ix, n, goal, route)
	if j == nil {
		return b, err
	}
	f.engine.misses.Add(1)
	return j.wait(ctx, &j.waiters, w)
}

// demand lends block n if it has come meanwhile, or else puts the caller in the
// queue of a job that will make it.
func (f *file) demand(ctx context.Context, ix *fileIndex, n, goal int64, route route) (*cache.Block, *job, *cache.Waiter, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// A block from an index that was dropped may be beyond this one's end.
	if n < ix.blocks() {
		if b := f.engine.blocks.Get(f.blockKey(n)); b != nil || f.kind.loader() != nil {
			return b, nil, nil, nil
		}
	}
	j, err := f.jobFor(ctx, ix, n, route, false)
	if j == nil {
		return nil, nil, nil, err
	}
	j.goal = max(j.goal, min(goal, j.limit))
	return nil, j, j.enqueue(&j.waiters, n), nil
}

// awaitScan waits until the scan has counted so many newlines, or has ended.
func (f *file) awaitScan(ctx context.Context, ix *fileIndex, newlines int64) error {
	route, err := ix.routeTo(ctx, tree.End)
	if err != nil {
		return err
	}
	var j *job
	var w *cache.Waiter
	f.mu.Lock()
	if totals, _ := ix.Totals(); totals.Newlines < newlines {
		if j, err = f.jobFor(ctx, ix, tree.End, route, false); j != nil {
			j.toEnd = j.toEnd || newlines == tree.End
			j.sequential, w = true, j.enqueue(&j.counters, newlines)
		}
	}
	f.mu.Unlock()
	if j != nil {
		_, err = j.wait(ctx, &j.counters, w)
	}
	return err
}

// jobFor returns the job that will reach block n soonest, starting one if need
// be. It returns nil if ix is out of date. The lock is held.
func (f *file) jobFor(ctx context.Context, ix *fileIndex, n int64, route route, early bool) (*job, error) {
	indexed := ix.blocks()
	switch {
	case f.index != ix, n >= indexed && ix.saved != nil:
		return nil, nil
	case n >= indexed && ix.scan != nil:
		return &ix.scan.job, nil
	}
	var best *job
	consider := func(j *job) {
		// One that is behind the checkpoint will do if it is going that far anyway.
		if j.next <= n && n < j.limit && j.goal >= route.From.Out/blockSize && j.ctx.Err() == nil && (best == nil || j.next > best.next) {
			best = j
		}
	}
	for _, r := range ix.replays {
		consider(&r.job)
	}
	if ix.scan != nil {
		consider(&ix.scan.job)
	}
	switch {
	case best != nil:
		return best, nil
	case ix.saved == nil && ix.scan == nil && (n >= indexed || route.To.Out == 0):
		// After the last checkpoint, a scan would have to repeat a replay's work.
		return f.startScan(ctx, ix, route, min(n, indexed))
	}
	return f.startReplay(ctx, ix, route, n, early)
}

// readAhead sets jobs to work beyond a read of [off, end), as far as its reader
// has earned. Errors are left for that reader to meet.
func (f *file) readAhead(ctx context.Context, off, end int64, plan tree.Plan) {
	limit := cmp.Or(plan.Limit, tree.End)
	if ix := f.currentIndex(); ix != nil && f.totals.Load() == nil {
		// The read itself may be far ahead of the scan, and be given up.
		limit = min(limit, max(min(end, ix.blocks()*blockSize+scanAhead), ix.blocks()*blockSize-scanAhead)+scanAhead)
	} else if totals := f.totals.Load(); totals != nil {
		limit = min(limit, max(totals.Size, 1))
	} else {
		limit = min(limit, min(end, scanAhead)+scanAhead)
	}
	from, to := f.tracker.Read(off, end, tree.Plan{Sure: plan.Sure, Limit: limit})
	if from >= to {
		return
	}
	ix, err := f.openIndex(ctx)
	if err != nil {
		return
	}
	if from == end {
		from = off // so that the same job serves the read itself
	}
	// So far ahead, a whole replay is little more, and it takes one request.
	early := to-end >= 2*replayLength
	for n, last := from/blockSize, cache.Blocks(to); n < last; {
		if n < ix.blocks() && (f.engine.blocks.Expect(f.blockKey(n)) || f.isRepacked(n)) {
			n++
			continue
		}
		route, err := ix.routeTo(ctx, n)
		if err != nil {
			return
		}
		f.mu.Lock()
		if n < ix.blocks() && f.engine.blocks.Expect(f.blockKey(n)) {
			f.mu.Unlock()
			continue // a job has passed it meanwhile
		}
		j, _ := f.jobFor(ctx, ix, n, route, early)
		if j != nil {
			goal := min(last, j.limit)
			if early && j.limit != tree.End {
				goal = min(j.limit, cache.Blocks(limit))
			}
			j.runAhead(from/blockSize, goal)
		}
		f.mu.Unlock()
		if j == nil {
			return
		}
		n = j.limit
	}
}

// scanLead is how long a reader that has caught up with a long scan lets it get
// ahead again. Waking the reader for each block would cost the decoder's thread
// a system call, and often its core.
const scanLead = time.Millisecond

// closeBehindScan reports whether block n is among the next of a busy scan that
// has a long way behind it and plenty of readahead before it.
func (f *file) closeBehindScan(n int64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.index == nil || f.index.scan == nil {
		return false
	}
	const plenty = scanAhead / blockSize / 2
	s := f.index.scan
	return !s.paused && s.next <= n && s.aheadFrom > 0 && n > s.aheadFrom+4*plenty && s.goal > n+plenty
}
