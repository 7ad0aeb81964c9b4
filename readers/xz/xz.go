// Package xz decodes the .xz format, with a checkpoint at the start of each block.
//
// A file is streams, and a stream is blocks, an index of their sizes and a
// footer. Blocks are independent. They are found while scanning, so the index
// is only checked, never looked up. A file of one block, which is what xz
// writes without threads, has no checkpoints and can only be streamed.
//
// The container is parsed here; ulikunitz/xz decodes the LZMA2 data inside blocks.
// docs/formats/xz.md describes the stored state.
package xz

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/ulikunitz/xz/lzma"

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
	d := &decoder{job: job, in: framing.NewInput(in, job.From.In), out: job.From.Out, pacer: readers.NewPacer(job, spacing, 0)}
	if job.Pageable != nil {
		job.Pageable(fixedMemory, func() [][]byte { return [][]byte{framing.PrivateBytes(d.lzma, "dict", "buf", "data")} })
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
	job      readers.Job
	in       *framing.Input
	out      int64 // offset of the next decoded byte
	pacer    *readers.Pacer
	reserved int64
	buffers  *buffers
	lzma     *lzma.Reader2 // of the current block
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
func (d *decoder) stream(s state) error {
	for {
		start := d.in.Offset()
		first, err := d.in.Uint(1)
		if err != nil {
			return err
		}
		if first == 0 {
			break
		}
		if d.pacer.Due(d.out, start) {
			saved, err := binary.Append(nil, binary.LittleEndian, s)
			if err != nil {
				return err
			}
			if err := d.job.Mark(readers.Checkpoint{Out: d.out, In: start, State: saved}); err != nil {
				return err
			}
		}
		stored, decoded, err := d.block(byte(first), s.Check)
		if err != nil {
			return err
		}
		s.Blocks.add(uint64(stored), uint64(decoded))
	}
	indexSize, err := d.index(s.Blocks)
	if err != nil {
		return err
	}
	fields := append(binary.LittleEndian.AppendUint32(nil, uint32(indexSize/4-1)), 0, byte(s.Check))
	footer := append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(fields)), fields...)
	return d.expect(append(footer, footerMagic...), "damaged xz stream footer")
}

// expect reads bytes whose values are already known.
func (d *decoder) expect(want []byte, complaint string) error {
	got := make([]byte, len(want))
	if err := d.in.Fill(got); err != nil {
		return err
	}
	if !bytes.Equal(got, want) {
		return d.in.Corrupt("%s", complaint)
	}
	return nil
}

// padding returns the zeros that take size to a multiple of four.
func padding(size int64) []byte { return make([]byte, -size&3) }
