package column

import (
	"context"
	"encoding/binary"
	"io"

	"dsfs/internal/base/tree"
)

// Layout is the part of a table's metadata that reading needs, in a form that
// can be read piecemeal. It is stored as an index, so no footer stays in memory.
// Its numbers take 8 bytes each, little-endian.
type Layout struct {
	Input
	Size int64
}

// OpenLayout reads from file.
func OpenLayout(ctx context.Context, file tree.Bytes) (*Layout, error) {
	size, err := tree.Size(ctx, file)
	return &Layout{Input: Input{File: file}, Size: size}, err
}

// Bytes reads n bytes at off.
func (l *Layout) Bytes(ctx context.Context, off, n int64) ([]byte, error) {
	if off < 0 || n < 0 || n > l.Size-off {
		return nil, Corrupt("the index of its metadata is malformed")
	}
	p := make([]byte, n)
	return p, l.ReadExactly(ctx, p, off)
}

// Numbers reads n numbers at off.
func (l *Layout) Numbers(ctx context.Context, off, n int64) ([]int64, error) {
	p, err := l.Bytes(ctx, off, 8*n)
	numbers := make([]int64, len(p)/8)
	for i := range numbers {
		numbers[i] = Signed(p[8*i : 8*i+8])
	}
	return numbers, err
}

// Search finds the last of n records of width numbers at off whose first number
// is at most key, or else the first record.
func (l *Layout) Search(ctx context.Context, off, n, width, key int64) (int64, error) {
	low := int64(0)
	for n-low > 1 {
		middle := low + (n-low)/2
		first, err := l.Numbers(ctx, off+8*width*middle, 1)
		if err != nil {
			return 0, err
		}
		if first[0] <= key {
			low = middle
		} else {
			n = middle
		}
	}
	return low, nil
}

// AppendNumbers appends numbers for a Layout to read.
func AppendNumbers(dst []byte, numbers ...int64) []byte {
	for _, number := range numbers {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(number))
	}
	return dst
}

// WriteNumbers writes numbers for a Layout to read.
func WriteNumbers(out io.Writer, numbers ...int64) error {
	_, err := out.Write(AppendNumbers(nil, numbers...))
	return err
}

// Flag gives the number that stands for b in a Layout.
func Flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
