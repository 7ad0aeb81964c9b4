// The race detector would make this slow, and there is only one goroutine.
//go:build !race

package gzip

import (
	"bytes"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
)

// repeated is one string, over and over.
type repeated []byte

func (r repeated) ReadAt(p []byte, offset int64) (int, error) {
	for n := copy(p, r[offset%int64(len(r)):]); n < len(p); {
		n += copy(p[n:], r)
	}
	return len(p), nil
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func TestPast4GiB(t *testing.T) {
	const blockSize, blocks = 1<<16 - 1, 1<<16 + 100
	plain := codectest.Text(7, blockSize)
	block := repeated(slices.Concat([]byte{0, 0xff, 0xff, 0, 0}, plain))
	var crc uint32
	for range blocks {
		crc = crc32.Update(crc, crc32.IEEETable, plain)
	}
	ending := slices.Concat([]byte{1, 0, 0, 0xff, 0xff}, trailer(crc, blockSize*blocks))

	var last readers.Checkpoint
	scan := func(from readers.Checkpoint) {
		skipped := max(from.In-int64(len(plainHeader)), 0)
		in := io.MultiReader(
			strings.NewReader(plainHeader[from.In-skipped:]),
			io.NewSectionReader(block, skipped, int64(blocks*len(block))-skipped),
			bytes.NewReader(ending))
		size := counter(from.Out)
		job := codectest.NewJob(from, &size)
		job.Mark = func(mark readers.Checkpoint) error {
			last = mark
			return nil
		}
		if err := (Codec{}).Decode(in, job); err != nil || size != blockSize*blocks {
			t.Fatalf("from %d: size is %d: %v", from.Out, size, err)
		}
	}
	scan(readers.Checkpoint{})
	if last.Out <= 1<<32 {
		t.Fatalf("the last checkpoint is at %d", last.Out)
	}
	scan(last)
}
