// Package zstd decodes Zstandard (RFC 8878), with checkpoints inside frames.
//
// Most large shards are one frame, so checkpoints between frames are not
// enough. All decoding is done by klauspost/compress, which has no way to save
// or restore its state. This package works around that from the outside.
//
// Between two blocks a decoder holds the window of recent output, three recent
// match offsets, a Huffman table and three FSE tables. A scan watches blocks go
// by (scan.go) and keeps the tables' descriptions (block.go, table.go). Near a
// checkpoint a second goroutine (marker.go) parses the sequences (sequences.go)
// to learn the offsets, and which bytes of the window anything still copies
// (window.go). Those are a small part of it, and only they are stored
// (state.go). To resume, the library is fed a made-up start of a frame that
// leaves it in the saved state (prelude.go), and then the real blocks (frame.go).
//
// docs/formats/zstd.md describes the stored state.
package zstd

import (
	"io"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/base/fault"
	"dsfs/readers"
	"dsfs/readers/internal/framing"
)

// Codec is the zstd format: any number of frames, skippable ones included.
type Codec struct{}

// Name returns "zstd".
func (Codec) Name() string { return "zstd" }

// Match also accepts skippable frames that hide what follows them. Those could
// start lz4 too, but in practice they start zstd.
func (Codec) Match(head []byte) bool {
	magic := framing.FirstMagic(head)
	return magic == frameMagic || framing.Skippable(magic)
}

// Decode implements readers.Codec.
func (Codec) Decode(in io.Reader, job readers.Job) (err error) {
	defer fault.Recover(&err)
	s := &stream{job: job, in: framing.NewInput(in, job.From.In), out: job.From.Out}
	if job.Mark != nil {
		s.scanner = newScanner(job)
		defer s.scanner.stop()
	}
	if job.Pageable != nil {
		job.Pageable(s.fixedMemory(), s.buffers)
	}
	if len(job.From.State) > 0 {
		if err := s.resumeFrame(); err != nil {
			return err
		}
	}
	for {
		start := s.in.Offset()
		magic, more, err := s.in.Magic()
		switch {
		case !more:
			return err
		case magic == frameMagic:
			err = s.startFrame(start)
		case framing.Skippable(magic):
			err = s.in.SkipFrame()
		default:
			err = s.in.Corrupt("not a zstd frame")
		}
		if err != nil {
			return err
		}
	}
}

// stream is one call of Decode.
type stream struct {
	job      readers.Job
	in       *framing.Input
	out      int64 // offset of the next decoded byte
	reserved int64
	decoder  *zstd.Decoder // of the current frame
	scanner  *scanner      // nil on a replay
}

// startFrame decodes the frame at start, whose magic number has been read.
func (s *stream) startFrame(start int64) error {
	header, err := readFrameHeader(s.in)
	if err != nil {
		return err
	}
	if err := s.reserve(header.window.size()); err != nil {
		return err
	}
	if s.scanner != nil {
		if err := s.scanner.betweenFrames(s.out, start); err != nil {
			return err
		}
	}
	return s.decodeFrame(newState(header), sparseWindow{})
}

// resumeFrame decodes the rest of the frame that the job starts in.
func (s *stream) resumeFrame() error {
	from, packed, err := parseState(s.job.From.State)
	if err != nil {
		return err
	}
	if err := s.reserve(from.header.window.size() + packed.size()); err != nil {
		return err
	}
	window, err := packed.unpack()
	if err != nil {
		return err
	}
	return s.decodeFrame(from, window)
}

// fixedMemory is what the stream needs beside its window and its candidates.
func (s *stream) fixedMemory() int64 {
	if s.scanner != nil {
		return decoderMemory + watchingMemory
	}
	return decoderMemory
}

// reserve asks for so many bytes beside fixedMemory.
func (s *stream) reserve(bytes int64) error {
	if bytes == s.reserved {
		return nil
	}
	err := s.job.Reserve(s.fixedMemory() + bytes)
	if err == nil {
		s.reserved = bytes
	}
	return err
}

// tryReserve is reserve for memory that the stream can do without.
func (s *stream) tryReserve(bytes int64) (granted bool, err error) {
	if s.job.TryReserve == nil || bytes <= s.reserved {
		return true, s.reserve(bytes)
	}
	if granted = s.job.TryReserve(s.fixedMemory() + bytes); granted {
		s.reserved = bytes
	}
	return granted, nil
}

// buffers gives the memory that can be paged out.
func (s *stream) buffers() [][]byte {
	buffers := [][]byte{framing.PrivateBytes(s.decoder, "frame", "history", "ring")}
	if s.scanner != nil {
		buffers = append(buffers, s.scanner.buffers()...)
	}
	return buffers
}
