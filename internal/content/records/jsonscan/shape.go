package jsonscan

import (
	"bytes"
	"errors"
)

// Shape says how a file holds its records. Its values are stored in indexes, so
// they cannot change.
type Shape uint8

// The shapes.
const (
	// Lines has one value on each line. Text that is not JSON has this shape too.
	Lines Shape = iota
	// Array is one array, whose elements are the records.
	Array
	// Sequence has objects that are spread over several lines, or that share a line.
	Sequence
)

var bom = []byte("\uFEFF")

// ShapeOf tells the shape of a file from its first bytes. whole says that they
// are all of it.
func ShapeOf(head []byte, whole bool) Shape {
	text := TrimSpace(bytes.TrimPrefix(head, bom))
	if bytes.HasPrefix(text, []byte{'['}) {
		return arrayShape(text, whole)
	}
	for bytes.HasPrefix(text, []byte{'{'}) {
		end, err := ScanValue(text)
		if err != nil {
			if !whole && IsCut(err, text) && spansLines(text) {
				return Sequence
			}
			return Lines
		}
		rest := TrimSpace(text[end:])
		gap := text[end : len(text)-len(rest)]
		sharesLine := bytes.HasPrefix(rest, []byte{'{'}) && bytes.IndexByte(gap, '\n') < 0
		if sharesLine || spansLines(text[:end]) {
			return Sequence
		}
		text = bytes.TrimPrefix(rest, bom)
	}
	return Lines
}

// arrayShape tells one array from a file that has a list on each of its lines.
func arrayShape(text []byte, whole bool) Shape {
	end, err := ScanValue(text)
	if err != nil {
		startsObject := bytes.HasPrefix(TrimSpace(text[1:]), []byte{'{'})
		if startsObject || (!whole && IsCut(err, text)) {
			return Array
		}
		return Lines
	}
	if spansLines(text[:end]) || len(TrimSpace(text[end:])) == 0 {
		return Array
	}
	return Lines
}

// spansLines reports whether text has more than one line that is not blank.
func spansLines(text []byte) bool { return bytes.IndexByte(bytes.TrimSpace(text), '\n') >= 0 }

// ScanValue validates the value of any kind that text starts with, and gives the
// offset after it. Any error is a *SyntaxError.
func ScanValue(text []byte) (end int, err error) {
	scan := scanner{text: text}
	end = scan.value(0, nil)
	if end < 0 {
		return 0, &SyntaxError{Offset: ^end, TooDeep: scan.tooDeep}
	}
	return end, nil
}

// IsCut reports whether the error of scanning text might go away if there were more text.
func IsCut(err error, text []byte) bool {
	const longestWord = len("-Infinity")
	syntax, ok := errors.AsType[*SyntaxError](err)
	return ok && !syntax.TooDeep && syntax.Offset+longestWord >= len(text)
}
