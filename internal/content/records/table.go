package records

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/readers/csv"
)

// TableOptions describe a CSV or TSV file.
type TableOptions struct {
	// Delimiter separates fields. Zero means a comma.
	Delimiter byte
	// Assumed says that nobody chose Delimiter, so that a header which looks
	// otherwise separated is refused.
	Assumed bool
	// NoQuotes makes quotes ordinary text.
	NoQuotes bool
	// Header says that the first row is not data.
	Header bool
	// Columns name the fields. If there are none, the header does.
	Columns []string
}

// Validate reports options that no table can satisfy.
func (o TableOptions) Validate() error {
	if !o.Header && len(o.Columns) == 0 {
		return errors.New("a table with no header needs `columns`")
	}
	if name, ok := repeated(o.Columns); ok {
		return fmt.Errorf("two columns are named %.40q", name)
	}
	return nil
}

func repeated(names []string) (string, bool) {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			return name, true
		}
		seen[name] = true
	}
	return "", false
}

// tableRules are the ways in which readers of tables differ.
type tableRules struct {
	TableOptions
	// detect lets the file's first rows overrule Delimiter, and leaves out spaces
	// around the header's names. A view needs that, as it has no options.
	detect bool
	// uniqueNames refuses two columns of one name, even if neither is selected.
	uniqueNames bool
	// keepEmpty gives the rows with no values, which is how a row of nulls is
	// written, unless they end the file.
	keepEmpty bool
	// keepStored makes sure that records and the header come as stored too.
	keepStored bool
	// skipSpace leaves out the spaces after a delimiter. detect sets it.
	skipSpace bool
}

func (rules tableRules) dialect(delimiter byte) csv.Options {
	return csv.Options{Delimiter: delimiter, NoQuotes: rules.NoQuotes, SkipSpace: rules.skipSpace}
}

// tableSource reads rows. It leaves out what spreadsheets add: rows with no
// values (but see keepEmpty), and last columns with neither name nor values.
type tableSource struct {
	input
	tableRules
	from   position
	fields []string
	rows   *csv.Reader // nil until the header is read

	storedHeader []byte
	names        []column
	// width also counts the unnamed columns after the named ones.
	width int
	// picks has the place in a row of each value of current.
	picks []int
	// padded says that a condition's column has spaces around its name. Its values
	// are likely to have them too, and then none would be equal to anything.
	padded  bool
	current record

	// The input has been searched for values up to searched, or to tree.End. The
	// last one that was found ends at valuesEnd.
	searched, valuesEnd int64
}

func (rules tableRules) open(in input, at position, fields []string) source {
	rules.Delimiter = cmp.Or(rules.Delimiter, ',')
	return &tableSource{input: in, tableRules: rules, from: at, fields: fields}
}

func (s *tableSource) header() ([]column, []byte) { return s.current.columns, s.storedHeader }
func (s *tableSource) describe(fields *fieldList) { fields.addStrings(s.names) }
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
	if named := len(s.names); len(row) < named || len(row) > s.width || hasValue(row[named:]) {
		hint := ""
		if s.Header && s.rows.Line() <= maxTitleRows {
			hint = "; " + titleHint
		}
		return nil, fmt.Errorf("%w: the row has %d fields, but the first row, or `columns`, names %d%s", fault.ErrCorrupt, len(row), named, hint)
	}
	for i, pick := range s.picks {
		s.current.values[i] = value{plainString, row[pick]}
	}
	if s.padded {
		s.current.values[0].raw = bytes.TrimSpace(row[s.picks[0]])
	}
	s.current.stored = s.rows.Raw()
	return &s.current, nil
}

// start reads the header. It does so on resuming too, which keeps checkpoints small.
func (s *tableSource) start() error {
	head, err := readHead(s.input)
	if err != nil {
		return err
	}
	at := csv.Position{Offset: head.offset}
	if s.detect {
		s.Delimiter, at = detectDialect(head, s.Delimiter)
		s.skipSpace = isSpaced(head, at, s.Delimiter)
	}
	options := s.dialect(s.Delimiter)
	options.Strict, options.KeepRaw, options.Reserve = true, s.keepStored, s.reserve
	s.rows = csv.NewReader(s.reading(at.Offset), at, options)
	names := s.Columns
	s.width = len(names)
	if s.Header {
		row, err := s.readHeader()
		if err != nil {
			return err
		}
		if len(names) == 0 {
			for _, field := range row[:filledWidth(row, false)] {
				names = append(names, string(field))
			}
			s.width = len(row)
		}
	}
	err = s.pick(names)
	// A first row that has the named fields is the header, whatever follows it.
	if s.Header && len(s.Columns) == 0 && (err != nil || s.fields == nil) {
		err = cmp.Or(s.checkTitle(head, names[0]), err)
	}
	if err != nil {
		return err
	}
	if s.from.offset > 0 {
		s.rows.Reset(s.reading(s.from.offset), csv.Position{Offset: s.from.offset, Lines: s.from.lines})
	}
	return nil
}

