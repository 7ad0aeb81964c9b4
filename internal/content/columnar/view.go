package columnar

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/arrow"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/text"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// revision is part of each view's identity. It changes with the bytes that a
// view shows, and with the meaning of its checkpoints.
const revision = 1

// JSONL gives one JSON object for each row, of the named fields or else of all.
// A name that the schema lacks is the error of whatever first needs the schema.
func (t *Table) JSONL(fields []string) tree.File { return t.newView(text.JSONL, fields).whole() }

// Field gives one line for each row, holding that field.
func (t *Table) Field(name string) tree.File { return t.newView(text.Field, []string{name}).whole() }

// CSV gives a header and the rows, of the named fields or else of all.
func (t *Table) CSV(fields []string) tree.File {
	v := t.newView(text.CSV, fields)
	return csvFile{v.produce(selection{header: true, end: tree.End}), v}
}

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
	return f.view.rowsUpTo(ctx, effort, tree.End)
}

// SliceRows gives the rows from first up to end, counted from 0, with no header.
func (f csvFile) SliceRows(first, end int64) tree.File {
	return f.view.produce(selection{end: tree.End}.slice(first, end))
}

// view is one way to show a table's rows.
type view struct {
	table  *Table
	format text.Format
	fields []string

	checked       atomic.Bool // the schema has the fields
	nestedChecked atomic.Bool // the rows have those that the schema cannot tell of
	warning       sync.Once
}

func (t *Table) newView(format text.Format, fields []string) *view {
	return &view{table: t, format: format, fields: fields}
}

// selection is the part of a view that one file shows.
type selection struct {
	header     bool
	first, end int64
}

func (s selection) slice(first, end int64) selection {
	size := s.end - s.first
	first = min(max(first, 0), size)
	return selection{first: s.first + first, end: s.first + min(max(end, first), size)}
}

func (v *view) whole() tree.File { return v.produce(selection{end: tree.End}) }

func (v *view) produce(s selection) tree.File {
	t := v.table
	step := fmt.Sprintf("columnar %s/%d %q", v.format, revision, v.fields)
	if s != (selection{header: v.format == text.CSV, end: tree.End}) {
		step += fmt.Sprintf(" %t %d-%d", s.header, s.first, s.end)
	}
	p := engine.Producer{
		ID: t.input.ID().Then(step), Info: runs.ProducedInfo(t.input, string(v.format)), Extent: extent,
		Inputs: []tree.Bytes{withMetadata{t.input, t}},
		Run:    func(ctx context.Context, job readers.Job) error { return t.blame(v.run(ctx, job, s)) },
	}
	if v.format != text.CSV {
		p.Totals = engine.Counted(func(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
			rows, err := v.rowsUpTo(ctx, effort, s.end)
			lines = min(rows, s.end) - min(rows, s.first)
			return lines, lines, err
		})
		p.SliceOnlyCold = true
		p.Slice = func(first, end int64) tree.File { return v.produce(s.slice(first, end)) }
	}
	return t.workspace.Produce(p)
}

// rowsUpTo counts the table's rows, if it has the view's fields. It may stop at most.
func (v *view) rowsUpTo(ctx context.Context, effort tree.Effort, most int64) (int64, error) {
	t := v.table
	if rows := t.rows.Load(); rows != nil && v.checked.Load() {
		return *rows, nil
	}
	file, _, err := t.openFields(ctx, effort, v.fields)
	if err != nil {
		return 0, t.blame(err)
	}
	v.checked.Store(true)
	batches, isArrow := file.(*arrow.File)
	if !isArrow || effort != tree.Wait || most > column.MaxRows {
		rows, err := t.count(ctx, effort, file)
		return rows, t.blame(err)
	}
	// The first rows of an Arrow file need not wait for all of its headers.
	rows, err := t.count(ctx, tree.PerFile, file)
	if errors.Is(err, fault.ErrWouldWait) {
		memory, release := t.memory(ctx)
		defer release()
		rows, err = batches.RowsUpTo(ctx, &column.Input{File: t.input}, memory, most)
	}
	return rows, t.blame(err)
}

func (v *view) warnOfInvalidText() {
	v.warning.Do(func() {
		v.table.workspace.Log().Warn("showing invalid UTF-8 as U+FFFD", "file", v.table.input.Info().Source)
	})
}
