package views

import (
	"context"
	"sync/atomic"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/content/runs"
)

// textOnly is a view that cannot be read if its source is binary. Its totals are
// not checked, so that they need no data, but for a size of 0: nobody reads that.
type textOnly struct {
	tree.File
	*textCheck
}

type textCheck struct {
	name   string
	source tree.File
	passed atomic.Bool
}

func (c *textCheck) check(ctx context.Context) error {
	if c.passed.Load() {
		return nil
	}
	err := format.CheckText(ctx, c.name, c.source)
	c.passed.Store(err == nil)
	return err
}

func (f textOnly) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if err := f.check(ctx); err != nil {
		return 0, err
	}
	return f.File.ReadAt(ctx, p, off, plan)
}

func (f textOnly) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	totals, err := f.File.Totals(ctx, effort, wanted)
	if err != nil || totals.Size != 0 || f.passed.Load() {
		return totals, err
	}
	if effort == tree.Wait && wanted.Size() {
		return totals, f.check(ctx)
	}
	if !naming.Text(f.name) {
		totals.Size = tree.Unknown
	}
	return totals, nil
}

func (f textOnly) Inputs() []tree.Bytes { return tree.AsInputs(f.File) }

func (f textOnly) Slice(first, end int64) tree.File {
	return textOnly{runs.Slice(f.File, first, end), f.textCheck}
}
