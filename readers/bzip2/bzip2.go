// Package bzip2 decodes bzip2, and resumes at any block.
//
// An object is one or more streams. A stream is a header, blocks of up to
// 900 kB, and a checksum of the blocks' checksums. Blocks do not depend on each
// other, so each is a checkpoint. But they start at any bit, and nothing says
// where one ends short of decoding it.
//
// One loop (decoder.run) therefore walks the object in order, and alone decides
// what is a block. To use more cores, a scan also guesses: it looks ahead for
// the 48 bits that start a block and decodes from there in the background. The
// loop takes a guess only if it arrives at that very bit and the guess came out
// whole. Otherwise it decodes the block itself, so those bits occurring by
// chance inside a block cost time and nothing else.
//
// No byte of a block is written until its checksum has matched.
//
// docs/formats/bzip2.md describes State.
package bzip2

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

const (
	streamMagic = "BZh"
	blockMagic  = 0x314159265359
	endMagic    = 0x177245385090
	magicBits   = 48

	// levelSize is what each level, from 1 to 9, adds to the size of a block.
	levelSize = 100_000
	maxLevel  = 9

	// minSpan is less than any full block. It keeps an object of very many
	// tiny streams from having an index larger than itself.
	minSpan = 64 << 10

	stateRevision = 1
	stateSize     = 7
)

// Codec is the bzip2 format.
type Codec struct{}

// Name implements readers.Codec.
func (Codec) Name() string { return "bzip2" }

// Match implements readers.Codec.
//
// All ten bytes that start an object are printable, so text can have them too.
// The block's header must also make sense, as far as head shows it.
func (Codec) Match(head []byte) bool {
	if len(head) < 10 || string(head[:3]) != streamMagic || head[3] < '1' || head[3] > '0'+maxLevel {
		return false
	}
	switch binary.BigEndian.Uint64(head[2:]) & (1<<magicBits - 1) {
	case endMagic:
		return true
	case blockMagic:
		// After the checksum and a flag comes a row number, whose top bits
		// are too low for any printable character.
		return len(head) <= 14 || int(head[14]&0x7f)<<17 < int(head[3]-'0')*levelSize
	}
	return false
}

// Decode implements readers.Codec.
func (Codec) Decode(in io.Reader, job readers.Job) (err error) {
	defer fault.Recover(&err)
	if err := job.Reserve(workerMemory); err != nil {
		return err
	}
	d := decoder{job: job, in: newInput(in, job.From.In), out: job.From.Out, marked: job.From.Out}
	d.guesses = guesser{in: d.in, workers: 1}
	defer d.in.close()
	defer d.guesses.close()
	return d.run()
}

// decoder runs one job.
type decoder struct {
	job     readers.Job
	in      *input
	guesses guesser
	out     int64  // the decoded offset
	marked  int64  // that of the last checkpoint
	level   int    // of the current stream
	crc     uint32 // of its blocks so far
	widened bool   // whether the job has tried to take more workers
}

func (d *decoder) run() error {
	start := d.resume
	if len(d.job.From.State) == 0 {
		start = d.streamHeader
	}
	if err := start(); err != nil {
		return err
	}
	for {
		if err := d.in.need(magicBits); err != nil {
			return err
		}
		var err error
		switch d.in.peek(magicBits) {
		case blockMagic:
			err = d.block()
		case endMagic:
			if err := d.streamTrailer(); err != nil {
				return err
			}
			if more, err := d.in.more(); !more {
				return err
			}
			if d.in.peek(8) == 0 {
				return d.padding()
			}
			err = d.streamHeader()
		default:
			err = d.in.corrupt("neither a block nor the end of a stream")
		}
		if err != nil {
			return err
		}
	}
}

// padding skips the NULs after the last stream. No stream may follow them: they
// could as well be a hole where streams once were.
func (d *decoder) padding() error {
	for {
		if d.in.bits(8) != 0 {
			return d.in.corrupt("data follows the padding after the last stream")
		}
		if more, err := d.in.more(); !more {
			return err
		}
	}
}

func (d *decoder) streamHeader() error {
	for i := range len(streamMagic) {
		if d.in.bits(8) != int(streamMagic[i]) {
			return d.in.corrupt("not the start of a bzip2 stream")
		}
	}
	d.level = d.in.bits(8) - '0'
	d.crc = 0
	if d.level < 1 || d.level > maxLevel {
		return d.in.corrupt("invalid block size")
	}
	return nil
}

func (d *decoder) streamTrailer() error {
	d.in.pos += magicBits
	stored := uint32(d.in.bits(32))
	if d.in.err != nil || stored != d.crc {
		return d.in.corrupt("stream checksum does not match")
	}
	d.in.pos = (d.in.pos + 7) &^ 7
	return nil
}

func (d *decoder) block() error {
	if err := d.mark(); err != nil {
		return err
	}
	// The first block is decoded alone. It is all that head needs, and all
	// that a small object has.
	if d.job.Mark != nil && d.out > d.job.From.Out && !d.widened {
		d.widened = true
		if err := d.guesses.widen(d.job); err != nil {
			return err
		}
	}
	b, ready := d.guesses.take()
	defer d.guesses.release(b)
	if !ready {
		if err := b.decode(d.in); err != nil {
			return err
		}
	}
	if len(b.text) > d.level*levelSize {
		return d.in.corrupt("a block is larger than its stream allows")
	}
	d.crc = bits.RotateLeft32(d.crc, 1) ^ b.crc
	for p := range b.output() {
		if _, err := d.job.Out.Write(p); err != nil {
			return err
		}
		d.out += int64(len(p))
	}
	return nil
}

// mark marks the block that is about to be decoded.
func (d *decoder) mark() error {
	span := d.job.Spacing
	if span == 0 {
		span = minSpan
	}
	if d.job.Mark == nil || d.out-d.marked < span {
		return nil
	}
	d.marked = d.out
	at := d.in.offset()
	state := binary.LittleEndian.AppendUint32([]byte{stateRevision, byte(at % 8), byte(d.level)}, d.crc)
	return d.job.Mark(readers.Checkpoint{Out: d.out, In: at / 8, State: state})
}

func (d *decoder) resume() error {
	state := d.job.From.State
	if len(state) != stateSize || state[0] != stateRevision || state[1] > 7 || state[2] < 1 || state[2] > maxLevel {
		return fmt.Errorf("%w: invalid bzip2 checkpoint", fault.ErrCorrupt)
	}
	d.in.pos = int(state[1])
	d.level = int(state[2])
	d.crc = binary.LittleEndian.Uint32(state[3:])
	return nil
}
