package text

import (
	"bytes"
	"encoding/json"
	"iter"

	"dsfs/internal/content/records/jsonscan"
)

// compact puts the text of a JSON column on one line, if it is JSON. The other
// functions of this file take what it gives, or a value within that.
func (w *Writer) compact(text []byte) (_ []byte, ok bool) {
	text = w.valid(text)
	var compact bytes.Buffer
	if json.Compact(&compact, text) != nil {
		return text, false
	}
	return compact.Bytes(), true
}

// typeOf tells a JSON value's type by its first byte.
func typeOf(value []byte) Type {
	switch value[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	case '"':
		return String
	case '{', '[':
		return Nested
	}
	return Number
}

// unquote gives the text of a JSON string, which may share its memory.
func unquote(quoted []byte) []byte {
	inside := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(inside, '\\') < 0 {
		return inside
	}
	text := make([]byte, len(inside)+jsonscan.MinRoom)
	written, _ := jsonscan.Unescape(text, inside, false)
	return text[:written]
}

// itemsOf yields the values of a JSON array, with their numbers.
func itemsOf(array []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		// Each item is followed by one byte: a comma, or the closing bracket.
		rest := array[1:]
		for n := 0; len(rest) > 1; n++ {
			end, err := jsonscan.ScanValue(rest)
			if err != nil || !yield(n, rest[:end]) {
				return
			}
			rest = rest[end+1:]
		}
	}
}
