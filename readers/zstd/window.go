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

// extent returns how far back the first run starts, or false if the parts
// disagree or that is more than limit.
func (w sparseWindow) extent(limit int64) (int64, bool) {
	var total, stored uint64
	for len(w.lengths) > 0 {
		length, n := binary.Uvarint(w.lengths)
		gap, m := binary.Uvarint(w.gaps)
		if total += length + gap; n <= 0 || m <= 0 || max(length, gap, total) > uint64(limit) {
			return 0, false
		}
		stored += length
		w.lengths, w.gaps = w.lengths[n:], w.gaps[m:]
	}
	return int64(total), len(w.gaps) == 0 && stored == uint64(len(w.bytes))
}

// expansion turns a sound sparseWindow back into plain bytes, with zeros in the gaps.
type expansion struct {
	rest     sparseWindow
	run, gap int // what is left of the current ones
}

// fill writes the next len(p) bytes, which must be within the window's extent.
func (e *expansion) fill(p []byte) {
	clear(p)
	for len(p) > 0 {
		if e.run == 0 && e.gap == 0 {
			run, n := binary.Uvarint(e.rest.lengths)
			gap, m := binary.Uvarint(e.rest.gaps)
			e.run, e.gap = int(run), int(gap)
			e.rest.lengths, e.rest.gaps = e.rest.lengths[n:], e.rest.gaps[m:]
		}
		run := copy(p, e.rest.bytes[:e.run])
		gap := min(e.gap, len(p)-run)
		e.run, e.gap = e.run-run, e.gap-gap
		p, e.rest.bytes = p[run+gap:], e.rest.bytes[run:]
	}
}

// collector gathers a sparseWindow from matches, which come in any order. It
// keeps no copy of the whole window, which may be large and hardly used.
type collector struct {
	size int      // of the window
	used []uint64 // a bit for each of its bytes
	// log has an entry for each match that used a new byte: its place and
	// length as two uint32, then its bytes.
	log   []byte
	ranks []uint32 // for each word of used, the bits set in those before it
}

func (c *collector) reset(size int) {
	words := size/64 + 1 // always leaves a clear bit after the last run
	c.size, c.used, c.log = size, slices.Grow(c.used[:0], words)[:words], c.log[:0]
	clear(c.used)
}

// add records that the window holds p at a place counted from its start.
func (c *collector) add(place int, p []byte) {
	var fresh uint64
	for at, end := uint(place), uint(place+len(p)); at < end; at = at&^63 + 64 {
		mask := ^uint64(0) >> (64 - min(end-at, 64)) << (at & 63)
		fresh |= mask &^ c.used[at>>6]
		c.used[at>>6] |= mask
	}
	if fresh != 0 {
		c.log = append(binary.LittleEndian.AppendUint64(c.log, uint64(place)|uint64(len(p))<<32), p...)
	}
}

// finish writes what was gathered to w, reusing its memory.
func (c *collector) finish(w *sparseWindow) {
	w.lengths, w.gaps, c.ranks = w.lengths[:0], w.gaps[:0], c.ranks[:0]
	total, start, end := 0, 0, -1
	var carry uint64
	for i, word := range c.used {
		c.ranks = append(c.ranks, uint32(total))
		total += bits.OnesCount64(word)
		for edges := word ^ (word<<1 | carry); edges != 0; edges &= edges - 1 {
			bit := bits.TrailingZeros64(edges)
			if word>>bit&1 == 0 {
				end = 64*i + bit
				w.lengths = binary.AppendUvarint(w.lengths, uint64(end-start))
			} else if start = 64*i + bit; end >= 0 {
				w.gaps = binary.AppendUvarint(w.gaps, uint64(start-end))
			}
		}
		carry = word >> 63
	}
	if end >= 0 {
		w.gaps = binary.AppendUvarint(w.gaps, uint64(c.size-end))
	}

	// A byte's place among the stored ones is the number of bits set before its own.
	w.bytes = slices.Grow(w.bytes[:0], total)[:total]
	for log := c.log; len(log) > 0; {
		place, length := binary.LittleEndian.Uint32(log), binary.LittleEndian.Uint32(log[4:])
		rank := int(c.ranks[place>>6]) + bits.OnesCount64(c.used[place>>6]&(1<<(place&63)-1))
		copy(w.bytes[rank:], log[8:][:length])
		log = log[8+length:]
	}
}
