package zstd

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// sparseWindow is the bytes before a checkpoint that later matches copy: runs
// of them, with gaps between. The three parts compress best apart.
type sparseWindow struct {
	lengths []byte // a uvarint for each run, oldest first
	gaps    []byte // a uvarint for the gap after each run; the last ends at the checkpoint
	bytes   []byte // the runs
}

func (w *sparseWindow) parts() [3]*[]byte { return [3]*[]byte{&w.lengths, &w.gaps, &w.bytes} }

func (w *sparseWindow) size() int64 { return int64(len(w.lengths) + len(w.gaps) + len(w.bytes)) }

// extent returns how far back the first run starts, or false if the parts
// disagree or that is more than limit.
func (w sparseWindow) extent(limit int64) (int64, bool) {
	var total, stored uint64
	for len(w.lengths) > 0 {
		length, n := binary.Uvarint(w.lengths)
		gap, m := binary.Uvarint(w.gaps)
		total += length + gap
		if n <= 0 || m <= 0 || max(length, gap, total) > uint64(limit) {
			return 0, false
		}
		stored += length
		w.lengths = w.lengths[n:]
		w.gaps = w.gaps[m:]
	}
	return int64(total), len(w.gaps) == 0 && stored == uint64(len(w.bytes))
}

// expand fills p, which is as long as the extent. The gaps are cleared, so that
// a damaged checkpoint cannot copy what another file left in p.
func (w *sparseWindow) expand(p []byte) {
	clear(p)
	rest := *w
	for len(rest.lengths) > 0 {
		length, n := binary.Uvarint(rest.lengths)
		gap, m := binary.Uvarint(rest.gaps)
		copy(p, rest.bytes[:length])
		p = p[length+gap:]
		rest = sparseWindow{rest.lengths[n:], rest.gaps[m:], rest.bytes[length:]}
	}
}

// collector makes the sparseWindow of one checkpoint. A place counts bytes from
// the start of that checkpoint's window.
//
// It keeps no copy of the window. As output follows the checkpoint, the oldest
// places drop out of the reach of matches, so it is settled whether they are
// used. Those that are get gathered from the ring then, before it overwrites them.
type collector struct {
	size     int    // of the window
	used     []byte // a bit for each place
	gathered int    // the places before this are done
	inRun    bool   // the last of those is used
	edge     int    // where the latest run or gap began, or -1 before the first run
	sparse   sparseWindow
}

// usedSize leaves room to load a whole word at any place.
func usedSize(windowSize int) int { return windowSize/8 + 16 }

func (c *collector) reset(size int) {
	c.size = size
	c.used = slices.Grow(c.used[:0], usedSize(size))[:usedSize(size)]
	clear(c.used)
	c.gathered = 0
	c.inRun = false
	c.edge = -1
	for _, part := range c.sparse.parts() {
		*part = (*part)[:0]
	}
}

// note sets the bits of what sequences copy from before the checkpoint. Their
// output starts so many bytes after it, and their offsets are known to be sound.
func (c *collector) note(sequences []sequence, fixes *fixes, after int) {
	type source struct{ start, length int32 } // start counts from the checkpoint
	var early [256]source
	at := int32(after)
	for chunk := range slices.Chunk(sequences, len(early)-1) {
		// Whether a match starts early cannot be predicted, so this has no branch.
		var count uint8
		for _, s := range chunk {
			at += int32(s.literals)
			start := at - int32(fixes.apply(s.offset))
			early[count] = source{start, int32(s.match)}
			count += uint8(uint32(start) >> 31)
			at += int32(s.match)
		}
		for _, s := range early[:count] {
			c.use(c.size+int(s.start), int(min(s.length, -s.start)))
		}
	}
}

func (c *collector) use(place, length int) {
	const step = 56 // bits that one word holds, wherever in a byte they start
	for ; length > 0; length -= step {
		word := c.used[place>>3:][:8]
		mask := uint64(1)<<(min(length, step)&63) - 1
		binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|mask<<(place&7))
		place += step
	}
}

// gather takes the used bytes before a place, which are settled, from a window
// that has gone so many bytes past the checkpoint.
func (c *collector) gather(settled int, w *window, after int) {
	if settled < c.size {
		settled &^= 63 // whole words only
	}
	for settled = min(settled, c.size); c.gathered < settled; {
		n := min(settled-c.gathered, maxBlock)
		c.gatherPiece(w.recall(after+c.size-c.gathered, n))
		c.gathered += n
	}
}

// gatherPiece takes the runs out of the next bytes of the window.
func (c *collector) gatherPiece(piece []byte) {
	w := &c.sparse
	runStart := 0 // in piece
	for i := 0; i < len(piece); i += 64 {
		word := binary.LittleEndian.Uint64(c.used[(c.gathered+i)/8:])
		shifted := word << 1
		if c.inRun {
			shifted |= 1
		}
		// An edge is a bit that differs from the one before it.
		for edges := word ^ shifted; edges != 0; edges &= edges - 1 {
			at := i + bits.TrailingZeros64(edges)
			if c.inRun {
				w.bytes = append(w.bytes, piece[runStart:at]...)
			}
			runStart = at
			c.turn(c.gathered + at)
		}
	}
	if c.inRun {
		w.bytes = append(w.bytes, piece[runStart:]...)
	}
}

// turn ends the current run or gap at a place, and begins the other.
func (c *collector) turn(place int) {
	w := &c.sparse
	if c.inRun {
		w.lengths = binary.AppendUvarint(w.lengths, uint64(place-c.edge))
	} else if c.edge >= 0 {
		w.gaps = binary.AppendUvarint(w.gaps, uint64(place-c.edge))
	}
	c.inRun = !c.inRun
	c.edge = place
}

// finish ends the last run and the gap after it, once all has been gathered.
func (c *collector) finish() {
	if c.inRun {
		c.turn(c.size)
	}
	c.turn(c.size)
}
