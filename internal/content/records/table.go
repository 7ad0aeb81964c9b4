package records

import (
	"bytes"
	"cmp"
	"io"
	"unicode/utf8"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/rows"
	"dsfs/readers/csv"
)

// tableRules are the ways in which readers of tables differ.
type tableRules struct {
	TableOptions
	// source, if it has a file, is a join or a view that knows the table's dialect.
	// The start of a part or a shuffle would be a poor guide to that.
	source rows.Source
	// inManifest keeps the released rules of a manifest's `csv`. It detects no
	// delimiter, keeps all spaces, and leaves out every row that has no values.
	inManifest bool
	// inTableView says that the view is @table, whose options overrule source.
	inTableView bool
	// uniqueNames refuses two columns of one name, even if neither is selected.
	uniqueNames bool
	// keepStored makes sure that records and the header come as stored too.
	keepStored bool
}

// tableSource reads rows. It leaves out what spreadsheets add: blank lines, rows
// with no values at the start and the end, and last columns with neither name
// nor values. Elsewhere, a row with no values is how a row of nulls is written.
type tableSource struct {
	input
	tableRules
	from    position
	fields  []string
	dialect csv.Dialect
	rows    *csv.Reader // nil until the header is read
	// rowsRead counts those up to the last one that was read, blank ones included.
	rowsRead int64
	// written says that dsfs wrote the table, so that its first row is the header
	// and each of the others is a record, even if it is blank.
	written bool
	// likelyQuoting is the quoting under which the head of the table can be read.
	likelyQuoting csv.Quoting

	storedHeader []byte
	names        []column
	// width also counts the unnamed columns after the named ones.
	width int
	// picks has the place in a row of each value of current, or absent.
	picks []int
	// padded says that a condition's column has spaces around its name. Its values
	// are likely to have them too, and then none would be equal to anything.
	padded  bool
	current record

	// The input has been searched for values up to searched, or to tree.End. The
	// last one that was found ends at valuesEnd.
	searched, valuesEnd int64
	// keepsEmptyRows is what source has said, or nil.
	keepsEmptyRows *bool
}

func (rules tableRules) open(in input, at position, fields []string) source {
	rules.Delimiter = cmp.Or(rules.Delimiter, ',')
	return &tableSource{input: in, tableRules: rules, from: at, fields: fields}
}

func (s *tableSource) header() ([]column, []byte) { return s.current.columns, s.storedHeader }
func (s *tableSource) describe(fields *fieldList) { fields.addStrings(s.names) }
func (s *tableSource) place() place               { return place{row: s.rowsRead - 1} }
func (s *tableSource) close()                     {}

func (s *tableSource) position() position {
	next := s.rows.Next()
	return position{offset: next.Offset, lines: next.Lines}
}

func (s *tableSource) line() int64 {
	if s.rows == nil {
		return 1
	}
	return s.rows.Line()
}

func (s *tableSource) reading(off int64) io.Reader {
	return io.NewSectionReader(s.input, off, tree.End-off)
}

func (s *tableSource) next() (*record, error) {
	if s.rows == nil {
		if err := s.start(); err != nil {
			return nil, err
		}
	}
	row, err := s.readRow()
	if err != nil {
		return nil, err
	}
	stored := s.rows.Raw()
	if s.doubtsQuotes() && s.spansLines() && s.dialect.CouldBeLines(stored, s.width) {
		return nil, s.errUnclearQuotes()
	}
	named := len(s.names)
	if len(row) < named || len(row) > s.width || csv.HasValue(row[named:]) {
		return nil, s.errWidth(row)
	}
	// One look at a whole row is faster than a look at each of many short fields.
	allValid := s.fields == nil && stored != nil && utf8.Valid(stored)
	for i, pick := range s.picks {
		if pick == absent {
			s.current.values[i] = value{}
			continue
		}
		if !allValid && !utf8.Valid(row[pick]) {
			return nil, s.errEncoding(row[pick])
		}
		s.current.values[i] = value{plainString, row[pick]}
	}
	if s.padded {
		s.current.values[0].raw = bytes.TrimSpace(s.current.values[0].raw)
	}
	s.current.stored = stored
	return &s.current, nil
}

// doubtsQuotes reports whether quotes could also be plain text.
func (s *tableSource) doubtsQuotes() bool {
	_, chosen := s.quoting()
	return !chosen && s.dialect.Delimiter == '\t'
}

// spansLines reports whether the last row may have a line break in quotes. The last
// row of a file may lack a line ending, so the count of those cannot tell alone.
func (s *tableSource) spansLines() bool {
	stored := s.rows.Raw()
	return s.rows.Next().Lines > s.rows.Line() || !bytes.HasSuffix(stored, []byte{'\n'})
}

// oneEmptyField is a blank line of a table that has one column and no quotes.
var oneEmptyField = [][]byte{{}}

// readRow gives the next row that is not left out.
func (s *tableSource) readRow() ([][]byte, error) {
	for {
		row, err := s.rows.Read()
		if err != nil {
			return nil, s.explainQuotes(err)
		}
		s.rowsRead++
		if s.written {
			if len(row) == 0 {
				return oneEmptyField, nil
			}
			return row, nil
		}
		// In a table of one column, "" and spaces are values.
		if (s.width == 1 && len(row) == 1) || csv.HasValue(row) {
			return row, nil
		}
		rowOfNulls := max(len(s.names), 2) <= len(row) && len(row) <= s.width
		if !rowOfNulls || s.inManifest {
			continue
		}
		if isRecord, err := s.keepsEmptyRow(); isRecord || err != nil {
			return row, err
		}
	}
}

// keepsEmptyRow reports whether the last row, which has no values, is a record.
func (s *tableSource) keepsEmptyRow() (bool, error) {
	if s.source.File == nil {
		return s.valueFollows()
	}
	// Its place in a join or a shuffle says nothing.
	if s.keepsEmptyRows == nil {
		keeps, err := s.source.KeepsEmptyRows(s.ctx)
		if err != nil {
			return false, err
		}
		s.keepsEmptyRows = &keeps
	}
	return *s.keepsEmptyRows, nil
}

// valueFollows reports whether the rest of the input has anything but
// delimiters, quotes and white space.
func (s *tableSource) valueFollows() (bool, error) {
	at := s.rows.Next().Offset
	for s.valuesEnd <= at && s.searched != tree.End {
		from := max(at, s.searched)
		text := make([]byte, 4<<10)
		n, err := s.ReadAt(text, from)
		if err != nil && err != io.EOF {
			return false, err
		}
		filled := len(bytes.TrimRight(text[:n], "\" \t\r\n"+string(s.dialect.Delimiter)))
		if filled > 0 {
			s.valuesEnd = from + int64(filled)
		}
		s.searched = from + int64(n)
		if err == io.EOF {
			s.searched = tree.End
		}
	}
	return s.valuesEnd > at, nil
}
