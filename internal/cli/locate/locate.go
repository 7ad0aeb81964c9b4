// Package locate finds where a row of any file is stored. Each view knows which
// line of its input one of its own lines is (see tree.File.Trace), so the answer
// passes down the stack to a shard.
package locate

import (
	"context"
	"fmt"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/views"
	"dsfs/internal/engine"
	"dsfs/internal/store"
)

// Place is where a row is stored.
type Place struct {
	// URL is that of the shard. A member's path follows its archive's URL.
	URL string
	Row int64 // counted from 1
}

// Row finds a row of a file, counted from 1.
func Row(ctx context.Context, w engine.Workspace, file tree.Entry, row int64) (Place, error) {
	// Going through @lines gives rows the meaning that they have in every view.
	selected, err := views.Apply(w, file, fmt.Sprintf("@lines=%d", row))
	if err != nil {
		return Place{}, err
	}
	oneRow, err := tree.Pin(ctx, tree.Wait, selected.Open)
	if err != nil {
		return Place{}, err
	}
	lines, err := tree.Lines(ctx, oneRow)
	if err != nil {
		return Place{}, err
	}
	if lines == 0 {
		return Place{}, fmt.Errorf("there is no row %d: the file is shorter", row)
	}
	origin, err := oneRow.Trace(ctx, 0)
	if err != nil {
		return Place{}, err
	}
	place := Place{URL: store.WithoutEndpoint(origin.Source), Row: origin.Line + 1}
	if origin.Member != "" {
		place.URL += "/" + origin.Member
	}
	return place, nil
}
