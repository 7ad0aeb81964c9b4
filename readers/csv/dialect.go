package csv

import "bytes"

// Quoting is the way in which a field can hold a delimiter or a line break.
// Its values are stored in indexes, so they cannot change.
type Quoting uint8

// The kinds of quoting.
const (
	// Doubled is the usual way: the field is in quotes, and a quote in it is "".
	Doubled Quoting = iota
	// NoQuotes makes quotes ordinary text, as Python's QUOTE_NONE does.
	NoQuotes
	// Backslash is Spark's way: in a quoted field, \" is a quote and \\ is a backslash.
	Backslash
)

// String gives the word by which users name the quoting.
func (q Quoting) String() string {
	switch q {
	case NoQuotes:
		return "none"
	case Backslash:
		return "backslash"
	}
	return "double"
}

// Dialect says how the text of a table is cut into rows and fields. The zero
// value is Python's default.
type Dialect struct {
	// Delimiter separates fields. Zero means a comma. It cannot be CR or LF.
	Delimiter byte
	Quoting   Quoting
	// SkipSpace leaves out the spaces that a field starts with, as Python's
	// skipinitialspace does.
	SkipSpace bool
}

// Options gives the options with which a Reader reads the dialect.
func (d Dialect) Options() Options {
	return Options{Delimiter: d.Delimiter, NoQuotes: d.Quoting == NoQuotes, Backslash: d.Quoting == Backslash, SkipSpace: d.SkipSpace}
}

// CouldBeLines reports whether one row, given as it is stored, can also be read
// as several rows of the given width in which quotes are plain text. Only tables
// with tabs are commonly written in both ways, so it is false for all others.
func (d Dialect) CouldBeLines(row []byte, width int) bool {
	if d.Delimiter != '\t' || d.Quoting == NoQuotes {
		return false
	}
	count := 0
	for line := range bytes.Lines(row) {
		if len(bytes.TrimRight(line, "\r\n")) == 0 {
			continue
		}
		if bytes.Count(line, []byte{'\t'}) != width-1 {
			return false
		}
		count++
	}
	return count > 1
}
