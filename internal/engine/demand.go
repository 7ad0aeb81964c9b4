package engine

import (
	"cmp"
	"context"
	"errors"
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

// errTryAgain says that what a caller waited for has not come, but that nothing
// is wrong: its job was ended, or the index has grown or been replaced. It never
// gets past withIndex, which starts over with the index that is then in use.
var errTryAgain = errors.New("try again")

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
// goal too. It may return errTryAgain.
func (f *file) obtain(ctx context.Context, ix *fileIndex, n, goal int64) (*cache.Block, error) {
	totals, complete := ix.Totals()
	indexed := n < cache.Blocks(totals.Size)
	pastEnd := complete && !indexed
	if pastEnd && f.completeIndex() == ix {
		return nil, io.EOF
	}
	// The end is not certain until the scan has made its last checks, and a
	// materialized file serves nothing until it is whole.
	beingMaterialized := !complete && f.storage.holdsContent()
	if pastEnd || beingMaterialized {
		return nil, f.retryAfterScan(ctx, ix, tree.End)
	}
	if indexed {
		b, err := f.blockWithoutJob(ctx, ix, n)
		if b != nil || err != nil {
			return b, err
		}
	}
	return f.blockFromJob(ctx, ix, n, goal)
}

// blockWithoutJob lends an indexed block that is cached or can be loaded. It
// returns nil if only a job can make it.
func (f *file) blockWithoutJob(ctx context.Context, ix *fileIndex, n int64) (*cache.Block, error) {
	load := f.kind.loader()
	if b := f.engine.blocks.Get(f.blockKey(n)); b != nil {
		return b, nil
	}
	if load != nil {
		return load(ctx, ix, n)
	}
	return f.repackedBlock(ctx, ix, n)
}

// blockFromJob waits for a job to make block n. It may return errTryAgain.
func (f *file) blockFromJob(ctx context.Context, ix *fileIndex, n, goal int64) (*cache.Block, error) {
	route, err := ix.routeTo(ctx, n)
	if err != nil {
		return nil, err
	}
	b, j, w, err := f.demand(ctx, ix, n, goal, route)
	if b != nil || err != nil {
		return b, err
	}
	f.engine.misses.Add(1)
	b, err = j.wait(ctx, &j.waiters, w)
	if b == nil && err == nil {
		return nil, errTryAgain // the job was ended first
	}
	return b, err
}

// demand lends block n if it has come meanwhile, or else puts the caller in the
// queue of a job that will make it. It may return errTryAgain.
func (f *file) demand(ctx context.Context, ix *fileIndex, n, goal int64, route route) (*cache.Block, *job, *cache.Waiter, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// A block from an index that was dropped may be beyond this one's end.
	if n < ix.blocks() {
		if b := f.engine.blocks.Get(f.blockKey(n)); b != nil {
			return b, nil, nil, nil
		}
		if f.kind.loader() != nil {
			return nil, nil, nil, errTryAgain // the scan has passed it, so it can be loaded now
		}
	}
	j, err := f.jobFor(ctx, ix, n, route, false)
	if err != nil {
		return nil, nil, nil, err
	}
	goal = min(goal, j.limit)
	j.goal = max(j.goal, goal)
	return nil, j, j.enqueue(&j.waiters, n), nil
}

// retryAfterScan waits until the scan has counted so many newlines, or has ended.
// It then returns errTryAgain, so that the caller looks at the index afresh.
func (f *file) retryAfterScan(ctx context.Context, ix *fileIndex, newlines int64) error {
	route, err := ix.routeTo(ctx, tree.End)
	if err != nil {
		return err
	}
	j, w, err := f.demandNewlines(ctx, ix, newlines, route)
	if err != nil {
		return err
	}
	if _, err := j.wait(ctx, &j.counters, w); err != nil {
		return err
	}
	return errTryAgain
}

// demandNewlines puts the caller in the scan's queue of those who wait for a
// count of newlines. It returns errTryAgain if there is nothing to wait for.
func (f *file) demandNewlines(ctx context.Context, ix *fileIndex, newlines int64, route route) (*job, *cache.Waiter, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if totals, _ := ix.Totals(); totals.Newlines >= newlines {
		return nil, nil, errTryAgain
	}
	j, err := f.jobFor(ctx, ix, tree.End, route, false)
	if err != nil {
		return nil, nil, err
	}
	if newlines == tree.End {
		j.toEnd = true
	}
	j.sequential = true
	return j, j.enqueue(&j.counters, newlines), nil
}

// jobFor returns the job that will reach block n soonest, starting one if need
// be. It returns errTryAgain if ix is out of date. The lock is held.
func (f *file) jobFor(ctx context.Context, ix *fileIndex, n int64, route route, early bool) (*job, error) {
	if f.index != ix {
		return nil, errTryAgain
	}
	indexed := ix.blocks()
	pastIndex := n >= indexed
	if pastIndex && ix.saved != nil {
		return nil, errTryAgain
	}
	if pastIndex && ix.scan != nil {
		return &ix.scan.job, nil
	}
	if j := ix.nearestJob(n, route); j != nil {
		return j, nil
	}
	// After the last checkpoint, a scan would have to repeat a replay's work.
	inLastSpan := pastIndex || route.To.Out == 0
	needsScan := ix.saved == nil && ix.scan == nil
	if needsScan && inLastSpan {
		return f.startScan(ctx, ix, route, min(n, indexed))
	}
	return f.startReplay(ctx, ix, route, n, early)
}

// nearestJob returns the running job that is closest behind block n, or nil if
// a new one would do better. The file's lock is held.
func (ix *fileIndex) nearestJob(n int64, route route) *job {
	var nearest *job
	consider := func(j *job) {
		covers := j.next <= n && n < j.limit
		// One that is behind the checkpoint will do if it is going that far anyway.
		reachesCheckpoint := j.goal >= route.From.Out/blockSize
		if !covers || !reachesCheckpoint || j.ctx.Err() != nil {
			return
		}
		if nearest == nil || j.next > nearest.next {
			nearest = j
		}
	}
	for _, r := range ix.replays {
		consider(&r.job)
	}
	if ix.scan != nil {
		consider(&ix.scan.job)
	}
	return nearest
}

// readAheadLimit returns the offset that readahead must not pass, for a read
// that ends at end.
func (f *file) readAheadLimit(end int64) int64 {
	if totals := f.totals.Load(); totals != nil {
		return max(totals.Size, 1) // a limit of 0 would mean none
	}
	var scanned int64
	if ix := f.currentIndex(); ix != nil {
		scanned = ix.blocks() * blockSize
	}
	// The read itself may be far ahead of the scan, and be given up.
	reader := min(end, scanned+scanAhead)
	return max(reader+scanAhead, scanned)
}

// readAhead sets jobs to work beyond a read of [off, end), as far as its reader
// has earned. Errors are left for that reader to meet.
func (f *file) readAhead(ctx context.Context, off, end int64, plan tree.Plan) {
	limit := min(cmp.Or(plan.Limit, tree.End), f.readAheadLimit(end))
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
	last := cache.Blocks(to)
	for n := from / blockSize; n < last; {
		if n < ix.blocks() && f.expectCached(n) {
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
		j, err := f.jobFor(ctx, ix, n, route, early)
		if err == nil {
			goal := min(last, j.limit)
			if early && j.limit != tree.End {
				goal = min(j.limit, cache.Blocks(limit))
			}
			j.runAhead(from/blockSize, goal)
		}
		f.mu.Unlock()
		if err != nil {
			return
		}
		n = j.limit
	}
}

// expectCached reports whether block n is in memory or repacked on disk. If it is
// in memory, the cache is told that it will soon be read.
func (f *file) expectCached(n int64) bool {
	if f.engine.blocks.Expect(f.blockKey(n)) {
		return true
	}
	return f.isRepacked(n)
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
	if s.paused || s.next > n || s.aheadFrom == 0 {
		return false
	}
	hasComeFar := n > s.aheadFrom+4*plenty
	plentyAhead := s.goal > n+plenty
	return hasComeFar && plentyAhead
}
