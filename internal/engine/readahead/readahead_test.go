package readahead

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"dsfs/internal/base/tree"
)

const read = 128 << 10

func newTracker(pool int64) *Tracker {
	return &Tracker{Pool: &Pool{Size: func() int64 { return pool }}, Max: 64 << 20, Step: 1 << 20}
}

func TestRandomReadsGetNone(t *testing.T) {
	tracker, random := newTracker(1<<30), rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		off := random.Int64N(1 << 40)
		if from, to := tracker.Read(off, off+read, tree.Plan{}); from < to {
			t.Fatalf("asked for [%d, %d)", from, to)
		}
		tracker.Waited(off)
	}
}

func TestInterleavedAndReorderedReaders(t *testing.T) {
	tracker := newTracker(1 << 30)
	planned := map[int64]int64{}
	for step := range int64(400) {
		for _, start := range []int64{0, 1 << 40} {
			off := start + []int64{step, step + 1, step - 1, step}[step%4]*read
			from, to := tracker.Read(off, off+read, tree.Plan{})
			if from < to && (from < planned[start] || to-off > (step+3)*read) {
				t.Fatalf("at %d, asked for [%d, %d) after planning to %d", off, from, to, planned[start])
			}
			planned[start] = max(planned[start], to)
		}
	}
	for start, to := range planned {
		if ahead := to - start - 400*read; ahead < steadyWindow-1<<20 {
			t.Errorf("only %d bytes ahead", ahead)
		}
	}
}

func TestPlansAndThePoolBoundIt(t *testing.T) {
	for name, test := range map[string]struct {
		pool int64
		plan tree.Plan
		want int64
	}{
		"sure":  {1 << 30, tree.Plan{Sure: 5 << 20}, 5 << 20},
		"limit": {1 << 30, tree.Plan{Sure: tree.End, Limit: 3 << 20}, 3 << 20},
		"max":   {1 << 30, tree.Plan{Sure: tree.End}, 64<<20 + read},
		"pool":  {2 << 20, tree.Plan{Sure: tree.End}, 3<<19 + read},
	} {
		if _, to := newTracker(test.pool).Read(0, read, test.plan); to != test.want {
			t.Errorf("%s: asked for up to %d, want %d", name, to, test.want)
		}
	}
}

func TestSlowReadersTogetherStayWithinThePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size, readers = 32 << 20, 64
		pool := &Pool{Size: func() int64 { return size }}
		trackers, planned := make([]Tracker, readers), make([]int64, readers)
		for i := range trackers {
			trackers[i].Pool, trackers[i].Max, trackers[i].Step = pool, 64<<20, 1<<20
		}
		const end = 400 * read
		for off := int64(0); off < end; off += read {
			for i := range trackers {
				_, to := trackers[i].Read(off, off+read, tree.Plan{})
				planned[i] = max(planned[i], to)
			}
			time.Sleep(5 * time.Second)
		}
		var ahead int64
		for _, to := range planned {
			ahead += to - end
		}
		if ahead > size+readers*read || ahead < size/2 {
			t.Errorf("%d bytes lie ahead of the readers, in a pool of %d", ahead, size)
		}

		busy := &Tracker{Pool: pool, Max: 64 << 20, Step: 1 << 20}
		var far int64
		for off := int64(0); off < end; off += read {
			_, to := busy.Read(off, off+read, tree.Plan{})
			far = max(far, to-off)
		}
		if far < size/4 {
			t.Errorf("a busy reader got only %d bytes ahead", far)
		}
	})
}

func TestNeighbouringReadersLeaveNoLeaseBehind(t *testing.T) {
	const span = 20 * read
	tracker := newTracker(1 << 30)
	readSpan := func(n, from, to int64) {
		for off := n*span + from; off < n*span+to; off += read {
			tracker.Read(off, off+read, tree.Plan{Sure: (n + 1) * span, Limit: (n + 1) * span})
		}
	}
	readSpan(0, 0, read)
	for n := range int64(50) {
		readSpan(n+1, 0, read) // the next replay fetches early, and then waits
		readSpan(n, read, span)
	}
	if leased := tracker.Pool.leased.sum(); leased > span {
		t.Errorf("%d bytes are still leased", leased)
	}
}

func TestLongReadsAreSequentialToo(t *testing.T) {
	const long = 8 << 20
	tracker := newTracker(1 << 30)
	for off := int64(0); off < 3*long; off += long {
		tracker.Read(off, off+long, tree.Plan{})
		if got, want := tracker.Sequential(off, off+long), off > 0; got != want {
			t.Errorf("the read at %d is sequential: %v, want %v", off, got, want)
		}
	}
}
