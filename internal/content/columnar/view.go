package columnar

import (
	"context"
	"fmt"
	"sync"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/text"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/csv"
)

// revision is part of each view's identity. It changes with the bytes that a
// view shows, and with the meaning of its checkpoints.
const revision = 2

// JSONL gives one JSON object for each row, of the named fields or else of all.
func (t *Table) JSONL(fields []string) tree.File {
	v := t.newView(text.JSONL, fields)
	return jsonlFile{v.produce(allRows), v}
}

// Field gives one line for each row, holding that field.
func (t *Table) Field(name string) tree.File {
	return t.newView(text.Field, []string{name}).produce(allRows)
}

// CSV gives a header and the rows, of the named fields or else of all.
func (t *Table) CSV(fields []string) tree.File { return t.newView(text.CSV, fields).withHeader() }

// TSV is CSV with tabs, and with no quotes.
func (t *Table) TSV(fields []string) tree.File { return t.newView(text.TSV, fields).withHeader() }

// jsonlFile is what TableOf knows.
type jsonlFile struct {
	tree.File
	view *view
}

func (f jsonlFile) Inputs() []tree.Bytes { return tree.AsInputs(f.File) }

// csvFile can be cut by row, since its lines need not be rows.
type csvFile struct {
	tree.File
	view *view
}

func (f csvFile) Inputs() []tree.Bytes { return tree.AsInputs(f.File) }

// Header gives the first row of the file alone.
func (f csvFile) Header() tree.File { return f.view.produce(selection{header: true}) }

// Rows counts the rows after the header from metadata, or gives fault.ErrWouldWait.
func (f csvFile) Rows(ctx context.Context, effort tree.Effort) (int64, error) {
	return f.view.table.Rows(ctx, effort)
}

// SliceRows gives the rows from first up to end, counted from 0, with no header.
func (f csvFile) SliceRows(first, end int64) tree.File {
	return f.view.produce(allRows.slice(first, end))
}

// view is one way to show a table's rows.
type view struct {
	table  *Table
	format text.Format
	fields []string

	warning sync.Once
}

func (t *Table) newView(format text.Format, fields []string) *view {
	if len(fields) == 0 {
		fields = t.shown
	}
	return &view{table: t, format: format, fields: fields}
}

// selection is the part of a view that one file shows. It counts passing rows.
type selection struct {
	header     bool
	first, end int64
}

var allRows = selection{end: tree.End}

// slice counts the header as a line.
func (s selection) slice(first, end int64) selection {
	var part selection
	if s.header {
		part.header = first <= 0 && end > 0
		first--
		if end != tree.End {
			end--
		}
	}
	size := s.end - s.first
	first = min(max(first, 0), size)
	part.first = s.first + first
	part.end = s.first + min(max(end, first), size)
	return part
}

func (v *view) withHeader() tree.File {
	f := csvFile{v.produce(selection{header: true, end: tree.End}), v}
	dialect := csv.Dialect{Delimiter: ','}
	if v.format == text.TSV {
		dialect = csv.Dialect{Delimiter: '\t', Quoting: csv.NoQuotes}
	}
	return rows.Written(v.table.workspace, f, rows.Writing{Dialect: dialect, Header: f.Header(), Count: f.Rows, Slice: f.SliceRows})
}

func (v *view) step(s selection) string {
	step := fmt.Sprintf("columnar %s/%d %q %t %d-%d", v.format, revision, v.fields, s.header, s.first, s.end)
	for _, extra := range v.table.extras {
		step += extra.step()
	}
	if v.table.filter != nil {
		step += v.table.filter.step()
	}
	return step
}

func (v *view) produce(s selection) tree.File {
	t := v.table
	p := engine.Producer{
		ID:     t.input.ID().Then(v.step(s)),
		Info:   concat.ProducedInfo(t.input, string(v.format)),
		Extent: extent,
		Inputs: []tree.Bytes{withMetadata{t.input, v}},
		Run:    func(ctx context.Context, job readers.Job) error { return t.blame(v.run(ctx, job, s)) },
		Trace:  func(ctx context.Context, line int64) (tree.Origin, error) { return v.trace(ctx, s, line) },
	}
	p.Info.Written = true
	if linesAreRows := v.format != text.CSV; linesAreRows {
		p.Totals = engine.Counted(func(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
			lines, err = v.count(ctx, effort, s)
			return lines, lines, err
		})
		p.SliceOnlyCold = true
		p.Slice = func(first, end int64) tree.File { return v.produce(s.slice(first, end)) }
	}
	return t.workspace.Produce(p)
}

// count gives the rows of a selection, with its header.
func (v *view) count(ctx context.Context, effort tree.Effort, s selection) (int64, error) {
	var count int64
	if s.header {
		count++
	}
	rows, err := v.table.rowsUpTo(ctx, effort, s.end)
	return count + min(rows, s.end) - min(rows, s.first), v.table.blame(err)
}

// trace takes n to count rows. A header is said to come from the first.
func (v *view) trace(ctx context.Context, s selection, n int64) (tree.Origin, error) {
	if s.header && n == 0 {
		return tree.Origin{Source: v.table.input.Info().Source}, nil
	}
	return v.table.origin(ctx, s.slice(n, n+1).first)
}

func (v *view) warnOfInvalidText() {
	v.warning.Do(func() {
		v.table.workspace.Log().Warn("showing invalid UTF-8 as U+FFFD", "file", v.table.input.Info().Source)
	})
}
