package views

import (
	"context"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
)

// ForPicking prepares f, which is shown as name, for copying chosen rows to out.
// It gives a file that has one line for each row, and where to write those lines.
func ForPicking(ctx context.Context, w engine.Workspace, name string, f tree.File, out io.Writer) (tree.File, io.Writer, error) {
	if err := refuseGroups(name); err != nil {
		return nil, nil, err
	}
	table, err := rows.Source{Workspace: w, Name: name, File: f}.Open(ctx, tree.Wait, false)
	if err != nil {
		return nil, nil, err
	}
	if err := table.Check(ctx); err != nil {
		return nil, nil, err
	}
	if table.Escaped {
		out = &rows.Unescaper{Out: out}
	}
	return table.Lines, out, nil
}
