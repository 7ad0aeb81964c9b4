package records

import (
	"bytes"
	"unicode/utf8"

	"dsfs/internal/content/records/jsonscan"
)

// kind says how a value's bytes are to be read.
type kind uint8

const (
	missing     kind = iota
	plainString      // UTF-8 as it stands
	lossyString      // bytes, some of which are not UTF-8
	jsonString       // a JSON string, with its quotes
	jsonNull
	jsonBool
	jsonNumber
	jsonNested // an object or an array
)

// value is one field of a record. It points into the source's buffer.
type value struct {
	kind kind
	raw  []byte
}

// jsonValue takes validated JSON text, or nil.
func jsonValue(text []byte) value {
	if text == nil {
		return value{}
	}
	switch text[0] {
	case '"':
		return value{jsonString, text}
	case 'n':
		return value{jsonNull, text}
	case 't', 'f':
		return value{jsonBool, text}
	case '{', '[':
		return value{jsonNested, text}
	}
	return value{jsonNumber, text}
}

func bytesValue(text []byte) value {
	if utf8.Valid(text) {
		return value{plainString, text}
	}
	return value{lossyString, text}
}

func (v value) isString() bool {
	return v.kind == plainString || v.kind == lossyString || v.kind == jsonString
}

func (v value) isNull() bool { return v.kind == missing || v.kind == jsonNull }

// text reads a value as text: a string bare, and anything else as compact JSON.
// It comes in pieces, so that a long value is never copied whole.
type text struct {
	kind    kind
	rest    []byte
	scratch []byte
}

// text may use scratch for its pieces.
func (v value) text(scratch []byte) text {
	if v.kind == jsonString {
		return text{v.kind, v.raw[1 : len(v.raw)-1], scratch}
	}
	return text{v.kind, v.raw, scratch}
}

func (t *text) more() bool { return len(t.rest) > 0 }

var replacement = []byte(string(utf8.RuneError))

// next gives a piece that is valid until the next call. It may end inside a character.
func (t *text) next() (piece []byte) {
	switch t.kind {
	case jsonString:
		switch n := bytes.IndexByte(t.rest, '\\'); {
		case n < 0:
			piece, t.rest = t.rest, nil
		case n >= scratchSize:
			piece, t.rest = t.rest[:n], t.rest[n:]
		default:
			written, read := jsonscan.Unescape(t.scratch, t.rest, false)
			piece, t.rest = t.scratch[:written], t.rest[read:]
		}
	case jsonNested:
		piece, t.rest = jsonscan.CutSpace(t.rest)
	case lossyString:
		n := validLength(t.rest)
		piece = t.rest[:n]
		if n == 0 {
			// As Unicode advises, and Python does, one U+FFFD stands for all the
			// bytes that could have begun a character.
			piece = replacement
			for n = 1; n < len(t.rest) && !utf8.FullRune(t.rest[:n+1]); {
				n++
			}
		}
		t.rest = t.rest[n:]
	default:
		piece, t.rest = t.rest, nil
	}
	return piece
}

// validLength counts the leading bytes that are UTF-8.
func validLength(text []byte) int {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
	return len(text)
}
