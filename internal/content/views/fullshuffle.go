package views

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"dsfs/internal/base/order"
	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/cursor"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/lines"
)

// sortedLife is how long the scratch file of a full shuffle that has been read
// to its end outlives its last job.
const sortedLife = time.Minute

// fullShuffle is the @shuffle=S,full view.
type fullShuffle struct {
	seed uint64
}

func (s fullShuffle) of(w engine.Workspace, parent tree.File) tree.File {
	return newFullShuffleFile(w, parent, s.seed, concat.All)
}

// fullShuffleFile is a range of a full shuffle's places. One pass sorts their
// lines into a scratch file, which its jobs share. A checkpoint's In is how many
// places have been written.
type fullShuffleFile struct {
	workspace engine.Workspace
	id        tree.ID
	parent    tree.File
	seed      uint64
	places    concat.Range
}

// sortedLines is the content of a fullShuffleFile, with an LF after every line.
// It is on the engine's shelf.
type sortedLines struct {
	sorting chan struct{} // full while a job looks for the spool or makes it
	spool   atomic.Pointer[table.Spool]
}

func (s *sortedLines) Size() int64 {
	if spool := s.spool.Load(); spool != nil {
		return spool.Size()
	}
	return 0
}

func (s *sortedLines) Close() {
	if spool := s.spool.Load(); spool != nil {
		spool.Close()
	}
}

func newFullShuffleFile(w engine.Workspace, parent tree.File, seed uint64, places concat.Range) tree.File {
	id := parent.ID().Then(fmt.Sprintf("full shuffle/1 %d %v", seed, places))
	f := &fullShuffleFile{workspace: w, id: id, parent: parent, seed: seed, places: places}
	return w.Produce(engine.Producer{
		ID:     id,
		Info:   concat.ProducedInfo(parent, "shuffle"),
		Inputs: tree.AsInputs(parent),
		Extent: places.UpTo(knownLines(parent)).Len(),
		Totals: f.totals,
		Trace:  f.trace,
		Run:    f.run,
		Slice: func(first, end int64) tree.File {
			return newFullShuffleFile(w, parent, seed, places.Sub(concat.Range{First: first, End: end}))
		},
	})
}

// endsOpen reports whether the parent's last line has no LF, and is last in both
// the shuffle and this file: the only case in which it is not given one.
func (f *fullShuffleFile) endsOpen(parent tree.Totals) bool {
	last := parent.Lines - 1
	return parent.Newlines < parent.Lines && f.places.Holds(last) && order.NewPermutation(parent.Lines, f.seed).At(last) == last
}

func (f *fullShuffleFile) totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if f.places != concat.All {
		wanted &^= tree.WantSize // only a pass can measure a range
	}
	if wanted == 0 {
		return tree.NoTotals, nil
	}
	parent, err := f.parent.Totals(ctx, effort, wanted|tree.WantLines)
	if err != nil || parent.Lines == tree.Unknown {
		return tree.NoTotals, err
	}
	places := f.places.UpTo(parent.Lines)
	totals := tree.OnlyLines(places.Len(), places.Len())
	if f.endsOpen(parent) {
		totals.Newlines--
	}
	if f.places == concat.All && parent.Size != tree.Unknown {
		totals.Size = parent.Size + totals.Newlines - parent.Newlines
	}
	return totals, nil
}

func (f *fullShuffleFile) trace(ctx context.Context, line int64) (tree.Origin, error) {
	total, err := tree.Lines(ctx, f.parent)
	if err != nil {
		return tree.Origin{}, err
	}
	return f.parent.Trace(ctx, order.NewPermutation(total, f.seed).At(f.places.First+line))
}

func (f *fullShuffleFile) run(ctx context.Context, job readers.Job) (err error) {
	parent, err := f.parent.Totals(ctx, tree.Wait, tree.WantLines)
	if err != nil {
		return err
	}
	shelved, done := engine.Use(f.workspace.Shelf(), f.id, &sortedLines{sorting: make(chan struct{}, 1)})
	defer func() {
		if interrupted := err != nil && job.Mark != nil; interrupted {
			done(stockLife)
		} else {
			done(sortedLife)
		}
	}()
	sorted, err := f.sortOnce(ctx, job, shelved, parent)
	if err != nil {
		return err
	}
	if err := job.Reserve(streamMemory); err != nil {
		return err
	}
	size := sorted.Size()
	if f.endsOpen(parent) {
		size--
	}
	out, buffer := concat.NewWriter(job), make([]byte, chunkSize)
	for written := job.From.In; out.Offset() < size; {
		chunk := buffer[:min(chunkSize, size-out.Offset())]
		if _, err := sorted.ReadAt(chunk, out.Offset()); err != nil {
			return cursor.UnexpectedEnd(err)
		}
		whole := bytes.LastIndexByte(chunk, '\n') + 1
		if whole > 0 {
			chunk = chunk[:whole]
		}
		if _, err := out.Write(chunk); err != nil {
			return err
		}
		written += int64(lines.Count(chunk))
		if whole > 0 && out.Offset() < size {
			if err := out.Resumable(written, nil); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// sortOnce gives the sorted lines, making them if no other job has.
func (f *fullShuffleFile) sortOnce(ctx context.Context, job readers.Job, shelved *sortedLines, parent tree.Totals) (*table.Spool, error) {
	if err := takeTurn(ctx, job.Reserve, shelved.sorting); err != nil {
		return nil, err
	}
	defer func() { <-shelved.sorting }()
	if sorted := shelved.spool.Load(); sorted != nil {
		return sorted, nil
	}
	sorted := table.NewSpool(table.Space{Memory: 4 * chunkSize, Scratch: f.workspace.Scratch})
	sorter := newPileSorter(ctx, f.workspace, sorted)
	err := job.Reserve(sorter.memory() + subsetMemory)
	if err == nil {
		places := f.places.UpTo(parent.Lines)
		err = sorter.sort(places, func(d *dealer) error { return f.deal(ctx, d, parent.Lines) })
	}
	if err != nil {
		sorted.Close()
		return nil, err
	}
	shelved.spool.Store(sorted)
	return sorted, nil
}

// deal gives d the lines for its places, in file order.
func (f *fullShuffleFile) deal(ctx context.Context, d *dealer, total int64) error {
	in, permutation := cursor.New(ctx, f.parent, chunkSize), order.NewPermutation(total, f.seed)
	if sparse := d.places.Len() < total/2; sparse {
		var place [1]int64
		for line := range cursor.Prefetched(ctx, f.parent, linesAt(permutation, total, d.places, concat.Range{End: total})) {
			place[0] = permutation.Place(line)
			d.upcoming = place[:]
			if _, err := in.Copy(d, line, 1); err != nil {
				return cursor.UnexpectedEnd(err)
			}
		}
		return d.endLine()
	}
	var line int64
	for places := range consecutive(concat.Range{End: total}) {
		permutation.PlaceEach(places)
		d.upcoming = places
		if _, err := in.Copy(d, line, int64(len(places))); err != nil {
			return cursor.UnexpectedEnd(err)
		}
		line += int64(len(places))
	}
	return d.endLine()
}
