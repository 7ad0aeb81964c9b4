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

type sampleFile struct {
	derived
	parent tree.File
	sample sample
}

func (s sample) of(e *engine.Engine, parent tree.File) tree.File {
	return &sampleFile{parent: parent, sample: s, derived: derived{e.Derive(engine.Recipe{
		ID:     parent.ID().Then(fmt.Sprintf("sample/1 %d %d", s.count, s.seed)),
		Info:   recipeInfo(parent, "sample"),
		Extent: ifKnown(parent.Lines),
		Run:    func(ctx context.Context, job readers.Job) error { return s.run(ctx, parent, job) },
	})}}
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

func (f *sampleFile) Lines(ctx context.Context) (int64, error) {
	total, err := f.parent.Lines(ctx)
	return min(total, f.sample.count), err
}

func (f *sampleFile) Newlines(ctx context.Context, off int64) (int64, error) {
	if off != tree.End {
		return f.File.Newlines(ctx, off)
	}
	total, err := f.parent.Lines(ctx)
	if err != nil {
		return 0, err
	}
	shown := min(total, f.sample.count)
	open, err := endsOpen(ctx, f.parent, total)
	if open && order.NewPermutation(total, f.sample.seed).Place(total-1) < shown {
		shown--
	}
	return shown, err
}
