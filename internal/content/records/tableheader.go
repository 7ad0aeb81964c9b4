package records

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/rows"
	"dsfs/readers/csv"
)

// start reads the header. It does so on resuming too, which keeps checkpoints small.
func (s *tableSource) start() error {
	head, err := readHead(s.input)
	if errors.Is(err, errUTF16) {
		return fmt.Errorf("%w: the text is UTF-16; %s", fault.ErrUnsupported, s.advise("encoding=utf-16", "encoding: utf-16"))
	}
	if err != nil {
		return err
	}
	layout, err := s.findLayout(head)
	if err != nil {
		return err
	}
	s.dialect = layout.Dialect
	options := s.dialect.Options()
	options.Strict = true
	options.KeepRaw = s.keepStored || s.doubtsQuotes()
	options.Reserve = s.reserve
	s.rowsRead = layout.Start.Lines
	s.rows = csv.NewReader(s.reading(layout.Start.Offset), layout.Start, options)

	storedNames, err := s.readNames(layout)
	if err != nil {
		return err
	}
	err = s.pick(storedNames)
	// A first row that has the named fields is the header, whatever follows it.
	hasNamed := err == nil && s.fields != nil && !slices.Contains(s.picks, absent)
	// A row of data may well have fewer values than those below it.
	startsWithData := !s.Header && layout.FirstRow == csv.Data
	lacksHeader := s.Header && !s.SureHeader && len(s.Columns) == 0 && layout.FirstRow == csv.Data
	// Below the first row of a join or a shuffle, wider rows are no sign of a title.
	if lacksHeader && s.source.File != nil {
		return s.errDataFirst()
	}
	if len(s.Columns) == 0 && !hasNamed && !s.written && !startsWithData {
		if err := s.checkTitle(head, layout.Start.Offset); err != nil {
			return err
		}
	}
	if lacksHeader {
		return s.errDataFirst()
	}
	if err == nil && s.from.offset > 0 {
		s.rows.Reset(s.reading(s.from.offset), csv.Position{Offset: s.from.offset, Lines: s.from.lines})
	}
	return err
}

// findLayout settles the dialect, and where the first row is.
func (s *tableSource) findLayout(h head) (csv.Layout, error) {
	if s.source.File != nil && !s.inTableView {
		return s.inheritLayout()
	}
	inherited, err := s.inheritHead()
	if err != nil {
		return csv.Layout{}, err
	}
	given := csv.Given{Delimiter: inherited.Delimiter, Skip: s.Skip}
	if !s.Assumed || s.inManifest {
		given.Delimiter = s.Delimiter
	}
	quoting, chosen := s.quoting()
	if chosen {
		given.Quoting = &quoting
	}
	layout, err := given.DetectAt(s.input, s.Delimiter)
	if err != nil {
		return csv.Layout{}, err
	}
	// Another quoting is never taken for granted. It is advised when a row cannot be read.
	s.likelyQuoting = layout.Quoting
	layout.Quoting = quoting
	if layout.Delimiter == inherited.Delimiter {
		layout.SkipSpace = inherited.SkipSpace
		layout.FirstRow = cmp.Or(inherited.FirstRow, layout.FirstRow)
	}
	if s.inManifest { // which keeps spaces, and takes no sep= line for granted
		layout.SkipSpace = false
		if s.Skip == 0 {
			layout.Start = csv.Position{Offset: h.offset}
		}
	}
	return layout, nil
}

// inheritHead gives what a join or a view knows, for the options that @table
// leaves out. It is zero if there is none, or if a title may have misled it.
func (s *tableSource) inheritHead() (rows.Head, error) {
	if s.source.File == nil || s.Skip > 0 {
		return rows.Head{}, nil
	}
	return s.source.Head(s.ctx, tree.Wait)
}

// inheritLayout is findLayout for a table that a join or a view has made.
func (s *tableSource) inheritLayout() (csv.Layout, error) {
	known, err := s.source.Head(s.ctx, tree.Wait)
	if err != nil {
		return csv.Layout{}, err
	}
	s.written = s.source.File.Info().Written && known.FirstRow == csv.Header
	if s.written {
		s.DoubledQuotes = true
		return csv.Layout{Dialect: known.Dialect, FirstRow: csv.Header}, nil
	}
	if known.Quoting != csv.Doubled {
		return csv.Layout{}, s.errOtherQuoting(known.Quoting)
	}
	layout, err := csv.Given{Delimiter: known.Delimiter, Quoting: &known.Quoting}.DetectAt(s.input, 0)
	layout.Dialect = known.Dialect
	layout.FirstRow = known.FirstRow
	return layout, err
}

