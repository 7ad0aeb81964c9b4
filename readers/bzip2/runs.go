package bzip2

import (
	"encoding/binary"
	"hash/crc32"
	"iter"
	"math/bits"
)

// In a block's text, four equal bytes are followed by a count of how many more
// there are. A block can thus give 46 MB, so its output comes in parts.
const (
	runStart = 4
	// maxStep is the most that one step of expand writes.
	maxStep = 8 + runStart + 255 + 8
)

// output yields the block's decoded bytes in parts, each valid until the next.
func (b *block) output() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if b.whole != nil {
			yield(b.whole)
			return
		}
		for text := b.text; len(text) > 0; {
			written, read := expand(b.scratch[:], text)
			if read == len(b.text) {
				b.whole = b.scratch[:written]
			}
			text = text[read:]
			if !yield(b.scratch[:written]) {
				return
			}
		}
	}
}

// expand writes out the runs of text until it ends or out is nearly full.
func expand(out, text []byte) (written, read int) {
	const everyByte = 0x0101010101010101
	for read < len(text) && written+maxStep <= len(out) {
		// Copy up to the next run, trying eight places at a time.
		for read+8+runStart <= len(text) && written+maxStep+8 <= len(out) {
			near := text[read : read+8+runStart]
			word := binary.LittleEndian.Uint64(near)
			binary.LittleEndian.PutUint64(out[written:written+8], word)
			differs := (word ^ binary.LittleEndian.Uint64(near[1:])) |
				(word ^ binary.LittleEndian.Uint64(near[2:])) |
				(word ^ binary.LittleEndian.Uint64(near[3:]))
			// The lowest bit of this marks the lowest byte of differs that is 0.
			if runs := (differs - everyByte) &^ differs & (everyByte << 7); runs != 0 {
				before := bits.TrailingZeros64(runs) / 8
				read, written = read+before, written+before
				break
			}
			read, written = read+8, written+8
		}

		value := text[read]
		word := everyByte * uint64(value)
		if read+runStart >= len(text) || binary.LittleEndian.Uint32(text[read:]) != uint32(word) {
			out[written] = value
			read, written = read+1, written+1
			continue
		}
		length := runStart + int(text[read+runStart])
		for i := 0; i < length; i += 8 {
			binary.LittleEndian.PutUint64(out[written+i:], word)
		}
		read, written = read+runStart+1, written+length
	}
	return written, read
}

// checksum returns the CRC of a new text's output.
//
// It is the usual CRC-32 with every byte's bits in the other order. Reversing
// them first lets the processor's instructions for the usual one do the work.
func (b *block) checksum() uint32 {
	b.whole = nil
	var crc uint32
	reversed := b.reversed[:]
	for p := range b.output() {
		for len(p) > 0 {
			n := min(len(p), len(reversed))
			reverseBits(reversed[:n], p[:n])
			crc = crc32.Update(crc, crc32.IEEETable, reversed[:n])
			p = p[n:]
		}
	}
	return bits.Reverse32(crc)
}

// reverseBits copies src to dst with the bits of each byte reversed.
func reverseBits(dst, src []byte) {
	i := 0
	for ; i+8 <= len(src); i += 8 {
		binary.LittleEndian.PutUint64(dst[i:i+8], bits.Reverse64(binary.BigEndian.Uint64(src[i:i+8])))
	}
	for ; i < len(src); i++ {
		dst[i] = bits.Reverse8(src[i])
	}
}