func (s *tableSource) reading(off int64) io.Reader {
	return io.NewSectionReader(s.input, off, tree.End-off)
}

func (s *tableSource) readHeader() ([][]byte, error) {
	row, err := s.readRow()
	if err != nil {
		return nil, err
	}
	s.storedHeader = bytes.Clone(s.rows.Raw())
	if bytes.HasPrefix(row[0], []byte("sep=")) {
		return nil, fmt.Errorf("%w: the header must come first; remove the sep= line", fault.ErrCorrupt)
	}
	if i := bytes.IndexAny(row[0], delimiters); i >= 0 && len(row) == 1 && s.Assumed {
		return nil, fmt.Errorf("%w: the header is all one field; set `delimiter: %q`, or %s", fault.ErrCorrupt, row[0][i:i+1], titleHint)
	}
	if s.detect && s.uniqueNames && isData(row) {
		return nil, fmt.Errorf("%w: the first row is numbers, not a header; name the `columns` in a manifest's `csv`", fault.ErrUnsupported)
	}
	return row, nil
}

// checkTitle refuses a first row that stands above a wider table.
func (s *tableSource) checkTitle(h head, first string) error {
	switch delimiter, ok := findTitle(h, s.tableRules); {
	case !ok:
		return nil
	case delimiter != s.Delimiter:
		return fmt.Errorf("%w: the rows below %.40q are separated by %q, and it is not; %s; if it is the header, set `delimiter: %q` in a manifest's `csv`",
			fault.ErrCorrupt, first, delimiter, titleHint, string(s.Delimiter))
	}
	return fmt.Errorf("%w: the rows below %.40q have more fields than it has; %s", fault.ErrCorrupt, first, titleHint)
}

// pick finds the selected fields among the names of the columns.
func (s *tableSource) pick(names []string) error {
	shown := names
	if s.detect {
		shown = trimNames(names)
	}
	s.names = columnsOf(shown)
	s.current.columns = columnsOf(s.fields)
	if s.fields == nil {
		if name, ok := repeated(shown); ok && s.uniqueNames {
			return twoColumns(name)
		}
		s.current.columns = s.names
		for i := range names {
			s.picks = append(s.picks, i)
		}
	}
	for _, field := range s.fields {
		places := findColumns(shown, field)
		if len(places) == 0 {
			var list fieldList
			s.describe(&list)
			return list.lacks(field)
		} else if len(places) > 1 {
			return twoColumns(field)
		}
		s.picks = append(s.picks, places[0])
		s.padded = s.keepStored && shown[places[0]] != names[places[0]]
	}
	s.current.values = make([]value, len(s.picks))
	return nil
}

func twoColumns(name string) error {
	return fmt.Errorf("%w: two columns are named %.40q; %s; if there is no header, name the `columns` in a manifest's `csv`", fault.ErrCorrupt, name, titleHint)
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

// readRow gives the next row that is not left out.
func (s *tableSource) readRow() ([][]byte, error) {
	for {
		row, err := s.rows.Read()
		if errors.Is(err, fault.ErrCorrupt) {
			return nil, fmt.Errorf("%w (a manifest's `csv` takes `delimiter` and `quotes: false`)", err)
		} else if err != nil {
			return nil, err
		}
		if raw := s.rows.Raw(); raw == nil || !utf8.Valid(raw) {
			for _, field := range row {
				if !utf8.Valid(field) {
					return nil, notUTF8(field)
				}
			}
		}
		// In a table of one column, "" and spaces are values.
		if s.width == 1 && len(row) == 1 || hasValue(row) {
			return row, nil
		}
		if s.keepEmpty && max(len(s.names), 2) <= len(row) && len(row) <= s.width {
			if more, err := s.valueFollows(); more || err != nil {
				return row, err
			}
		}
	}
}

// valueFollows reports whether the rest of the input has anything but
// delimiters, quotes and white space.
func (s *tableSource) valueFollows() (bool, error) {
	at := s.rows.Next().Offset
	for s.valuesEnd <= at && s.searched != tree.End {
		from, text := max(at, s.searched), make([]byte, 4<<10)
		n, err := s.ReadAt(text, from)
		if filled := len(bytes.TrimRight(text[:n], "\" \t\r\n"+string(s.Delimiter))); filled > 0 {
			s.valuesEnd = from + int64(filled)
		}
		if s.searched = from + int64(n); err == io.EOF {
			s.searched = tree.End
		} else if err != nil {
			return false, err
		}
	}
	return s.valuesEnd > at, nil
}

func hasValue(fields [][]byte) bool { return filledWidth(fields, true) > 0 }

// filledWidth counts the fields up to the last that is not empty, or with
// trim, not blank.
func filledWidth(fields [][]byte, trim bool) int {
	for i, field := range slices.Backward(fields) {
		if len(field) > 0 && (!trim || len(bytes.TrimSpace(field)) > 0) {
			return i + 1
		}
	}
	return 0
}
