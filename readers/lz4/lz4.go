// Package lz4 decodes LZ4 frames, with checkpoints between blocks.
//
// Frames are parsed here, so that a scan can resume inside one and still check
// it; pierrec/lz4 decodes each block. Blocks are usually independent. When
// they are linked, a checkpoint carries the 64 KiB before it.
// docs/formats/lz4.md describes the stored state.
package lz4

import (
	"encoding/binary"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/readers"
	"dsfs/readers/internal/framing"
)

const (
	frameMagic  = 0x184d2204
	legacyMagic = 0x184c2102 // lz4 -l

	spacing = 1 << 20
	// budget is the share of the input that checkpoints may take. Only linked blocks come near it.
	budget = 0.014
)

// Codec is the LZ4 frame format: any number of frames, legacy and skippable ones included.
type Codec struct{}

// Name returns "lz4".
func (Codec) Name() string { return "lz4" }

// Match implements readers.Codec.
func (Codec) Match(head []byte) bool {
	magic := framing.FirstMagic(head)
	return magic == frameMagic || magic == legacyMagic
}

// Decode implements readers.Codec.
func (Codec) Decode(in io.Reader, job readers.Job) (err error) {
	defer fault.Recover(&err)
	d := &decoder{job: job, in: framing.NewInput(in, job.From.In), out: job.From.Out, pacer: readers.NewPacer(job, spacing, budget)}
	legacy := false
	if len(job.From.State) > 0 {
		f, err := parseState(job.From.State)
		if err != nil {
			return err
		}
		legacy = f.BlockSize == legacyBlock
		if !legacy {
			if err := d.blocks(f); err != nil {
				return err
			}
		}
	}
	for {
		word, more, err := d.in.Magic()
		switch {
		case !more:
			return err
		case word == legacyMagic:
			legacy = true
		case word == frameMagic:
			legacy = false
			err = d.frame()
		case framing.Skippable(word):
			legacy = false
			err = d.in.SkipFrame()
		case legacy:
			// A legacy frame has no end mark. It lasts until a block's size is a magic number.
			err = d.block(newFrame(independent, legacyBlock), word)
		default:
			err = d.in.Corrupt("not an lz4 frame")
		}
		if err != nil {
			return err
		}
	}
}

// decoder is one call of Decode.
type decoder struct {
	job      readers.Job
	in       *framing.Input
	out      int64 // offset of the next decoded byte
	pacer    *readers.Pacer
	reserved int64
}

// frame decodes a frame whose magic number has been read.
func (d *decoder) frame() error {
	header := make([]byte, 2, 2+8+4+1)
	if err := d.in.Fill(header); err != nil {
		return err
	}
	f := newFrame(flags(header[0]), 1<<(8+2*(header[1]>>4&7)))
	size := 3
	if f.Flags&hasSize != 0 {
		size += 8
	}
	if f.Flags&hasDictionary != 0 {
		size += 4
	}
	header = header[:size]
	if err := d.in.Fill(header[2:]); err != nil {
		return err
	}
	if header[0]&0xc2 != 0x40 || header[1]&0xcf != 0x40 || header[size-1] != byte(checksum(header[:size-1])>>8) {
		return d.in.Corrupt("damaged lz4 frame header")
	}
	if f.Flags&hasDictionary != 0 {
		return fmt.Errorf("%w: the lz4 frame needs a dictionary; compress it again without one", fault.ErrUnsupported)
	}
	if f.Flags&hasSize != 0 {
		f.Size = binary.LittleEndian.Uint64(header[2:])
	}
	return d.blocks(f)
}

// blocks decodes to the end of a frame, and checks what it says about its content.
func (d *decoder) blocks(f *frame) error {
	for {
		word, err := d.in.Uint(4)
		if err != nil {
			return err
		}
		if word == 0 {
			break
		}
		if err := d.block(f, word); err != nil {
			return err
		}
	}
	if f.Flags&hasSize != 0 && f.Decoded != f.Size {
		return d.in.Corrupt("lz4 frame has %d bytes but declares %d", f.Decoded, f.Size)
	}
	if f.Flags&hasChecksum == 0 {
		return nil
	}
	sum, err := d.in.Uint(4)
	if err == nil && d.job.Mark != nil && sum != f.Hash.sum() {
		return d.in.Corrupt("lz4 checksum does not match")
	}
	return err
}
