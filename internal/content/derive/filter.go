package derive

import (
	"context"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/records"
	"dsfs/internal/engine"
)

// CSVOptions describe a table.
type CSVOptions = records.TableOptions

// CSV opens records.Table of input.
func CSV(w engine.Workspace, input tree.Opener, options CSVOptions) tree.Opener {
	return then(input, func(f tree.File) tree.File { return records.Table(w, f, options) })
}

// Filter opens records.Filter of input.
func Filter(w engine.Workspace, input tree.Opener, field, equals string) tree.Opener {
	return then(input, func(f tree.File) tree.File { return records.Filter(w, f, field, equals) })
}

func then(input tree.Opener, step func(tree.File) tree.File) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		f, err := input(ctx, effort)
		if err != nil {
			return nil, err
		}
		return step(f), nil
	}
}
