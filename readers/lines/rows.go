package lines

import (
	"bytes"
	"strings"

	"dsfs/readers/csv"
)

// Rows tells which LFs end a row of CSV, by the rules of Python's csv module: a
// quote opens a field only at the field's start, and two in a quoted field are one.
type Rows struct {
	separators string
	quoted     bool
	// previous is the byte before the next piece. A closing quote counts as a
	// separator, since a quote right after either starts quoted text.
	previous byte
}

// NewRows starts at the start of a row. Any byte of separators ends a field.
func NewRows(separators string) *Rows {
	return &Rows{separators: separators + "\r\n", previous: '\n'}
}

// Ends takes the next bytes, which have no LF but perhaps the last, and reports
// whether they end a row.
func (r *Rows) Ends(piece []byte) bool {
	for {
		text, rest, found := bytes.Cut(piece, []byte{'"'})
		if len(text) > 0 {
			r.previous = text[len(text)-1]
		}
		switch {
		case !found:
			return !r.quoted && len(text) > 0 && r.previous == '\n'
		case r.quoted:
			r.quoted, r.previous = false, '\r'
		case strings.IndexByte(r.separators, r.previous) >= 0:
			r.quoted = true
		default:
			r.previous = '"'
		}
		piece = rest
	}
}

// SniffSize is how much of a file Separators should be given.
const SniffSize = 64 << 10

// Separators says whether the fields of CSV that starts with head are separated
// by "," or ";": by the one under which more of it is rows of one width. If
// neither does better, it gives both.
func Separators(head []byte) string {
	switch comma, semicolon := regularBytes(head, ','), regularBytes(head, ';'); {
	case comma > semicolon:
		return ","
	case semicolon > comma:
		return ";"
	}
	return ",;"
}

// regularBytes is the most bytes of head that are in rows of one width above 1.
// The first row counts as one byte, as it may be a title, and one that head may
// have cut short does not count.
func regularBytes(head []byte, delimiter byte) (most int64) {
	rows := csv.NewReader(bytes.NewReader(head), csv.Position{}, csv.Options{Delimiter: delimiter})
	for byWidth, start := map[int]int64{}, int64(0); ; {
		fields, err := rows.Read()
		end := rows.Next().Offset
		if err != nil || start > 0 && end >= SniffSize-int64(len("\uFEFF")) {
			return most
		}
		if width := len(fields); width > 1 {
			if byWidth[width] += end - start; start == 0 {
				byWidth[width] = 1
			}
			most = max(most, byWidth[width])
		}
		start = end
	}
}
