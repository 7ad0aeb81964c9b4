package zstd

import (
	"errors"
	"math"
	"math/bits"
)

var errSequences = errors.New("bad sequences")

// sequence says: take so many literals, then copy a match from earlier output.
// One whose lengths do not fit is stored as several.
type sequence struct {
	literals, match uint16
	offset          uint32 // a distance, or a placeholder
}

// maxPieces is more than a sound block can gain by having sequences stored as several.
const maxPieces = 8

// lane decodes one block's sequences. The inner loops take the ordinary ones, and
// step takes the rest: the very wide, and those near either end of the stream.
type lane struct {
	tables  [fieldCount]table
	stream  []byte // which is read from its top bit down
	left    int    // bits; negative once too much has been read
	states  [fieldCount]int
	offsets recent
	out     []sequence

	logs   [fieldCount]uint8 // of the tables' sizes
	todo   int               // sequences
	pieces int               // what out has gained by long sequences
	last   lastSequence
	failed bool
}

// start begins count sequences, which follow the given offsets. They go to
// space, which has room for maxPieces more.
func (l *lane) start(tables *[fieldCount]description, stream []byte, count int, offsets recent, space []sequence) {
	l.stream = stream
	l.left = 0
	l.offsets = offsets
	l.out = space[:0]
	l.todo = count
	l.pieces = 0
	l.failed = false
	if count == 0 {
		return
	}
	// The highest set bit marks where the stream starts.
	if len(stream) == 0 || stream[len(stream)-1] == 0 {
		l.fail()
		return
	}
	l.left = 8*len(stream) - 1 - bits.LeadingZeros8(stream[len(stream)-1])
	for field := range l.tables {
		l.tables[field].build(field, &tables[field].distribution)
		l.logs[field] = uint8(tables[field].log)
		l.states[field] = l.read(l.logs[field])
	}
}

func (l *lane) fail() {
	l.failed = true
	l.todo = 0
}

func (l *lane) read(n uint8) int {
	l.left -= int(n)
	if l.left < 0 {
		return 0
	}
	return int(littleEndian(l.stream[l.left>>3:]) >> (l.left & 7) & (1<<n - 1))
}

// safe is how many sequences an inner loop can decode without looking for the
// end of the stream. The last is never among them, as no states follow it.
func (l *lane) safe() int { return max(0, min(l.todo-1, l.left/maxFastWidth)) }

// advance takes note of n sequences that an inner loop has written.
func (l *lane) advance(n int) {
	l.out = l.out[:len(l.out)+n]
	l.todo -= n
}

// finish decodes all that is left.
func (l *lane) finish() error {
	for l.todo > 0 {
		n := l.safe()
		done := loops.decodeOne(l, n)
		l.advance(done)
		if n == 0 || done < n {
			l.step()
		}
	}
	if l.failed || l.left != 0 {
		return errSequences
	}
	return nil
}

// step decodes one sequence of any kind.
func (l *lane) step() {
	var cells [fieldCount]cell
	var extras, values [fieldCount]int
	for _, field := range [...]int{offsetField, matchField, literalField} {
		cells[field] = l.tables[field][l.states[field]]
		extras[field] = l.read(cells[field].extraBits())
		values[field] = int(alphabets[field].base[cells[field].symbol()]) + extras[field]
	}
	l.todo--
	if l.todo == 0 {
		l.keepLast(cells, extras, values[literalField])
	} else {
		for _, field := range [...]int{literalField, matchField, offsetField} {
			l.states[field] = cells[field].next() + l.read(cells[field].stateBits())
		}
	}
	if l.left < 0 || int64(values[offsetField]) > maxWindow+3 {
		l.fail()
		return
	}
	l.offsets = l.offsets.after(uint32(values[offsetField]), values[literalField])
	l.add(values[literalField], values[matchField], l.offsets[0])
}

// add stores a sequence, in pieces if it is long.
func (l *lane) add(literals, match int, offset uint32) {
	const most = math.MaxUint16
	l.pieces += literals/most + match/most
	if l.pieces > maxPieces {
		l.fail()
		return
	}
	for ; literals > most; literals -= most {
		l.out = append(l.out, sequence{literals: most, offset: 1})
	}
	for ; match > most; match -= most {
		l.out = append(l.out, sequence{uint16(literals), most, offset})
		literals = 0
	}
	l.out = append(l.out, sequence{uint16(literals), uint16(match), offset})
}

// keepLast codes the block's last sequence as a stream of its own, for checkpoints.
func (l *lane) keepLast(cells [fieldCount]cell, extras [fieldCount]int, literals int) {
	l.last = lastSequence{before: l.offsets, literals: uint32(literals)}
	var word uint64
	var filled uint8
	put := func(value int, width uint8) {
		word |= uint64(value) << filled
		for filled += width; filled >= 8; filled -= 8 {
			l.last.stream[l.last.size] = byte(word)
			l.last.size++
			word >>= 8
		}
	}
	for _, field := range [...]int{literalField, matchField, offsetField} {
		put(extras[field], cells[field].extraBits())
	}
	for _, field := range [...]int{matchField, offsetField, literalField} {
		put(l.states[field], l.logs[field])
	}
	put(1, 8-filled)
}
