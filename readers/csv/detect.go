package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
)

// HeadSize is how much of a table decides its Layout, unless the first row is longer.
const HeadSize = 64 << 10

// Delimiters are those that Detect tries, from the least likely to be part of a
// name to the most.
const Delimiters = "\t;,|"

// ErrShortHead means that the first row goes on past the head that was given.
var ErrShortHead = errors.New("the first row is longer than the head")

var bom = []byte("\uFEFF")

// Layout is what the start of a table says about all of it.
type Layout struct {
	Dialect
	// BareCR says that rows end with a CR alone, and not with LF or CRLF.
	BareCR bool
	// QuotesUnclear says that a row of the head has a line break in quotes, and
	// that Dialect.CouldBeLines is true of it.
	QuotesUnclear bool
	// Top is where rows may start: after a byte order mark, Excel's sep= line, and
	// any rows that were to be skipped.
	Top Position
	// Width counts the fields of the first row.
	Width int
	// Start and End enclose the first row, with its line ending. Before it there
	// may be a byte order mark, Excel's sep= line, and rows with no values. In a
	// table with no rows, both are the end of the file.
	Start, End Position
	// Names are the first row's fields, without the spaces around them and without
	// empty ones at the end. They are nil if the table has no rows.
	Names []string
	// FirstRow says whether that row is a header.
	FirstRow FirstRow
}

// Given is what a user has said about a table. The zero value says nothing.
type Given struct {
	Delimiter byte     // or 0
	Quoting   *Quoting // or nil
	// Skip counts the rows above the table, blank ones included.
	Skip int
}

// DetectAt reads as much of a table as Detect needs. Errors of in are returned as they are.
func DetectAt(in io.ReaderAt, suggested byte) (Layout, error) { return Given{}.DetectAt(in, suggested) }

// DetectAt finds out the rest of the layout.
func (g Given) DetectAt(in io.ReaderAt, suggested byte) (Layout, error) {
	for size := HeadSize; size <= MaxRow; size *= 4 {
		head := make([]byte, size)
		n, err := in.ReadAt(head, 0)
		if err != nil && err != io.EOF {
			return Layout{}, err
		}
		layout, err := g.detect(head[:n], n < size, suggested)
		if !errors.Is(err, ErrShortHead) {
			return layout, err
		}
	}
	return Layout{}, errLongRow
}

// Detect gives the layout of the table that starts with head. That should be
// HeadSize bytes, or more after ErrShortHead, or else the whole table, as whole
// then says. suggested is the delimiter that the file's name stands for.
//
// Excel's sep= line settles the delimiter. Otherwise it is the one under which
// the most rows are as wide as the first, and a table of one column has the
// suggested one. Quoting is Doubled, unless the head cannot be read that way and
// can be read in another.
func Detect(head []byte, whole bool, suggested byte) (Layout, error) {
	return Given{}.detect(head, whole, suggested)
}

// Layout is Detect for a table whose dialect is known.
func (d Dialect) Layout(head []byte, whole bool) (Layout, error) {
	s := newSample(head, whole)
	s.skipSepLine()
	return s.layout(d)
}

func (g Given) detect(head []byte, whole bool, suggested byte) (Layout, error) {
	s := newSample(head, whole)
	top := s.from
	dialect := Dialect{Delimiter: cmp.Or(g.Delimiter, s.skipSepLine())}
	if g.Quoting != nil {
		dialect.Quoting = *g.Quoting
	}
	if g.Skip > 0 {
		s.from = top
		s.skipRows(g.Skip, dialect)
	}
	if dialect.Delimiter == 0 {
		dialect.Delimiter = s.delimiter(cmp.Or(suggested, ','), dialect.Quoting)
	}
	dialect.SkipSpace = s.isSpaced(dialect)
	if g.Quoting == nil {
		dialect.Quoting = s.quoting(dialect)
	}
	return s.layout(dialect)
}

