package text

import (
	"encoding/binary"
	"math/bits"
)

// Tables of numbers spend most of their time on digits, so these are made eight
// at a time, and with no copy.

const asciiZeros = 0x3030303030303030

// eightDigits gives the digits of n, which is below 1e8, one in each byte from the
// lowest. Each step halves the width of the lanes: it divides them by 100 or by 10
// with a multiplication, and puts each remainder beside its quotient.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f000f000f000f
	return tens | (twos-10*tens)<<8
}

// appendPadded writes n with zeros before it, up to so many digits, which is at least 1.
func appendPadded(dst []byte, n uint64, digits int) []byte {
	if n >= 1e8 || digits > 8 {
		dst = appendPadded(dst, n/1e8, max(digits-8, 1))
		return binary.LittleEndian.AppendUint64(dst, eightDigits(n%1e8)|asciiZeros)
	}
	all := eightDigits(n)
	unused := min(bits.TrailingZeros64(all)/8, 8-digits)
	dst = binary.LittleEndian.AppendUint64(dst, (all|asciiZeros)>>(8*unused&63))
	return dst[:len(dst)-unused]
}

func appendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return appendPadded(append(dst, '-'), -uint64(n), 1)
	}
	return appendPadded(dst, uint64(n), 1)
}
