package rows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
	"dsfs/readers/csv"
)

const (
	bom = "\uFEFF"
	// maxHeader bounds the search for the end of a table's first row.
	maxHeader = 4 << 20
)

var (
	errLongHeader = fmt.Errorf("%w: the first row of a table may be at most %d MiB long, in at most %d lines",
		fault.ErrLimit, maxHeader>>20, math.MaxUint16)
	errLongLead = fmt.Errorf("%w: at most %d empty rows may come before the first row of a table", fault.ErrLimit, math.MaxUint8)
)

// Head is what the start of a table says about all of it. It is a stored fact, so
// a change to its fields needs a new revision in headFact.
type Head struct {
	csv.Dialect
	// BareCR says that rows end with CR alone.
	BareCR   bool
	FirstRow csv.FirstRow
	// Width is the first row's number of fields, or 0 if the table has no rows.
	Width uint16
	// Digest is the same for first rows that have the same names.
	Digest uint32

	// A table may start with a byte order mark, then Excel's sep= line, and then
	// empty rows. Lead is the length of the first two together.
	BOM  bool
	Lead uint8
	// Start and End enclose the first row. Both are 0 if they have not been measured.
	Start uint16
	End   uint32
	// RowsAbove counts the rows before Start. LFsAbove and LFs count the LFs before
	// Start and before End.
	RowsAbove uint8
	LFsAbove  uint8
	LFs       uint16
}

func (h Head) isEmpty() bool { return h.Width == 0 }

func (h Head) bom() concat.Prefix {
	if h.BOM {
		return concat.Prefix{Size: int64(len(bom))}
	}
	return concat.Prefix{}
}

func (h Head) hasSepLine() bool { return int64(h.Lead) > h.bom().Size }

// topLines counts the rows up to and including the first.
func (h Head) topLines() int64 { return int64(h.RowsAbove) + 1 }

// bodyLine is the number of the row at which records start, for a reader that
// takes the first row for a header unless it is certainly data.
func (h Head) bodyLine() int64 {
	switch {
	case h.Delimiter != 0 && h.FirstRow != csv.Data:
		return h.topLines()
	case h.hasSepLine():
		return 1
	}
	return 0
}

// ofBody is the head of some rows of data from this table.
func (h Head) ofBody() Head {
	return Head{Dialect: h.Dialect, BareCR: h.BareCR, FirstRow: csv.Data, Width: h.Width}
}

// forgetFirstRow is for a table with a sep= line, whose other rows are reordered.
func (h *Head) forgetFirstRow() {
	h.Start = 0
	h.End = 0
	h.RowsAbove = 1
}

// Head gives the facts about the start of a table, or fault.ErrWouldWait. It is
// an error if the file is binary.
func (s Source) Head(ctx context.Context, effort tree.Effort) (Head, error) {
	if m := s.maker(); m != nil {
		return m.head(ctx, effort)
	}
	delimiter := s.delimiter()
	return s.learnHead(ctx, effort, headFact(fmt.Sprintf("%q", delimiter)), layoutFor(delimiter))
}

// layoutFor gives the way to read a table for which a delimiter is suggested.
func layoutFor(delimiter byte) layoutFunc {
	if !strings.ContainsRune(csv.Delimiters, rune(delimiter)) {
		// Detection would never choose it, so the user has.
		return csv.Dialect{Delimiter: delimiter}.Layout
	}
	return func(text []byte, whole bool) (csv.Layout, error) { return csv.Detect(text, whole, delimiter) }
}

// headAs measures the start of a table whose dialect is known.
func (s Source) headAs(ctx context.Context, effort tree.Effort, dialect csv.Dialect) (Head, error) {
	return s.learnHead(ctx, effort, headFact("as "+dialectName(dialect)), dialect.Layout)
}

func headFact(reading string) engine.Fact[Head] { return engine.Fact[Head]("table/1 " + reading) }

