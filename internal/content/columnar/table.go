// Package columnar shows Parquet and Arrow IPC files as JSON Lines, as CSV, or
// as one field on each line.
package columnar

import (
	"context"
	"fmt"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// Table is a Parquet file, an Arrow file or an Arrow stream.
type Table struct {
	workspace engine.Workspace
	input     tree.File
}

// Field is a top-level column.
type Field struct {
	Name string
	Type string // for people, such as "list<int64>"
}

// Open costs nothing.
func Open(w engine.Workspace, f tree.File) *Table { return &Table{w, f} }

func (t *Table) unsupported() error {
	return fmt.Errorf("%s: %w: Parquet and Arrow cannot be read yet", t.input.Info().Source, fault.ErrUnsupported)
}

// Fields gives the schema, or fault.ErrWouldWait.
func (t *Table) Fields(context.Context, tree.Effort) ([]Field, error) { return nil, t.unsupported() }

// Rows counts the rows from metadata, or gives fault.ErrWouldWait.
func (t *Table) Rows(context.Context, tree.Effort) (int64, error) { return 0, t.unsupported() }

// JSONL gives one JSON object for each row, of the named fields or else of all.
func (t *Table) JSONL(fields []string) tree.File { return t.view() }

// CSV gives a header and the rows, of the named fields or else of all.
func (t *Table) CSV(fields []string) tree.File { return t.view() }

// Field gives one line for each row, holding that field.
func (t *Table) Field(name string) tree.File { return t.view() }

func (t *Table) view() tree.File {
	return t.workspace.Produce(engine.Producer{ID: t.input.ID().Then("columnar/0"), Inputs: tree.AsInputs(t.input),
		Run: func(context.Context, readers.Job) error { return t.unsupported() }})
}
