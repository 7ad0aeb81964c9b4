package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"

	"dsfs/internal/content/columnar/column"
)

var errDeltas = column.Corrupt("delta-encoded values are malformed")

// measureDeltas finds the count and the size of the DELTA_BINARY_PACKED numbers
// at the start of data. The decoder tells neither beforehand, and trusts the
// count and the bit widths.
func measureDeltas(data []byte, most int) (count, size int, err error) {
	number := func() uint64 {
		value, n := binary.Uvarint(data[size:])
		if n <= 0 {
			err = errDeltas
			return 0
		}
		size += n
		return value
	}
	block := number()
	miniblocks := number()
	total := number()
	number() // the first value
	if err != nil || block > 1<<16 || miniblocks == 0 || block%miniblocks != 0 || block/miniblocks%8 != 0 || block == 0 || total > uint64(most) {
		return 0, 0, errDeltas
	}
	perMiniblock := int(block / miniblocks)
	for left := int(total) - 1; left > 0; {
		number()
		if err != nil || int(miniblocks) > len(data)-size {
			return 0, 0, errDeltas
		}
		widths := data[size : size+int(miniblocks)]
		size += len(widths)
		for i := 0; i < len(widths) && left > 0; i, left = i+1, left-perMiniblock {
			width := int(widths[i])
			if width > 64 || (min(left, perMiniblock)*width+7)/8 > len(data)-size {
				return 0, 0, errDeltas
			}
			size = min(size+perMiniblock*width/8, len(data))
		}
	}
	return int(total), size, nil
}

// decodeDeltas decodes at most so many numbers of width bytes into *dst, and
// gives the data after them.
func decodeDeltas(memory *column.Memory, dst *[]byte, data []byte, most, width int) (rest []byte, err error) {
	*dst = (*dst)[:0]
	if len(data) == 0 {
		return nil, nil // a page of nulls
	}
	count, size, err := measureDeltas(data, most)
	if err != nil {
		return nil, err
	}
	if err := column.Resize(memory, dst, 8*count); err != nil {
		return nil, err
	}
	defer column.RecoverBounds(&err, "a delta-encoded page")
	// DuckDB takes the differences of 32-bit numbers in 64 bits, so all are read that way.
	numbers, err := new(delta.BinaryPackedEncoding).DecodeInt64(unsafecast.Slice[int64](*dst), data)
	if err != nil {
		return nil, column.Corrupt("%v", err)
	}
	for i, number := range numbers {
		if width == 4 {
			binary.LittleEndian.PutUint32((*dst)[4*i:], uint32(number))
		} else {
			binary.LittleEndian.PutUint64((*dst)[8*i:], uint64(number))
		}
	}
	*dst = (*dst)[:width*len(numbers)]
	return data[size:], nil
}
