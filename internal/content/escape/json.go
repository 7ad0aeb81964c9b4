// Package escape writes text inside a JSON string, inside a cell of CSV, or on
// one line. Each function appends to dst, and works byte by byte: text may be cut
// anywhere, and whether it is UTF-8 is the caller's concern.
//
// Its output is part of the identity of every file that is written with it.
package escape

import (
	"math/bits"
	"slices"
)

const (
	// stride is how many bytes are searched and copied at once.
	stride = 64
	// short is the most bytes for which a plain loop beats a search.
	short = 24
	// long is the most bytes that are given room for the worst case at once.
	long = 8 << 10
)

// letters gives the letter after the backslash, for the bytes that JSON escapes.
type letters [256]byte

func newLetters(controls string) *letters {
	l := &letters{'"': '"', '\\': '\\'}
	copy(l[:], controls)
	return l
}

var (
	usualLetters = newLetters("uuuuuuuubtnufruuuuuuuuuuuuuuuuuu")
	fewerLetters = newLetters("uuuuuuuuutnuuruuuuuuuuuuuuuuuuuu")
)

// JSON appends the inside of a JSON string. It may write over dst's spare
// capacity, and may allocate unless that is six times len(s) and 64 bytes more.
func JSON(dst, s []byte) []byte { return usualLetters.escape(dst, s) }

// JSONWithoutBF is JSON with \u0008 and \u000c in place of \b and \f, as the
// released files of a manifest's `csv` have them.
func JSONWithoutBF(dst, s []byte) []byte { return fewerLetters.escape(dst, s) }

// escape takes much of the time that it takes to show a corpus, so it avoids
// branches that depend on the text: it copies a whole stride after each escape,
// and then writes over the excess.
func (l *letters) escape(dst, s []byte) []byte {
	if len(s) <= short && !holdsAny(s, (*[256]byte)(l)) {
		return append(dst, s...)
	}
	if len(s) > long {
		dst = slices.Grow(dst, len(s)+5*long+stride)
		for ; len(s) > long; s = s[long:] {
			dst = l.escape(dst, s[:long])
		}
	}
	n := len(dst)
	dst = slices.Grow(dst, 6*len(s)+stride)[:n+6*len(s)+stride]
	for ; len(s) >= 2*stride; s = s[stride:] {
		n = l.escapeStride(dst, n, (*[2 * stride]byte)(s), stride)
	}
	var padded [3 * stride]byte
	for i, size := 0, copy(padded[:], s); i < size; i += stride {
		n = l.escapeStride(dst, n, (*[2 * stride]byte)(padded[i:]), min(size-i, stride))
	}
	return dst[:n]
}

// holdsAny reports whether s has a byte whose mark is not 0.
func holdsAny(s []byte, marks *[256]byte) bool {
	var found byte
	for _, b := range s {
		found |= marks[b]
	}
	return found != 0
}

// escapeStride writes the first size bytes of s at dst[n:], and gives where they end.
func (l *letters) escapeStride(dst []byte, n int, s *[2 * stride]byte, size int) int {
	const digits = "0123456789abcdef"
	found := findEscapes((*[stride]byte)(s[:]))
	copyStride(dst[n:], s[:])
	for found &= 1<<uint(size) - 1; found != 0; found &= found - 1 {
		i := bits.TrailingZeros64(found) % stride
		letter := l[s[i]]
		dst[n+i], dst[n+i+1] = '\\', letter
		n++
		if letter == 'u' {
			n += copy(dst[n+i+1:], []byte{'0', '0', digits[s[i]>>4], digits[s[i]&15]})
		}
		copyStride(dst[n+i+1:], s[i+1:])
	}
	return n + size
}

// copyStride goes through a variable, which compiles to a few moves and no call.
func copyStride(dst, src []byte) {
	block := [stride]byte(src)
	*(*[stride]byte)(dst) = block
}
