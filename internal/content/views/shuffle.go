package views

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// shuffle is the @shuffle view. A deal gives its order and a mixer its bytes.
type shuffle struct {
	seed uint64
}

// shuffleFile is a range of a shuffle's places. A checkpoint's In is how many
// of them have been written.
type shuffleFile struct {
	derived
	engine *engine.Engine
	parent tree.File
	seed   uint64
	places lineRange
	size   atomic.Pointer[int64]
}

func (s shuffle) of(e *engine.Engine, parent tree.File) tree.File {
	return newShuffleFile(e, parent, s.seed, allLines)
}

func newShuffleFile(e *engine.Engine, parent tree.File, seed uint64, places lineRange) *shuffleFile {
	f := &shuffleFile{engine: e, parent: parent, seed: seed, places: places}
	f.File = e.Produce(engine.Producer{
		ID:     parent.ID().Then(fmt.Sprintf("shuffle/1 %d %v", seed, places)),
		Info:   recipeInfo(parent, "shuffle"),
		Inputs: tree.AsInputs(parent),
		Extent: places.upTo(max(tree.Known(parent).Lines, 0)).len(),
		Lines:  f.count,
		Size:   f.measureOnce,
		Run:    f.run,
	})
	return f
}

func (f *shuffleFile) cut(r lineRange) tree.File {
	return newShuffleFile(f.engine, f.parent, f.seed, f.places.sub(r))
}

func (f *shuffleFile) run(ctx context.Context, job readers.Job) error {
	total, err := f.parent.Lines(ctx)
	if err != nil {
		return err
	}
	m, err := newMixer(ctx, f.engine, f.parent, newDeal(total, f.seed), job)
	if err != nil {
		return err
	}
	defer m.close()
	if err := m.write(f.places.upTo(total), job.From.In, job.Mark == nil); err != nil {
		return err
	}
	size := m.out.offset
	f.size.CompareAndSwap(nil, &size) // spares the seeks, if nobody has asked yet
	return nil
}

func (f *shuffleFile) count(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
	total, ended, err := tree.LinesOf(ctx, f.parent, effort)
	places := f.places.upTo(total)
	if err == nil && ended < total && newDeal(total, f.seed).endsWithLastLine(places) {
		return places.len(), places.len() - 1, nil
	}
	return places.len(), places.len(), err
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
	total, ended, err := tree.LinesOf(ctx, f.parent, effort)
	if err != nil {
		return 0, err
	}
	open := ended < total
	d, places := newDeal(total, f.seed), f.places.upTo(total)
	var runs []lineRange
	var size int64
	switch {
	case places.len() == total:
		runs = []lineRange{places}
		size, err = tree.SizeOf(ctx, f.parent, effort)
	case effort != tree.Wait && places.len() > 0:
		err = fault.ErrWouldWait // for dozens of seeks
	default:
		runs = d.cover(places)
		size, err = sizeOf(ctx, f.parent, runs)
	}
	if open && places.len() > 0 && err == nil && runs[len(runs)-1].end == total && !d.endsWithLastLine(places) {
		size++
	}
	return size, err
}

// sizeOf adds up the sizes of runs, which are in file order.
func sizeOf(ctx context.Context, f tree.File, runs []lineRange) (int64, error) {
	var size atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for some := range slices.Chunk(runs, len(runs)/minLoaders+1) {
		group.Go(func() error {
			for _, run := range some {
				start, err := f.LineStart(ctx, run.first)
				if err != nil {
					return err
				}
				stop, err := f.LineStart(ctx, run.end)
				if err != nil {
					return err
				}
				size.Add(stop - start)
			}
			return nil
		})
	}
	err := group.Wait()
	return size.Load(), err
}
