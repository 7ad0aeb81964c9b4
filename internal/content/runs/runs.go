// Package runs makes files out of runs of other files' lines: a range of one
// file (Slice), and several files end to end (Join, Sequence, WithHeader).
//
// These files store nothing, and are never scanned or indexed. Their totals are
// sums over their inputs' totals, and a read is a read of an input. A range of
// one is again such a file, and asks only for the line counts of the inputs
// before it.
//
// Making one reads nothing. Boundaries are found when first needed, with the
// caller's context and effort, and only successes are remembered. No lock is
// held across a wait: callers that race do the same cheap work twice.
package runs

import (
	"context"

	"dsfs/internal/base/tree"
)

// Slice gives the lines of f from first up to end, at no cost. Both may lie past
// the last line.
func Slice(f tree.File, first, end int64) tree.File { return Range{first, end}.Of(f) }

// Of is Slice for a Range.
func (r Range) Of(f tree.File) tree.File {
	if r == All {
		return f
	}
	if sliced := f.Slice(r.First, r.End); sliced != nil {
		return sliced
	}
	return &section{parent: f, lines: r}
}

// Seek gives a file and an offset from which the bytes are those of f from the
// start of a line. Unlike LineStart, it needs no sizes of a join's earlier parts.
func Seek(ctx context.Context, f tree.File, line int64) (tree.File, int64, error) {
	c, err := asChain(ctx, f)
	if err != nil {
		return nil, 0, err
	} else if c != nil {
		return Slice(c, line, tree.End), 0, nil
	}
	off, err := f.LineStart(ctx, line)
	return f, off, err
}

// SizeOf gives the size of some lines of f. Of a join, it needs only the parts
// that hold them.
func SizeOf(ctx context.Context, f tree.File, lines Range) (int64, error) {
	c, err := asChain(ctx, f)
	if err != nil {
		return 0, err
	} else if c != nil {
		return tree.Size(ctx, lines.Of(c))
	}
	return tree.Size(ctx, &section{parent: f, lines: lines})
}

// MeanLine estimates the length of f's lines, as at least 1. Of a join, it needs
// no more than Lines does.
func MeanLine(ctx context.Context, f tree.File) (int64, error) {
	total, err := tree.Lines(ctx, f)
	if err != nil {
		return 0, err
	}
	if c, _ := asChain(ctx, f); c != nil && c.countedLines.Load() > 0 {
		return c.countedBytes.Load()/c.countedLines.Load() + 1, nil
	}
	size, err := tree.Size(ctx, f)
	return size/max(total, 1) + 1, err
}

// asChain gives the chain that f stands for, if there is one.
func asChain(ctx context.Context, f tree.File) (*chain, error) {
	switch f := f.(type) {
	case *chain:
		return f, nil
	case headed:
		return f.chain, nil
	case *deferred:
		found, err := f.resolve(ctx, tree.Wait)
		if err != nil {
			return nil, err
		}
		return asChain(ctx, found)
	}
	return nil, nil
}

// Sequence gives count slices of parent end to end. step names the result in
// its ID.
func Sequence(parent tree.File, step string, count int, slice func(i int) tree.File) tree.File {
	return sequence(parent.ID().Then(step), parent, count, slice)
}

func sequence(id tree.ID, like tree.File, count int, file func(i int) tree.File) *chain {
	l := newList(count, func(_ context.Context, _ tree.Effort, i int) (*part, error) {
		f := file(i)
		return &part{number: i, opened: f, content: f}, nil
	})
	l.id, l.like = id, like
	return newChain(l, All)
}

// WithHeader gives a file's first line followed by a view of its other lines.
func WithHeader(head, body tree.File) tree.File {
	files := []tree.File{head, body}
	return headed{sequence(body.ID().Then("header/1", head.ID()), body, 2, func(i int) tree.File { return files[i] }), head, body}
}

// headed is a chain that can be sliced with no line count, as its first part is
// known to be one line.
type headed struct {
	*chain
	head, body tree.File
}

func (h headed) Inputs() []tree.Bytes { return tree.AsInputs(h.head, h.body) }

func (h headed) Slice(first, end int64) tree.File {
	r := Range{first, end}
	switch rest := r.after(1); {
	case r.Len() == 0:
		return r.Of(h.head)
	case first > 0:
		return rest.Of(h.body)
	case rest.Len() == 0:
		return h.head
	default:
		return WithHeader(h.head, rest.Of(h.body))
	}
}
