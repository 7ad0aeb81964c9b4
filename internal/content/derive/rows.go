package derive

import (
	"context"
	"fmt"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/derive/mix"
	"dsfs/internal/content/derive/subset"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
)

// Mix opens a mixture of the rows of some files. table says whether they have a header.
func Mix(w engine.Workspace, inputs []tree.Entry, options mix.Options, table rows.JoinOptions) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		sources, err := pinSources(ctx, effort, w, inputs, table)
		if err != nil {
			return nil, err
		}
		return rows.Combination{
			Sources: sources,
			Header:  table.Header,
			Step:    fmt.Sprint(mix.Step, " ", options),
			Choose:  func(bodies []tree.File) tree.File { return mix.Of(w, bodies, options) },
		}.File(ctx)
	}
}

// Subset opens the rows of input that a list of numbers keeps or drops.
func Subset(w engine.Workspace, input tree.Entry, list tree.Opener, mode subset.Mode, table rows.JoinOptions) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		sources, err := pinSources(ctx, effort, w, []tree.Entry{input}, table)
		if err != nil {
			return nil, err
		}
		numbers, err := tree.Pin(ctx, effort, list)
		if err != nil {
			return nil, err
		}
		return rows.Combination{
			Sources: sources,
			Header:  table.Header,
			Step:    mode.Step(),
			Others:  []tree.File{numbers},
			Choose:  func(bodies []tree.File) tree.File { return subset.Of(w, bodies[0], numbers, mode) },
		}.File(ctx)
	}
}

func pinSources(ctx context.Context, effort tree.Effort, w engine.Workspace, inputs []tree.Entry, table rows.JoinOptions) ([]rows.Source, error) {
	sources := make([]rows.Source, len(inputs))
	err := concat.InParallel(ctx, len(inputs), func(ctx context.Context, i int) error {
		file, err := tree.Pin(ctx, effort, inputs[i].Open)
		sources[i] = rows.Source{Workspace: w, Name: inputs[i].Name, File: file, Delimiter: table.Delimiter}
		return err
	})
	return sources, err
}
