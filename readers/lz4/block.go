package lz4

import (
	"math/bits"
	"sync"

	"github.com/pierrec/lz4/v4"

	"dsfs/readers"
)

// buffers holds idle buffers by the power of two of the blocks that they suit.
var buffers [32]sync.Pool

// block decodes one block, whose first word has been read.
func (d *decoder) block(f *frame, word uint32) error {
	const uncompressed = 1 << 31
	size := int(word)
	room := int(f.BlockSize)
	bound := lz4.CompressBlockBound(room)
	limit := bound
	if f.BlockSize != legacyBlock {
		size = int(word &^ uncompressed)
		limit = room
	}
	if word == 0 || size > limit {
		return d.in.Corrupt("impossible lz4 block size")
	}
	if err := d.mark(f, d.in.Offset()-4); err != nil {
		return err
	}
	if need := int64(bound + room + 4*windowSize); need > d.reserved {
		if err := d.job.Reserve(need); err != nil {
			return err
		}
		d.reserved = need
	}
	pool := &buffers[bits.TrailingZeros32(f.BlockSize)]
	buffer, _ := pool.Get().(*[]byte)
	if buffer == nil {
		buffer = new(make([]byte, room+bound))
	}
	defer pool.Put(buffer)

	data := (*buffer)[room:][:size]
	if err := d.in.Fill(data); err != nil {
		return err
	}
	if f.Flags&hasBlockChecksums != 0 {
		sum, err := d.in.Uint(4)
		if err != nil {
			return err
		}
		if d.job.Mark != nil && sum != checksum(data) {
			return d.in.Corrupt("lz4 block checksum does not match")
		}
	}
	if word&uncompressed == 0 {
		n, err := lz4.UncompressBlockWithDict(data, (*buffer)[:room:room], f.window)
		if err != nil {
			return d.in.Corrupt("damaged lz4 block")
		}
		data = (*buffer)[:n]
	}
	return d.write(f, data)
}

func (d *decoder) write(f *frame, data []byte) error {
	if _, err := d.job.Out.Write(data); err != nil {
		return err
	}
	d.out += int64(len(data))
	f.Decoded += uint64(len(data))
	if f.Flags&hasChecksum != 0 && d.job.Mark != nil {
		f.Hash.write(data)
	}
	if f.Flags&independent == 0 {
		data = data[max(0, len(data)-windowSize):]
		kept := f.window[max(0, len(f.window)+len(data)-windowSize):]
		f.window = append(append(f.window[:0], kept...), data...)
	}
	return nil
}

// mark offers a checkpoint before the block at start.
func (d *decoder) mark(f *frame, start int64) error {
	if !d.pacer.Due(d.out, start) {
		return nil
	}
	state, err := f.marshal()
	if err != nil {
		return err
	}
	d.pacer.Paid(len(state))
	return d.job.Mark(readers.Checkpoint{Out: d.out, In: start, State: state})
}
