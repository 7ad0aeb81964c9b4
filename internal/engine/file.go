package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/readahead"
	"dsfs/readers/lines"
)

const (
	// maxReadGoal is how many blocks of one long read are asked for at once.
	maxReadGoal = 8
	// firstLook is as far as a file is read only to find out what it holds.
	firstLook = 4 * blockSize
)

// file is the output of a Producer. It implements tree.File.
type file struct {
	engine   *Engine
	producer Producer
	kind     kind
	storage  storage
	owner    cache.Owner
	tracker  readahead.Tracker

	failed    atomic.Pointer[failure]
	soundAt   atomic.Int64         // the engine's deaths when it was last found sound
	lastInput atomic.Pointer[file] // what its jobs read last
	totals    atomic.Pointer[index.Totals]
	done      atomic.Bool // Index or Verify has dealt with it
	hasReader atomic.Bool // it has been read beyond a first look

	opening sync.Mutex // held while an index is begun; taken before mu

	mu       sync.Mutex
	index    *fileIndex // nil until found or begun
	searched time.Time  // when all places were last searched for an index
	waste    map[int64]int64
}

// kind is what a decoded or a materialized file does in its own way.
type kind interface {
	// codec names what makes the bytes, for the header of a new index.
	codec(ctx context.Context) (string, error)
	// loader gives the way to a block of the index that needs no replay, or nil.
	// It takes no lock.
	loader() loader
	// bounded reports whether a little output never takes much input.
	bounded() bool
}

type loader func(ctx context.Context, ix *fileIndex, n int64) (*cache.Block, error)

func (f *file) codec(context.Context) (string, error) { return f.producer.Info.Codec, nil }
func (f *file) loader() loader                        { return nil }
func (f *file) bounded() bool                         { return false }

func (f *file) init(e *Engine, p Producer, k kind) {
	f.engine = e
	f.producer = p
	f.kind = k
	f.owner = cache.NewOwner()
	// Each core can replay one stretch ahead, and as many again can be fetching.
	f.tracker = readahead.Tracker{Pool: &e.readahead, Max: int64(max(e.cores, 4)) * 2 * replayLength, Step: 1 << 20}
}

func (f *file) source() string { return f.producer.Info.Source }

func (f *file) blockKey(n int64) cache.Key { return cache.Key{Owner: f.owner, Block: n} }

func (f *file) ID() tree.ID { return f.producer.ID }

func (f *file) Inputs() []tree.Bytes { return f.producer.Inputs }

func (f *file) Slice(first, end int64) tree.File {
	if f.producer.Slice == nil {
		return nil
	}
	if f.producer.SliceOnlyCold && tree.Known(f).Size != tree.Unknown {
		return nil
	}
	return f.producer.Slice(first, end)
}

func (f *file) Info() tree.Info {
	info := f.producer.Info
	info.State = tree.Cold
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.totals.Load() != nil {
		info.State = tree.Indexed
		info.Progress = 1
		return info
	}
	ix := f.index
	if ix == nil {
		return info
	}
	info.Scanned = ix.blocks() * blockSize
	info.Progress = f.progressAt(ix.consumed.Load())
	if ix.scan != nil && ix.scan.wanted() {
		info.State = tree.Scanning
		info.Measuring = ix.scan.toEnd
	}
	return info
}

// progressAt returns the fraction of a scan that is done at an offset of the input.
func (f *file) progressAt(in int64) float64 {
	if f.producer.Extent <= 0 {
		return 0
	}
	fraction := float64(max(in, 0)) / float64(f.producer.Extent)
	return min(fraction, 1)
}

// learn fixes the file's totals. Programs may have acted on them, so any that
// come later must agree.
func (f *file) learn(totals index.Totals) error {
	f.totals.CompareAndSwap(nil, &totals)
	if known := *f.totals.Load(); known != totals {
		return f.fail(fmt.Errorf("%s: %w: it had %d bytes in %d lines, and now has %d in %d",
			f.source(), fault.ErrChanged, known.Size, known.Lines, totals.Size, totals.Lines))
	}
	return nil
}

func (f *file) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	saved, err := f.savedTotals(ctx, effort)
	if err != nil {
		return tree.NoTotals, err
	}
	if saved != nil {
		return tree.Totals(*saved), nil
	}
	totals, err := f.promised(ctx, effort, wanted)
	if err != nil || effort != tree.Wait || totals.Has(wanted) {
		return totals, err
	}
	return f.measure(ctx)
}

// promised returns the totals that the producer can give without running.
func (f *file) promised(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if f.producer.Totals == nil {
		return tree.NoTotals, nil
	}
	totals, err := f.producer.Totals(ctx, effort, wanted)
	if errors.Is(err, fault.ErrWouldWait) {
		return tree.NoTotals, nil
	}
	if err != nil {
		return tree.NoTotals, err
	}
	return totals, nil
}

// measure returns the file's totals, scanning it if need be.
func (f *file) measure(ctx context.Context) (tree.Totals, error) {
	totals, err := f.savedTotals(ctx, tree.Wait)
	if totals == nil && err == nil {
		_, err = f.complete(ctx)
		totals = f.totals.Load()
	}
	if err != nil {
		return tree.NoTotals, err
	}
	return tree.Totals(*totals), nil
}

