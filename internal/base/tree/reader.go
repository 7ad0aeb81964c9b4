package tree

import (
	"context"
	"io"
)

// NewReader reads b from off up to end, or to the end of b if that comes
// first. Readahead stops at end, which may be End. It does no buffering.
func NewReader(ctx context.Context, b Bytes, off, end int64) *io.SectionReader {
	return io.NewSectionReader(ReaderAt(ctx, b, Plan{Limit: end}), off, end-off)
}

// ReaderAt binds b to a context and a plan.
func ReaderAt(ctx context.Context, b Bytes, plan Plan) io.ReaderAt {
	return readerAt{ctx, b, plan}
}

type readerAt struct {
	ctx   context.Context
	bytes Bytes
	plan  Plan
}

func (r readerAt) ReadAt(p []byte, off int64) (int, error) {
	return r.bytes.ReadAt(r.ctx, p, off, r.plan)
}

// Prefetch gets the bytes of b from off up to end on their way, as far as the engine's
// budget for readahead allows. It waits only for the first of them.
func Prefetch(ctx context.Context, b Bytes, off, end int64) error {
	var first [1]byte
	_, err := b.ReadAt(ctx, first[:], off, Plan{Sure: end, Limit: end})
	if err == io.EOF {
		return nil
	}
	return err
}
