package text

import (
	"bytes"
	"math/bits"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// valid gives s, with U+FFFD for whatever is not UTF-8.
func (w *Writer) valid(s []byte) []byte {
	if utf8.Valid(s) {
		return s
	}
	w.Replaced = true
	s, _ = unicode.UTF8.NewDecoder().Bytes(s) // it replaces, and never fails
	return s
}

// troublesome is 1 for each byte that some format has to check, quote or escape.
var troublesome = func() (marks [256]byte) {
	for b := range marks {
		if escapes[b] != 0 || b == ',' || b >= utf8.RuneSelf {
			marks[b] = 1
		}
	}
	return marks
}()

// isSimple reports whether s is short and can be written as it is.
func isSimple(s []byte) bool {
	if len(s) == 0 || len(s) > 32 {
		return false
	}
	var trouble byte
	for _, b := range s {
		trouble |= troublesome[b]
	}
	return trouble == 0
}

// key gives a name as it stands before its value in an object.
func key(name string) []byte {
	return append(appendEscaped([]byte{'"'}, new(Writer).valid([]byte(name))), '"', ':')
}

func (w *Writer) jsonString(s []byte) {
	w.byte('"')
	w.pieces(s, appendEscaped)
	w.byte('"')
}

// csvText quotes s if it must. An empty string is quoted to tell it from null.
func (w *Writer) csvText(s []byte) {
	has := func(b byte) bool { return bytes.IndexByte(s, b) >= 0 }
	if len(s) > 0 && !has(',') && !has('"') && !has('\n') && !has('\r') {
		w.pieces(s, appendPlain)
		return
	}
	w.byte('"')
	w.pieces(s, appendQuoted)
	w.byte('"')
}

func appendPlain(dst, s []byte) []byte { return append(dst, s...) }

// appendQuoted doubles each quote.
func appendQuoted(dst, s []byte) []byte {
	for {
		i := bytes.IndexByte(s, '"')
		if i < 0 {
			return append(dst, s...)
		}
		dst, s = append(append(dst, s[:i+1]...), '"'), s[i+1:]
	}
}

// appendUnbroken turns each CR and LF into a space.
func appendUnbroken(dst, s []byte) []byte {
	dst = append(dst, s...)
	for _, lineBreak := range [...]byte{'\n', '\r'} {
		rest := dst[len(dst)-len(s):]
		for i := bytes.IndexByte(rest, lineBreak); i >= 0; i = bytes.IndexByte(rest, lineBreak) {
			rest[i], rest = ' ', rest[i+1:]
		}
	}
	return dst
}

// escapes gives the letter after the backslash, for the bytes that JSON escapes.
var escapes = func() (letters [256]byte) {
	copy(letters[:], "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu")
	letters['"'], letters['\\'] = '"', '\\'
	return letters
}()

// stride is how many bytes are searched and copied at once.
const stride = 64

// appendEscaped appends the inside of a JSON string. Much of the time that it
// takes to show a corpus goes here, so it avoids branches that depend on the
// text: it copies a whole stride after each escape, and then writes over the excess.
func appendEscaped(dst, s []byte) []byte {
	n := len(dst)
	dst = slices.Grow(dst, 6*len(s)+stride)[:n+6*len(s)+stride]
	for ; len(s) >= 2*stride; s = s[stride:] {
		n = escapeStride(dst, n, (*[2 * stride]byte)(s), stride)
	}
	var padded [3 * stride]byte
	for i, size := 0, copy(padded[:], s); i < size; i += stride {
		n = escapeStride(dst, n, (*[2 * stride]byte)(padded[i:]), min(size-i, stride))
	}
	return dst[:n]
}

// escapeStride writes the first size bytes of s at dst[n:], and gives where they end.
func escapeStride(dst []byte, n int, s *[2 * stride]byte, size int) int {
	const digits = "0123456789abcdef"
	found := findEscapes((*[stride]byte)(s[:]))
	copyStride(dst[n:], s[:])
	for found &= 1<<uint(size) - 1; found != 0; found &= found - 1 {
		i := bits.TrailingZeros64(found) % stride
		letter := escapes[s[i]]
		dst[n+i], dst[n+i+1] = '\\', letter
		if n++; letter == 'u' {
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
