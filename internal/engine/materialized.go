package engine

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/s2"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/readers"
)

// Materialized describes bytes that cost too much to make again, such as an
// archive's member table. They are stored in their own index: each block is the
// state of a checkpoint. So they are checked, shared and repaired like any index.
type Materialized struct {
	ID   tree.ID
	Info tree.Info
	// Inputs are the files that Build reads.
	Inputs []tree.Bytes
	// Private bytes are never read from or written to an index store.
	Private bool
	// Build writes the bytes. ctx is the job's, not a reader's.
	Build func(ctx context.Context, out io.Writer) error
}

// materializedFile reads its blocks out of its index.
type materializedFile struct {
	file
	digested atomic.Pointer[digested]
}

// digested is the sum of the content that an index holds.
type digested struct {
	index *fileIndex
	sum   string
}

// versioned is a materialized file whose ID covers its content, which another
// Build might not repeat.
type versioned struct {
	*materializedFile
	id tree.ID
}

func (v versioned) ID() tree.ID { return v.id }

// Materialize implements Workspace.
func (e *Engine) Materialize(ctx context.Context, effort tree.Effort, m Materialized) (tree.File, error) {
	f := getOrCreate(e, e.materialized, m.ID, func() *materializedFile {
		f := new(materializedFile)
		f.init(e, Producer{ID: m.ID, Info: m.Info, Inputs: m.Inputs, Run: m.run}, f)
		f.storage = content
		if m.Private {
			f.storage = privateContent
		}
		return f
	})
	if err := f.search(ctx, effort); err != nil {
		return nil, err
	}
	if effort != tree.Wait && f.completeIndex() == nil {
		return nil, fault.ErrWouldWait
	}
	result := versioned{f, m.ID}
	err := f.withIndex(ctx, func(ix *fileIndex) error {
		if f.completeIndex() != ix {
			if effort != tree.Wait {
				return fault.ErrWouldWait
			}
			return f.retryAfterScan(ctx, ix, tree.End)
		}
		sum, err := f.digest(ctx, ix)
		result.id.Version = m.ID.Version + " " + sum
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// run builds the bytes, and stores each block in the index that is being made.
func (m Materialized) run(ctx context.Context, job readers.Job) error {
	storer := &blockStorer{source: m.Info.Source, index: jobOf(ctx).index.writer, out: job.Out}
	out := bufio.NewWriterSize(storer, blockSize)
	if err := m.Build(ctx, wholeBlocks{out}); err != nil {
		return err
	}
	return out.Flush()
}

// wholeBlocks keeps a bufio.Writer from passing a large write on as it is.
type wholeBlocks struct{ buffer *bufio.Writer }

func (w wholeBlocks) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = w.buffer.Write(p[written:min(written+blockSize, len(p))])
		written += n
	}
	return written, err
}

// blockStorer takes one block in each Write.
type blockStorer struct {
	source string
	index  *index.Writer
	out    io.Writer
	off    int64
}

func (s *blockStorer) Write(block []byte) (int, error) {
	if err := s.index.AddCheckpoint(readers.Checkpoint{Out: s.off, State: s2.EncodeSnappy(nil, block)}); err != nil {
		return 0, fmt.Errorf("%s: cannot be stored: %w", s.source, err)
	}
	s.off += int64(len(block))
	return s.out.Write(block)
}

// digest sums up the content, which must not differ from one index to the next.
func (f *materializedFile) digest(ctx context.Context, ix *fileIndex) (string, error) {
	if known := f.digested.Load(); known != nil && known.index == ix {
		return known.sum, nil
	}
	sum, err := ix.Digest(ctx)
	if err != nil {
		return "", err
	}
	now := &digested{ix, sum}
	isFirst := f.digested.CompareAndSwap(nil, now)
	if !isFirst && f.digested.Load().sum != sum {
		return "", f.fail(fmt.Errorf("%s: %w: it had to be made again, and came out differently", f.source(), fault.ErrChanged))
	}
	f.digested.Store(now)
	return sum, nil
}

func (f *materializedFile) loader() loader { return f.load }

func (f *materializedFile) load(ctx context.Context, ix *fileIndex, n int64) (*cache.Block, error) {
	if _, err := f.digest(ctx, ix); err != nil {
		return nil, err
	}
	span, err := ix.Span(ctx, n*blockSize)
	if err != nil {
		return nil, err
	}
	packed, err := ix.State(ctx, span.From)
	if err != nil {
		return nil, err
	}
	b, err := f.unpack(ctx, ix, n, packed)
	if b == nil && err == nil {
		err = fmt.Errorf("%w: block %d does not match its checksum", index.ErrDamaged, n)
	}
	return b, err
}
