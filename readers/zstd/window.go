package zstd

import (
	"errors"
	"sync"

	"dsfs/readers/internal/framing"
)

var errOffset = errors.New("a match starts outside the window")

const (
	// A ring starts with room for a window of no less than firstRing, unless the
	// frame's is smaller, and quadruples as the output grows. So a small file that
	// declares a huge window costs little, and a large one is seldom copied.
	firstRing = 2 << 20
	quadruple = windowCode(2 << 3)
	// Matches are prefetched in windows that are too large for a core's own cache.
	// That halves the time of executing them when the core also serves readers.
	prefetchAbove = 1 << 20
)

// rings holds idle rings, by the window that they have room for.
var rings [256]sync.Pool

// window holds the recent output of a frame, and executes blocks into it.
//
// Each block is written in one piece, after the one before. Once the output has
// run at least maxBlock bytes past the lap, those bytes are copied to the front,
// and writing goes on from there:
//
//	| newest output | oldest output ... | the first bytes again |
//	0               at                  lap
//
// So a match that starts before 0 is found a lap further on, and never has to be
// cut in two. Only one goroutine may read the ring: a reader on another core
// would take it out of this core's cache.
type window struct {
	memory *framing.Memory
	ring   []byte
	room   windowCode // what the ring is large enough for

	code    windowCode // the frame's
	size    int        // the same, in bytes
	lap     int
	at      int
	filled  int // how many bytes before at a match may reach
	offsets recent
	pass    pass
}

// lapOf is long enough for a block's window to outlast the block's execution.
func lapOf(code windowCode) int { return int(max(code.size(), maxBlock)) + maxBlock + 2*slack }

func ringSize(code windowCode) int { return lapOf(code) + 2*maxBlock + slack }

// reset starts a frame.
func (w *window) reset(code windowCode, offsets recent) {
	w.code = code
	w.size = int(code.size())
	w.lap = lapOf(code)
	w.at = 0
	w.filled = 0
	w.offsets = offsets
}

// restore fills an empty window with the extent bytes that a checkpoint stands for.
func (w *window) restore(sparse sparseWindow, extent int) error {
	if err := w.makeRoom(extent); err != nil {
		return err
	}
	sparse.expand(w.ring[:extent])
	w.at = extent
	w.filled = extent
	return nil
}

// makeRoom sees to it that n bytes and their slack can be written next.
func (w *window) makeRoom(n int) error {
	if w.at >= w.lap+maxBlock {
		w.at = copy(w.ring, w.ring[w.lap:w.at])
	}
	need := w.at + n + slack
	if need <= len(w.ring) {
		return nil
	}
	// The whole window lies before at, if a ring is too small.
	full := max(w.code, windowOf(maxBlock))
	room := full
	for room.size()/4 >= firstRing && ringSize(room-quadruple) >= need {
		room -= quadruple
	}
	if err := w.memory.GrowTowards(int64(ringSize(room)-len(w.ring)), int64(ringSize(full)-len(w.ring))); err != nil {
		return err
	}
	var ring []byte
	if idle, ok := rings[room].Get().(*[]byte); ok {
		ring = *idle
	} else {
		ring = make([]byte, ringSize(room))
	}
	copy(ring, w.ring[:w.at])
	if w.room.size() <= firstRing {
		w.close() // a larger one that has been outgrown is not worth keeping
	}
	w.ring = ring
	w.room = room
	return nil
}

// close gives the ring up. A huge one is left to the garbage collector.
func (w *window) close() {
	if ring := w.ring; ring != nil && w.room.size() <= maxMarkedWindow {
		rings[w.room].Put(&ring)
	}
	w.ring = nil
}

// pass is what the inner loop needs to execute one block.
type pass struct {
	sequences []sequence
	literals  []byte
	ring      []byte
	taken     int // the literals that have been used
	at        int // in the ring
	lap       int
	window    int
	sure      int // offsets up to this need no closer look
	origin    int // no match may start before this place in the ring, which may be negative
	prefetch  bool
	fixes     fixes
}

// execute returns a block's output, for which room has been made.
func (w *window) execute(b *block) ([]byte, error) {
	if b.size > w.size {
		return nil, errBlock
	}
	start := w.at
	end := start + b.size
	p := &w.pass
	*p = pass{
		sequences: b.sequences,
		// Slicing these proves that the slack is there.
		literals: b.literals[:len(b.literals)+slack],
		ring:     w.ring[:end+slack],
		at:       start,
		lap:      w.lap,
		window:   w.size,
		sure:     w.filled,
		origin:   start - w.filled,
		prefetch: w.size > prefetchAbove,
		fixes:    w.offsets.fixes(),
	}
	if len(b.sequences) > 0 && !loops.execute(p) {
		return nil, errOffset
	}
	copy(w.ring[p.at:end], b.literals[p.taken:])
	w.offsets = p.fixes.applyAll(b.offsets)
	w.at = end
	w.filled = min(w.filled+b.size, w.size)
	return w.ring[start:end], nil
}

// recall returns n bytes, at most maxBlock, that start so far back. They may
// start up to half the slack before the window of the last block that was executed.
func (w *window) recall(distance, n int) []byte {
	from := w.at - distance
	if from < 0 {
		from += w.lap
	}
	return w.ring[from:][:n]
}
