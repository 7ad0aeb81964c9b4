package rows

import (
	"context"
	"fmt"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/readers/csv"
)

// Table is a file seen as rows.
type Table struct {
	// Head is zero for text that is no table.
	Head Head
	// Lines has one line for each row, the header and all above it included.
	Lines tree.File
	// Escaped says that Lines is not the file's own bytes. File and Unescaper undo it.
	Escaped bool

	source Source
	// check, if not nil, must pass before anything made from Lines is read.
	check func(context.Context) error
	// regular, if not nil, reports whether each row below the header is one record.
	regular func(context.Context, tree.Effort) (bool, error)
	// emptyRows gives the kinds that the stored files beneath a table have.
	emptyRows func(context.Context) (EmptyRows, error)
	// alike, if not nil, is Source.CheckAlike.
	alike func(context.Context) error
	// findHead, if not nil, stands in for Head. Such a table is only good for its File.
	findHead headFinder
}

// WithoutBOM gives the table less any byte order mark, for mixing its rows with others.
// Split already does that for CSV and TSV.
func (t Table) WithoutBOM() Table {
	if !t.source.IsTable() && !IsJoin(t.source.File) {
		s := t.source
		s.File = t.Lines
		t.Lines = s.withoutBOM()
	}
	return t
}

// Check gives the error that reading the table's File would start with.
func (t Table) Check(ctx context.Context) error {
	if t.check == nil {
		return nil
	}
	return t.check(ctx)
}

// File gives the table's own bytes, as a file that remembers what its rows are.
func (t Table) File() tree.File {
	known := func(context.Context, tree.Effort) (Table, error) { return t, nil }
	return newDerived(t.source, t.bytes(), known)
}

func (t Table) bytes() tree.File {
	f := t.Lines
	if t.Escaped {
		f = unescape(t.source.Workspace, f)
	}
	return t.source.guard(f, t.check)
}

// Escape gives the table with escaped Lines, which can be mixed with those of others.
func (t Table) Escape() Table {
	if !t.Escaped && t.source.IsTable() {
		t.Lines = escapeLines(t.source.Workspace, t.Lines)
		t.Escaped = true
	}
	return t
}

// Range gives some of the table's lines. It keeps no header that is not among them.
func (t Table) Range(lines concat.Range) Table {
	whole := t
	t.Lines = lines.Of(t.Lines)
	keepsTop := lines.First == 0 && lines.End >= t.Head.topLines()
	if keepsTop || !t.source.IsTable() {
		return t
	}
	passesFirstRow := lines.First >= t.Head.topLines()
	if passesFirstRow && t.Head.FirstRow != csv.Either {
		t.Head = t.Head.ofBody()
		return t
	}
	t.findHead = ownHead
	if passesFirstRow {
		t.findHead = whole.headBelow(lines.First)
	}
	t.Head = Head{}
	t.regular = nil
	return t
}

// Split is a table that has been taken apart.
type Split struct {
	// Body has one line for each row of data.
	Body tree.File
	// HasHeader says whether a header was taken off.
	HasHeader bool

	table    Table
	top      tree.File
	topLines int64
}

// Split takes off what belongs on top: the header, if there is one, and Excel's
// sep= line. A table that has neither loses its byte order mark, which would
// otherwise travel with its first row.
func (t Table) Split(header Header) (Split, error) {
	s := Split{table: t, HasHeader: header == WithHeader}
	if header == GuessHeader && t.source.IsTable() {
		if t.Head.FirstRow == csv.Either && !t.Head.isEmpty() {
			return Split{}, fmt.Errorf("%s: %w: nothing tells whether its first row is a header; add ,header or ,noheader to the view "+
				"(in a manifest, say `header: true` or `header: false`)", t.Lines.Info().Source, ErrAmbiguous)
		}
		s.HasHeader = t.Head.FirstRow == csv.Header
	}
	switch {
	case s.HasHeader:
		s.topLines = t.Head.topLines()
		if t.source.IsTable() {
			s.table.Head.FirstRow = csv.Header
		}
	case t.Head.hasSepLine():
		s.topLines = 1
		s.table.Head.FirstRow = csv.Data
		s.table.Head.forgetFirstRow()
	case t.source.IsTable():
		s.table.Head = t.Head.ofBody()
		t.Lines = concat.After(t.Lines, t.Head.bom())
	}
	if s.HasHeader != (t.Head.FirstRow != csv.Data) && t.source.IsTable() {
		s.table.regular = nil // its census took the first row for the other kind
	}
	s.top = concat.Slice(t.Lines, 0, s.topLines)
	s.Body = concat.Slice(t.Lines, s.topLines, tree.End)
	return s, nil
}

// With gives the table that has the same top, above a selection of Body's lines.
func (s Split) With(selection tree.File) Table {
	t := s.table
	t.Lines = concat.WithTop(s.top, s.topLines, selection)
	return t
}
