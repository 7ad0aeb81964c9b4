package gzip

import (
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/s2"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

const (
	window64       = 64 << 10
	maxDistances64 = 32
	maxMatch64     = 3 + 1<<16 - 1
	// A State is a revision, the bit of In to start at, the CRC so far, and
	// then the window as an S2 block.
	stateRevision64 = 1
	stateHeader64   = 6
	// memory64 covers a decoder, the larger output buffer and a packed window.
	memory64 = replayMemory + 1<<20
)

// Deflate64 is the variant of Deflate that Windows uses for large zip members.
// Its window is 64 KiB, and its last length symbol has 16 extra bits. It has
// no fast loop, and checkpoints only between blocks.
type Deflate64 struct {
	// CRC is the CRC-32 of the decoded bytes, which scans check.
	CRC uint32
}

// Name implements readers.Codec.
func (Deflate64) Name() string { return "deflate64" }

// Match implements readers.Codec. It is always false: the format has no magic.
func (Deflate64) Match([]byte) bool { return false }

// Decode implements readers.Codec.
func (c Deflate64) Decode(in io.Reader, job readers.Job) (err error) {
	defer fault.Recover(&err)
	if err := job.Reserve(memory64); err != nil {
		return err
	}
	d := &decoder64{decoder: new(decoder), window: make([]byte, 0, window64+chunkSize+maxMatch64)}
	d.start(in, job)
	d.deflate64 = true
	if err := d.restore(job.From.State); err != nil {
		return err
	}
	for d.block.kind != betweenBlocks || !d.block.final {
		if err := d.step(); err != nil {
			return err
		}
	}
	d.align()
	if err := d.emit(); err != nil {
		return err
	}
	return d.endRaw(!d.scanning() || d.crc == c.CRC)
}

// decoder64 reads bits and block headers through a decoder, and has its own output.
type decoder64 struct {
	*decoder
	window  []byte
	emitted int // window[:emitted] has gone to job.Out, and outBase is the offset after it
}

func (d *decoder64) step() error {
	if len(d.window) >= window64+chunkSize || !d.has(64) {
		if err := d.emit(); err != nil {
			return err
		}
	}
	switch {
	case d.block.kind == betweenBlocks:
		if err := d.mark(); err != nil {
			return err
		}
		return d.blockHeader()
	case d.block.kind != storedBlock:
		return d.symbols()
	case d.block.left == 0:
		d.block.kind = betweenBlocks
		return nil
	}
	if err := d.need(8); err != nil {
		return err
	}
	n := min(d.block.left, len(d.buffered()))
	d.window = append(d.window, d.buffered()[:n]...)
	d.pos += 8 * n
	d.block.left -= n
	return nil
}

// symbols decodes until the block ends, the output is full or more input is needed.
func (d *decoder64) symbols() error {
	for len(d.window) < window64+chunkSize {
		start, bits := d.pos, d.peek()
		symbol, n := d.block.codes.symbols.decode(bits)
		length, extra := 0, 0
		if symbol == maxSymbols-1 {
			length, extra = 3, 16
		} else if firstLength <= symbol && symbol < maxSymbols {
			length, extra = lengthOf(symbol - firstLength)
		}
		if !d.has(n + extra) {
			return d.refill()
		}
		d.pos += n + extra
		switch {
		case symbol < endOfBlock:
			d.window = append(d.window, byte(symbol))
			continue
		case symbol == endOfBlock:
			d.block.kind = betweenBlocks
			return nil
		case symbol >= maxSymbols:
			return d.corrupt("invalid symbol")
		}
		length += int(bits>>n) & (1<<extra - 1)

		bits = d.peek()
		symbol, n = d.block.codes.distances.decode(bits)
		distance, extra := distanceOf(symbol % maxDistances64)
		if !d.has(n + extra) {
			d.pos = start
			return d.refill()
		}
		d.pos += n + extra
		head := len(d.window)
		from := head - distance - int(bits>>n)&(1<<extra-1)
		if symbol >= maxDistances64 || from < 0 {
			return d.corrupt("invalid distance")
		}
		d.window = d.window[:head+length]
		copyMatch(d.window, from, head, length)
	}
	return nil
}

func (d *decoder64) refill() error {
	if err := d.emit(); err != nil {
		return err
	}
	return d.fill()
}

// emit writes what is decoded, and makes room for more.
func (d *decoder64) emit() error {
	fresh := d.window[d.emitted:]
	if len(fresh) == 0 {
		return nil
	}
	d.crc = crc32.Update(d.crc, crc32.IEEETable, fresh)
	d.outBase += int64(len(fresh))
	_, err := d.job.Out.Write(fresh)
	if len(d.window) >= window64+chunkSize {
		d.window = append(d.window[:0], d.window[len(d.window)-window64:]...)
	}
	d.emitted = len(d.window)
	return err
}

func (d *decoder64) mark() error {
	if !d.pacer.Due(d.outBase+int64(len(d.window)-d.emitted), d.consumed()) {
		return nil
	}
	if err := d.emit(); err != nil {
		return err
	}
	state := binary.LittleEndian.AppendUint32([]byte{stateRevision64, byte(d.pos % 8)}, d.crc)
	state = append(state, s2.EncodeBetter(nil, d.window[max(len(d.window)-window64, 0):])...)
	d.pacer.Paid(len(state))
	return d.job.Mark(readers.Checkpoint{Out: d.outBase, In: d.consumed(), State: state})
}

func (d *decoder64) restore(state []byte) error {
	if len(state) == 0 {
		return nil
	}
	packed := state[min(stateHeader64, len(state)):]
	size, err := s2.DecodedLen(packed)
	if err == nil && size <= window64 {
		d.window, err = s2.Decode(d.window[:size], packed)
	}
	if err != nil || size > window64 || state[0] != stateRevision64 || state[1] > 7 {
		return d.corrupt("invalid checkpoint")
	}
	d.emitted = size
	d.crc = binary.LittleEndian.Uint32(state[2:])
	_, err = d.bits(int(state[1]))
	return err
}