// readNames reads the header, if there is one, and gives the names of the columns
// as they are stored. It gives io.EOF for a table with no rows.
func (s *tableSource) readNames(layout csv.Layout) ([]string, error) {
	s.width = len(s.Columns)
	if !s.Header && len(s.Columns) > 0 {
		return s.Columns, nil
	}
	row, err := s.readRow()
	if err == io.EOF && !s.Header && s.source.File != nil {
		row, err = s.firstRowOfNulls(layout.Top)
	}
	if err != nil {
		return nil, err
	}
	var names []string
	if !s.Header {
		for i := range row {
			names = append(names, strconv.Itoa(i+1))
		}
		s.width = len(names)
		start := layout.Start
		if s.source.File != nil {
			start = layout.Top // a shuffle may start with a record of nulls
		}
		s.rows.Reset(s.reading(start.Offset), start)
		s.rowsRead = start.Lines
		return names, nil
	}
	s.storedHeader = bytes.Clone(s.rows.Raw())
	if err := s.checkHeader(row); err != nil {
		return nil, err
	}
	if len(s.Columns) > 0 {
		return s.Columns, nil
	}
	s.width = len(row)
	for len(row) > 1 && len(row[len(row)-1]) == 0 {
		row = row[:len(row)-1]
	}
	for _, field := range row {
		if s.fields == nil && !s.keepStored && !utf8.Valid(field) {
			return nil, s.errEncoding(field)
		}
		names = append(names, string(field))
	}
	return names, nil
}

// firstRowOfNulls gives the width of a part that has no other rows, or io.EOF.
func (s *tableSource) firstRowOfNulls(from csv.Position) ([][]byte, error) {
	s.rows.Reset(s.reading(from.Offset), from)
	for {
		row, err := s.rows.Read()
		if err != nil || len(row) > 1 {
			return row, err
		}
	}
}

// checkHeader refuses a first row that shows the dialect to be another.
func (s *tableSource) checkHeader(row [][]byte) error {
	if s.written {
		return nil
	}
	if bytes.HasPrefix(row[0], []byte("sep=")) {
		return fmt.Errorf("%w: a sep= line is not the header; %s", fault.ErrUnsupported, s.advise("skip=1", "skip: 1"))
	}
	other := bytes.IndexAny(row[0], csv.Delimiters)
	if other >= 0 && len(row) == 1 && s.Assumed && s.inManifest {
		return fmt.Errorf("%w: the header is all one field; %s; %s", fault.ErrUnsupported, s.adviseDelimiter(row[0][other]), s.titleHint())
	}
	return nil
}

// absent is the place in a row of a field that the table lacks.
const absent = -1

// pick finds the selected fields among the names of the columns.
func (s *tableSource) pick(storedNames []string) error {
	names := storedNames
	if !s.inManifest {
		names = trimNames(storedNames)
	}
	s.names = columnsOf(names)
	s.current.columns = columnsOf(s.fields)
	if s.fields == nil {
		if name, ok := repeated(names); ok && s.uniqueNames {
			return s.errTwoColumns(name)
		}
		s.current.columns = s.names
		for i := range names {
			s.picks = append(s.picks, i)
		}
	}
	for _, field := range s.fields {
		// A column that one field names exactly is not that of a similar field too.
		places := slices.DeleteFunc(findColumns(names, field), func(place int) bool {
			return names[place] != field && slices.Contains(s.fields, names[place])
		})
		switch len(places) {
		case 0:
			s.picks = append(s.picks, absent)
		case 1:
			s.picks = append(s.picks, places[0])
			s.padded = s.keepStored && names[places[0]] != storedNames[places[0]]
		default:
			return s.errTwoColumns(field)
		}
	}
	s.current.values = make([]value, len(s.picks))
	return nil
}

// trimNames leaves out the spaces around names, unless two would then be equal.
func trimNames(names []string) []string {
	trimmed := make([]string, len(names))
	for i, name := range names {
		trimmed[i] = strings.TrimSpace(name)
	}
	if _, ok := repeated(trimmed); ok {
		return names
	}
	return trimmed
}

// findColumns gives the places of the names that equal field or, if there are
// none, of those that differ from it only in letter case and outer spaces.
func findColumns(names []string, field string) []int {
	var equal, similar []int
	for i, name := range names {
		if name == field {
			equal = append(equal, i)
		} else if strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(field)) {
			similar = append(similar, i)
		}
	}
	if equal != nil {
		return equal
	}
	return similar
}
