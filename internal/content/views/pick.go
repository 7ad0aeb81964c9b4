package views

import (
	"cmp"
	"context"
	"errors"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/csvrows"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
)

// ForPicking prepares f, which is shown as name, for copying chosen rows to out.
// It gives a file that has one line for each row, and where to write those lines.
func ForPicking(ctx context.Context, w engine.Workspace, name string, f tree.File, out io.Writer) (tree.File, io.Writer, error) {
	if err := cmp.Or(refuseGroups(name), runs.CheckText(ctx, name, f)); err != nil {
		return nil, nil, err
	}
	if isCSV(name) {
		if plain, err := csvrows.AreLines(ctx, tree.PerFile, w, f); !plain {
			if err != nil && !errors.Is(err, fault.ErrWouldWait) {
				return nil, nil, err
			}
			f, out = csvrows.Escape(w, f), &csvrows.Unescaper{Out: out}
		}
	}
	return f, out, nil
}
