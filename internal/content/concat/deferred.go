package concat

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// Defer gives a view of parent that can be made only once something about parent
// is known, such as its number of lines. find makes it, or gives
// fault.ErrWouldWait. Its ID holds step, and those of any others that it is made from.
func Defer(parent tree.File, step string, find tree.Opener, others ...tree.File) tree.File {
	return &deferred{parent: parent, others: others, step: step, lines: All, find: find}
}

type deferred struct {
	parent tree.File
	others []tree.File
	step   string
	lines  Range // of the whole view
	find   tree.Opener
	found  atomic.Pointer[tree.File]
}

func (f *deferred) resolve(ctx context.Context, effort tree.Effort) (tree.File, error) {
	if f.found.Load() == nil {
		found, err := f.find(ctx, effort)
		if err != nil {
			return nil, err
		}
		f.found.CompareAndSwap(nil, &found)
	}
	return *f.found.Load(), nil
}

// current is the view, or until that is found, its parent.
func (f *deferred) current() tree.File {
	if found := f.found.Load(); found != nil {
		return *found
	}
	return f.parent
}

func (f *deferred) Slice(first, end int64) tree.File {
	r := Range{first, end}
	find := func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		found, err := f.resolve(ctx, effort)
		if err != nil {
			return nil, err
		}
		return r.Of(found), nil
	}
	return &deferred{parent: f.parent, others: f.others, step: f.step, lines: f.lines.Sub(r), find: find}
}

func (f *deferred) ID() tree.ID {
	var others []tree.ID
	for _, other := range f.others {
		others = append(others, other.ID())
	}
	return f.parent.ID().Then(fmt.Sprint(f.step, " ", f.lines), others...)
}

func (f *deferred) Info() tree.Info { return infoOf(f.current()) }

func (f *deferred) Inputs() []tree.Bytes {
	if found := f.found.Load(); found != nil {
		return tree.AsInputs(*found)
	}
	return append(tree.AsInputs(f.parent), tree.AsInputs(f.others...)...)
}

func (f *deferred) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	found, err := f.resolve(ctx, effort)
	if err != nil {
		return tree.NoTotals, unlessWouldWait(err)
	}
	return found.Totals(ctx, effort, wanted)
}

func (f *deferred) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	found, err := f.resolve(ctx, tree.Wait)
	if err != nil {
		return 0, err
	}
	return found.ReadAt(ctx, p, off, plan)
}

func (f *deferred) Trace(ctx context.Context, line int64) (tree.Origin, error) {
	found, err := f.resolve(ctx, tree.Wait)
	if err != nil {
		return tree.Origin{}, err
	}
	return found.Trace(ctx, line)
}

func (f *deferred) Newlines(ctx context.Context, off int64) (int64, error) {
	found, err := f.resolve(ctx, tree.Wait)
	if err != nil {
		return 0, err
	}
	return found.Newlines(ctx, off)
}

func (f *deferred) LineStart(ctx context.Context, n int64) (int64, error) {
	found, err := f.resolve(ctx, tree.Wait)
	if err != nil {
		return 0, err
	}
	return found.LineStart(ctx, n)
}

func unlessWouldWait(err error) error {
	if errors.Is(err, fault.ErrWouldWait) {
		return nil
	}
	return err
}
