package engine

import (
	"context"
	"slices"

	"dsfs/internal/engine/cache"
)

// replay is a job that makes indexed blocks again, and checks them.
type replay struct {
	job
	// early says that readahead started it far ahead of its reader.
	early bool
}

// startReplay starts a replay that covers block n. The lock is held.
func (f *file) startReplay(ctx context.Context, ix *fileIndex, route route, n int64, early bool) (*job, error) {
	r := &replay{job: job{file: f, index: ix, route: route, limit: ix.blocks()}, early: early}
	if route.until.Out > 0 {
		until := max(cache.Blocks(route.until.Out), n+1)
		r.limit = min(r.limit, until)
	}
	r.pass = r
	if err := r.start(ctx, n); err != nil {
		return nil, err
	}
	ix.replays = append(ix.replays, r)
	return &r.job, nil
}

func (r *replay) run() error {
	if err := r.produce(nil, 1); err != nil {
		return err
	}
	return r.file.mismatch(r.number) // it ended before its limit
}

func (r *replay) ready(size int64) bool {
	totals, _ := r.index.Totals()
	return size >= min(blockSize, totals.Size-r.number*blockSize)
}

func (r *replay) accept(n int64, data []byte) error { return r.file.check(r.ctx, r.index, n, data) }

func (r *replay) checkpointBefore(off int64) int64 {
	if next := r.route.To.Out; 0 < next && next <= off {
		return next
	}
	return r.route.From.Out
}

func (r *replay) leave() {
	r.index.replays = slices.DeleteFunc(r.index.replays, func(other *replay) bool { return other == r })
}

func (r *replay) cleanUp() {}