func (f *file) Trace(ctx context.Context, line int64) (tree.Origin, error) {
	if f.producer.Trace == nil {
		return tree.Origin{Source: f.source(), Line: line}, nil
	}
	return f.producer.Trace(ctx, line)
}

func (f *file) Newlines(ctx context.Context, off int64) (newlines int64, err error) {
	if off <= 0 {
		return 0, f.err()
	}
	totals := f.totals.Load()
	pastKnownEnd := totals != nil && off >= totals.Size
	if off == tree.End || pastKnownEnd {
		_, newlines, err = tree.LinesOf(ctx, f, tree.Wait)
		return newlines, err
	}
	n := (off - 1) / blockSize
	err = f.withIndex(ctx, func(ix *fileIndex) error {
		b, entry, err := f.blockAndEntry(ctx, ix, n)
		if err == io.EOF {
			totals, _ := ix.Totals()
			newlines = totals.Newlines
			return nil
		}
		if err != nil {
			return err
		}
		defer b.Release()
		before := min(off-n*blockSize, int64(len(b.Data)))
		newlines = entry.NewlinesBefore + int64(lines.Count(b.Data[:before]))
		return nil
	})
	return newlines, err
}

func (f *file) LineStart(ctx context.Context, line int64) (off int64, err error) {
	if line <= 0 {
		return 0, f.err()
	}
	if totals := f.totals.Load(); totals != nil && line >= totals.Lines {
		return totals.Size, f.err()
	}
	err = f.withIndex(ctx, func(ix *fileIndex) error {
		totals, complete := ix.Totals()
		if complete && line >= totals.Lines {
			off = totals.Size
			return nil
		}
		if line > totals.Newlines {
			return f.retryAfterScan(ctx, ix, line)
		}
		entry, err := ix.BlockOfNewline(ctx, line)
		if err != nil {
			return err
		}
		b, _, err := f.blockAndEntry(ctx, ix, entry.Number)
		if err != nil {
			return err
		}
		defer b.Release()
		inBlock := lines.Start(b.Data, int(line-entry.NewlinesBefore))
		off = entry.Number*blockSize + int64(inBlock)
		return nil
	})
	return off, err
}

// blockAndEntry lends block n together with its entry in ix. It may return
// errTryAgain.
func (f *file) blockAndEntry(ctx context.Context, ix *fileIndex, n int64) (*cache.Block, index.Block, error) {
	b, err := f.obtain(ctx, ix, n, n+1)
	if err != nil {
		return nil, index.Block{}, err
	}
	entry, err := ix.Block(ctx, n)
	if err == nil && int64(lines.Count(b.Data)) != entry.Newlines {
		err = fmt.Errorf("%w: wrong count of lines in block %d", index.ErrDamaged, n)
	}
	if err != nil {
		b.Release()
		return nil, entry, err
	}
	return b, entry, nil
}

func (f *file) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if err := f.beginRead(ctx); err != nil {
		return 0, err
	}
	if off+int64(len(p)) > firstLook {
		f.hasReader.Store(true)
	}
	if off >= 0 && f.kind.loader() == nil {
		f.readAhead(ctx, off, off+int64(len(p)), plan)
	}
	n, err := cache.ReadAt(p, off, func(n int64) (*cache.Block, error) {
		if b := f.engine.blocks.Get(f.blockKey(n)); b != nil {
			f.engine.hits.Add(1)
			return b, nil
		}
		f.tracker.Waited(off)
		if f.closeBehindScan(n) {
			time.Sleep(scanLead)
		}
		goal := min(cache.Blocks(off+int64(len(p))), n+maxReadGoal)
		return f.block(ctx, n, goal)
	})
	end := off + int64(n)
	totals := f.totals.Load()
	switch {
	case totals != nil && end >= totals.Size:
		f.tracker.Ended(totals.Size)
	case end%blockSize != 0 && f.tracker.Sequential(off, end):
		// The reader will come back for the rest of its block. If it is slow, the
		// block would be evicted by then, and the job be past it.
		f.engine.blocks.Expect(f.blockKey(end / blockSize))
	}
	if plan.Once {
		f.engine.blocks.Spend(f.owner, off, end)
	}
	return n, err
}

// beginRead notes which file is reading this one, if any.
func (f *file) beginRead(ctx context.Context) error {
	if reader := jobOf(ctx); reader != nil {
		reader.file.lastInput.Store(f)
	}
	return f.err()
}

// block lends block n, or gives io.EOF if there is none.
func (f *file) block(ctx context.Context, n, goal int64) (b *cache.Block, err error) {
	if totals := f.totals.Load(); totals != nil && n >= cache.Blocks(totals.Size) {
		return nil, cmp.Or(f.err(), io.EOF)
	}
	err = f.withIndex(ctx, func(ix *fileIndex) (err error) {
		b, err = f.obtain(ctx, ix, n, goal)
		return err
	})
	if err != nil {
		b.Release()
		return nil, err
	}
	return b, nil
}
