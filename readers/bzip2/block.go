package bzip2

import (
	"fmt"
	"math/bits"
	"sync"

	"dsfs/internal/base/fault"
)

const (
	maxBlockSize = maxLevel * levelSize
	// rowSpace is maxBlockSize rounded up to a power of two, so that a mask
	// can stand in for a bounds check.
	rowSpace = 1 << 20

	minCodes  = 2
	maxCodes  = 6
	groupSize = 50 // symbols that share a selector
	// maxSelectors is enough for the largest block. A header may list more.
	maxSelectors = maxBlockSize/groupSize + 2
)

// block decodes one block at a time. An encoder shortens runs of a byte (see
// runs.go), sorts the rotations of that text and keeps their last column
// (unsort.go), then codes the column by recency (column.go) and Huffman codes
// (code.go).
type block struct {
	crc  uint32 // as stored
	text []byte // in textSpace

	recent    [256]byte // the bytes in use, in order of last use
	endSymbol int
	codes     [maxCodes]code
	selectors []uint8 // in selectorSpace: the code of each group
	counts    [256]uint32

	selectorSpace [maxSelectors]uint8
	// scratch holds in turn the column, the pieces of the text, and the output.
	scratch   [rowSpace + rowSpace/4]byte
	links     [rowSpace]uint32
	pieces    [rowSpace / pieceRows]piece
	textSpace [maxBlockSize]byte
	reversed  [8 << 10]byte // for checksum
	whole     []byte        // the output, if it all fits in scratch
	packed    []byte        // a guess's input
}

var blocks = sync.Pool{New: func() any { return new(block) }}

// decode reads a block from its magic on, and checks it.
func (b *block) decode(in *input) error {
	in.pos += magicBits
	b.crc = uint32(in.bits(32))
	if in.bits(1) != 0 {
		return fmt.Errorf("%w: a randomised block, near compressed byte %d: it is damaged, or from bzip2 before 0.9.5 and needs recompressing",
			fault.ErrUnsupported, in.offset()/8)
	}
	origin := in.bits(24)
	if err := b.header(in); err != nil {
		return err
	}
	size, err := b.readColumn(in)
	if err != nil {
		return err
	}
	if origin >= size {
		return in.corrupt("a block's first row is out of range")
	}
	b.unsort(size, origin)
	if b.checksum() != b.crc {
		return in.corrupt("block checksum does not match")
	}
	return nil
}

func (b *block) header(in *input) error {
	used := b.recent[:0]
	ranges := in.bits(16)
	for high := range 16 {
		if ranges<<high&0x8000 == 0 {
			continue
		}
		members := in.bits(16)
		for low := range 16 {
			if members<<low&0x8000 != 0 {
				used = append(used, byte(high<<4|low))
			}
		}
	}
	b.endSymbol = len(used) + 1

	codes := in.bits(3)
	selectors := in.bits(15)
	if len(used) == 0 || codes < minCodes || codes > maxCodes || selectors == 0 {
		return in.corrupt("invalid block header")
	}
	if err := b.readSelectors(in, selectors, codes); err != nil {
		return err
	}
	for i := range codes {
		if err := b.codes[i].read(in, b.endSymbol+1); err != nil {
			return err
		}
	}
	return in.err
}

// readSelectors reads ranks by recency, in unary.
func (b *block) readSelectors(in *input, count, codes int) error {
	b.selectors = b.selectorSpace[:0]
	recent := uint64(0x050403020100) // a byte each, the latest lowest
	for range count {
		// The codes that follow take more bits than this.
		if err := in.need(maxCodes); err != nil {
			return err
		}
		rank := bits.LeadingZeros64(^load(in.buf, in.pos))
		if rank >= codes {
			return in.corrupt("invalid selector")
		}
		in.pos += rank + 1
		selector := (recent >> (8 * rank)) & 0xff
		moved := uint64(1)<<(8*rank+8) - 1
		recent = recent&^moved | (recent<<8|selector)&moved
		if len(b.selectors) < maxSelectors {
			b.selectors = append(b.selectors, uint8(selector))
		}
	}
	return nil
}
