package views

import (
	"context"
	"fmt"
	"io"
	"iter"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/cursor"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// every is the @every view. A checkpoint's In is the next line to show.
type every struct {
	k, n int64
}

func (v every) of(w engine.Workspace, parent tree.File) tree.File {
	if v.n == 1 {
		return parent
	}
	return w.Produce(engine.Producer{
		ID:     parent.ID().Then(fmt.Sprintf("every/1 %dof%d", v.k, v.n)),
		Info:   concat.ProducedInfo(parent, "every"),
		Inputs: tree.AsInputs(parent),
		Extent: knownLines(parent),
		Totals: engine.Counted(func(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
			lines, newlines, err = tree.LinesOf(ctx, parent, effort)
			return v.among(lines), v.among(newlines), err
		}),
		Trace: func(ctx context.Context, line int64) (tree.Origin, error) { return parent.Trace(ctx, v.k+line*v.n) },
		Slice: func(first, end int64) tree.File { return v.of(w, v.source(first, end).Of(parent)) },
		Run:   func(ctx context.Context, job readers.Job) error { return v.run(ctx, parent, job) },
	})
}

func (v every) run(ctx context.Context, parent tree.File, job readers.Job) error {
	if err := job.Reserve(streamMemory); err != nil {
		return err
	}
	in, out := cursor.New(ctx, parent, chunkSize), concat.NewWriter(job)
	for line := range cursor.Prefetched(ctx, parent, v.chosen(job.From.In)) {
		if err := out.Resumable(line, nil); err != nil {
			return err
		}
		if _, err := in.Copy(out, line, 1); err == io.EOF {
			break
		} else if err != nil {
			return err
		}
	}
	return out.Flush()
}

// chosen yields the lines to show, without end, from 0 or from one of them.
func (v every) chosen(first int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for line := max(first, v.k); yield(line); {
			line = concat.Add(line, v.n)
		}
	}
}

// among is how many of so many leading lines are shown.
func (v every) among(lines int64) int64 {
	if lines <= v.k {
		return 0
	}
	return (lines-v.k-1)/v.n + 1
}

// source is the parent's lines of which the view is its own lines from first up to end.
func (v every) source(first, end int64) concat.Range {
	from := concat.Range{First: concat.Multiply(first, v.n), End: concat.Multiply(first, v.n)}
	if end > first {
		from.End = concat.Add(concat.Multiply(end-1, v.n), v.k+1)
	}
	return from
}
