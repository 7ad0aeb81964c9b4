package views

import (
	"context"
	"fmt"
	"iter"
	"math/big"
	"slices"

	"dsfs/internal/base/order"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/cursor"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
	"dsfs/readers"
)

const (
	// sampleBatch is about how many chosen line numbers are sorted at a time.
	sampleBatch  = 1 << 15
	sampleMemory = streamMemory + 2*8*sampleBatch
)

// sample is the @sample view: the lines in the first count places of a seeded
// permutation or, with rest, all the others. A checkpoint's In is the next line
// to consider.
type sample struct {
	count int64
	seed  uint64
	rest  bool
}

// fractionSample is a sample whose count is a fraction of the lines.
type fractionSample struct {
	sample
	fraction *big.Rat
}

func (s fractionSample) of(w engine.Workspace, parent tree.File) tree.File {
	return counted(parent, fmt.Sprintf("sample/1 %v %d %t", s.fraction, s.seed, s.rest), func(total int64) tree.File {
		count, exact := big.NewInt(total), s.sample
		exact.count = count.Quo(count.Mul(count, s.fraction.Num()), s.fraction.Denom()).Int64()
		return exact.of(w, parent)
	})
}

func (s sample) of(w engine.Workspace, parent tree.File) tree.File {
	if s.rest {
		return s.restOf(w, parent, runs.All)
	}
	return w.Produce(engine.Producer{
		ID:     parent.ID().Then(fmt.Sprintf("sample/1 %d %d", s.count, s.seed)),
		Info:   runs.ProducedInfo(parent, "sample"),
		Inputs: tree.AsInputs(parent),
		Extent: tree.Known(parent).Lines,
		Run:    func(ctx context.Context, job readers.Job) error { return s.run(ctx, parent, job) },
		Totals: engine.Counted(func(ctx context.Context, effort tree.Effort) (int64, int64, error) {
			return s.lines(ctx, effort, parent)
		}),
	})
}

func (s sample) run(ctx context.Context, parent tree.File, job readers.Job) error {
	total, err := tree.Lines(ctx, parent)
	if err != nil {
		return err
	}
	if err := job.Reserve(sampleMemory); err != nil {
		return err
	}
	in, out := cursor.New(ctx, parent, chunkSize), runs.NewWriter(job)
	chosen := linesAt(order.NewPermutation(total, s.seed), total, runs.Range{End: s.count}, job.From.In)
	for line := range cursor.Prefetched(ctx, parent, chosen) {
		if err := out.Resumable(line, nil); err != nil {
			return err
		}
		if _, err := in.Copy(out, line, 1); err != nil {
			return cursor.UnexpectedEnd(err)
		}
	}
	return out.Flush()
}

// linesAt yields the lines from first on that a permutation of total puts at
// places, in rising order. It takes the file in stretches that hold about
// sampleBatch of them, and either asks each line of a stretch for its place or
// each place for its line, whichever are fewer.
func linesAt(permutation *order.Permutation, total int64, places runs.Range, first int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if places = places.UpTo(total); places.Len() == 0 {
			return
		}
		width := runs.Multiply(total/places.Len()+1, sampleBatch)
		var batch []int64
		for from := first; from < total; from = runs.Add(from, width) {
			stretch := runs.Range{First: from, End: runs.Add(from, width)}.UpTo(total)
			batch = batch[:0]
			if stretch.Len() <= places.Len() {
				for line := stretch.First; line < stretch.End; line++ {
					if places.Holds(permutation.Place(line)) {
						batch = append(batch, line)
					}
				}
			} else {
				for place := places.First; place < places.End; place++ {
					if line := permutation.At(place); stretch.Holds(line) {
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
	places := runs.Range{End: s.count}.UpTo(total)
	if s.rest {
		places = runs.Range{First: places.End, End: total}
	}
	if err == nil && ended < total && places.Holds(order.NewPermutation(total, s.seed).Place(total-1)) {
		return places.Len(), places.Len() - 1, nil
	}
	return places.Len(), places.Len(), err
}
