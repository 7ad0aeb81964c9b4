package zstd

import "encoding/binary"

// fastLoop is parse's inner loop, and most of the cost of marking. It decodes
// sequences that one load of 64 bits covers, stops at any other, and returns
// how many it wrote. Each is followed by another, whose states it reads.
var fastLoop = portableFastLoop

// lowBits[n] has the n lowest bits set. Loading it is cheaper than a variable shift.
var lowBits = func() (masks [256]uint32) {
	for n := range masks {
		masks[n] = 1<<n - 1
	}
	return masks
}()

func portableFastLoop(tables *[fieldCount]table, in *backward, at *states, out []sequence) int {
	const wrap = 1<<maxTableLog - 1 // spares bounds checks
	for i := range out {
		literal, offset, match := &tables[literalField][at[literalField]&wrap],
			&tables[offsetField][at[offsetField]&wrap], &tables[matchField][at[matchField]&wrap]
		width := int(literal.stateBits) + int(offset.stateBits) + int(match.stateBits) +
			int(literal.extraBits) + int(offset.extraBits) + int(match.extraBits)
		if in.left < 56 || width > 56 {
			return i
		}
		first := in.left>>3 - 7
		in.left -= width
		word := binary.LittleEndian.Uint64(in.stream[first:first+8:first+8]) >> (uint(in.left-8*first) & 63)

		// The fields come out in reverse, from the bottom of the word.
		at[offsetField] = uint(offset.next) + uint(uint32(word)&lowBits[offset.stateBits])
		word >>= offset.stateBits & 63
		at[matchField] = uint(match.next) + uint(uint32(word)&lowBits[match.stateBits])
		word >>= match.stateBits & 63
		at[literalField] = uint(literal.next) + uint(uint32(word)&lowBits[literal.stateBits])
		word >>= literal.stateBits & 63
		s := &out[i]
		s.literals = literal.base + uint32(word)&lowBits[literal.extraBits]
		word >>= literal.extraBits & 63
		s.match = match.base + uint32(word)&lowBits[match.extraBits]
		word >>= match.extraBits & 63
		s.offset = offset.base + uint32(word)&lowBits[offset.extraBits]
	}
	return len(out)
}
