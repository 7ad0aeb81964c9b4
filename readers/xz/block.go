package xz

import (
	"errors"
	"hash"
	"io"

	"github.com/ulikunitz/xz/lzma"
)

// fixedMemory covers the buffers and the library's tables.
const fixedMemory = 1 << 20

// buffers is the memory that a job uses beside the library's dictionary.
type buffers struct {
	in, out [64 << 10]byte
}

// block decodes the block that starts with first, and returns the two sizes
// that the index must list for it.
func (d *decoder) block(first byte, id checkID) (stored, decoded int64, err error) {
	header, err := d.blockHeader(first)
	if err != nil {
		return 0, 0, err
	}
	// The library grows its dictionary by doubling, so the last step holds the old one too.
	if need := header.dictionary*3/2 + fixedMemory; need > d.reserved {
		if err := d.job.Reserve(need); err != nil {
			return 0, 0, err
		}
		d.reserved = need
	}
	if d.buffers == nil {
		d.buffers = new(buffers)
	}
	check := checks[id]
	var sum hash.Hash
	if check.new != nil && d.job.Mark != nil {
		sum = check.new()
	}

	start := d.in.Offset()
	if decoded, err = d.blockData(header, sum); err != nil {
		return 0, 0, err
	}
	compressed := d.in.Offset() - start
	if header.compressed >= 0 && compressed != header.compressed || header.decoded >= 0 && decoded != header.decoded {
		return 0, 0, d.in.Corrupt("xz block does not have the size that it declares")
	}
	if err := d.expect(padding(compressed), "damaged xz block padding"); err != nil {
		return 0, 0, err
	}
	if sum != nil {
		err = d.expect(check.stored(sum), "xz checksum does not match")
	} else {
		err = d.in.Fill(d.buffers.in[:check.size])
	}
	return header.size + compressed + int64(check.size), decoded, err
}

// blockData decodes a block's LZMA2 chunks and returns their decoded size.
func (d *decoder) blockData(header blockHeader, sum hash.Hash) (decoded int64, err error) {
	source := &chunks{in: d.in, buffer: d.buffers.in[:]}
	reader, err := lzma.Reader2Config{DictCap: int(header.dictionary)}.NewReader2(source)
	d.lzma = reader
	for err == nil {
		// Asking for more than the current chunk holds would fetch the next before this one is written.
		var n int
		n, err = reader.Read(d.buffers.out[:min(max(source.decoded-decoded, 1), int64(len(d.buffers.out)))])
		if n == 0 {
			continue
		}
		p := d.buffers.out[:n]
		for i := range header.deltas {
			header.deltas[i].undo(p)
		}
		if _, err := d.job.Out.Write(p); err != nil {
			return 0, err
		}
		if sum != nil {
			sum.Write(p)
		}
		decoded += int64(n)
		d.out += int64(n)
	}
	switch {
	case source.err != nil:
		return 0, source.err
	case !errors.Is(err, io.EOF):
		return 0, d.in.Corrupt("xz: %v", err)
	case !source.ended || decoded != source.decoded:
		return 0, d.in.Corrupt("xz chunk does not have the size that it declares")
	}
	return decoded, nil
}

// delta undoes the filter that stores each byte's difference from an earlier one.
type delta struct {
	distance, at uint8 // both wrap, so a distance of 256 is 0
	history      [256]byte
}

func (d *delta) undo(p []byte) {
	for i := range p {
		p[i] += d.history[d.at-d.distance]
		d.history[d.at] = p[i]
		d.at++
	}
}
