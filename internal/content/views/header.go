package views

import (
	"context"
	"io"

	"dsfs/internal/base/tree"
)

// headed is a file's first line followed by a view of its other lines. If the
// head has no LF there are no other lines, so the two never need separating.
type headed struct {
	head, body tree.File
}

func (h *headed) cut(r lineRange) tree.File {
	if r.len() == 0 {
		return cut(h.head, r)
	}
	rest := lineRange{max(r.first-1, 0), r.end}
	if r.end != tree.End {
		rest.end--
	}
	switch {
	case r.first > 0:
		return cut(h.body, rest)
	case rest.len() == 0:
		return h.head
	}
	return &headed{h.head, cut(h.body, rest)}
}

func (h *headed) ID() tree.ID { return h.body.ID().Then("header/1", h.head.ID()) }

func (h *headed) Info() tree.Info { return h.body.Info() }

func (h *headed) Inputs() []tree.Bytes { return tree.AsInputs(h.head, h.body) }

func (h *headed) Stat(ctx context.Context, effort tree.Effort) (tree.Totals, error) {
	head, err := h.head.Stat(ctx, effort)
	if err != nil {
		return tree.NoTotals, err
	}
	body, err := h.body.Stat(ctx, effort)
	sum := func(a, b int64) int64 {
		if a == tree.Unknown || b == tree.Unknown {
			return tree.Unknown
		}
		return a + b
	}
	return tree.Totals{Size: sum(head.Size, body.Size), Newlines: sum(head.Newlines, body.Newlines), Lines: sum(head.Lines, body.Lines)}, err
}

func (h *headed) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	n, err := h.head.ReadAt(ctx, p, off, plan)
	if err != io.EOF {
		return n, err
	}
	size, err := h.head.Size(ctx)
	if err != nil {
		return n, err
	}
	plan = tree.Plan{Sure: max(plan.Sure-size, 0), Limit: max(plan.Limit-size, 0)}
	more, err := h.body.ReadAt(ctx, p[n:], off+int64(n)-size, plan)
	return n + more, err
}

func (h *headed) Size(ctx context.Context) (int64, error) {
	return h.sum(ctx, tree.File.Size)
}

func (h *headed) Lines(ctx context.Context) (int64, error) {
	return h.sum(ctx, tree.File.Lines)
}

func (h *headed) Newlines(ctx context.Context, off int64) (int64, error) {
	if off == tree.End {
		return h.sum(ctx, allNewlines)
	}
	size, err := h.head.Size(ctx)
	if err != nil {
		return 0, err
	}
	inHead, err := h.head.Newlines(ctx, off)
	if err != nil || off <= size {
		return inHead, err
	}
	inBody, err := h.body.Newlines(ctx, off-size)
	return inHead + inBody, err
}

func (h *headed) LineStart(ctx context.Context, n int64) (int64, error) {
	if n == 0 {
		return 0, nil
	}
	size, err := h.head.Size(ctx)
	if err != nil || n == 1 {
		return size, err
	}
	start, err := h.body.LineStart(ctx, n-1)
	return size + start, err
}

func (h *headed) sum(ctx context.Context, measure func(tree.File, context.Context) (int64, error)) (int64, error) {
	head, err := measure(h.head, ctx)
	if err != nil {
		return 0, err
	}
	body, err := measure(h.body, ctx)
	return head + body, err
}

func allNewlines(f tree.File, ctx context.Context) (int64, error) {
	return f.Newlines(ctx, tree.End)
}
