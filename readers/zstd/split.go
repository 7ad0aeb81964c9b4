package zstd

import (
	"errors"
	"io"

	"dsfs/readers/internal/framing"
)

const (
	// maxSequences is the most that a block can have, as a match is at least 3 bytes.
	maxSequences = maxBlock / 3
	// slack follows each buffer, since the inner loops copy in wide pieces and look ahead.
	slack = 128
	// checksumSize is what may follow a frame's last block.
	checksumSize = 4
	// maxHeaders covers a frame's magic number and header, and a block's header.
	maxHeaders = 4 + 14 + 3
)

var errBlock = errors.New("bad block")

// block goes through the stages, and needs no other block until it is executed.
// A raw block, or a run of one byte, is treated as literals with no sequences.
type block struct {
	// The splitter sets these.
	blockStart
	end      int64  // the offset of the input after it
	checksum uint32 // of its frame, if it is the last block
	entropy  entropy
	coded    sections

	// A worker sets these.
	literals  []byte
	sequences []sequence
	offsets   recent // after the block, perhaps as placeholders
	last      lastSequence
	size      int // of the output
	err       error

	space *blockSpace
}

// blockStart is what comes before a block's body.
type blockStart struct {
	header     blockHeader
	frame      frameHeader
	opensFrame bool
	frameStart int64 // the offset of the frame's magic number, if opensFrame
}

// blockSpace is the memory that a block's slices point into.
type blockSpace struct {
	body      [maxBlock + slack]byte
	literals  [maxBlock + slack]byte
	sequences [maxSequences + 2*slack]sequence
}

func (b *block) corrupt(cause error) error { return framing.CorruptAt(b.end, "zstd: %v", cause) }

// splitter cuts the input into blocks, and follows the tables that they describe.
type splitter struct {
	in      *framing.Input
	inFrame bool
	entropy entropy
	next    blockStart
	started bool // next has been read, and its body has not
}

// resume says that the input starts inside a frame.
func (s *splitter) resume(from *state) {
	s.inFrame = true
	s.next.frame = from.header
	s.entropy = from.entropy
}

// start reads up to the next block's body, unless that has been done. It gives
// io.EOF after the last frame.
func (s *splitter) start() error {
	if s.started {
		return nil
	}
	s.next.opensFrame = !s.inFrame
	if !s.inFrame {
		if err := s.startFrame(); err != nil {
			return err
		}
	}
	word, err := s.in.Uint(3)
	if err != nil {
		return err
	}
	s.next.header = blockHeader(word)
	if s.next.header.kind() > compressedBlock || s.next.header.size() > maxBlock {
		return s.in.Corrupt("zstd: bad block header")
	}
	s.started = true
	return nil
}

func (s *splitter) startFrame() error {
	for {
		s.next.frameStart = s.in.Offset()
		magic, more, err := s.in.Magic()
		switch {
		case err != nil:
			return err
		case !more:
			return io.EOF
		case magic == frameMagic:
			s.inFrame = true
			s.entropy = entropy{}
			s.next.frame, err = readFrameHeader(s.in)
			return err
		case !framing.Skippable(magic):
			return s.in.Corrupt("not a zstd frame")
		}
		if err := s.in.SkipFrame(); err != nil {
			return err
		}
	}
}

// startIfAtHand reports whether the next block can be read without waiting.
func (s *splitter) startIfAtHand(atHand func(bytes int) bool) (bool, error) {
	if !s.started && !atHand(maxHeaders) {
		return false, nil
	}
	if err := s.start(); err != nil {
		return false, err
	}
	return atHand(s.next.header.stored() + checksumSize), nil
}

// read fills b with the block that has been started.
func (s *splitter) read(b *block) (err error) {
	s.started = false
	b.blockStart = s.next
	body := b.space.body[:b.header.stored()]
	if err := s.in.Fill(body); err != nil {
		return err
	}
	if b.header.last() {
		s.inFrame = false
		if b.frame.checksum {
			if b.checksum, err = s.in.Uint(checksumSize); err != nil {
				return err
			}
		}
	}
	b.end = s.in.Offset()

	switch b.header.kind() {
	case rawBlock:
		b.coded = sections{literalKind: rawLiterals, literalCount: len(body), literals: body}
	case runBlock:
		b.coded = sections{literalKind: runLiterals, literalCount: b.header.size(), literals: body}
	default:
		if b.coded, err = s.entropy.readSections(body); err != nil {
			return b.corrupt(err)
		}
	}
	b.entropy = s.entropy
	return nil
}
