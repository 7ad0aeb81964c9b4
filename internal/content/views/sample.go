package views

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"dsfs/internal/base/order"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// sampleBatch is about how many chosen line numbers are sorted at a time.
const sampleBatch = 1 << 15

// sample is the @sample view: the lines in the first count places of a seeded
// permutation. A checkpoint's In is the next line to show.
type sample struct {
	count int64
	seed  uint64
}

func (s sample) of(e *engine.Engine, parent tree.File) tree.File {
	return e.Produce(engine.Producer{
		ID:     parent.ID().Then(fmt.Sprintf("sample/1 %d %d", s.count, s.seed)),
		Info:   recipeInfo(parent, "sample"),
		Inputs: tree.AsInputs(parent),
		Extent: tree.Known(parent).Lines,
		Run:    func(ctx context.Context, job readers.Job) error { return s.run(ctx, parent, job) },
		Lines: func(ctx context.Context, effort tree.Effort) (int64, int64, error) {
			return s.lines(ctx, effort, parent)
		},
	})
}

func (s sample) run(ctx context.Context, parent tree.File, job readers.Job) error {
	total, err := parent.Lines(ctx)
	if err != nil {
		return err
	}
	if err := job.Reserve(streamMemory + 2*8*sampleBatch); err != nil {
		return err
	}
	in, out := newCursor(ctx, parent, chunkSize), newOutput(job)
	for line := range scouted(ctx, parent, s.chosen(total, job.From.In)) {
		if err := out.resumable(line); err != nil {
			return err
		}
		if _, _, err := in.copy(out, line, 1); err != nil {
			return unexpectedEnd(err)
		}
	}
	return out.flush()
}

// chosen yields the chosen lines from first on, in rising order. It takes the
// file in stretches that hold about sampleBatch of them, and either asks each
// line of a stretch for its place or each place for its line, whichever are fewer.
func (s sample) chosen(total, first int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if s.count == 0 {
			return
		}
		permutation := order.NewPermutation(total, s.seed)
		width := multiply(total/s.count+1, sampleBatch)
		var batch []int64
		for from := first; from < total; from = add(from, width) {
			stretch := lineRange{from, add(from, width)}.upTo(total)
			batch = batch[:0]
			if stretch.len() <= s.count {
				for line := stretch.first; line < stretch.end; line++ {
					if permutation.Place(line) < s.count {
						batch = append(batch, line)
					}
				}
			} else {
				for place := range s.count {
					if line := permutation.At(place); stretch.first <= line && line < stretch.end {
						batch = append(batch, line)
					}
				}
				slices.Sort(batch)
			}
			for _, line := range batch {
				if !yield(line) {
					return
				}
			}
		}
	}
}

func (s sample) lines(ctx context.Context, effort tree.Effort, parent tree.File) (lines, newlines int64, err error) {
	total, ended, err := tree.LinesOf(ctx, parent, effort)
	lines = min(total, s.count)
	if err == nil && ended < total && order.NewPermutation(total, s.seed).Place(total-1) < lines {
		return lines, lines - 1, nil
	}
	return lines, lines, err
}
