//go:build !amd64 || purego

package escape

import "encoding/binary"

// findEscapes gives a bit for each byte that JSON escapes.
func findEscapes(s *[stride]byte) (found uint64) {
	const ones = 0x0101010101010101
	for i := 0; i < stride; i += 8 {
		word := binary.LittleEndian.Uint64(s[i:])
		low := word & (0x7f * ones)
		// Flipping bit 1 puts the quote just above the control characters. Each
		// sum carries into the top bit of a byte that needs no escape.
		plain := ((low^0x02*ones)+0x5f*ones)&((low^'\\'*ones)+0x7f*ones) | word
		found |= (^plain & (0x80 * ones)) * 0x0002040810204081 >> 56 << i
	}
	return found
}