// sampleRows is how many rows decide the delimiter, and whether there is a header.
const sampleRows = 32

// sample is the head of a table.
type sample struct {
	head  []byte
	whole bool
	from  Position // where rows may start
}

func newSample(head []byte, whole bool) *sample {
	s := &sample{head: head, whole: whole}
	if bytes.HasPrefix(head, bom) {
		s.from.Offset = int64(len(bom))
	}
	return s
}

// sampledRow is valid only until the next one is read.
type sampledRow struct {
	fields     [][]byte
	start, end Position
	// cut says that the row may go on past the head.
	cut bool
}

// each shows visit the rows that have a value, until it returns false. It gives
// the error of a row that cannot be read, unless the end of the head is to blame.
func (s *sample) each(options Options, visit func(sampledRow) bool) error {
	reader := NewReader(bytes.NewReader(s.head[s.from.Offset:]), s.from, options)
	for {
		start := reader.Next()
		fields, err := reader.Read()
		end := reader.Next()
		cut := !s.whole && end.Offset == int64(len(s.head))
		if err == io.EOF || (err != nil && cut) {
			return nil
		}
		if err != nil {
			return err
		}
		if HasValue(fields) && !visit(sampledRow{fields, start, end, cut}) {
			return nil
		}
	}
}

// skipSepLine moves past Excel's sep= line, if there is one, and gives its delimiter or 0.
func (s *sample) skipSepLine() byte {
	text := s.head[s.from.Offset:]
	length := bytes.IndexAny(text, "\r\n")
	if length < 0 {
		length = len(text)
	}
	line := bytes.Trim(text[:length], `"`)
	const prefix = "sep="
	if len(line) != len(prefix)+1 || !bytes.EqualFold(line[:len(prefix)], []byte(prefix)) {
		return 0
	}
	rest := bytes.TrimPrefix(text[length:], []byte("\r"))
	rest = bytes.TrimPrefix(rest, []byte("\n"))
	s.from = Position{Offset: int64(len(s.head) - len(rest)), Lines: 1}
	return line[len(prefix)]
}

// skipRows moves past some rows, or to the end of the head.
func (s *sample) skipRows(count int, dialect Dialect) {
	reader := NewReader(bytes.NewReader(s.head[s.from.Offset:]), s.from, dialect.Options())
	for range count {
		if _, err := reader.Read(); err != nil {
			break
		}
	}
	s.from = reader.Next()
}

// delimiter gives the one under which the most leading rows are equally wide. In
// a tie the first of Delimiters wins, but a comma beats a semicolon if it gives
// more columns.
func (s *sample) delimiter(suggested byte, quoting Quoting) byte {
	best := suggested
	var bestRows, bestWidth int
	for _, delimiter := range []byte(Delimiters) {
		width, rows := s.leadingRows(Dialect{Delimiter: delimiter, Quoting: quoting})
		if width <= 1 {
			continue
		}
		widerComma := best == ';' && delimiter == ',' && width > bestWidth
		if rows > bestRows || (rows == bestRows && widerComma) {
			best = delimiter
			bestRows = rows
			bestWidth = width
		}
	}
	return best
}

// leadingRows gives the width of the first row, and counts the leading rows of that width.
func (s *sample) leadingRows(dialect Dialect) (width, rows int) {
	// A row that is past a limit only ends the count.
	_ = s.each(dialect.Options(), func(row sampledRow) bool {
		if rows == 0 {
			width = len(row.fields)
		} else if row.cut || len(row.fields) != width {
			return false
		}
		rows++
		return rows < sampleRows
	})
	return width, rows
}

