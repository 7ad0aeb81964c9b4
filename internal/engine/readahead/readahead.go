// Package readahead recognises sequential readers by their offsets alone, and
// says how far ahead of each to work.
//
// Handles mean nothing here: forked workers share one and read far apart, and
// the kernel reorders one reader's requests.
//
// Each file has a Tracker, which is told of every read. Suppose that a program
// reads 128 KiB at offset 0. That continues nothing, so it begins a
// sequentialRead, whose window is empty: a program that only peeks costs no
// readahead. When the next read starts at 128 KiB, it continues that
// sequentialRead, and the window becomes half of what has been read before.
// After 8 MiB, Tracker.Read is thus asking for the bytes up to about 12 MiB. Whenever
// the reader still has to wait, Tracker.Waited doubles the window. A read at
// 500 MiB meanwhile begins a second sequentialRead, with a window of its own.
//
// A caller that knows how far it will read says so in a tree.Plan, and need not
// earn its window. In every case the Pool, which all files share, has the last
// word, so that what is read ahead fits in memory.
package readahead

import (
	"math"
	"sync"
	"time"

	"dsfs/internal/base/tree"
)

const (
	// near is how far from the end of a sequentialRead a read may start and still
	// continue it. It is the largest request that the kernel may reorder.
	near = 1 << 20
	// maxReaders is how many readers of one file are told apart.
	maxReaders = 64
	// freeWindow is as far as a reader may work ahead whatever the pool has left.
	freeWindow = near / 8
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
	switch period {
	case t.period:
	case t.period + 1:
		*t = tally{period: period, previous: t.now}
	default:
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
func (p *Pool) grant(r *sequentialRead, wanted int64) int64 {
	now := time.Now()
	size := p.Size()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.leased.advance(now.UnixNano() / int64(leaseTime))
	p.busy.advance(now.Unix())
	hasRested := now.Unix() > r.pace.period+1
	if hasRested {
		r.burst = r.lastEnd
	}
	r.lastEnd = r.end
	if wanted > brief {
		p.busy.set(&r.pace, 1)
	} else {
		p.busy.set(&r.pace, 0)
	}
	p.leased.set(&r.lease, 0)

	// Busy readers divide a quarter of the pool. Each is assured of its part, up to
	// what it has read since its last rest or is sure to read.
	share := size / 4 / max(p.busy.sum(), 1)
	earned := max(r.end-r.burst, r.sure-r.end)
	assured := min(share, earned)
	unleased := size - p.leased.sum()
	allowed := max(unleased*3/4, assured, freeWindow)
	granted := min(wanted, allowed)

	alreadyAhead := r.planned - r.end
	p.leased.set(&r.lease, max(granted, alreadyAhead, 0))
	return granted
}

// Tracker follows the readers of one file. Set its fields before first use.
type Tracker struct {
	Pool *Pool
	// Max is the furthest that it ever works ahead.
	Max int64
	// Step is the least that is worth asking for at a time, once the window allows.
	Step int64

	mu      sync.Mutex
	readers []*sequentialRead // most recent first
}

// sequentialRead is one reader's unbroken progress through the file.
type sequentialRead struct {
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
		r = t.begin(off, end)
	} else {
		// Only bytes read before this one count, so a single read earns nothing.
		earned := min((r.end-r.start)/2, steadyWindow)
		r.window = max(r.window, earned)
		r.end = max(r.end, end)
	}
	if r.end < r.recheck && plan.Sure <= r.sure {
		return 0, 0
	}
	r.sure = plan.Sure
	ahead := max(r.window, plan.Sure-r.end)
	ahead = min(ahead, t.Max)
	if plan.Limit > 0 {
		ahead = min(ahead, plan.Limit-r.end)
	}
	if ahead > freeWindow || r.lease.amount > 0 {
		ahead = t.Pool.grant(r, ahead)
	}
	from = max(r.planned, r.end)
	to = r.end + ahead
	if to <= from {
		return 0, 0
	}
	r.planned = to
	r.recheck = r.end + min(ahead/4, t.Step)
	return from, to
}

// begin follows a new reader, in place of the least recent if there are too many.
func (t *Tracker) begin(off, end int64) *sequentialRead {
	if len(t.readers) == maxReaders {
		t.forget(t.readers[maxReaders-1], 0)
		t.readers = t.readers[:maxReaders-1]
	}
	r := &sequentialRead{start: off, end: end, lastEnd: off}
	t.readers = append([]*sequentialRead{r}, t.readers...)
	return r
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

// Sequential reports whether a read of [off, end), which has been noted, went on
// from an earlier one.
func (t *Tracker) Sequential(off, end int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.find(end) // the start of a long read is far behind its reader by now
	return r != nil && r.start < off
}

// Ended notes the size of the file, and gives up what was leased beyond it.
func (t *Tracker) Ended(size int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.readers {
		t.forget(r, size)
	}
}

// isContinuedAt reports whether a read at off may belong to r. It may be a little
// behind, or skip ahead by no more than r has read.
func (r *sequentialRead) isContinuedAt(off int64) bool {
	earliest := max(r.start, r.end-2*near)
	longestSkip := min(r.end-r.start, near)
	return off >= earliest && off-r.end <= longestSkip
}

// find gives the reader that a read at off continues best, if there is one, and
// makes it the most recent.
func (t *Tracker) find(off int64) *sequentialRead {
	best := -1
	gap := int64(math.MaxInt64)
	for i, r := range t.readers {
		distance := max(off-r.end, r.end-off)
		if distance < gap && r.isContinuedAt(off) {
			best = i
			gap = distance
		}
	}
	if best < 0 {
		return nil
	}
	r := t.readers[best]
	copy(t.readers[1:], t.readers[:best])
	t.readers[0] = r
	return r
}

// forget gives up a reader's lease beyond end.
func (t *Tracker) forget(r *sequentialRead, end int64) {
	if r.planned > end {
		r.planned = end
		t.Pool.grant(r, 0)
	}
}
