package views

import (
	"context"
	"fmt"
	"io"
	"iter"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// every is the @every view. A checkpoint's In is the next line to show.
type every struct {
	k, n int64
}

type everyFile struct {
	derived
	engine *engine.Engine
	parent tree.File
	every  every
}

func (v every) of(e *engine.Engine, parent tree.File) tree.File {
	if v.n == 1 {
		return parent
	}
	return &everyFile{engine: e, parent: parent, every: v, derived: derived{e.Produce(engine.Producer{
		ID:     parent.ID().Then(fmt.Sprintf("every/1 %dof%d", v.k, v.n)),
		Info:   recipeInfo(parent, "every"),
		Inputs: tree.AsInputs(parent),
		Extent: tree.Known(parent).Lines,
		Lines: func(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
			lines, newlines, err = tree.LinesOf(ctx, parent, effort)
			return v.among(lines), v.among(newlines), err
		},
		Run: func(ctx context.Context, job readers.Job) error { return v.run(ctx, parent, job) },
	})}}
}

func (v every) run(ctx context.Context, parent tree.File, job readers.Job) error {
	if err := job.Reserve(streamMemory); err != nil {
		return err
	}
	in, out := newCursor(ctx, parent, chunkSize), newOutput(job)
	for line := range scouted(ctx, parent, v.chosen(job.From.In)) {
		if err := out.resumable(line); err != nil {
			return err
		}
		if _, _, err := in.copy(out, line, 1); err == io.EOF {
			break
		} else if err != nil {
			return err
		}
	}
	return out.flush()
}

// chosen yields the lines to show, without end, from 0 or from one of them.
func (v every) chosen(first int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for line := max(first, v.k); yield(line); {
			line = add(line, v.n)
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

func (f *everyFile) cut(r lineRange) tree.File {
	v := f.every
	from := lineRange{multiply(r.first, v.n), multiply(r.first, v.n)}
	if r.len() > 0 {
		from.end = add(multiply(r.end-1, v.n), v.k+1)
	}
	return v.of(f.engine, cut(f.parent, from))
}
