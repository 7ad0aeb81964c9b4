// Package readahead recognises sequential readers by their offsets alone, and
// says how far ahead of each to work.
//
// Handles mean nothing here: forked workers share one and read far apart, and
// the kernel reorders one reader's requests.
package readahead

import (
	"math"
	"sync"
	"time"

	"dsfs/internal/base/tree"
)

const (
	// near is how far from a run's end a read may start and still continue it.
	// It is the largest request that the kernel may reorder.
	near = 1 << 20
	// maxRuns is how many readers of one file are told apart.
	maxRuns = 64
	// steadyWindow is as far as a window grows for a reader that never waits.
	steadyWindow = 16 << 20
	// brief is the most that a reader may want and not count as a busy one.
	// Replays and small files come and go by the hundred in a second.
	brief = 1 << 20
	// leaseTime is how long bytes that were read ahead wait for their reader, at
	// least, before their share of the pool is given to others.
	leaseTime = 30 * time.Second
)

// Pool divides the memory for readahead among the readers of all files.
//
// A reader leases the bytes that lie ready ahead of it, and may lease most of
// what others have not. So slow readers, however many, do not push out each
// other's. A busy reader also has a share that no lease can take from it.
type Pool struct {
	// Size returns the bytes to be divided.
	Size func() int64

	mu     sync.Mutex
	leased tally // bytes, by periods of leaseTime
	busy   tally // readers, by seconds
}

// tally sums what was added in this period and in the one before.
type tally struct {
	period        int64
	now, previous int64
}

func (t *tally) advance(period int64) {
	if period == t.period+1 {
		*t = tally{period: period, previous: t.now}
	} else if period != t.period {
		*t = tally{period: period}
	}
}

// entry is one reader's part of a tally.
type entry struct{ period, amount int64 }

// set replaces an entry's amount, and moves it to this period.
func (t *tally) set(e *entry, amount int64) {
	switch e.period {
	case t.period:
		t.now -= e.amount
	case t.period - 1:
		t.previous -= e.amount
	}
	*e = entry{t.period, amount}
	t.now += amount
}

func (t *tally) sum() int64 { return t.now + t.previous }

// grant returns how far ahead of r to work, and leases that.
func (p *Pool) grant(r *run, wanted int64) int64 {
	now, size := time.Now(), p.Size()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.leased.advance(now.UnixNano() / int64(leaseTime))
	p.busy.advance(now.Unix())
	if now.Unix() > r.pace.period+1 {
		r.burst = r.lastEnd
	}
	r.lastEnd = r.end
	p.busy.set(&r.pace, min(max(wanted-brief, 0), 1))
	p.leased.set(&r.lease, 0)
	assured := min(size/4/max(p.busy.sum(), 1), max(r.end-r.burst, r.sure-r.end))
	granted := min(wanted, max((size-p.leased.sum())*3/4, assured, near/8))
	p.leased.set(&r.lease, max(granted, r.planned-r.end, 0))
	return granted
}

// Tracker follows the readers of one file. Set its fields before first use.
type Tracker struct {
	Pool *Pool
	// Max is the furthest that it ever works ahead.
	Max int64
	// Step is the least that is worth asking for at a time, once the window allows.
	Step int64

	mu   sync.Mutex
	runs []*run // most recent first
}

// run is one reader's unbroken progress through the file.
type run struct {
	start, end int64
	planned    int64 // readahead has been asked for up to here
	recheck    int64 // nothing more can be due before the reader gets here
	window     int64
	sure       int64

	// Guarded by the pool.
	lease, pace    entry
	burst, lastEnd int64 // where it was after its last rest, and at its last grant
}

// Read notes a read of [off, end), and returns the range that should be
// prepared now. That is often empty, and never holds bytes returned before.
func (t *Tracker) Read(off, end int64, plan tree.Plan) (from, to int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.find(off)
	if r == nil {
		r = &run{start: off, end: end, lastEnd: off}
		if len(t.runs) == maxRuns {
			t.forget(t.runs[maxRuns-1], 0)
		}
		t.runs = append([]*run{r}, t.runs[:min(len(t.runs), maxRuns-1)]...)
	} else {
		// Only bytes read before this one count, so one read is not yet a run.
		r.window = max(r.window, min((r.end-r.start)/2, steadyWindow))
		r.end = max(r.end, end)
	}
	if r.end < r.recheck && plan.Sure <= r.sure {
		return 0, 0
	}
	r.sure = plan.Sure
	ahead := min(max(r.window, plan.Sure-r.end), t.Max)
	if plan.Limit > 0 {
		ahead = min(ahead, plan.Limit-r.end)
	}
	if ahead > near/8 || r.lease.amount > 0 {
		ahead = t.Pool.grant(r, ahead)
	}
	from, to = max(r.planned, r.end), r.end+ahead
	if to <= from {
		return 0, 0
	}
	r.planned, r.recheck = to, r.end+min(ahead/4, t.Step)
	return from, to
}

// Waited notes that the read at off found its bytes missing, which means that
// its reader's window is too small to hide the latency.
func (t *Tracker) Waited(off int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.find(off); r != nil && r.window > 0 {
		r.window = min(2*r.window, 2*(r.end-r.start), t.Max)
	}
}

// Sequential reports whether the read at off, which has been noted, went on from
// an earlier one.
func (t *Tracker) Sequential(off int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.find(off)
	return r != nil && r.start < off
}

// Ended notes the size of the file, and gives up what was leased beyond it.
func (t *Tracker) Ended(size int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.runs {
		t.forget(r, size)
	}
}

// find gives the run that a read at off continues best, if any does.
func (t *Tracker) find(off int64) *run {
	best, gap := -1, int64(math.MaxInt64)
	for i, r := range t.runs {
		if distance := max(off-r.end, r.end-off); distance < gap && off >= r.start && off >= r.end-2*near && off-r.end <= min(r.end-r.start, near) {
			best, gap = i, distance
		}
	}
	if best < 0 {
		return nil
	}
	r := t.runs[best]
	copy(t.runs[1:], t.runs[:best])
	t.runs[0] = r
	return r
}

// forget gives up a run's lease beyond end.
func (t *Tracker) forget(r *run, end int64) {
	if r.planned > end {
		r.planned = end
		t.Pool.grant(r, 0)
	}
}
