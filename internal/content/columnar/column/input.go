package column

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

const (
	// BlockSize is the engine's unit of fetching.
	BlockSize = 128 << 10
	// Requests is how many ranges are asked for at once.
	Requests = 16
)

// Range is the bytes from Start up to End.
type Range struct{ Start, End int64 }

// Size gives the number of bytes.
func (r Range) Size() int64 { return r.End - r.Start }

// Coalesce sorts ranges and joins those with no whole block between them, as
// that saves a request and fetches nothing more.
func Coalesce(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	joined := ranges[:0]
	for _, r := range ranges {
		last := len(joined) - 1
		switch {
		case r.Size() <= 0:
		case last >= 0 && r.Start/BlockSize <= (joined[last].End-1)/BlockSize+1:
			joined[last].End = max(joined[last].End, r.End)
		default:
			joined = append(joined, r)
		}
	}
	return joined
}

// Input reads a stored table.
type Input struct {
	File tree.Bytes
	// Ahead is the most that a scan may prefetch.
	Ahead int64

	prefetches sync.WaitGroup
}

// Read fills p. A file that ends first is corrupt.
func (in *Input) Read(ctx context.Context, p []byte, off int64, plan tree.Plan) error {
	if len(p) == 0 {
		return nil
	}
	n, err := in.File.ReadAt(ctx, p, off, plan)
	if err == io.EOF && n < len(p) {
		return Corrupt("the file is cut short: it ends before byte %d", off+int64(len(p)))
	}
	if err == io.EOF {
		return nil
	}
	return err
}

// ReadExactly is Read with no readahead.
func (in *Input) ReadExactly(ctx context.Context, p []byte, off int64) error {
	end := off + int64(len(p))
	return in.Read(ctx, p, off, tree.Plan{Sure: end, Limit: end})
}

// Fetch gets ranges on their way, all at once and each in as few requests as
// its size allows. It waits only for their first bytes.
func (in *Input) Fetch(ctx context.Context, ranges []Range) error {
	if len(ranges) == 1 {
		return in.start(ctx, ranges[0])
	}
	var group errgroup.Group
	group.SetLimit(Requests)
	for _, r := range ranges {
		group.Go(func() error { return in.start(ctx, r) })
	}
	return group.Wait()
}

func (in *Input) start(ctx context.Context, r Range) (err error) {
	defer fault.Recover(&err)
	return tree.Prefetch(ctx, in.File, r.Start, r.End)
}

// Prefetch is Fetch in the background. Errors are left for the reader to meet.
func (in *Input) Prefetch(ctx context.Context, ranges []Range) {
	in.prefetches.Go(func() { _ = in.Fetch(ctx, ranges) })
}

// Wait waits for the prefetches. Cancel their context first.
func (in *Input) Wait() { in.prefetches.Wait() }