// isSpaced reports whether the first row is typed as "a, b, c", with a space
// after each delimiter. Where spaces are the delimiter, it reports whether
// several of them must count as one, as in a table whose columns are aligned.
func (s *sample) isSpaced(dialect Dialect) bool {
	if dialect.Delimiter == ' ' {
		aligned := dialect
		aligned.SkipSpace = true
		return s.isTable(aligned)
	}
	unspaced := func(name []byte) bool { return !bytes.HasPrefix(name, []byte{' '}) }
	spaced := false
	_ = s.each(dialect.Options(), func(row sampledRow) bool {
		names := row.fields[:FilledWidth(row.fields)]
		spaced = len(names) > 1 && unspaced(names[0]) && !slices.ContainsFunc(names[1:], unspaced)
		return false
	})
	return spaced
}

// quoting gives the first kind under which the head is a table, or else Doubled.
func (s *sample) quoting(dialect Dialect) Quoting {
	if !bytes.Contains(s.head, []byte{'"'}) {
		return Doubled
	}
	for _, quoting := range []Quoting{Doubled, Backslash, NoQuotes} {
		dialect.Quoting = quoting
		if s.isTable(dialect) {
			return quoting
		}
	}
	return Doubled
}

// isTable reports whether the head is well quoted, and its rows are equally wide.
func (s *sample) isTable(dialect Dialect) bool {
	width := 0
	regular := true
	options := dialect.Options()
	options.Strict = true
	err := s.each(options, func(row sampledRow) bool {
		width = cmp.Or(width, len(row.fields))
		regular = row.cut || len(row.fields) == width
		return regular
	})
	return err == nil && regular
}

// layout finds the first row, and compares it with those below.
func (s *sample) layout(dialect Dialect) (Layout, error) {
	end := Position{Offset: int64(len(s.head))}
	layout := Layout{Dialect: dialect, Top: s.from, Start: end, End: end}
	var columns []columnSample
	rows := 0
	err := s.each(dialect.Options(), func(row sampledRow) bool {
		if row.cut {
			return false
		}
		stored := s.head[row.start.Offset:row.end.Offset]
		if rows == 0 {
			layout.Start = row.start
			layout.End = row.end
			layout.Width = len(row.fields)
			layout.Names = NamesOf(row.fields)
			layout.BareCR = bytes.HasSuffix(stored, []byte("\r"))
			columns = newColumnSamples(row.fields)
		} else if rows < sampleRows && len(row.fields) == len(columns) {
			for i, field := range row.fields {
				columns[i].add(field)
			}
		}
		if dialect.CouldBeLines(stored, len(columns)) {
			layout.QuotesUnclear = true
		}
		rows++
		return true
	})
	if err != nil {
		return Layout{}, fmt.Errorf("in the first rows: %w", err)
	}
	if rows == 0 && !s.whole {
		return Layout{}, ErrShortHead
	}
	layout.FirstRow = judgeFirstRow(columns)
	return layout, nil
}

// NamesOf gives the names in a header. It leaves out empty fields at the end, and
// the spaces around names unless two would then be equal.
func NamesOf(header [][]byte) []string {
	for len(header) > 0 && len(header[len(header)-1]) == 0 {
		header = header[:len(header)-1]
	}
	stored := make([]string, len(header))
	trimmed := make([]string, len(header))
	distinct := map[string]bool{}
	for i, field := range header {
		stored[i] = string(field)
		trimmed[i] = strings.TrimSpace(stored[i])
		distinct[trimmed[i]] = true
	}
	if len(distinct) < len(header) {
		return stored
	}
	return trimmed
}

// HasValue reports whether any field is not blank.
func HasValue(fields [][]byte) bool { return FilledWidth(fields) > 0 }

// FilledWidth counts the fields up to the last that is not blank.
func FilledWidth(fields [][]byte) int {
	for i, field := range slices.Backward(fields) {
		if len(bytes.TrimSpace(field)) > 0 {
			return i + 1
		}
	}
	return 0
}

var errLongRow = fmt.Errorf("%w: a row may be at most %d MiB long (is a quote left open?)", fault.ErrLimit, MaxRow>>20)
