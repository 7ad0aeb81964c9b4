package parquet

import (
	"encoding/binary"

	"dsfs/internal/content/columnar/column"
)

var errShortPage = column.Corrupt("a page ends before its values do")

// runs decodes the hybrid of repeated and bit-packed runs that holds levels,
// dictionary indexes and booleans. It expands only what is asked for, since a
// few bytes may claim billions of values.
type runs struct {
	data  []byte
	width int // bits in a value, at most 32

	left   int    // values in the current run
	packed []byte // from the start of the current run, or nil if it repeats value
	bit    int
	value  uint32
}

func (r *runs) next() error {
	header, n := binary.Uvarint(r.data)
	if n <= 0 || header >= 1<<32 {
		return errShortPage
	}
	r.data, r.left, r.packed, r.value = r.data[n:], int(header>>1), nil, 0
	size := (r.width + 7) / 8
	if header&1 == 0 {
		if size > len(r.data) {
			return errShortPage
		}
		r.value = uint32(load(r.data[:size]))
	} else if size, r.left = r.left*r.width, 8*r.left; r.width > 0 {
		// The last run need not be padded.
		size = min(size, len(r.data))
		r.packed, r.bit, r.left = r.data, 0, min(r.left, 8*size/r.width)
	}
	r.data = r.data[size:]
	return nil
}

// load reads up to 8 bytes, little-endian.
func load(b []byte) uint64 {
	if len(b) < 8 {
		var padded [8]byte
		copy(padded[:], b)
		b = padded[:]
	}
	return binary.LittleEndian.Uint64(b)
}

// expand fills dst with the next values of r.
func expand[T byte | int32](r *runs, dst []T) error {
	for len(dst) > 0 {
		if r.left == 0 {
			if err := r.next(); err != nil {
				return err
			}
		}
		part := dst[:min(len(dst), r.left)]
		if r.packed == nil {
			for i := range part {
				part[i] = T(r.value)
			}
		} else {
			mask, bit := uint64(1)<<r.width-1, r.bit
			for i := range part {
				part[i] = T(load(r.packed[bit>>3:]) >> (bit & 7) & mask)
				bit += r.width
			}
			r.bit = bit
		}
		dst, r.left = dst[len(part):], r.left-len(part)
	}
	return nil
}

// cutRuns takes runs that are preceded by their size off the start of data.
func cutRuns(data []byte, width int) (r runs, rest []byte, err error) {
	if len(data) < 4 || uint64(len(data)-4) < column.Unsigned(data[:4]) {
		return r, nil, errShortPage
	}
	end := 4 + column.Unsigned(data[:4])
	return runs{data: data[4:end], width: width}, data[end:], nil
}
