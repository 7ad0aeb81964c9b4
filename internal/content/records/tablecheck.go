package records

import (
	"context"
	"errors"
	"fmt"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/format"
)

var errMovedTop = fmt.Errorf("%w: this is not the first line of its file, so it may be no header; "+
	"put @table before the line views, or write @table,header or @table,noheader", fault.ErrUnsupported)

// checkTable refuses what @table must not read. text is the input as UTF-8.
func (r *request) checkTable(ctx context.Context, text tree.File) error {
	if err := r.checkText(ctx, text); err != nil {
		return err
	}
	assumesHeader := r.table.Header && !r.table.SureHeader
	// With a stated delimiter, the columns that were detected say nothing.
	numbersDetectedColumns := !r.table.Header && r.table.Assumed
	switch {
	case assumesHeader && !r.source().IsTable():
		return r.checkTop(ctx)
	case numbersDetectedColumns:
		return r.source().CheckAlike(ctx)
	}
	return nil
}

// checkText refuses binary content, which no name under @table rules out.
func (r *request) checkText(ctx context.Context, text tree.File) error {
	if _, err := readHead(tree.ReaderAt(ctx, text, tree.Plan{})); errors.Is(err, errUTF16) {
		return nil // the reader of the table has better advice
	}
	return format.CheckText(ctx, r.Input.Name, text)
}

// checkTop refuses a first line that a view has moved there. It is for text that line
// views do not take for a table, since they hand on what a table's first row is.
func (r *request) checkTop(ctx context.Context) error {
	lines, err := tree.Lines(ctx, concat.Slice(r.text(), 0, 1))
	if err != nil || lines == 0 {
		return err
	}
	origin, err := r.text().Trace(ctx, 0)
	if err != nil || origin.Line == 0 {
		return err
	}
	return fmt.Errorf("%s: %w", origin, errMovedTop)
}
