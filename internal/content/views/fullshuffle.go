package views

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"time"

	"dsfs/internal/base/order"
	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/cursor"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// sortedIdle is how long a full shuffle's scratch file outlives its last job.
const sortedIdle = time.Minute

// fullShuffle is the @shuffle=S,full view.
type fullShuffle struct {
	seed uint64
}

func (s fullShuffle) of(w engine.Workspace, parent tree.File) tree.File {
	return newFullShuffleFile(w, parent, s.seed, runs.All)
}

// fullShuffleFile is a range of a full shuffle's places. One pass sorts their
// lines into a scratch table, which its jobs share. A key there is a place and
// the offset of a piece in its line. A checkpoint's In is how many places have
// been written.
type fullShuffleFile struct {
	workspace engine.Workspace
	parent    tree.File
	seed      uint64
	places    runs.Range

	sorting chan struct{} // full while a job looks for the table or makes it
	mu      sync.Mutex
	sorted  *table.Spool
	jobs    int
	idle    *time.Timer
}

func newFullShuffleFile(w engine.Workspace, parent tree.File, seed uint64, places runs.Range) tree.File {
	f := &fullShuffleFile{workspace: w, parent: parent, seed: seed, places: places, sorting: make(chan struct{}, 1)}
	p := engine.Producer{
		ID:     parent.ID().Then(fmt.Sprintf("full shuffle/1 %d %v", seed, places)),
		Info:   runs.ProducedInfo(parent, "shuffle"),
		Inputs: tree.AsInputs(parent),
		Extent: places.UpTo(max(tree.Known(parent).Lines, 0)).Len(),
		Totals: f.totals,
		Run:    f.run,
		Slice: func(first, end int64) tree.File {
			return newFullShuffleFile(w, parent, seed, places.Sub(runs.Range{First: first, End: end}))
		},
	}
	return w.Produce(p)
}

func (f *fullShuffleFile) totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if f.places != runs.All {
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
	last := parent.Lines - 1
	if parent.Newlines < parent.Lines && places.Holds(last) && order.NewPermutation(parent.Lines, f.seed).At(last) == last {
		totals.Newlines--
	}
	if f.places == runs.All && parent.Size != tree.Unknown {
		totals.Size = parent.Size + totals.Newlines - parent.Newlines
	}
	return totals, nil
}

func (f *fullShuffleFile) run(ctx context.Context, job readers.Job) error {
	total, err := tree.Lines(ctx, f.parent)
	if err != nil {
		return err
	}
	f.use(1)
	defer f.use(-1)
	sorted, err := f.table(ctx, job, total)
	if err != nil {
		return err
	}
	pieces, err := table.Open(sorted, sorted.Size())
	if err != nil {
		return err
	}
	out := runs.NewWriter(job)
	for more := pieces.Seek(pieceKey(nil, job.From.In, 0)); more; more = pieces.Next() {
		key, piece := pieces.Record()
		if binary.BigEndian.Uint64(key[8:]) == 0 {
			if err := out.Resumable(int64(binary.BigEndian.Uint64(key)), nil); err != nil {
				return err
			}
		}
		if _, err := out.Write(piece); err != nil {
			return err
		}
	}
	if err := pieces.Err(); err != nil {
		return err
	}
	return out.Flush()
}

func pieceKey(key []byte, place, offset int64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key[:0], uint64(place)), uint64(offset))
}

// use counts the jobs, and frees the table once there have been none for a while.
func (f *fullShuffleFile) use(change int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.idle != nil {
		f.idle.Stop()
	}
	if f.jobs += change; f.jobs == 0 {
		f.idle = time.AfterFunc(sortedIdle, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			if f.jobs == 0 && f.sorted != nil {
				f.sorted.Close()
				f.sorted = nil
			}
		})
	}
}

// table gives the sorted lines. While f.jobs > 0, only it touches f.sorted.
func (f *fullShuffleFile) table(ctx context.Context, job readers.Job, total int64) (*table.Spool, error) {
	// Every job reserves before it queues, so none waits for memory with others behind it.
	memory := min(f.workspace.Memory()/32, 64<<20)
	if err := job.Reserve(2*memory + sampleMemory); err != nil {
		return nil, err
	}
	select {
	case f.sorting <- struct{}{}:
		defer func() { <-f.sorting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if f.sorted == nil {
		sorted := table.NewSpool(table.Space{Memory: 4 * chunkSize, Scratch: f.workspace.Scratch})
		if err := f.sort(ctx, total, int(memory), sorted); err != nil {
			sorted.Close()
			return nil, err
		}
		f.sorted = sorted
	}
	return f.sorted, job.Reserve(sampleMemory)
}

func (f *fullShuffleFile) sort(ctx context.Context, total int64, memory int, sorted *table.Spool) error {
	sorter := table.NewSorter(table.Space{Memory: memory, Scratch: f.workspace.Scratch})
	defer sorter.Close()
	var key []byte
	var place, offset int64
	var open bool
	add := runs.WriterFunc(func(piece []byte) (int, error) {
		key = pieceKey(key, place-f.places.First, offset)
		offset, open = offset+int64(len(piece)), piece[len(piece)-1] != '\n'
		return len(piece), sorter.Add(key, piece)
	})
	in, permutation := cursor.New(ctx, f.parent, chunkSize), order.NewPermutation(total, f.seed)
	for line := range cursor.Prefetched(ctx, f.parent, linesAt(permutation, total, f.places, 0)) {
		place, offset = permutation.Place(line), 0
		_, err := in.Copy(add, line, 1)
		if err == nil && open && place < total-1 {
			_, err = add(lf)
		}
		if err != nil {
			return cursor.UnexpectedEnd(err)
		}
	}
	out := table.NewWriter(sorted)
	if err := sorter.Drain(ctx, out.Add); err != nil {
		return err
	}
	return out.Close()
}
