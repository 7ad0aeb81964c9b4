package views

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/cursor"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// reordering is a view that shows its parent's lines in a roundOrder.
type reordering struct {
	workspace engine.Workspace
	parent    tree.File
	name      string // for people
	step      string // for IDs
	orderOf   func(total int64) roundOrder
}

// reorderedFile is a range of a reordering's places. A checkpoint's In is how many
// of them have been written.
type reorderedFile struct {
	reordering
	id     tree.ID
	within concat.Range
	known  atomic.Pointer[layout]
	size   atomic.Pointer[int64]
}

// layout is what follows from the parent's number of lines.
type layout struct {
	order  roundOrder
	places concat.Range // those of the file that exist
	total  int64        // the parent's lines
	// parentOpen says that the parent's last line has no LF. It is given one,
	// unless it is at the order's last place and the file has that: then endsOpen.
	parentOpen, endsOpen bool
	// crowded says that one pass over the parent costs less than a slice for each
	// stream, which would make the same lines again and again.
	crowded bool
}

func (r reordering) file(within concat.Range) tree.File {
	f := &reorderedFile{reordering: r, within: within, id: r.parent.ID().Then(fmt.Sprint(r.step, " ", within))}
	return r.workspace.Produce(engine.Producer{
		ID:     f.id,
		Info:   concat.ProducedInfo(r.parent, r.name),
		Inputs: tree.AsInputs(r.parent),
		Extent: within.UpTo(r.orderOf(knownLines(r.parent)).places()).Len(),
		Totals: f.totals,
		Trace:  f.trace,
		Run:    f.run,
		Slice: func(first, end int64) tree.File {
			return r.file(within.Sub(concat.Range{First: first, End: end}))
		},
	})
}

// knownLines is the number of lines of f if that costs nothing, and otherwise 0.
func knownLines(f tree.File) int64 {
	lines, _, _ := tree.LinesOf(context.Background(), f, tree.Instant)
	return lines
}

func (f *reorderedFile) layout(ctx context.Context, effort tree.Effort) (*layout, error) {
	if known := f.known.Load(); known != nil {
		return known, nil
	}
	total, newlines, err := tree.LinesOf(ctx, f.parent, effort)
	if err != nil {
		return nil, err
	}
	l := &layout{order: f.orderOf(total), total: total, parentOpen: newlines < total}
	l.crowded = l.order.crowded(tree.Known(f.parent).Size) && !cursor.Indexed(f.parent)
	l.places = f.within.UpTo(l.order.places())
	if last := l.order.places() - 1; l.parentOpen && l.places.Holds(last) {
		l.endsOpen = lineAt(l.order, last) == total-1
	}
	f.known.Store(l)
	return l, nil
}

func (f *reorderedFile) trace(ctx context.Context, line int64) (tree.Origin, error) {
	l, err := f.layout(ctx, tree.Wait)
	if err != nil {
		return tree.Origin{}, err
	}
	return f.parent.Trace(ctx, lineAt(l.order, l.places.First+line))
}

func (f *reorderedFile) run(ctx context.Context, job readers.Job) error {
	l, err := f.layout(ctx, tree.Wait)
	if err != nil {
		return err
	}
	m := newMixer(ctx, f, l, job)
	if err := m.run(); err != nil {
		return err
	}
	size := m.out.Offset()
	f.size.CompareAndSwap(nil, &size) // spares the seeks, if nobody has asked yet
	return nil
}

func (f *reorderedFile) totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	l, err := f.layout(ctx, effort)
	if err != nil {
		return tree.NoTotals, err
	}
	totals := tree.OnlyLines(l.places.Len(), l.places.Len())
	if l.endsOpen {
		totals.Newlines--
	}
	if wanted.Size() && f.size.Load() == nil {
		size, err := f.measure(ctx, effort, l)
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

// measure gives the size from those of the parent's lines, without mixing them.
// It gives fault.ErrWouldWait where a run would cost less.
func (f *reorderedFile) measure(ctx context.Context, effort tree.Effort, l *layout) (size int64, err error) {
	hasLastLine := true
	switch {
	case l.places.Len() == 0:
		return 0, nil
	case l.places.Len() == l.total:
		size, err = tree.SizeOf(ctx, f.parent, effort)
	case effort != tree.Wait, l.crowded:
		err = fault.ErrWouldWait // for dozens of seeks or slices
	default:
		byStream := linesFor(l.order, l.places)
		hasLastLine = slices.ContainsFunc(slices.Concat(byStream...), func(r concat.Range) bool { return r.End == l.total })
		size, err = sizeOf(ctx, f.parent, byStream)
	}
	if l.parentOpen && hasLastLine && !l.endsOpen {
		size++
	}
	return size, err
}

// sizeOf adds up the sizes of the lines that some streams give.
func sizeOf(ctx context.Context, f tree.File, byStream [][]concat.Range) (int64, error) {
	indexed := cursor.Indexed(f)
	isScattered := func(ranges []concat.Range) bool { return len(ranges) > 2 }
	if !indexed && slices.ContainsFunc(byStream, isScattered) {
		return 0, fault.ErrWouldWait // each range would be a slice, to be made by itself
	}
	var total atomic.Int64
	shares := slices.Collect(slices.Chunk(byStream, (len(byStream)-1)/minLoaders+1))
	err := concat.InParallel(ctx, len(shares), func(ctx context.Context, i int) (err error) {
		for _, r := range slices.Concat(shares[i]...) {
			var size int64
			if indexed {
				size, err = concat.SizeOf(ctx, f, r)
			} else {
				size, err = tree.Size(ctx, r.Of(f))
			}
			if err != nil {
				return err
			}
			total.Add(size)
		}
		return nil
	})
	return total.Load(), err
}
