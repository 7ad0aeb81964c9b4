package zstd

import (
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
	in        backward
	at        states // after parse, those of the final sequence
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
	p.in = backward{s.stream, 8*len(s.stream) - 1 - bits.LeadingZeros8(s.stream[len(s.stream)-1])}
	in, at := &p.in, &p.at
	for field := range p.tables {
		p.tables[field].build(&alphabets[field], &s.tables[field].distribution)
		p.logs[field] = s.tables[field].log
		at[field] = in.read(uint8(p.logs[field]))
	}
	p.sequences = slices.Grow(p.sequences[:0], s.count)[:s.count]
	for todo := p.sequences; ; todo = todo[1:] {
		todo = todo[fastLoop(&p.tables, &p.in, &p.at, todo[:len(todo)-1]):]
		literal, offset, match := p.cells()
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
	return p.sequences, nil
}

func (p *parser) cells() (literal, offset, match *cell) {
	at := &p.at
	return &p.tables[literalField][at[literalField]], &p.tables[offsetField][at[offsetField]], &p.tables[matchField][at[matchField]]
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
	literal, offset, match := p.cells()
	put(uint(last.literals-literal.base), uint(literal.extraBits))
	put(uint(last.match-match.base), uint(match.extraBits))
	put(uint(last.offset-offset.base), uint(offset.extraBits))
	for field := fieldCount - 1; field >= 0; field-- {
		put(p.at[field], p.logs[field])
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
	if r.first <= 1 { // unknown stays so, and the library takes 1 for an offset of 0
		return recent{r.first, r.first, r.second}
	}
	return recent{r.first - 1, r.first, r.second}
}
