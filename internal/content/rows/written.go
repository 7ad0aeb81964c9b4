package rows

import (
	"context"
	"math"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
	"dsfs/readers/csv"
)

// Writing describes a table that dsfs writes. Its first row is a header, unless it
// is empty, and each other row is one record. Every row ends with a line ending.
type Writing struct {
	// Dialect is how it is written, unless Like is set.
	Dialect csv.Dialect
	// Like, if not nil, gives the head of a table whose rows it copies.
	Like func(context.Context, tree.Effort) (Head, error)

	// The rest is optional, and spares reading the table from its start. With
	// csv.NoQuotes its rows are lines, so the file's own Totals and Slice are used.

	// Header is the first row alone.
	Header tree.File
	// Count counts the rows below the header, or gives fault.ErrWouldWait.
	Count func(context.Context, tree.Effort) (int64, error)
	// Slice gives those rows from first up to end, counted from 0. It needs the two above.
	Slice func(first, end int64) tree.File
}

// Written gives f as a file that says what its rows are, so that nothing is guessed
// about it. Its Trace must go by rows, with the header as row 0.
func Written(w engine.Workspace, f tree.File, writing Writing) tree.File {
	delimiter := max(writing.Dialect.Delimiter, 1) // any makes it a table
	return &made{f, &written{writing, Source{Workspace: w, File: f, Delimiter: delimiter}}}
}

// written is the maker of a Written table.
type written struct {
	Writing
	bytes Source
}

func (w *written) isTable() bool { return true }

func (w *written) head(ctx context.Context, effort tree.Effort) (Head, error) {
	head, err := w.declared(ctx, effort)
	if err != nil {
		return Head{}, err
	}
	top := w.bytes
	if w.Header != nil {
		top.File = w.Header
	}
	head, err = top.headAs(ctx, effort, head.Dialect)
	head.FirstRow = csv.Header
	return head, err
}

// declared gives what is known of the head without a look at the table.
func (w *written) declared(ctx context.Context, effort tree.Effort) (Head, error) {
	head := Head{Dialect: w.Dialect, FirstRow: csv.Header, Width: unknownWidth}
	if w.Like == nil {
		return head, nil
	}
	like, err := w.Like(ctx, effort)
	head.Dialect = like.Dialect
	head.BareCR = like.BareCR
	return head, err
}

// unknownWidth is that of a head that was not read. No row is ever so wide.
const unknownWidth = math.MaxUint16

func (w *written) open(ctx context.Context, effort tree.Effort, _ bool) (Table, error) {
	head, err := w.declared(ctx, effort)
	if err != nil {
		return Table{}, err
	}
	t := Table{Head: head, Lines: w.bytes.File, source: w.bytes, emptyRows: w.emptyRows}
	t.regular = func(context.Context, tree.Effort) (bool, error) { return true, nil }
	if head.Quoting == csv.NoQuotes && !head.BareCR {
		return t, nil
	}
	census, found := censusFact(w.bytes, head).Recall(ctx, effort, w.bytes.Workspace, w.bytes.File.ID())
	isIndexed := tree.Known(w.bytes.File).Has(tree.WantAll)
	if found && !census.Escapes && isIndexed {
		return t, nil
	}
	t.Escaped = true
	t.Lines = w.lines(head, concat.All)
	return t, nil
}

// lines gives a range of the table's rows as escaped lines, from only those rows if it can.
func (w *written) lines(head Head, r concat.Range) tree.File {
	source := w.bytes.File
	if r != concat.All {
		source = w.Slice(max(r.First-1, 0), max(r.End-1, 0))
		if r.Holds(0) {
			source = concat.WithTop(w.Header, 1, source)
		}
	}
	p := escaping(source, head)
	if r == concat.All {
		p = w.bytes.escaping(head)
	}
	p.Trace = func(ctx context.Context, line int64) (tree.Origin, error) {
		return w.bytes.File.Trace(ctx, r.First+line)
	}
	if w.Count != nil {
		p.Totals = func(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
			if !wanted.Lines() {
				return tree.NoTotals, nil
			}
			if wanted.Size() {
				effort = min(effort, tree.PerFile) // the scan for the size counts the lines too
			}
			total, err := w.Count(ctx, effort)
			lines := r.UpTo(total + 1).Len()
			return tree.OnlyLines(lines, lines), err
		}
	}
	if w.Slice != nil {
		p.SliceOnlyCold = true
		p.Slice = func(first, end int64) tree.File { return w.lines(head, r.Sub(concat.Range{First: first, End: end})) }
	}
	return w.bytes.Workspace.Produce(p)
}

func (w *written) census(ctx context.Context, effort tree.Effort) (Census, error) {
	t, err := w.open(ctx, effort, true)
	if err != nil {
		return Census{}, err
	}
	lines, _, err := tree.LinesOf(ctx, t.Lines, effort)
	return Census{Rows: max(lines-1, 0), Escapes: t.Escaped}, err
}
