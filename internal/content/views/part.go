package views

import (
	"context"
	"fmt"
	"sync/atomic"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// part is the @part view.
type part struct {
	k, n int64
}

func (p part) of(_ *engine.Engine, parent tree.File) tree.File {
	return &partFile{parent: parent, part: p, lines: allLines}
}

// partFile is a cut of its parent that waits for the number of lines.
type partFile struct {
	parent tree.File
	part   part
	lines  lineRange // of the part
	found  atomic.Pointer[tree.File]
}

func (f *partFile) cut(r lineRange) tree.File {
	return &partFile{parent: f.parent, part: f.part, lines: f.lines.sub(r)}
}

func (f *partFile) ID() tree.ID {
	return f.parent.ID().Then(fmt.Sprintf("part/1 %dof%d %v", f.part.k, f.part.n, f.lines))
}

func (f *partFile) Info() tree.Info {
	if found := f.found.Load(); found != nil {
		return (*found).Info()
	}
	return infoOf(f.parent)
}

func (f *partFile) find(ctx context.Context) (tree.File, error) {
	if f.found.Load() == nil {
		total, err := f.parent.Lines(ctx)
		if err != nil {
			return nil, err
		}
		found := cut(f.parent, share(total, f.part.k, f.part.n).sub(f.lines))
		f.found.CompareAndSwap(nil, &found)
	}
	return *f.found.Load(), nil
}

func (f *partFile) Inputs() []tree.Bytes {
	if found := f.found.Load(); found != nil {
		return tree.AsInputs(*found)
	}
	return tree.AsInputs(f.parent)
}

func (f *partFile) Stat(ctx context.Context, effort tree.Effort) (tree.Totals, error) {
	if totals, err := f.parent.Stat(ctx, effort); err != nil || totals.Lines == tree.Unknown {
		return tree.NoTotals, err
	}
	found, err := f.find(ctx)
	if err != nil {
		return tree.NoTotals, err
	}
	return found.Stat(ctx, effort)
}

func (f *partFile) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	found, err := f.find(ctx)
	if err != nil {
		return 0, err
	}
	return found.ReadAt(ctx, p, off, plan)
}

func (f *partFile) Size(ctx context.Context) (int64, error) {
	found, err := f.find(ctx)
	if err != nil {
		return 0, err
	}
	return found.Size(ctx)
}

func (f *partFile) Newlines(ctx context.Context, off int64) (int64, error) {
	found, err := f.find(ctx)
	if err != nil {
		return 0, err
	}
	return found.Newlines(ctx, off)
}

func (f *partFile) Lines(ctx context.Context) (int64, error) {
	found, err := f.find(ctx)
	if err != nil {
		return 0, err
	}
	return found.Lines(ctx)
}

func (f *partFile) LineStart(ctx context.Context, n int64) (int64, error) {
	found, err := f.find(ctx)
	if err != nil {
		return 0, err
	}
	return found.LineStart(ctx, n)
}
