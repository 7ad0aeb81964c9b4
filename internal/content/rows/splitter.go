package rows

import (
	"bytes"
	"fmt"

	"dsfs/readers/csv"
)

var (
	errQuotesOrText = fmt.Errorf("%w: a quote spans lines that each look like a whole row; "+
		"put @table,quote=none first if quotes are plain text, or @table,quote=double if they enclose fields", ErrAmbiguous)
	errBackslash = fmt.Errorf(`%w: a row ends in another place if \" stands for a quote; `+
		"put @table,quote=backslash first if it does, as Spark writes it", ErrAmbiguous)
)

// quotes follows whether a table's text is inside a quoted field, by the rules of
// csv.Reader: a quote opens a field only at its start.
type quotes struct {
	csv.Dialect
	inside bool
	// midField is false where a quote would open a field.
	midField bool
	// justClosed says that the last byte closed a field, so a quote opens it again.
	justClosed bool
	// escaping says that the last byte was a backslash inside quotes.
	escaping bool
	// stray says that text has followed a closing quote, which no writer does.
	stray bool
}

func (q *quotes) read(text []byte) {
	for len(text) > 0 {
		if q.inside {
			text = q.readInside(text)
		} else {
			text = q.readOutside(text)
		}
	}
}

// readInside reads up to and including the next byte that matters, and gives the rest.
func (q *quotes) readInside(text []byte) []byte {
	if q.escaping {
		q.escaping = false
		return text[1:]
	}
	before, rest, closes := bytes.Cut(text, []byte{'"'})
	if q.Quoting == csv.Backslash {
		if i := bytes.IndexByte(before, '\\'); i >= 0 {
			q.escaping = true
			return text[i+1:]
		}
	}
	q.inside = !closes
	q.justClosed = closes
	return rest
}

// readOutside reads up to and including the next quote, and gives the rest.
func (q *quotes) readOutside(text []byte) []byte {
	before, rest, hasQuote := bytes.Cut(text, []byte{'"'})
	if len(before) > 0 {
		if q.justClosed && !q.endsField(before[0]) {
			q.stray = true
			q.midField = true
		}
		q.justClosed = false
	}
	if q.SkipSpace {
		before = bytes.TrimRight(before, " ")
	}
	if len(before) > 0 {
		q.midField = !q.endsField(before[len(before)-1])
	}
	if hasQuote {
		q.inside = q.justClosed || !q.midField
		q.justClosed = false
		q.midField = true
	}
	return rest
}

func (q *quotes) endsField(b byte) bool { return b == q.Delimiter || b == '\n' || b == '\r' }

// splitter finds where the rows of a table end. It starts at the start of a row.
type splitter struct {
	quotes
	bareCR bool
	width  int

	// These describe the row so far, to notice a table with tabs whose quotes may be
	// plain text: how many tabs its current line has, how many of its lines had one
	// for each column, and whether any line that was not blank had another number.
	tabs, wholeLines int
	brokenLine       bool
}

func newSplitter(head Head) *splitter {
	return &splitter{quotes: quotes{Dialect: head.Dialect}, bareCR: head.BareCR, width: int(head.Width)}
}

// cut gives text up to and including its first byte that may end a row, or all of it.
func (s *splitter) cut(text []byte) (piece []byte, endsLine bool) {
	var end int
	if s.bareCR {
		end = bytes.IndexAny(text, "\r\n")
	} else {
		end = bytes.IndexByte(text, '\n')
	}
	if end < 0 {
		return text, false
	}
	return text[:end+1], true
}

// next takes the next piece of text, and reports whether a row ends with it.
func (s *splitter) next(text []byte) (piece []byte, endsRow bool, err error) {
	piece, endsLine := s.cut(text)
	if s.Quoting == csv.NoQuotes {
		return piece, endsLine, nil
	}
	before := s.quotes
	s.read(piece)
	if s.stray && endsLine && readsOtherwiseWithBackslashes(before, s.quotes, piece) {
		return nil, false, errBackslash
	}
	endsRow = endsLine && !s.inside
	// Tabs that were counted already are from the start of this line, in an earlier piece.
	isWholeRow := endsRow && !before.inside && s.tabs == 0
	if s.Delimiter == '\t' && !isWholeRow {
		s.countTabs(piece, endsLine)
	}
	if endsRow {
		err = s.endRow()
	}
	return piece, endsRow, err
}

// readsOtherwiseWithBackslashes reports whether a piece, which took the quotes from
// one state to another, would leave them in a different one if \" were a quote.
func readsOtherwiseWithBackslashes(from, to quotes, piece []byte) bool {
	if from.Quoting != csv.Doubled || !bytes.Contains(piece, []byte(`\"`)) {
		return false
	}
	from.Quoting = csv.Backslash
	from.read(piece)
	return !from.stray && from.inside != to.inside
}

func (s *splitter) countTabs(piece []byte, endsLine bool) {
	s.tabs += bytes.Count(piece, []byte{'\t'})
	if !endsLine {
		return
	}
	isBlank := s.tabs == 0 && len(bytes.TrimRight(piece, "\r\n")) == 0
	switch {
	case isBlank:
	case s.tabs == s.width-1:
		s.wholeLines++
	default:
		s.brokenLine = true
	}
	s.tabs = 0
}

// endRow applies csv.Dialect.CouldBeLines to the row that has just ended.
func (s *splitter) endRow() error {
	couldBeLines := s.wholeLines > 1 && !s.brokenLine
	s.wholeLines = 0
	s.brokenLine = false
	s.stray = false
	if couldBeLines {
		return errQuotesOrText
	}
	return nil
}

// end is called at the end of the text, which may be in a row.
func (s *splitter) end() error {
	if s.tabs > 0 {
		s.countTabs(nil, true)
	}
	return s.endRow()
}

// countRows counts the rows that end in text, which has no values.
func (s *splitter) countRows(text []byte) int {
	count := 0
	for len(text) > 0 {
		piece, endsRow, err := s.next(text)
		if err != nil {
			break
		}
		if endsRow {
			count++
		}
		text = text[len(piece):]
	}
	return count
}
