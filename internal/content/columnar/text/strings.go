package text

import (
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/escape"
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

// stringOf is valid for a value of a String field. One that was only taken for
// text may hold other data after all, which U+FFFD would destroy.
func (w *Writer) stringOf(field *column.Field, s []byte) []byte {
	if field.Undeclared && w.err == nil && !utf8.Valid(s) {
		w.err = fmt.Errorf("%w: the column %q has no type, and holds both text and other bytes; "+
			"name it as FIELD:binary for base64, or as FIELD:string for text", fault.ErrUnsupported, field.Name)
	}
	return w.valid(s)
}

// troublesome is 1 for each byte that some format has to check, quote or escape.
var troublesome = func() (marks [256]byte) {
	for b := range marks {
		if b < ' ' || b == '"' || b == '\\' || b == ',' || b >= utf8.RuneSelf {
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
	return append(escape.JSON([]byte{'"'}, new(Writer).valid([]byte(name))), '"', ':')
}

func (w *Writer) jsonString(s []byte) {
	w.byte('"')
	w.pieces(s, escape.JSON)
	w.byte('"')
}

// csvText quotes s if it must. An empty string is quoted to tell it from null.
func (w *Writer) csvText(s []byte) {
	if len(s) > 0 && !escape.NeedsQuotes(s) {
		w.pieces(s, appendPlain)
		return
	}
	w.byte('"')
	w.pieces(s, escape.CSV)
	w.byte('"')
}

func appendPlain(dst, s []byte) []byte { return append(dst, s...) }
