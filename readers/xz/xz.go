// Package xz decodes the .xz format, with a checkpoint at the start of each block.
//
// A file is streams, and a stream is blocks, an index of their sizes and a
// footer. Blocks are independent. They are found while scanning, so the index
// is only checked, never looked up. A file of one block, which is what xz
// writes without threads, has no checkpoints and can only be streamed.
//
// With threads, xz also writes each block's sizes in its header. A scan then reads
// the next few blocks whole, and decodes them side by side (ahead.go).
//
// The container is parsed here; ulikunitz/xz decodes the LZMA2 data inside blocks.
// docs/formats/xz.md describes the stored state.
package xz

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/readers"
	"dsfs/readers/internal/framing"
)

const (
	headerMagic = "\xfd7zXZ\x00"
	footerMagic = "YZ"
	// spacing thins out the checkpoints of files with tiny blocks.
	spacing      = 256 << 10
	stateVersion = 1
)

// Codec is the xz format: any number of streams, with or without padding.
type Codec struct{}

// Name returns "xz".
func (Codec) Name() string { return "xz" }

// Match implements readers.Codec.
func (Codec) Match(head []byte) bool { return bytes.HasPrefix(head, []byte(headerMagic)) }

// Decode implements readers.Codec.
func (Codec) Decode(in io.Reader, job readers.Job) (err error) {
	defer fault.Recover(&err)
	d := newDecoder(in, job)
	defer d.abandon()
	if job.Pageable != nil {
		job.Pageable(fixedMemory, d.offer)
	}
	afterStream := len(job.From.State) > 0
	if afterStream {
		var s state
		n, err := binary.Decode(job.From.State, binary.LittleEndian, &s)
		if _, known := checks[s.Check]; err != nil || n != len(job.From.State) || s.Version != stateVersion || !known {
			return fmt.Errorf("%w: damaged xz checkpoint", fault.ErrCorrupt)
		}
		if err := d.stream(s); err != nil {
			return err
		}
	}
	for {
		word, more, err := d.in.Word()
		if !more {
			return err
		}
		if word == 0 && afterStream {
			continue // padding
		}
		check, err := d.streamHeader(word)
		if err != nil {
			return err
		}
		if err := d.stream(state{Version: stateVersion, Check: check}); err != nil {
			return err
		}
		afterStream = true
	}
}

// state is a place between two blocks of a stream. Its fields, in order, are a checkpoint's State.
type state struct {
	Version uint8
	Check   checkID
	Blocks  tally
}

// decoder is one call of Decode.
type decoder struct {
	job    readers.Job
	in     *framing.Input
	pacer  *readers.Pacer
	memory *framing.Memory

	// These describe the place after the last block that was written.
	state   state
	out     int64 // in the output
	written int64 // in the input

	blocks     blockDecoder // for those that are decoded as they are read
	dictionary int64        // the memory that is reserved for it

	ahead   []*aheadBlock // oldest first
	filling *aheadBlock   // the next of those, while its input is read
}

func newDecoder(in io.Reader, job readers.Job) *decoder {
	d := &decoder{
		job:     job,
		in:      framing.NewInput(in, job.From.In),
		pacer:   readers.NewPacer(job, spacing, 0),
		memory:  framing.NewMemory(job, fixedMemory),
		out:     job.From.Out,
		written: job.From.In,
	}
	d.blocks = blockDecoder{in: d.in, out: job.Out, verify: job.Mark != nil, reserve: d.reserveDictionary}
	return d
}

func (d *decoder) reserveDictionary(size, most int64) error {
	more := dictionaryMemory(size) - d.dictionary
	if more <= 0 {
		return nil
	}
	if err := d.memory.GrowTowards(more, dictionaryMemory(most)-d.dictionary); err != nil {
		return err
	}
	d.dictionary += more
	return nil
}

func (d *decoder) releaseDictionary() error {
	held := d.dictionary
	if held == 0 {
		return nil
	}
	d.dictionary = 0
	d.blocks.lzma = nil
	return d.memory.Shrink(held)
}