// dialectName spells out a dialect for IDs and the names of facts.
func dialectName(d csv.Dialect) string {
	return fmt.Sprintf("%q %s %t", d.Delimiter, d.Quoting, d.SkipSpace)
}

// layoutFunc finds a table's layout in its first bytes, as csv.Detect does.
type layoutFunc func(text []byte, whole bool) (csv.Layout, error)

func (s Source) learnHead(ctx context.Context, effort tree.Effort, fact engine.Fact[Head], find layoutFunc) (Head, error) {
	return learnFromStart(ctx, effort, s, fact, func() (Head, error) {
		if err := s.checkText(ctx); err != nil {
			return Head{}, err
		}
		head, _, err := readHead(tree.NewReader(ctx, s.File, 0, maxHeader), find)
		if errors.Is(err, fault.ErrLimit) {
			err = concat.Blame(s.File, err)
		}
		return head, err
	})
}

// learnFromStart is fact.Learn for a fact that a file's first bytes settle. Those
// are worth reading without tree.Wait where the file needs no scan.
func learnFromStart[T any](ctx context.Context, effort tree.Effort, s Source, fact engine.Fact[T], learn func() (T, error)) (T, error) {
	value, err := fact.Learn(ctx, effort, s.Workspace, s.File.ID(), learn)
	if !errors.Is(err, fault.ErrWouldWait) || effort < tree.Listing {
		return value, err
	}
	if _, err := tree.SizeOf(ctx, s.File, effort); err != nil {
		return value, err
	}
	return fact.Learn(ctx, tree.Wait, s.Workspace, s.File.ID(), learn)
}

func (s Source) checkText(ctx context.Context) error {
	if s.File.Info().Written {
		return nil
	}
	return format.CheckText(ctx, s.Name, s.File)
}

// readHead reads as much of a table as find needs, and also gives what it has read.
func readHead(in io.Reader, find layoutFunc) (Head, []byte, error) {
	var text bytes.Buffer
	for size := int64(csv.HeadSize); size <= maxHeader; size *= 4 {
		// Not io.ReadFull, which would take a dropped connection for the end.
		if _, err := text.ReadFrom(io.LimitReader(in, size-int64(text.Len()))); err != nil {
			return Head{}, nil, err
		}
		layout, err := find(text.Bytes(), int64(text.Len()) < size)
		if errors.Is(err, csv.ErrShortHead) {
			continue
		}
		if err != nil {
			return Head{}, nil, err
		}
		head, err := newHead(text.Bytes(), layout)
		return head, text.Bytes(), err
	}
	return Head{}, nil, errLongHeader
}

func newHead(text []byte, layout csv.Layout) (Head, error) {
	above := text[:layout.Start.Offset]
	row := text[layout.Start.Offset:layout.End.Offset]
	head := Head{
		Dialect: layout.Dialect, BareCR: layout.BareCR, FirstRow: layout.FirstRow,
		BOM: bytes.HasPrefix(text, []byte(bom)), Lead: uint8(layout.Top.Offset),
	}
	if len(row) == 0 {
		return head, nil
	}
	rowsAbove := newSplitter(head).countRows(above)
	lfsAbove := bytes.Count(above, []byte{'\n'})
	lfs := lfsAbove + bytes.Count(row, []byte{'\n'})
	if max(rowsAbove, lfsAbove) > math.MaxUint8 || len(above) > math.MaxUint16 {
		return Head{}, errLongLead
	}
	if lfs > math.MaxUint16 {
		return Head{}, errLongHeader
	}
	head.Width = uint16(min(layout.Width, math.MaxUint16))
	head.Digest = crc32.ChecksumIEEE(fmt.Appendf(nil, "%q", layout.Names))
	head.Start = uint16(layout.Start.Offset)
	head.End = uint32(layout.End.Offset)
	head.RowsAbove = uint8(rowsAbove)
	head.LFsAbove = uint8(lfsAbove)
	head.LFs = uint16(lfs)
	return head, nil
}
