package views

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// shuffle is the @shuffle view. A shuffleOrder gives its order and a mixer its bytes.
type shuffle struct {
	seed uint64
}

// shuffleFile is a range of a shuffle's places. A checkpoint's In is how many
// of them have been written.
type shuffleFile struct {
	workspace engine.Workspace
	parent    tree.File
	seed      uint64
	places    runs.Range
	size      atomic.Pointer[int64]
}

func (s shuffle) of(w engine.Workspace, parent tree.File) tree.File {
	return newShuffleFile(w, parent, s.seed, runs.All)
}

func newShuffleFile(w engine.Workspace, parent tree.File, seed uint64, places runs.Range) tree.File {
	f := &shuffleFile{workspace: w, parent: parent, seed: seed, places: places}
	return w.Produce(engine.Producer{
		ID:     parent.ID().Then(fmt.Sprintf("shuffle/1 %d %v", seed, places)),
		Info:   runs.ProducedInfo(parent, "shuffle"),
		Inputs: tree.AsInputs(parent),
		Extent: places.UpTo(max(tree.Known(parent).Lines, 0)).Len(),
		Totals: f.totals,
		Run:    f.run,
		Slice: func(first, end int64) tree.File {
			return newShuffleFile(w, parent, seed, places.Sub(runs.Range{First: first, End: end}))
		},
	})
}

func (f *shuffleFile) run(ctx context.Context, job readers.Job) error {
	total, err := tree.Lines(ctx, f.parent)
	if err != nil {
		return err
	}
	m, err := newMixer(ctx, f.workspace, f.parent, newShuffleOrder(total, f.seed), job)
	if err != nil {
		return err
	}
	defer m.close()
	if err := m.write(f.places.UpTo(total), job.From.In, job.Mark == nil); err != nil {
		return err
	}
	size := m.out.Offset()
	f.size.CompareAndSwap(nil, &size) // spares the seeks, if nobody has asked yet
	return nil
}

func (f *shuffleFile) totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	total, ended, err := tree.LinesOf(ctx, f.parent, effort)
	if err != nil {
		return tree.NoTotals, err
	}
	places := f.places.UpTo(total)
	totals := tree.OnlyLines(places.Len(), places.Len())
	if ended < total && newShuffleOrder(total, f.seed).endsWithLastLine(places) {
		totals.Newlines--
	}
	if wanted.Size() && f.size.Load() == nil {
		size, err := f.measure(ctx, effort, total, ended)
		if err == nil {
			f.size.Store(&size)
		} else if !errors.Is(err, fault.ErrWouldWait) {
			return tree.NoTotals, err
		}
	}
	if size := f.size.Load(); size != nil {
		totals.Size = *size
	}
	return totals, nil
}

// measure gives the size from the parent's line index, without mixing anything.
func (f *shuffleFile) measure(ctx context.Context, effort tree.Effort, total, ended int64) (size int64, err error) {
	open := ended < total
	o, places := newShuffleOrder(total, f.seed), f.places.UpTo(total)
	var covered []runs.Range
	switch {
	case places.Len() == total:
		covered = []runs.Range{places}
		size, err = tree.SizeOf(ctx, f.parent, effort)
	case effort != tree.Wait && places.Len() > 0:
		err = fault.ErrWouldWait // for dozens of seeks
	default:
		covered = o.cover(places)
		size, err = sizeOf(ctx, f.parent, covered)
	}
	if open && places.Len() > 0 && err == nil && covered[len(covered)-1].End == total && !o.endsWithLastLine(places) {
		size++
	}
	return size, err
}

// sizeOf adds up the sizes of ranges, which are in file order.
func sizeOf(ctx context.Context, f tree.File, ranges []runs.Range) (int64, error) {
	var total atomic.Int64
	shares := slices.Collect(slices.Chunk(ranges, len(ranges)/minLoaders+1))
	err := runs.InParallel(ctx, len(shares), func(ctx context.Context, i int) error {
		for _, r := range shares[i] {
			size, err := runs.SizeOf(ctx, f, r)
			if err != nil {
				return err
			}
			total.Add(size)
		}
		return nil
	})
	return total.Load(), err
}
