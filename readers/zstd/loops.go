package zstd

import "encoding/binary"

// innerLoops is the code in which a decoder spends its time.
type innerLoops struct {
	// decodeOne writes up to n sequences after a lane's out, and returns how many.
	// It stops before one that is wider than maxFastWidth. n is at most safe().
	decodeOne func(l *lane, n int) int
	// decodeTwo, unless it is nil, does the same for two lanes, taking turns. It
	// returns the sum of their counts.
	decodeTwo func(l *[2]lane, n int) int
	// sum adds up the lengths. It may overwrite the slack after the sequences.
	sum func(sequences []sequence) (literals, matched int)
	// execute runs at least one sequence, and reports whether all offsets were sound.
	execute func(p *pass) bool
}

var portableLoops = innerLoops{decodeOne: decodePortable, sum: sumPortable, execute: executePortable}

// loops is the fastest that the processor can run.
var loops = portableLoops

// lowBits[n] has the n lowest bits set. Loading it is cheaper than a variable shift.
var lowBits = func() (masks [256]uint32) {
	for n := range masks {
		masks[n] = 1<<n - 1
	}
	return masks
}()

func decodePortable(l *lane, n int) int {
	out := l.out[len(l.out):][:n]
	for i := range out {
		literal := l.tables[literalField][l.states[literalField]&stateMask]
		offset := l.tables[offsetField][l.states[offsetField]&stateMask]
		match := l.tables[matchField][l.states[matchField]&stateMask]
		width := int(uint8(literal + offset + match))
		if width > maxFastWidth {
			return i
		}
		first := l.left>>3 - 7
		l.left -= width
		word := binary.LittleEndian.Uint64(l.stream[first:first+8:first+8]) >> (uint(l.left-8*first) & 63)
		// The fields come out in reverse, from the bottom of the word.
		take := func(bits uint8) uint32 {
			value := uint32(word) & lowBits[bits]
			word >>= bits & 63
			return value
		}
		l.states[offsetField] = offset.next() + int(take(offset.stateBits()))
		l.states[matchField] = match.next() + int(take(match.stateBits()))
		l.states[literalField] = literal.next() + int(take(literal.stateBits()))
		s := &out[i]
		s.literals = literal.base() + uint16(take(literal.extraBits()))
		s.match = match.base() + uint16(take(match.extraBits()))
		value := lowBits[offset.extraBits()] + 1 + take(offset.extraBits())
		if value > 3 {
			l.offsets[2] = l.offsets[1]
			l.offsets[1] = l.offsets[0]
			l.offsets[0] = value - 3
		} else if value > 1 || s.literals == 0 {
			l.offsets = l.offsets.after(value, int(s.literals))
		}
		s.offset = l.offsets[0]
	}
	return n
}

func sumPortable(sequences []sequence) (literals, matched int) {
	for _, s := range sequences {
		literals += int(s.literals)
		matched += int(s.match)
	}
	return literals, matched
}

func executePortable(p *pass) bool {
	ring := p.ring[:cap(p.ring)]
	literals := p.literals
	at := p.at
	taken := 0
	for _, s := range p.sequences {
		// Most lengths are short, and copying a fixed size needs no call.
		count := int(s.literals)
		*(*[16]byte)(ring[at : at+16 : at+16]) = [16]byte(literals[taken : taken+16 : taken+16])
		if count > 16 {
			copy(ring[at:at+count], literals[taken:])
		}
		at += count
		taken += count

		offset := int(s.offset)
		if offset > p.sure {
			offset = int(p.fixes.apply(s.offset))
			if offset > p.window || offset > at-p.origin {
				return false
			}
		}
		from := at - offset
		from += p.lap & (from >> 63) // a lap further on if it is negative
		match := int(s.match)
		switch {
		case offset == 0:
			return false
		case offset < match: // it overlaps its own output, so each copy doubles the pattern
			for n := 0; n < match; {
				n += copy(ring[at+n:at+match], ring[from:at+n])
			}
		case match > 32:
			copy(ring[at:at+match], ring[from:])
		default:
			source := ring[from : from+32 : from+32]
			low := [16]byte(source)
			high := [16]byte(source[16:])
			to := ring[at : at+32 : at+32]
			*(*[16]byte)(to) = low
			*(*[16]byte)(to[16:]) = high
		}
		at += match
	}
	p.at = at
	p.taken = taken
	return true
}
