package text

import (
	"bytes"
	"encoding/binary"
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

// special sets the top bit of the first of eight bytes that needs an escape, and
// of none before it. Flipping bit 1 puts the quote just above the controls.
func special(word uint64) uint64 {
	const ones = 0x0101010101010101
	return (((word ^ 0x02*ones) - 0x21*ones) | ((word ^ '\\'*ones) - ones)) &^ word & (0x80 * ones)
}

// appendEscaped appends the inside of a JSON string. Most of the time that it
// takes to show a corpus goes here, so it copies and tests 16 bytes at a time.
func appendEscaped(dst, s []byte) []byte {
	const digits = "0123456789abcdef"
	n := len(dst)
	dst = slices.Grow(dst, 6*len(s))[:n+6*len(s)]
	for i := 0; i < len(s); {
		if i+16 <= len(s) {
			block := (*[16]byte)(s[i:])
			*(*[16]byte)(dst[n:]) = *block
			low, high := special(binary.LittleEndian.Uint64(block[:])), special(binary.LittleEndian.Uint64(block[8:]))
			if low|high == 0 {
				i, n = i+16, n+16
				continue
			}
			plain := bits.TrailingZeros64(low) / 8
			if low == 0 {
				plain += bits.TrailingZeros64(high) / 8
			}
			i, n = i+plain, n+plain
		}
		b := s[i]
		i++
		switch letter := escapes[b]; letter {
		case 0:
			dst[n] = b
			n++
		case 'u':
			n += copy(dst[n:], []byte{'\\', 'u', '0', '0', digits[b>>4], digits[b&15]})
		default:
			dst[n], dst[n+1] = '\\', letter
			n += 2
		}
	}
	return dst[:n]
}
