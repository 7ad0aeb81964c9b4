// Package rows holds the one idea of what a file's rows are. Joins, line views,
// mixtures and record views all take it from here.
//
// In most text a row is a line. In a table, which is a file named like CSV or TSV,
// it need not be: a quoted field may hold line breaks, rows may end with CR alone,
// and a header belongs on top. Open therefore gives any file as a Table, whose
// Lines have exactly one line for each row. Code that selects lines works on those,
// and knows nothing of CSV. For example, Open turns
//
//	id,text
//	1,"two
//	lines"
//	2,plain
//
// into three Lines, of which the second is `1,"two<escaped LF>lines"`. Split takes
// the header off. A shuffle reorders the other two, With puts the header back, and
// File undoes the escaping. Where no row needs escaping, Lines is the file itself.
//
// What it takes to know all this is stored as facts, which `dsfs index` publishes:
// a Head comes from a file's first bytes, and a Census from one pass over it. A
// file that this package made is never examined again. It hands on the facts of
// what it was made from, so that a table keeps its dialect through any stack of views.
package rows

import (
	"context"
	"errors"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/filetype"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/upgrade"
	"dsfs/internal/engine"
	"dsfs/readers/csv"
)

// Header says whether a file's first row is a header.
type Header uint8

const (
	// GuessHeader goes by the content of a table, and is an error where that does
	// not tell. Other text has no header.
	GuessHeader Header = iota
	// WithHeader takes the first row for one.
	WithHeader
	// NoHeader takes the first row for data.
	NoHeader
)

// ErrAmbiguous means that a file can be read in two ways. The message names the
// options that settle it.
var ErrAmbiguous = fault.Unsupported("it can be read in two ways")

// Source is a file whose rows are wanted.
type Source struct {
	Workspace engine.Workspace
	// Name is the shown name, which says what the file is.
	Name string
	File tree.File
	// Delimiter, if not 0, makes it a table whatever its name, and is the likeliest
	// character between its fields.
	Delimiter byte
}

// delimiter gives the one that is suggested, or 0 if the file is no table.
func (s Source) delimiter() byte {
	if s.Delimiter != 0 {
		return s.Delimiter
	}
	return filetype.ByName(s.Name).Delimiter
}

// IsTable reports whether the file is read as CSV or TSV.
func (s Source) IsTable() bool { return s.delimiter() != 0 }

// maker is what a file that this package made knows of its own rows.
type maker interface {
	isTable() bool
	head(ctx context.Context, effort tree.Effort) (Head, error)
	open(ctx context.Context, effort tree.Effort, mayScan bool) (Table, error)
	census(ctx context.Context, effort tree.Effort) (Census, error)
}

// made is a file that this package made.
type made struct {
	tree.File
	maker maker
}

func (m *made) Inputs() []tree.Bytes { return tree.AsInputs(m.File) }

// maker gives nil if only the file's bytes can tell what its rows are. That is so
// too where a manifest gives a table the name of other text, or the reverse.
func (s Source) maker() maker {
	if m, ok := s.File.(*made); ok && m.maker.isTable() == s.IsTable() {
		return m.maker
	}
	return nil
}

// Open gives the file as a Table. Reading its Lines is an error if the file is
// binary, or if it is JSON whose records are not lines.
//
// It may not be known yet whether a table's rows are its lines. With mayScan and
// tree.Wait, Open then takes a pass to find out, which suits a caller that will
// count the rows anyway. Otherwise it assumes that they are not, and Lines can
// be read from the start at once.
func (s Source) Open(ctx context.Context, effort tree.Effort, mayScan bool) (Table, error) {
	if m := s.maker(); m != nil {
		return m.open(ctx, effort, mayScan)
	}
	if !s.IsTable() {
		return Table{Lines: s.uncut(), source: s, check: s.checker(needRecordsAsLines), regular: s.isRegular, emptyRows: s.emptyRows}, nil
	}
	head, err := s.Head(ctx, effort)
	if err != nil {
		return Table{}, err
	}
	return s.openTable(ctx, effort, mayScan, head)
}

// openTable is Open for a table that has this head, and of which nothing else is known.
func (s Source) openTable(ctx context.Context, effort tree.Effort, mayScan bool, head Head) (Table, error) {
	t := Table{Head: head, Lines: s.File, source: s, emptyRows: s.emptyRows}
	t.regular = func(ctx context.Context, effort tree.Effort) (bool, error) {
		census, err := s.takeCensus(ctx, effort, head)
		return census.IsRegular(), err
	}
	areLines, err := assumeNot(effort, mayScan, func(effort tree.Effort) (bool, error) {
		return s.rowsAreLines(ctx, effort, head)
	})
	if err != nil || areLines {
		return t, err
	}
	t.Lines = s.escaped(head)
	t.Escaped = true
	return t, nil
}

// assumeNot asks a question that may take a scan. For a caller that waits but may
// not scan, an answer that is not known yet is false.
func assumeNot(effort tree.Effort, mayScan bool, ask func(tree.Effort) (bool, error)) (bool, error) {
	if effort != tree.Wait || mayScan {
		return ask(effort)
	}
	answer, err := ask(tree.PerFile)
	if errors.Is(err, fault.ErrWouldWait) {
		return false, nil
	}
	return answer, err
}

// rowsAreLines reports whether each row of a table is one line.
func (s Source) rowsAreLines(ctx context.Context, effort tree.Effort, head Head) (bool, error) {
	if head.BareCR {
		return false, nil
	}
	if head.Quoting == csv.NoQuotes {
		return true, nil
	}
	census, err := s.takeCensus(ctx, min(effort, tree.PerFile), head)
	if !errors.Is(err, fault.ErrWouldWait) {
		return !census.Escapes, err
	}
	wasKnownDialect := head.Dialect == csv.Dialect{Delimiter: ','} || head.Dialect == csv.Dialect{Delimiter: ';'}
	if wasKnownDialect && upgrade.HadRowsAsLines(ctx, effort, s.Workspace, s.File.ID()) {
		return true, nil
	}
	census, err = s.takeCensus(ctx, effort, head)
	return !census.Escapes, err
}
