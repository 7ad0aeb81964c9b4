package records

import (
	"bytes"
	"slices"
	"strconv"

	"dsfs/readers/csv"
)

// This file only explains why a table cannot be read. It never changes how one is read.

const (
	// sampleRows is how many rows are compared with the first.
	sampleRows = 32
	// maxTitleRows is how far down a header is looked for.
	maxTitleRows = 10
)

// rowShape counts a row's fields: all of them, and those up to its last value.
type rowShape struct {
	width, filled int
	numbers       uint64 // a bit for each of the first 64 fields that is a number
	above         int    // how many rows of the file come before it, blank ones included
}

// shapes measures the first rows that hold anything, from the offset start on.
func shapes(h head, start int64, dialect csv.Dialect) []rowShape {
	reader := csv.NewReader(bytes.NewReader(h.text), csv.Position{Offset: h.offset}, dialect.Options())
	var rows []rowShape
	for above := 0; len(rows) < sampleRows; above++ {
		inTable := reader.Next().Offset >= start
		row, err := reader.Read()
		cut := !h.whole && reader.Next().Offset == h.offset+int64(len(h.text))
		if err != nil || cut {
			break
		}
		if !inTable || !csv.HasValue(row) {
			continue
		}
		shape := rowShape{width: len(row), filled: csv.FilledWidth(row), above: above}
		for i, field := range row[:min(len(row), 64)] {
			if _, err := strconv.ParseFloat(string(bytes.TrimSpace(field)), 64); err == nil {
				shape.numbers |= 1 << i
			}
		}
		rows = append(rows, shape)
	}
	return rows
}

func equallyWide(rows []rowShape) bool {
	return !slices.ContainsFunc(rows, func(row rowShape) bool { return row.width != rows[0].width })
}

// title is some rows that stand above a wider table.
type title struct {
	rows      int
	delimiter byte // of the table
}

// findTitle looks for a wider table that starts a few rows below the first row.
//
// Where nobody chose the delimiter, that table may have another. But it could
// also be one column whose values hold that character, so it must start with a
// row that could be a header. A manifest's `csv` guesses no delimiter, and takes
// it for one column unless that row has a name above a column of numbers.
func (s *tableSource) findTitle(h head, start int64) (title, bool) {
	candidates := []byte{s.dialect.Delimiter}
	own := shapes(h, start, s.dialect)
	if s.Assumed && len(own) > 0 && (own[0].width == 1 || !equallyWide(own)) {
		candidates = append(candidates, csv.Delimiters...)
	}
	for _, delimiter := range candidates {
		dialect := s.dialect
		dialect.Delimiter = delimiter
		rows := shapes(h, start, dialect)
		// In a table of one column, a few values may hold any character.
		for i := 1; i <= maxTitleRows && len(rows)-i >= max(2, i); i++ {
			header := rows[i]
			if !equallyWide(rows[i:]) || !allNarrower(rows[:i], header) {
				continue
			}
			couldBeHeader := header.numbers == 0 && (!s.inManifest || hasNumberColumn(rows[i+1:]))
			if delimiter == s.dialect.Delimiter || couldBeHeader {
				return title{rows: header.above, delimiter: delimiter}, true
			}
		}
	}
	return title{}, false
}

// hasNumberColumn reports whether some column has a number in each of rows.
func hasNumberColumn(rows []rowShape) bool {
	all := ^uint64(0)
	for _, row := range rows {
		all &= row.numbers
	}
	return all != 0
}

func allNarrower(rows []rowShape, header rowShape) bool {
	return !slices.ContainsFunc(rows, func(row rowShape) bool { return row.filled >= header.filled })
}
