package parquet

import (
	"context"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/column"
)

// DuckDB writes pages of 100 MB. A page like that is read through a buffer of
// about a batch's size, so that many readers fit in memory at once.

// largePage is how many batches make a page too large to hold whole.
const largePage = 8

// pageStream is the part of a large page that has not been decompressed yet.
type pageStream struct {
	*column.Stream
	memory *column.Memory
	buffer *[]byte
	step   int
}

// extend gives rest, which is the end of what it gave last, and what follows. That
// is at least n bytes, unless the page does not have them.
func (s *pageStream) extend(rest []byte, n int) ([]byte, error) {
	if s == nil || len(rest) >= n || int64(n-len(rest)) > s.Left() {
		return rest, nil
	}
	more := int(min(int64(max(n-len(rest), s.step)), s.Left()))
	if err := column.Resize(s.memory, s.buffer, len(rest)+more); err != nil {
		return nil, err
	}
	copy(*s.buffer, rest)
	return *s.buffer, s.Fill((*s.buffer)[len(rest):])
}

// startStream begins to read a data page piecemeal, and gives its first bytes. It
// leaves c.values.stream nil if the page has to be read whole, or is small.
func (c *chunkReader) startStream(ctx context.Context, p *page) ([]byte, error) {
	inOrder := p.encoding() == format.Plain || p.encoding() == format.DeltaLengthByteArray
	// A checksum has to be checked before any value is shown.
	if c.step == 0 || int(p.Decoded) <= largePage*c.step || p.CRC.Valid || !inOrder || c.leaf.physical == format.Boolean {
		return nil, nil
	}
	codec, values, size, err := c.describe(p)
	if err != nil {
		return nil, err
	}
	stored := io.NewSectionReader(storedReader{ctx, c.input, c.limit}, values.Start, values.Size())
	stream, err := column.NewStream(codec, c.memory, stored, size)
	if stream == nil {
		return nil, err
	}
	c.values.stream = &pageStream{Stream: stream, memory: c.memory, buffer: &c.page, step: c.step}
	if p.Type == format.DataPageV2 {
		return nil, c.read(ctx, &c.levelData, column.Range{Start: p.body.Start, End: values.Start}, tree.Plan{Limit: max(values.Start, c.limit)})
	}
	return c.keepLevels()
}

// keepLevels moves the levels at the start of a version 1 page to c.levelData,
// since the buffer is reused, and gives what follows them.
func (c *chunkReader) keepLevels() (data []byte, err error) {
	c.levelData = c.levelData[:0]
	for _, highest := range []byte{c.leaf.rep, c.leaf.def} {
		if highest == 0 {
			continue
		}
		if data, err = c.values.stream.extend(data, 4); err != nil || len(data) < 4 {
			return nil, err // whoever decodes the levels finds them cut short
		}
		size := 4 + int(column.Unsigned(data[:4]))
		if data, err = c.values.stream.extend(data, size); err != nil || len(data) < size {
			return nil, err
		}
		if err := column.Grow(c.memory, &c.levelData, size); err != nil {
			return nil, err
		}
		c.levelData = append(c.levelData, data[:size]...)
		data = data[size:]
	}
	return data, nil
}

// finishStream checks the end of a large page whose values have all been read.
func (p *values) finishStream() error {
	if p.stream == nil {
		return nil
	}
	defer p.dropStream()
	return p.stream.Finish()
}

func (p *values) dropStream() {
	if p.stream != nil {
		p.stream.Close()
		p.stream = nil
	}
}

// storedReader reads a file with readahead up to a limit.
type storedReader struct {
	ctx   context.Context
	input *column.Input
	limit int64
}

func (r storedReader) ReadAt(p []byte, off int64) (int, error) {
	plan := tree.Plan{Sure: off + int64(len(p)), Limit: max(off+int64(len(p)), r.limit)}
	if err := r.input.Read(r.ctx, p, off, plan); err != nil {
		return 0, err
	}
	return len(p), nil
}
