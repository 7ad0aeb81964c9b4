// Package readahead recognises sequential readers by their offsets alone, and
// says how far ahead of each to work.
//
// Handles mean nothing here: forked workers share one and read far apart, and
// the kernel reorders one reader's requests.
package readahead

import (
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
	// brief is the most that a reader may want and not be counted against the
	// pool. Replays and small files come and go by the hundred in a second.
	brief = 4 << 20
)

// Pool divides the memory for readahead among the readers of all files.
type Pool struct {
	// Size returns the bytes to be divided.
	Size func() int64

	mu            sync.Mutex
	second        int64
	now, previous int64 // readers seen in this second and in the one before
}

// grant returns how much of what it wants r may have.
func (p *Pool) grant(r *run, wanted int64) int64 {
	second := time.Now().Unix()
	p.mu.Lock()
	if second != p.second {
		p.previous = 0
		if second == p.second+1 {
			p.previous = p.now
		}
		p.second, p.now = second, 0
	}
	if r.counted != second && wanted > brief {
		r.counted = second
		p.now++
	}
	readers := max(p.now, p.previous, 1)
	p.mu.Unlock()
	return min(wanted, p.Size()/readers)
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
	counted    int64 // the second in which the pool last counted it
}

// Read notes a read of [off, end), and returns the range that should be
// prepared now. That is often empty, and never holds bytes returned before.
func (t *Tracker) Read(off, end int64, plan tree.Plan) (from, to int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.find(off)
	if r == nil {
		r = &run{start: off, end: end}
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
	if ahead > near/4 {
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

func (t *Tracker) find(off int64) *run {
	for i, r := range t.runs {
		if off >= r.start && off >= r.end-2*near && off-r.end <= min(r.end-r.start, near) {
			copy(t.runs[1:], t.runs[:i])
			t.runs[0] = r
			return r
		}
	}
	return nil
}
