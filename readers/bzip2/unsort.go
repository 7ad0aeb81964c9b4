package bzip2

// Undoing the sort means following a chain of links through 3.6 MB, with a
// cache miss for each byte. One chain would leave the processor idle nearly all
// the time. So the chain is cut into pieces at every pieceRows-th row, several
// lanes each follow a piece so that their misses overlap, and the pieces are
// put in order afterwards.
const (
	pieceRows = 1 << 10
	lanes     = 16
	// laneSize is a lane's share of scratch. No row is visited twice, so this is
	// enough. It is no multiple of a large power of two, or the lanes would
	// compete for one set of the cache.
	laneSize = (maxBlockSize/lanes/128+1)*128 + 64
)

// piece is the text from a row whose number is a multiple of pieceRows.
type piece struct {
	start, end uint32 // in scratch
	next       uint32 // the row that follows
}

// unsort turns the column in scratch into the text, which starts at row origin.
func (b *block) unsort(size, origin int) {
	b.link(b.scratch[:size])
	pieces := b.pieces[:(size+pieceRows-1)/pieceRows]
	clear(pieces)
	if len(pieces) >= lanes {
		b.follow(pieces)
	}

	// What no piece covers is followed here, a row at a time. A text that is
	// one string repeated has a short chain, which is simply gone round again.
	b.text = b.textSpace[:size]
	row := uint32(origin)
	for rest := b.text; len(rest) > 0; {
		if p := pieces[row/pieceRows]; row%pieceRows == 0 && p.end > p.start {
			rest, row = rest[copy(rest, b.scratch[p.start:p.end]):], p.next
			continue
		}
		link := b.links[row%rowSpace]
		rest[0], rest, row = byte(link), rest[1:], link>>8
	}
}

// link gives each row its first byte and, above that, the row that follows it.
func (b *block) link(column []byte) {
	var next [256]uint32
	var sum uint32
	for value, count := range &b.counts {
		next[value] = sum
		sum += count
	}
	for i, value := range column {
		row := next[value]
		next[value] = row + 1
		b.links[row%rowSpace] = uint32(i)<<8 | uint32(value)
	}
}

// follow fills in pieces until a lane finds none left to start.
func (b *block) follow(pieces []piece) {
	var rows [lanes]uint32
	var current [lanes]*piece
	started := 0
	begin := func(lane int, at uint32) {
		rows[lane] = uint32(started * pieceRows)
		current[lane] = &pieces[started]
		pieces[started].start = at
		started++
	}
	for lane := range lanes {
		begin(lane, uint32(lane*laneSize))
	}
	for step, more := uint32(0), true; more; {
		step = b.advance(&rows, step)
		for lane, p := range &current {
			p.end = uint32(lane*laneSize) + step
			p.next = rows[lane]
			if p.next%pieceRows != 0 {
				continue
			}
			more = started < len(pieces)
			if more {
				begin(lane, p.end)
			}
		}
	}
}

// advance moves all lanes on from a step until one comes to the start of a
// piece, and returns the step reached.
func (b *block) advance(rows *[lanes]uint32, step uint32) uint32 {
	for arrived := uint32(0); int32(arrived) >= 0; step++ {
		at := step
		for lane, row := range rows {
			link := b.links[row%rowSpace]
			b.scratch[at%rowSpace] = byte(link)
			at += laneSize
			rows[lane] = link >> 8
			arrived |= link>>8%pieceRows - 1
		}
	}
	return step
}
