package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"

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
	r.data = r.data[n:]
	r.left = int(header >> 1)
	r.packed = nil
	r.value = 0
	if repeats := header&1 == 0; repeats {
		size := (r.width + 7) / 8
		if size > len(r.data) {
			return errShortPage
		}
		r.value = uint32(load(r.data[:size]))
		r.data = r.data[size:]
		return nil
	}
	// The header counts groups of eight values. The last run need not be padded.
	size := min(r.left*r.width, len(r.data))
	r.left *= 8
	if r.width > 0 {
		r.packed = r.data
		r.bit = 0
		r.left = min(r.left, 8*size/r.width)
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
			repeat(part, T(r.value))
		} else if indexes, ok := any(part).([]int32); ok {
			r.unpackIndexes(indexes)
		} else {
			unpack(r, part)
		}
		dst = dst[len(part):]
		r.left -= len(part)
	}
	return nil
}

func repeat[T byte | int32](dst []T, value T) {
	done := min(len(dst), 16)
	for i := range done {
		dst[i] = value
	}
	for done < len(dst) {
		done += copy(dst[done:], dst[:done])
	}
}

// unpack fills dst from the current run, which is bit-packed.
func unpack[T byte | int32](r *runs, dst []T) {
	mask := uint64(1)<<r.width - 1
	bit := r.bit
	for i := range dst {
		dst[i] = T(load(r.packed[bit>>3:]) >> (bit & 7) & mask)
		bit += r.width
	}
	r.bit = bit
}

// unpackIndexes is unpack with vector instructions, which start at a whole byte
// and read past their last value.
func (r *runs) unpackIndexes(dst []int32) {
	unaligned := min(-(r.bit/r.width)&7, len(dst))
	unpack(r, dst[:unaligned])
	dst = dst[unaligned:]
	src := r.packed[r.bit/8:]
	if groups := min(len(dst)/8, (len(src)-bitpack.PaddingInt32)/r.width); groups > 0 {
		bitpack.Unpack(dst[:8*groups], src, uint(r.width))
		r.bit += 8 * groups * r.width
		dst = dst[8*groups:]
	}
	unpack(r, dst)
}

// cutRuns takes runs that are preceded by their size off the start of data.
func cutRuns(data []byte, width int) (r runs, rest []byte, err error) {
	if len(data) < 4 || uint64(len(data)-4) < column.Unsigned(data[:4]) {
		return r, nil, errShortPage
	}
	end := 4 + column.Unsigned(data[:4])
	return runs{data: data[4:end], width: width}, data[end:], nil
}
