package xz

import (
	"encoding/binary"
	"hash/crc32"
	"hash/crc64"
)

// tally sums up the sizes of a stream's blocks in fixed space, so that a scan
// resumed among them can still check the index.
type tally struct {
	Count, CRC uint64
}

func (t *tally) add(stored, decoded uint64) {
	t.Count++
	t.CRC = crc64.Update(t.CRC, crc64Table, binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, stored), decoded))
}

// index checks a stream's index, whose first byte has been read, against the
// blocks that were seen. It returns the index's size.
//
// Each number has one valid form, so the CRC is taken over the numbers written out again.
func (d *decoder) index(blocks tally) (int64, error) {
	const complaint = "the xz index does not match the blocks"
	start := d.in.Offset() - 1
	count := binary.AppendUvarint([]byte{0}, blocks.Count)
	if err := expect(d.in, count[1:], complaint); err != nil {
		return 0, err
	}
	crc := crc32.ChecksumIEEE(count)
	var listed tally
	for range blocks.Count {
		var sizes [2]uint64
		for i := range sizes {
			var err error
			if sizes[i], err = d.number(); err != nil {
				return 0, err
			}
			crc = crc32.Update(crc, crc32.IEEETable, binary.AppendUvarint(nil, sizes[i]))
		}
		listed.add(sizes[0], sizes[1])
	}
	if listed != blocks {
		return 0, d.in.Corrupt(complaint)
	}
	tail := padding(d.in.Offset() - start)
	tail = binary.LittleEndian.AppendUint32(tail, crc32.Update(crc, crc32.IEEETable, tail))
	err := expect(d.in, tail, "damaged xz index")
	return d.in.Offset() - start, err
}

// number reads up to 63 bits, seven to a byte.
func (d *decoder) number() (n uint64, err error) {
	for shift := 0; shift < 63; shift += 7 {
		b, err := d.in.Uint(1)
		n |= uint64(b&0x7f) << shift
		if b < 0x80 || err != nil {
			return n, err
		}
	}
	return 0, d.in.Corrupt("damaged xz index")
}
