package csv

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// FirstRow says whether a table starts with a header. Its values are stored in
// indexes, so they cannot change.
type FirstRow uint8

// What a first row can be.
const (
	// Either means that nothing tells, as when all columns hold text.
	Either FirstRow = iota
	// Header means that the row has text above a column of numbers or dates.
	Header
	// Data means that it has no such text, and has a number or a date above others.
	Data
)

// cellKind is what a field looks like.
type cellKind uint8

const (
	emptyCell cellKind = iota
	textCell
	numberCell // or a date
	yearCell   // a number that is often the name of a column
)

var (
	numberPattern = regexp.MustCompile(`^[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?$|^\d{4}-\d\d-\d\d([T ][-+\d:.Z]+)?$`)
	yearPattern   = regexp.MustCompile(`^(19|20)\d\d$`)
	// missingValues are what programs write in a column of numbers for a value that is none.
	missingValues = []string{"", "na", "n/a", "nan", "null", "none", "?", "-", `\n`, "inf", "-inf"}
)

func kindOf(field []byte) cellKind {
	const longest = 64
	field = bytes.TrimSpace(field)
	switch {
	case len(field) > longest:
		return textCell
	case yearPattern.Match(field):
		return yearCell
	case numberPattern.Match(field):
		return numberCell
	case slices.Contains(missingValues, strings.ToLower(string(field))):
		return emptyCell
	}
	return textCell
}

// columnSample is a field of the first row, and a count of each kind of field below it.
type columnSample struct {
	first cellKind
	below [yearCell + 1]int
}

func newColumnSamples(firstRow [][]byte) []columnSample {
	columns := make([]columnSample, len(firstRow))
	for i, field := range firstRow {
		columns[i].first = kindOf(field)
	}
	return columns
}

func (c *columnSample) add(field []byte) {
	if c.below[textCell] == 0 { // after that, nothing more can be learned
		c.below[kindOf(field)]++
	}
}

func judgeFirstRow(columns []columnSample) FirstRow {
	var numbers, years int
	for _, c := range columns {
		if c.below[textCell] > 0 {
			continue
		}
		numbersBelow := c.below[numberCell]+c.below[yearCell] > 0
		switch {
		case c.first == textCell && numbersBelow:
			return Header
		case c.first == yearCell && c.below[yearCell] == 0:
			years++
		case c.first == yearCell || c.first == numberCell:
			numbers++
		}
	}
	// Several years above other numbers may be names, as in "country,2019,2020".
	if numbers > 0 || years == 1 {
		return Data
	}
	return Either
}