// streamHeader reads the rest of a header that starts with word.
func (d *decoder) streamHeader(word uint32) (checkID, error) {
	header := make([]byte, 12)
	binary.LittleEndian.PutUint32(header, word)
	if err := d.in.Fill(header[4:]); err != nil {
		return 0, err
	}
	flags, ok := bytes.CutPrefix(header, []byte(headerMagic))
	if !ok {
		return 0, d.in.Corrupt("not an xz stream")
	}
	if !endsWithCRC(flags) {
		return 0, d.in.Corrupt("damaged xz stream header")
	}
	if _, known := checks[checkID(flags[1])]; !known || flags[0] != 0 {
		return 0, fmt.Errorf("%w: xz stream flags %#x", fault.ErrUnsupported, flags[:2])
	}
	return checkID(flags[1]), nil
}

// endsWithCRC reports whether p ends with the CRC-32 of the rest of it.
func endsWithCRC(p []byte) bool {
	return crc32.ChecksumIEEE(p[:len(p)-4]) == binary.LittleEndian.Uint32(p[len(p)-4:])
}

// stream decodes from a state to the end of its stream.
func (d *decoder) stream(from state) error {
	d.state = from
	for {
		header, more, err := d.nextBlock()
		if !more {
			// The blocks that are being decoded come before the index, or the error.
			if err := cmp.Or(d.writeAll(), err); err != nil {
				return err
			}
			return d.endStream()
		}
		started, err := d.startAhead(header)
		if err == nil && !started {
			err = d.block(header)
		}
		if err != nil {
			return err
		}
	}
}

// nextBlock reads a block's header, or the first byte of the index.
func (d *decoder) nextBlock() (header blockHeader, more bool, err error) {
	first, err := d.in.Uint(1)
	if err != nil || first == 0 {
		return header, false, err
	}
	header, err = d.blockHeader(byte(first))
	return header, err == nil, err
}

// block decodes a block as it is read.
func (d *decoder) block(header blockHeader) error {
	if err := d.mark(header.start); err != nil {
		return err
	}
	compressed, decoded, err := d.blocks.decode(header, d.state.Check)
	if err != nil {
		return err
	}
	d.passBlock(header, compressed, decoded, d.in.Offset())
	return nil
}

// passBlock takes note of a block that has been written, and whose input ends at end.
func (d *decoder) passBlock(header blockHeader, compressed, decoded, end int64) {
	unpadded := header.size + compressed + int64(checks[d.state.Check].size)
	d.state.Blocks.add(uint64(unpadded), uint64(decoded))
	d.out += decoded
	d.written = end
}

// mark makes a checkpoint, if one is due, before the block that is written next.
func (d *decoder) mark(start int64) error {
	if !d.pacer.Due(d.out, start) {
		return nil
	}
	saved, err := binary.Append(nil, binary.LittleEndian, d.state)
	if err != nil {
		return err
	}
	return d.job.Mark(readers.Checkpoint{Out: d.out, In: start, State: saved})
}

// endStream checks the index and the footer.
func (d *decoder) endStream() error {
	indexSize, err := d.index(d.state.Blocks)
	if err != nil {
		return err
	}
	fields := append(binary.LittleEndian.AppendUint32(nil, uint32(indexSize/4-1)), 0, byte(d.state.Check))
	footer := append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(fields)), fields...)
	return expect(d.in, append(footer, footerMagic...), "damaged xz stream footer")
}

// expect reads bytes whose values are already known.
func expect(in *framing.Input, want []byte, complaint string) error {
	got := make([]byte, len(want))
	if err := in.Fill(got); err != nil {
		return err
	}
	if !bytes.Equal(got, want) {
		return in.Corrupt("%s", complaint)
	}
	return nil
}

// padding returns the zeros that take size to a multiple of four.
func padding(size int64) []byte { return make([]byte, -size&3) }
