package engine

import (
	"context"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/readers"
)

// A plain file's bytes are cached once, as its input's. Its scan only counts
// lines and takes checksums, and it is never replayed.

var passThrough readers.Codec = plain{}

// plain is the codec of bytes that are not encoded. Every block is a checkpoint.
type plain struct{}

func (plain) Name() string      { return "plain" }
func (plain) Match([]byte) bool { return true }

func (plain) Decode(in io.Reader, job readers.Job) error {
	if err := job.Reserve(int64(len(packBuffer{})) + blockSize); err != nil {
		return err
	}
	buffer := packBuffers.Get().(*packBuffer)
	defer packBuffers.Put(buffer)
	for off := job.From.In; ; off += blockSize {
		if job.Mark != nil && off > 0 {
			if err := job.Mark(readers.Checkpoint{Out: off, In: off}); err != nil {
				return err
			}
		}
		if n, err := io.CopyBuffer(job.Out, io.LimitReader(in, blockSize), buffer[:]); err != nil || n < blockSize {
			return err
		}
	}
}

func (d *decodedFile) loader() loader {
	if !d.isPlain() {
		return nil
	}
	return func(ctx context.Context, ix *fileIndex, n int64) (*cache.Block, error) {
		return d.loadPlain(ctx, ix, n, tree.Plan{Limit: (n + 1) * blockSize})
	}
}

// readPlain reads straight from the input, and checks each block if there is an
// index to check it by.
func (d *decodedFile) readPlain(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if d.completeIndex() == nil {
		return d.readRaw(ctx, p, off, plan)
	}
	return cache.ReadAt(p, off, func(n int64) (b *cache.Block, err error) {
		b = d.engine.blocks.Get(d.blockKey(n))
		if b != nil {
			return b, nil
		}
		err = d.withIndex(ctx, func(ix *fileIndex) (err error) {
			if n < ix.blocks() {
				b, err = d.loadPlain(ctx, ix, n, plan)
			} else {
				b, err = d.obtain(ctx, ix, n, n+1)
			}
			return err
		})
		if err != nil {
			b.Release()
			return nil, err
		}
		// Short reads would each have to check the whole block again.
		if len(p) < blockSize/8 {
			d.engine.blocks.Put(d.blockKey(n), b)
		}
		return b, nil
	})
}

// loadPlain lends block n of the input, once it has been checked.
func (d *decodedFile) loadPlain(ctx context.Context, ix *fileIndex, n int64, plan tree.Plan) (*cache.Block, error) {
	b := d.engine.blocks.Take()
	size, err := d.readRaw(ctx, b.Data[:blockSize], n*blockSize, plan)
	b.Data = b.Data[:size]
	if err == nil || err == io.EOF {
		err = d.fail(d.check(ctx, ix, n, b.Data))
	}
	if err != nil {
		b.Release()
		return nil, err
	}
	return b, nil
}
