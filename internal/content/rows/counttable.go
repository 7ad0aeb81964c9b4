package rows

import "bytes"

// tableCounter takes the census of a table from the pieces of its rows.
type tableCounter struct {
	census  Census
	above   int64 // rows that are still to come before the first record
	bareCR  bool
	noValue [256]bool // the bytes that a row with no values is made of

	// These describe the row so far.
	started, hasValue, hasFields bool
}

func newTableCounter(head Head) *tableCounter {
	c := &tableCounter{above: head.bodyLine(), bareCR: head.BareCR}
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

func (c *tableCounter) endRow() {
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
}

func (c *tableCounter) finish() Census {
	if c.started {
		c.endRow()
	}
	return c.census
}
