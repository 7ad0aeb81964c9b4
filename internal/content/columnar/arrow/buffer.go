package arrow

import (
	"context"
	"errors"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/column"
)

var (
	// errTooMuch says that a batch needs fewer rows.
	errTooMuch = errors.New("too much for one batch")
	errBounds  = column.Corrupt("an offset or a length points outside its buffer")
)

// buffer is one of an array's buffers.
type buffer struct {
	column.Range
	codec *column.Codec // until it has been opened
	data  []byte        // if it was compressed
}

// loader copies ranges of stored arrays into column.Arrays, and checks them.
type loader struct {
	input        *column.Input
	memory       *column.Memory
	dictionaries map[*node]dictionary

	credit       int64     // bytes that the batch may still take
	decompressed int64     // bytes held by the message's buffers
	scratch      [2][]byte // used up before a child is loaded
}

// spend counts bytes against the batch's credit.
func (l *loader) spend(bytes int64) error {
	l.credit -= bytes
	if l.credit < 0 {
		return errTooMuch
	}
	if bytes > column.MaxBuffer {
		return column.ErrBuffer
	}
	return nil
}

// open decompresses b, if need be.
func (l *loader) open(ctx context.Context, b *buffer) error {
	codec := b.codec
	b.codec = nil
	if codec == nil || b.Size() == 0 {
		return nil
	}
	if b.Size() < 8 {
		return errBounds
	}
	prefix := make([]byte, 8)
	if err := l.input.Read(ctx, prefix, b.Start, tree.Plan{Sure: b.End, Limit: b.End}); err != nil {
		return err
	}
	size := column.Signed(prefix)
	b.Start += 8
	if size == -1 {
		return nil // it was stored as it is
	}
	if err := codec.Check(b.Size(), size); err != nil {
		return err
	}
	var stored []byte
	defer func() { l.memory.Free(int64(cap(stored))) }()
	if err := l.memory.Require(b.Size() + size); err != nil {
		return err
	}
	if err := column.Resize(l.memory, &stored, int(b.Size())); err != nil {
		return err
	}
	if err := l.input.ReadExactly(ctx, stored, b.Start); err != nil {
		return err
	}
	err := codec.Decode(l.memory, &b.data, stored, size)
	b.Range = column.Range{End: size}
	l.decompressed += int64(cap(b.data))
	return err
}

// append adds n of b's elements of width bytes to *dst.
func (l *loader) append(ctx context.Context, dst *[]byte, b *buffer, first, n int64, width int) error {
	if n == 0 || width == 0 {
		return nil
	}
	if err := l.open(ctx, b); err != nil {
		return err
	}
	if first < 0 || n < 0 || n > b.Size()/int64(width)-first {
		return errBounds
	}
	off := b.Start + first*int64(width)
	size := n * int64(width)
	start := len(*dst)
	if err := l.spend(size); err != nil {
		return err
	}
	if err := column.Grow(l.memory, dst, int(size)); err != nil {
		return err
	}
	*dst = (*dst)[:start+int(size)]
	if b.data != nil {
		copy((*dst)[start:], b.data[off:])
		return nil
	}
	return l.input.Read(ctx, (*dst)[start:], off, tree.Plan{Sure: off + size, Limit: b.End})
}

// numbers is a run of little-endian integers.
type numbers struct {
	data  []byte
	width int
}

func (n numbers) bytes(i int) []byte { return n.data[i*n.width : (i+1)*n.width] }
func (n numbers) at(i int) int64     { return column.Signed(n.bytes(i)) }

// numbers reads n of b's elements into one of the scratch buffers.
func (l *loader) numbers(ctx context.Context, scratch int, b *buffer, first, n int64, width int) (numbers, error) {
	dst := &l.scratch[scratch]
	*dst = (*dst)[:0]
	err := l.append(ctx, dst, b, first, n, width)
	return numbers{*dst, width}, err
}

// bitmap is a run of bits.
type bitmap struct {
	data []byte
	skip int
}

func (b bitmap) at(i int) byte { return b.data[(b.skip+i)>>3] >> ((b.skip + i) & 7) & 1 }

// bitmap reads n of b's bits into the first scratch buffer.
func (l *loader) bitmap(ctx context.Context, b *buffer, first, n int64) (bitmap, error) {
	if n == 0 {
		return bitmap{}, nil
	}
	skip := first % 8
	bytes, err := l.numbers(ctx, 0, b, first/8, (skip+n+7)/8, 1)
	return bitmap{bytes.data, int(skip)}, err
}
