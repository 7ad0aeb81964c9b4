package records

import (
	"bytes"
	"slices"

	"dsfs/readers/csv"
)

const (
	// delimiters are those that a table may turn out to have, from the least likely
	// to be part of a name to the most.
	delimiters = "\t;,|"
	// sampleRows is how many rows decide a table's dialect.
	sampleRows = 32
	// maxTitleRows is how far down a header is looked for, to explain an error.
	maxTitleRows = 10
	titleHint    = "if a title stands above the header, remove it"
)

// rowShape counts a row's fields: all of them, and those up to its last value.
type rowShape struct {
	width, filled int
	numbers       uint64 // a bit for each of the first 64 fields that is a number
}

func shapeOf(row [][]byte) rowShape {
	shape := rowShape{width: len(row), filled: filledWidth(row, true)}
	for i, field := range row[:min(len(row), 64)] {
		if _, ok := parseNumber(bytes.TrimSpace(field)); ok {
			shape.numbers |= 1 << i
		}
	}
	return shape
}

// shapes measures the first rows that hold anything.
func shapes(h head, dialect csv.Options) (rows []rowShape) {
	reader := csv.NewReader(bytes.NewReader(h.text), csv.Position{}, dialect)
	for len(rows) < sampleRows {
		row, err := reader.Read()
		if cut := !h.whole && reader.Next().Offset == int64(len(h.text)); err != nil || cut && len(rows) > 0 {
			break
		}
		if hasValue(row) && !bytes.HasPrefix(row[0], []byte("sep=")) {
			rows = append(rows, shapeOf(row))
		}
	}
	return rows
}

// alike counts the leading rows that are as wide as the first.
func alike(rows []rowShape) int {
	if i := slices.IndexFunc(rows, func(row rowShape) bool { return row.width != rows[0].width }); i >= 0 {
		return i
	}
	return len(rows)
}

// detectDialect gives a table's delimiter, and the place where its rows start.
// Excel's `sep=` line settles both. Otherwise the delimiter is the one under
// which the most rows agree with the header, and then the first of delimiters,
// but that a comma beats a semicolon if it gives more columns. A table of one
// column has the one that the file's name suggests.
func detectDialect(h head, suggested byte) (byte, csv.Position) {
	line, _, _ := bytes.Cut(h.text, []byte{'\n'})
	if rest, ok := bytes.CutPrefix(bytes.TrimRight(line, "\r"), []byte("sep=")); ok && len(rest) == 1 {
		return rest[0], csv.Position{Offset: h.offset + int64(min(len(line)+1, len(h.text))), Lines: 1}
	}
	best, bestRows, bestWidth := suggested, 0, 0
	for _, delimiter := range []byte(delimiters) {
		rows := shapes(h, csv.Options{Delimiter: delimiter})
		if len(rows) == 0 || rows[0].width == 1 {
			continue
		}
		wider := best == ';' && delimiter == ',' && rows[0].width > bestWidth
		if agree := alike(rows); agree > bestRows || agree == bestRows && wider {
			best, bestRows, bestWidth = delimiter, agree, rows[0].width
		}
	}
	return best, csv.Position{Offset: h.offset}
}

// isSpaced reports whether the header is typed as "a, b, c", with a space after
// each delimiter.
func isSpaced(h head, at csv.Position, delimiter byte) bool {
	reader := csv.NewReader(bytes.NewReader(h.text[at.Offset-h.offset:]), at, csv.Options{Delimiter: delimiter})
	row, err := reader.Read()
	for err == nil && !hasValue(row) {
		row, err = reader.Read()
	}
	unspaced := func(name []byte) bool { return !bytes.HasPrefix(name, []byte{' '}) }
	row = row[:filledWidth(row, true)]
	return delimiter != ' ' && len(row) > 1 && unspaced(row[0]) && !slices.ContainsFunc(row[1:], unspaced)
}

// findTitle reports whether a wider table starts a few rows below the first row,
// and gives its delimiter.
//
// Where nobody chose the delimiter, that table may have another. But it could
// also be one column whose values hold that character, so it must start with a
// row that could be a header. A manifest's `csv` guesses no delimiter, and takes
// it for one column unless that row has a name above a column of numbers.
func findTitle(h head, rules tableRules) (byte, bool) {
	candidates := []byte{rules.Delimiter}
	own := shapes(h, rules.dialect(rules.Delimiter))
	if (rules.Assumed || rules.detect) && len(own) > 0 && (own[0].width == 1 || alike(own) < len(own)) {
		candidates = append(candidates, delimiters...)
	}
	for _, delimiter := range candidates {
		rows := shapes(h, rules.dialect(delimiter))
		// In a table of one column, a few values may hold any character.
		for i := 1; i <= maxTitleRows && len(rows)-i >= max(2, i); i++ {
			below := rows[i:]
			if alike(below) < len(below) || !isTitle(rows[:i], below[0]) {
				continue
			}
			if delimiter == rules.Delimiter || below[0].numbers == 0 && (rules.detect || hasNumberColumn(below[1:])) {
				return delimiter, true
			}
		}
	}
	return 0, false
}

// hasNumberColumn reports whether some column has a number in each of rows.
func hasNumberColumn(rows []rowShape) bool {
	all := ^uint64(0)
	for _, row := range rows {
		all &= row.numbers
	}
	return all != 0
}

// isTitle reports whether all of rows are narrower than header.
func isTitle(rows []rowShape, header rowShape) bool {
	return !slices.ContainsFunc(rows, func(row rowShape) bool { return row.filled >= header.filled })
}

// isData reports whether a first row is all numbers, with a fraction among
// them. Whole numbers alone may be names, such as years.
func isData(row [][]byte) bool {
	fraction := false
	for _, field := range row {
		if _, ok := parseNumber(bytes.TrimSpace(field)); !ok && len(field) > 0 {
			return false
		}
		fraction = fraction || bytes.IndexByte(field, '.') >= 0
	}
	return fraction
}
