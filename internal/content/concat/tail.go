package concat

import (
	"context"
	"errors"
	"fmt"

	"dsfs/internal/base/tree"
)

// Prefix measures the first bytes of a file.
type Prefix struct {
	Size, Newlines int64
}

// After gives what follows a prefix of f, such as a byte order mark or a header.
func After(f tree.File, prefix Prefix) tree.File {
	if prefix.Size == 0 {
		return f
	}
	return tail{f, prefix}
}

type tail struct {
	parent tree.File
	prefix Prefix
}

func (t tail) ID() tree.ID { return t.parent.ID().Then(fmt.Sprint("after/1 ", t.prefix.Size)) }

func (t tail) Info() tree.Info { return infoOf(t.parent) }

func (t tail) Inputs() []tree.Bytes { return tree.AsInputs(t.parent) }

func (t tail) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	totals, err := t.parent.Totals(ctx, effort, wanted)
	mayBeEmpty := totals.Newlines == t.prefix.Newlines && totals.Lines > totals.Newlines
	if err == nil && mayBeEmpty {
		// Only the size tells whether the prefix takes all of the last line.
		totals, err = t.parent.Totals(ctx, effort, tree.WantAll)
	}
	if err != nil || (mayBeEmpty && totals.Size == tree.Unknown) {
		return tree.NoTotals, err
	}
	if totals.Size == t.prefix.Size {
		return tree.Totals{}, nil
	}
	if totals.Size != tree.Unknown {
		totals.Size -= t.prefix.Size
	}
	if totals.Lines != tree.Unknown {
		totals.Lines -= t.prefix.Newlines
		totals.Newlines -= t.prefix.Newlines
	}
	return totals, nil
}

// inParent converts an offset.
func (t tail) inParent(off int64) int64 { return Add(off, t.prefix.Size) }

func (t tail) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if off < 0 {
		return 0, errors.New("negative offset")
	}
	plan.Sure = t.inParent(plan.Sure)
	if plan.Limit != 0 {
		plan.Limit = t.inParent(plan.Limit)
	}
	return t.parent.ReadAt(ctx, p, t.inParent(off), plan)
}

func (t tail) Newlines(ctx context.Context, off int64) (int64, error) {
	newlines, err := t.parent.Newlines(ctx, t.inParent(max(off, 0)))
	return newlines - t.prefix.Newlines, err
}

func (t tail) LineStart(ctx context.Context, n int64) (int64, error) {
	if n <= 0 {
		return 0, nil
	}
	start, err := t.parent.LineStart(ctx, Add(n, t.prefix.Newlines))
	return start - t.prefix.Size, err
}

func (t tail) Slice(first, end int64) tree.File {
	lines := Range{t.prefix.Newlines, tree.End}.Sub(Range{first, end})
	if first > 0 || lines.Len() == 0 {
		return lines.Of(t.parent)
	}
	return After(Slice(t.parent, 0, lines.End), t.prefix)
}

func (t tail) Trace(ctx context.Context, line int64) (tree.Origin, error) {
	return t.parent.Trace(ctx, line+t.prefix.Newlines)
}
