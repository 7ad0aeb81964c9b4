package jsonscan

import (
	"bytes"
	"iter"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapes maps the letter after a backslash to its meaning, for all but \u.
var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// hexDigits maps a digit to its value, and any other byte to -1.
var hexDigits = func() (values [256]int8) {
	for c := range values {
		values[c] = int8(max(strings.IndexByte("0123456789abcdef", byte(c)), strings.IndexByte("0123456789ABCDEF", byte(c))))
	}
	return values
}()

// codeUnit gives the number in the \uXXXX that text starts with. It is negative
// if there is none.
func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	return rune(hexDigits[text[2]])<<12 | rune(hexDigits[text[3]])<<8 | rune(hexDigits[text[4]])<<4 | rune(hexDigits[text[5]])
}

// MinRoom is the least room in which Unescape makes progress.
const MinRoom = utf8.UTFMax

// Unescape decodes as much as fits in dst of src, the inside of a validated
// string. Half a surrogate pair becomes U+FFFD. With oneLine, each CR and LF
// becomes a space.
func Unescape(dst, src []byte, oneLine bool) (written, read int) {
	lf, cr := byte('\n'), byte('\r')
	if oneLine {
		lf, cr = ' ', ' '
	}
	for read < len(src) && written+MinRoom <= len(dst) {
		if src[read] != '\\' {
			if hasVectors && min(len(src)-read, len(dst)-written) > vectorSize {
				w, r := unescapeVectors(dst[written:], src[read:], lf, cr)
				written, read = written+w, read+r
				continue
			}
			run := src[read:min(len(src), read+len(dst)-written)]
			if n := bytes.IndexByte(run, '\\'); n >= 0 {
				run = run[:n]
			}
			written += copy(dst[written:], run)
			read += len(run)
			continue
		}
		r, size := rune(escapes[src[read+1]]), 2
		if r == 0 {
			r = codeUnit(src[read:])
			size = 6
			if utf16.IsSurrogate(r) {
				r = utf16.DecodeRune(r, codeUnit(src[read+6:]))
				if r != utf8.RuneError {
					size = 12
				}
			}
		}
		if oneLine && (r == '\n' || r == '\r') {
			r = ' '
		}
		written += utf8.EncodeRune(dst[written:], r)
		read += size
	}
	return written, read
}

// CutSpace splits validated JSON around its first white space outside a string.
// Repeating it on rest gives the compact form, piece by piece.
func CutSpace(text []byte) (piece, rest []byte) {
	i := 0
	for i < len(text) && !isSpace(text[i]) {
		if text[i] == '"' {
			i = stringEnd(text, i)
		} else {
			i++
		}
	}
	return text[:i], TrimSpace(text[i:])
}

// Members yields the keys and the values of a validated object, as JSON text.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		scan := scanner{text: object}
		// i is at the brace, and then at each comma.
		for i := skipSpace(object, 0); object[i] != '}'; {
			i = skipSpace(object, i+1)
			if object[i] == '}' {
				return
			}
			keyEnd := stringEnd(object, i)
			start := skipSpace(object, skipSpace(object, keyEnd)+1)
			end := scan.value(start, nil)
			if !yield(object[i:keyEnd], object[start:end]) {
				return
			}
			i = skipSpace(object, end)
		}
	}
}

// Extent finds where an object, an array or a string ends, in text that comes in pieces.
// It validates nothing. The zero value is ready for the value's first byte.
type Extent struct {
	depth             int
	inString, escaped bool
}

// End gives the offset in piece just after the value's end, or -1 if it goes on.
func (e *Extent) End(piece []byte) int {
	for i := 0; i < len(piece); i++ {
		if e.inString && !e.escaped {
			i += ordinary(piece[i:])
			if i == len(piece) {
				break
			}
		}
		switch c := piece[i]; {
		case e.escaped:
			e.escaped = false
		case c == '"':
			e.inString = !e.inString
			if !e.inString && e.depth == 0 {
				return i + 1
			}
		case e.inString:
			e.escaped = c == '\\'
		case c == '{' || c == '[':
			e.depth++
		case c == '}' || c == ']':
			e.depth--
			if e.depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}
