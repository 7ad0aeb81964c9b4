// Package columnar shows Parquet and Arrow IPC files as JSON Lines, as CSV, or
// as one field on each line.
//
// What reading needs of a file's metadata, its layout, is extracted once and
// stored like an index. A view is an engine.Producer whose checkpoints are row
// numbers. The packages parquet and arrow decode rows into the batches of package
// column, and package text writes those.
package columnar

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/arrow"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/parquet"
	"dsfs/internal/engine"
)

// ErrNoField is the error of a view that names a field that the table lacks.
var ErrNoField = column.ErrNoField

// NoField gives an ErrNoField that lists the fields there are.
func NoField(name string, fields []string) error { return column.NoField(name, fields) }

// The steps of the stored metadata. A change to either format needs a new revision.
const (
	layoutStep   = "columnar layout/1"
	messagesStep = "arrow messages/1"
)

// A layout starts with one byte that says whose it is.
const (
	parquetLayout = 'P'
	arrowLayout   = 'A'
)

// smallFile is the most that is fetched to count rows without tree.Wait.
const smallFile = 1 << 20

// Table is a Parquet file, an Arrow file or an Arrow stream.
type Table struct {
	workspace engine.Workspace
	input     tree.File
	rows      atomic.Pointer[int64] // once known

	mu        sync.Mutex
	extracted map[string]tree.Bytes // the metadata that has been used, by step
}

// Field is a top-level column.
type Field struct {
	Name string
	Type string // for people, such as "list<int64>"
}

// Open costs nothing. The format is told by the content, when that is first needed.
func Open(w engine.Workspace, f tree.File) *Table {
	return &Table{workspace: w, input: f, extracted: map[string]tree.Bytes{}}
}

// Fields gives the schema, or fault.ErrWouldWait.
func (t *Table) Fields(ctx context.Context, effort tree.Effort) ([]Field, error) {
	file, err := t.open(ctx, effort)
	if err != nil {
		return nil, t.blame(err)
	}
	var fields []Field
	for _, field := range file.Schema().Children {
		fields = append(fields, Field{field.Name, field.Type()})
	}
	return fields, nil
}

// Rows counts the rows from metadata, or gives fault.ErrWouldWait.
func (t *Table) Rows(ctx context.Context, effort tree.Effort) (int64, error) {
	if rows := t.rows.Load(); rows != nil {
		return *rows, nil
	}
	var rows int64
	file, err := t.open(ctx, effort)
	if err == nil {
		rows, err = t.count(ctx, effort, file)
	}
	if errors.Is(err, fault.ErrWouldWait) {
		// An index store's summary may know the lines of the plainest view.
		rows, _, err = tree.LinesOf(ctx, t.JSONL(nil), effort)
	}
	return rows, t.blame(err)
}

// opened is a *parquet.File or an *arrow.File.
type opened interface{ Schema() *column.Field }

func (t *Table) count(ctx context.Context, effort tree.Effort, file opened) (rows int64, err error) {
	switch file := file.(type) {
	case *parquet.File:
		rows = file.Rows()
	case *arrow.File:
		messages, err := t.messages(ctx, effort, file)
		if err != nil {
			return 0, err
		} else if rows, err = arrow.Rows(ctx, messages); err != nil {
			return 0, err
		}
	}
	t.rows.Store(&rows)
	return rows, nil
}

// open parses the layout anew, so that the caller may select from its schema.
func (t *Table) open(ctx context.Context, effort tree.Effort) (opened, error) {
	layout, err := t.metadata(ctx, effort, layoutStep, tree.End, t.writeLayout)
	if err != nil {
		return nil, err
	}
	kind, err := layout.Bytes(ctx, 0, 1)
	if err != nil {
		return nil, err
	} else if kind[0] == parquetLayout {
		return parquet.Open(ctx, layout, 1)
	}
	return arrow.Open(ctx, layout, 1)
}

// openFields opens the table for a scan of the named fields, or else of all.
func (t *Table) openFields(ctx context.Context, effort tree.Effort, names []string) (opened, []column.Path, error) {
	file, err := t.open(ctx, effort)
	if err != nil {
		return nil, nil, err
	}
	paths, err := file.Schema().Select(names)
	return file, paths, err
}

func (t *Table) messages(ctx context.Context, effort tree.Effort, file *arrow.File) (*column.Layout, error) {
	quick := int64(smallFile)
	if file.QuickToCount() {
		quick = tree.End
	}
	return t.metadata(ctx, effort, messagesStep, quick, file.WriteMessages)
}

// blame makes sure that an error names the file.
func (t *Table) blame(err error) error {
	if err == nil || errors.Is(err, fault.ErrWouldWait) {
		return err
	} else if source := t.input.Info().Source; !strings.Contains(err.Error(), source) {
		return fmt.Errorf("%s: %w", source, err)
	}
	return err
}
