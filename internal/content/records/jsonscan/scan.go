// Package jsonscan validates JSON objects and finds fields in them, in one pass
// and without copying.
//
// It accepts RFC 8259, and also NaN, Infinity and -Infinity, which Python's
// json module writes. It does not check that strings are UTF-8.
package jsonscan

import (
	"encoding/binary"
	"math/bits"
)

// MaxDepth is how deeply values may nest.
const MaxDepth = 10_000

// SyntaxError says where text stops being a JSON object.
type SyntaxError struct {
	Offset  int
	TooDeep bool // values nest past MaxDepth there
}

func (e *SyntaxError) Error() string {
	if e.TooDeep {
		return "values nest too deeply"
	}
	return "invalid JSON"
}

// scanner's methods take the offset at which something starts, and give the
// offset after it. On failure they give the complement of the offset at fault,
// which is negative.
type scanner struct {
	text    []byte
	depth   int
	tooDeep bool
	// selector, if not nil, is told the values of the nodes that are met.
	selector *Selector
}

// value scans any value. at is the node that it stands for, or nil.
func (s *scanner) value(i int, at *node) (end int) {
	if i >= len(s.text) {
		return ^i
	}
	switch s.text[i] {
	case '"':
		end = stringEnd(s.text, i)
	case '{', '[':
		end = s.container(i, at)
	case 't':
		end = wordEnd(s.text, i, "true")
	case 'f':
		end = wordEnd(s.text, i, "false")
	case 'n':
		end = wordEnd(s.text, i, "null")
	case 'N':
		end = wordEnd(s.text, i, "NaN")
	default:
		end = numberEnd(s.text, i)
	}
	if at != nil && end >= 0 {
		s.selector.found(at, s.text[i:end])
	}
	return end
}

// container scans an object or an array.
func (s *scanner) container(i int, at *node) int {
	if s.depth == MaxDepth {
		s.tooDeep = true
		return ^i
	}
	text := s.text
	closing := text[i] + 2 // '}' for '{', and ']' for '['
	i = skipSpace(text, i+1)
	if i < len(text) && text[i] == closing {
		return i + 1
	}
	s.depth++
	for count := 0; ; count++ {
		var child *node
		if closing == '}' {
			if i >= len(text) || text[i] != '"' {
				return ^i
			}
			end := stringEnd(text, i)
			if end < 0 {
				return end
			}
			if at != nil {
				child = s.selector.member(at, text[i+1:end-1])
			}
			i = skipSpace(text, end)
			if i >= len(text) || text[i] != ':' {
				return ^i
			}
			i = skipSpace(text, i+1)
		} else if at != nil {
			child = at.element(count)
		}
		i = s.value(i, child)
		if i < 0 {
			return i
		}
		i = skipSpace(text, i)
		switch {
		case i < len(text) && text[i] == ',':
			i = skipSpace(text, i+1)
		case i < len(text) && text[i] == closing:
			s.depth--
			return i + 1
		default:
			return ^i
		}
	}
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func skipSpace(text []byte, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}

// TrimSpace gives text without its leading JSON white space.
func TrimSpace(text []byte) []byte { return text[skipSpace(text, 0):] }

func wordEnd(text []byte, i int, word string) int {
	if end := i + len(word); end <= len(text) && string(text[i:end]) == word {
		return end
	}
	return ^i
}

func numberEnd(text []byte, i int) int {
	if text[i] == '-' {
		i++
	}
	switch {
	case i < len(text) && text[i] == 'I':
		return wordEnd(text, i, "Infinity")
	case i < len(text) && text[i] == '0':
		i++
	default:
		i = digitsEnd(text, i)
	}
	if i >= 0 && i < len(text) && text[i] == '.' {
		i = digitsEnd(text, i+1)
	}
	if i >= 0 && i < len(text) && text[i]|0x20 == 'e' {
		i++
		if i < len(text) && (text[i] == '+' || text[i] == '-') {
			i++
		}
		i = digitsEnd(text, i)
	}
	return i
}

func digitsEnd(text []byte, i int) int {
	end := i
	for end < len(text) && text[end]-'0' < 10 {
		end++
	}
	if end == i {
		return ^i
	}
	return end
}

// vectorSize is how many bytes the assembly takes at once. It looks at one more.
const vectorSize = 32

func stringEnd(text []byte, i int) int {
	// A key or a short value ends before the assembly would repay its call.
	i++
	i += ordinary(text[i:min(i+vectorSize/2, len(text))])
	for i < len(text) {
		switch c := text[i]; {
		case c == '"':
			return i + 1
		case c < ' ':
			return ^i
		case c != '\\' && hasVectors && len(text)-i > vectorSize:
			i += skipVectors(text[i:])
		case c != '\\':
			i += ordinary(text[i:])
		case i+1 < len(text) && escapes[text[i+1]] != 0:
			i += 2
		case codeUnit(text[i:]) >= 0:
			i += len(`\u0000`)
		default:
			return ^i
		}
	}
	return ^i
}

// ordinary counts the leading bytes that stand for themselves in a JSON string:
// all but quotes, backslashes and control characters.
func ordinary(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i := 0
	for ; i+8 <= len(text); i += 8 {
		// Flipping bit 1 turns a quote into 0x20 and keeps control characters
		// below that, so one subtraction finds both. A borrow can mark a byte
		// wrongly, but only after one that is marked rightly.
		word := binary.LittleEndian.Uint64(text[i : i+8])
		marks := ((word ^ 2*ones - 0x21*ones) | (word ^ '\\'*ones - ones)) &^ word & highs
		if marks != 0 {
			return i + bits.TrailingZeros64(marks)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}
