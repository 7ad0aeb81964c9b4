package views

import (
	"context"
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
	total     lineCount
	places    runs.Range
	size      atomic.Pointer[int64]
}

func (s shuffle) of(w engine.Workspace, parent tree.File) tree.File {
	return newShuffleFile(w, parent, s.seed, runs.All)
}

func newShuffleFile(w engine.Workspace, parent tree.File, seed uint64, places runs.Range) tree.File {
	f := &shuffleFile{workspace: w, parent: parent, seed: seed, places: places, total: lineCount{parent: parent}}
	return w.Produce(engine.Producer{
		ID:     parent.ID().Then(fmt.Sprintf("shuffle/1 %d %v", seed, places)),
		Info:   runs.ProducedInfo(parent, "shuffle"),
		Inputs: tree.AsInputs(parent),
		Extent: places.UpTo(max(tree.Known(parent).Lines, 0)).Len(),
		Lines:  f.count,
		Size:   f.measureOnce,
		Run:    f.run,
		Slice: func(first, end int64) tree.File {
			return newShuffleFile(w, parent, seed, places.Sub(runs.Range{First: first, End: end}))
		},
	})
}

func (f *shuffleFile) run(ctx context.Context, job readers.Job) error {
	total, err := f.parent.Lines(ctx)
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

func (f *shuffleFile) count(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
	total, ended, err := f.total.get(ctx, effort)
	places := f.places.UpTo(total)
	if err == nil && ended < total && newShuffleOrder(total, f.seed).endsWithLastLine(places) {
		return places.Len(), places.Len() - 1, nil
	}
	return places.Len(), places.Len(), err
}

func (f *shuffleFile) measureOnce(ctx context.Context, effort tree.Effort) (int64, error) {
	if f.size.Load() == nil {
		size, err := f.measure(ctx, effort)
		if err != nil {
			return 0, err
		}
		f.size.Store(&size)
	}
	return *f.size.Load(), nil
}

// measure gives the size from the parent's line index, without mixing anything.
func (f *shuffleFile) measure(ctx context.Context, effort tree.Effort) (int64, error) {
	total, ended, err := f.total.forSize(ctx, effort)
	if err != nil {
		return 0, err
	}
	open := ended < total
	o, places := newShuffleOrder(total, f.seed), f.places.UpTo(total)
	var covered []runs.Range
	var size int64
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
