package rows

import "bytes"

// tableCounter takes the census of a table from the pieces of its rows.
type tableCounter struct {
	census    Census
	delimiter byte
	above     int64 // rows that are still to come before the first record
	bareCR    bool
	noValue   [256]bool // the bytes that a row with no values is made of

	// hadValue says that a row has had a value, and emptySince that a row of empty
	// values has followed the last such.
	hadValue, emptySince bool

	// These describe the row so far.
	started, hasValue, hasFields, hasDelimiter bool
}

func newTableCounter(head Head) *tableCounter {
	c := &tableCounter{delimiter: head.Delimiter, above: head.bodyLine(), bareCR: head.BareCR}
	for _, b := range []byte{head.Delimiter, ' ', '\t', '"', '\r', '\n'} {
		c.noValue[b] = true
	}
	return c
}

func (c *tableCounter) add(piece []byte, endsRow, mayHaveCR bool) {
	c.started = true
	for i := 0; i < len(piece) && !c.hasValue; i++ {
		c.hasValue = !c.noValue[piece[i]]
		if piece[i] != '\r' && piece[i] != '\n' {
			c.hasFields = true
		}
		if piece[i] == c.delimiter {
			c.hasDelimiter = true
		}
	}
	if mayHaveCR && !c.bareCR {
		text := bytes.TrimSuffix(piece, []byte{'\n'})
		text = bytes.TrimSuffix(text, []byte{'\r'})
		if bytes.IndexByte(text, '\r') >= 0 {
			c.census.Odd = true
		}
	}
	if endsRow {
		c.endRow()
	}
}

// noteEmptyRows goes by the row that has just ended.
func (c *tableCounter) noteEmptyRows() {
	switch {
	case c.hasValue:
		if c.emptySince {
			c.census.EmptyRows.Records = true
		}
		c.hadValue = true
		c.emptySince = false
	case !c.hasDelimiter || c.above > 0:
	case c.hadValue:
		c.emptySince = true
	default:
		c.census.EmptyRows.Padding = true
	}
}

func (c *tableCounter) endRow() {
	c.noteEmptyRows()
	switch {
	case c.above > 0:
		c.above--
	case !c.hasFields:
		c.census.Rows++
		c.census.Blank++
	case !c.hasValue:
		c.census.Rows++
		c.census.Odd = true
	default:
		c.census.Rows++
	}
	c.started = false
	c.hasValue = false
	c.hasFields = false
	c.hasDelimiter = false
}

func (c *tableCounter) finish() Census {
	if c.started {
		c.endRow()
	}
	if c.emptySince {
		c.census.EmptyRows.Padding = true
	}
	return c.census
}
