package views

import (
	"context"
	"fmt"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
)

// lineRange is the @lines view.
type lineRange concat.Range

func (r lineRange) of(_ engine.Workspace, parent tree.File) tree.File {
	return concat.Range(r).Of(parent)
}

// counted is a view of parent that view makes from its number of lines.
func counted(parent tree.File, step string, view func(total int64) tree.File) tree.File {
	return concat.Defer(parent, step, func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		total, _, err := tree.LinesOf(ctx, parent, effort)
		if err != nil {
			return nil, err
		}
		return view(total), nil
	})
}

// part is the @part view: the parts from first to last, of n.
type part struct {
	first, last, n int64
	even           bool
}

func (p part) of(_ engine.Workspace, parent tree.File) tree.File {
	step := fmt.Sprintf("part/1 %dof%d", p.first, p.n)
	if p.last != p.first || p.even {
		step += fmt.Sprintf(" to %d %t", p.last, p.even)
	}
	return counted(parent, step, func(total int64) tree.File {
		first, end := concat.Split(total, p.first, p.n).First, concat.Split(total, p.last, p.n).End
		if p.even {
			end = first + total/p.n
		}
		return concat.Slice(parent, first, end)
	})
}

// skip is the @skip view.
type skip struct {
	count, parts int64
}

func (s skip) of(_ engine.Workspace, parent tree.File) tree.File {
	if s.parts == 1 || s.count == 0 {
		return concat.Slice(parent, s.count, tree.End)
	}
	step := fmt.Sprintf("skip/1 %d %d", s.count, s.parts)
	return counted(parent, step, func(total int64) tree.File {
		return concat.Sequence(parent, step, int(s.parts), func(k int) tree.File {
			return concat.Split(total, int64(k), s.parts).Sub(concat.Range{First: s.count, End: tree.End}).Of(parent)
		})
	})
}
