package zstd

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

var errSequences = errors.New("bad sequences")

// sequence says: take so many literals, then copy a match from earlier output.
type sequence struct {
	literals, match uint32
	// offset is as coded: 1 to 3 name a recent offset, and more is the distance plus 3.
	offset uint32
}

// states holds each field's place in its table.
type states [fieldCount]uint

// parser decodes sequences without executing them.
type parser struct {
	tables    [fieldCount]table
	sequences []sequence
	logs      [fieldCount]uint // of the tables' sizes
	last      states           // those of the final sequence
}

// backward reads a stream of bits from its top down.
type backward struct {
	stream []byte
	left   int // negative once too much has been read
}

func (b *backward) read(n uint8) uint {
	if b.left -= int(n); b.left < 0 {
		return 0
	}
	return uint(littleEndian(b.stream[b.left>>3:])>>(b.left&7)) & (1<<n - 1)
}

// parse returns the sequences of s, which has at least one. They are valid until the next call.
func (p *parser) parse(s *section) ([]sequence, error) {
	if len(s.stream) == 0 || s.stream[len(s.stream)-1] == 0 || s.count > maxBlock/3 {
		return nil, errSequences
	}
	// The highest set bit marks where the stream starts.
	in := backward{s.stream, 8*len(s.stream) - 1 - bits.LeadingZeros8(s.stream[len(s.stream)-1])}
	var at states
	for field := range p.tables {
		p.tables[field].build(&alphabets[field], &s.tables[field].distribution)
		p.logs[field] = s.tables[field].log
		at[field] = in.read(uint8(p.logs[field]))
	}
	p.sequences = slices.Grow(p.sequences[:0], s.count)[:s.count]
	for todo := p.sequences; ; todo = todo[1:] {
		todo = todo[p.sprint(&in, &at, todo[:len(todo)-1]):]
		literal, offset, match := p.cells(at)
		todo[0].offset = offset.base + uint32(in.read(offset.extraBits))
		todo[0].match = match.base + uint32(in.read(match.extraBits))
		todo[0].literals = literal.base + uint32(in.read(literal.extraBits))
		if len(todo) == 1 {
			break
		}
		at[literalField] = uint(literal.next) + in.read(literal.stateBits)
		at[matchField] = uint(match.next) + in.read(match.stateBits)
		at[offsetField] = uint(offset.next) + in.read(offset.stateBits)
	}
	if in.left != 0 {
		return nil, errSequences
	}
	p.last = at
	return p.sequences, nil
}

func (p *parser) cells(at states) (literal, offset, match *cell) {
	return &p.tables[literalField][at[literalField]], &p.tables[offsetField][at[offsetField]], &p.tables[matchField][at[matchField]]
}

// lowBits[n] has the n lowest bits set. Loading it is cheaper than a variable shift.
var lowBits = func() (masks [256]uint32) {
	for n := range masks {
		masks[n] = 1<<n - 1
	}
	return masks
}()

// sprint is parse's inner loop, for sequences that one load of 64 bits covers.
// It stops at any other, and returns how many it decoded.
func (p *parser) sprint(in *backward, at *states, out []sequence) int {
	const wrap = 1<<maxTableLog - 1 // spares bounds checks
	stream, left := in.stream, in.left
	literal, offset, match := p.cells(*at)
	for i := range out {
		width := int(literal.stateBits) + int(offset.stateBits) + int(match.stateBits) +
			int(literal.extraBits) + int(offset.extraBits) + int(match.extraBits)
		if left < 56 || width > 56 {
			in.left = left
			return i
		}
		first := left>>3 - 7
		left -= width
		word := binary.LittleEndian.Uint64(stream[first:first+8:first+8]) >> (uint(left-8*first) & 63)

		nextOffset := (uint32(offset.next) + uint32(word)&lowBits[offset.stateBits]) & wrap
		word >>= offset.stateBits & 63
		nextMatch := (uint32(match.next) + uint32(word)&lowBits[match.stateBits]) & wrap
		word >>= match.stateBits & 63
		nextLiteral := (uint32(literal.next) + uint32(word)&lowBits[literal.stateBits]) & wrap
		word >>= literal.stateBits & 63
		s := &out[i]
		s.literals = literal.base + uint32(word)&lowBits[literal.extraBits]
		word >>= literal.extraBits & 63
		s.match = match.base + uint32(word)&lowBits[match.extraBits]
		word >>= match.extraBits & 63
		s.offset = offset.base + uint32(word)&lowBits[offset.extraBits]

		at[literalField], at[offsetField], at[matchField] = uint(nextLiteral), uint(nextOffset), uint(nextMatch)
		literal, offset, match = &p.tables[literalField][nextLiteral], &p.tables[offsetField][nextOffset], &p.tables[matchField][nextMatch]
	}
	in.left = left
	return len(out)
}

// codeLast returns the final sequence parsed, coded as a stream of its own.
func (p *parser) codeLast() (stream []byte) {
	var word uint64
	var filled uint
	put := func(value uint, width uint) {
		word |= uint64(value) << filled
		for filled += width; filled >= 8; filled -= 8 {
			stream = append(stream, byte(word))
			word >>= 8
		}
	}
	last := p.sequences[len(p.sequences)-1]
	literal, offset, match := p.cells(p.last)
	put(uint(last.literals-literal.base), uint(literal.extraBits))
	put(uint(last.match-match.base), uint(match.extraBits))
	put(uint(last.offset-offset.base), uint(offset.extraBits))
	for field := fieldCount - 1; field >= 0; field-- {
		put(p.last[field], p.logs[field])
	}
	put(1, 8-filled)
	return stream
}

// recent holds the last three distinct match offsets, newest first. Zero means not known.
type recent struct{ first, second, third uint32 }

var frameStartOffsets = recent{1, 4, 8}

func (r recent) known() bool { return r.first != 0 && r.second != 0 && r.third != 0 }

// after returns the offsets once s has run. The first of them is s's own.
func (r recent) after(s sequence) recent {
	if s.offset > 3 {
		return recent{s.offset - 3, r.first, r.second}
	}
	if s.literals == 0 {
		s.offset++
	}
	switch s.offset {
	case 1:
		return r
	case 2:
		return recent{r.second, r.first, r.third}
	case 3:
		return recent{r.third, r.first, r.second}
	}
	return recent{max(r.first, 1) - 1, r.first, r.second}
}
