// Package locate finds where a row of any file is stored. Each view knows which
// line of its input one of its own lines is (see tree.File.Trace), so the answer
// passes down the stack to a shard.
package locate

import (
	"context"
	"fmt"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	"dsfs/internal/store"
)

// Place is where a row is stored.
type Place struct {
	// URL is that of the shard. A member's path follows its archive's URL.
	URL string
	Row int64 // counted from 1
}

// File is a file whose rows can be located.
type File struct {
	// rows has one line for each row.
	rows tree.File
}

// Open gives the File of an entry. Its rows are those that @lines counts.
func Open(ctx context.Context, w engine.Workspace, entry tree.Entry) (File, error) {
	file, err := tree.Pin(ctx, tree.Wait, entry.Open)
	if err != nil {
		return File{}, err
	}
	const mayScan = false // an early row must not cost a pass over the file
	table, err := rows.Source{Workspace: w, Name: entry.Name, File: file}.Open(ctx, tree.Wait, mayScan)
	if err != nil {
		return File{}, err
	}
	return File{table.Lines}, table.Check(ctx)
}

// Row finds a row, counted from 1.
func (f File) Row(ctx context.Context, row int64) (Place, error) {
	found, err := tree.Lines(ctx, concat.Slice(f.rows, row-1, row))
	if err != nil {
		return Place{}, err
	}
	if found == 0 {
		return Place{}, fmt.Errorf("there is no row %d: the file is shorter", row)
	}
	origin, err := f.rows.Trace(ctx, row-1)
	if err != nil {
		return Place{}, err
	}
	place := Place{URL: store.WithoutEndpoint(origin.Source), Row: origin.Line + 1}
	if origin.Member != "" {
		place.URL += "/" + origin.Member
	}
	return place, nil
}
