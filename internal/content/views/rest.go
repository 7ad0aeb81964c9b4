package views

import (
	"context"
	"fmt"
	"sync/atomic"

	"dsfs/internal/base/order"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/cursor"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// restStep is the most lines that are copied between two chances of a checkpoint.
const restStep = 64

// restFile is a range of the lines that a sample leaves. A checkpoint's In is the
// parent's next line to consider.
type restFile struct {
	sample
	parent tree.File
	within runs.Range
	source atomic.Pointer[runs.Range] // the parent's lines that hold the range
}

func (s sample) restOf(w engine.Workspace, parent tree.File, within runs.Range) tree.File {
	f := &restFile{sample: s, parent: parent, within: within}
	return w.Produce(engine.Producer{
		ID:     parent.ID().Then(fmt.Sprintf("rest of sample/1 %d %d %v", s.count, s.seed, within)),
		Info:   runs.ProducedInfo(parent, "sample"),
		Inputs: tree.AsInputs(parent),
		Extent: tree.Known(parent).Lines,
		Run:    f.run,
		Totals: engine.Counted(func(ctx context.Context, effort tree.Effort) (int64, int64, error) {
			lines, newlines, err := s.lines(ctx, effort, parent)
			return within.UpTo(lines).Len(), within.UpTo(newlines).Len(), err
		}),
		Slice: func(first, end int64) tree.File {
			return s.restOf(w, parent, within.Sub(runs.Range{First: first, End: end}))
		},
	})
}

// locate moves the range past the chosen lines before it, with no data.
func (f *restFile) locate(ctx context.Context, total int64) (runs.Range, error) {
	if known := f.source.Load(); known != nil {
		return *known, nil
	}
	r := f.within.UpTo(total)
	for line := range linesAt(order.NewPermutation(total, f.seed), total, runs.Range{End: f.count}, 0) {
		if line >= r.End || line > r.First && r.End >= total {
			break
		} else if ctx.Err() != nil {
			return r, context.Cause(ctx)
		}
		if r.End++; line <= r.First {
			r.First++
		}
	}
	r = r.UpTo(total)
	f.source.Store(&r)
	return r, nil
}

func (f *restFile) run(ctx context.Context, job readers.Job) error {
	total, err := tree.Lines(ctx, f.parent)
	if err == nil {
		err = job.Reserve(sampleMemory)
	}
	if err != nil {
		return err
	}
	left, err := f.locate(ctx, total)
	if err != nil {
		return err
	}
	left.First = max(left.First, job.From.In)
	in, out := cursor.New(ctx, f.parent, chunkSize), runs.NewWriter(job)
	if left.End < total {
		in.Goal = left.End
	}
	copyUpTo := func(end int64) (err error) {
		for ; left.First < end && err == nil; left.First += restStep {
			if err = out.Resumable(left.First, nil); err == nil {
				_, err = in.Copy(out, left.First, min(end-left.First, restStep))
			}
		}
		left.First = end + 1
		return cursor.UnexpectedEnd(err)
	}
	for line := range linesAt(order.NewPermutation(total, f.seed), total, runs.Range{End: f.count}, left.First) {
		if line >= left.End {
			break
		} else if err := copyUpTo(line); err != nil {
			return err
		}
	}
	if err := copyUpTo(left.End); err != nil {
		return err
	}
	return out.Flush()
}
