package lz4

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/pierrec/lz4/v4"

	"dsfs/internal/base/fault"
)

const (
	stateVersion = 1
	// windowSize is how far back a match can reach.
	windowSize = 64 << 10
	// legacyBlock is the block size of legacy frames, and of no others.
	legacyBlock = 8 << 20
)

// flags is the first byte of a frame's header.
type flags uint8

const (
	hasDictionary     flags = 1 << 0
	hasChecksum       flags = 1 << 2
	hasSize           flags = 1 << 3
	hasBlockChecksums flags = 1 << 4
	independent       flags = 1 << 5
)

// progress is how far a frame has got. Its fields, in order, start a checkpoint's State.
type progress struct {
	Version   uint8
	Flags     flags
	BlockSize uint32 // the most that a block decodes to
	Size      uint64 // as declared, if it is
	Decoded   uint64
	Hash      hasher
}

// frame is a place between two blocks.
type frame struct {
	progress
	window []byte // the latest output, if blocks are linked
}

func newFrame(flags flags, blockSize uint32) *frame {
	return &frame{progress: progress{Version: stateVersion, Flags: flags, BlockSize: blockSize, Hash: newHasher()}}
}

func (f *frame) marshal() ([]byte, error) {
	state, err := binary.Append(nil, binary.LittleEndian, f.progress)
	if err != nil || len(f.window) == 0 {
		return state, err
	}
	packed := make([]byte, lz4.CompressBlockBound(len(f.window)))
	n, err := lz4.CompressBlock(f.window, packed, nil)
	return append(state, packed[:n]...), err
}

func parseState(state []byte) (*frame, error) {
	var f frame
	n, err := binary.Decode(state, binary.LittleEndian, &f.progress)
	if err == nil && n < len(state) {
		f.window = make([]byte, windowSize)
		n, err = lz4.UncompressBlock(state[n:], f.window)
		f.window = f.window[:n]
	}
	if err != nil || f.Version != stateVersion || !slices.Contains([]uint32{64 << 10, 256 << 10, 1 << 20, 4 << 20, legacyBlock}, f.BlockSize) {
		return nil, fmt.Errorf("%w: damaged lz4 checkpoint", fault.ErrCorrupt)
	}
	return &f, nil
}
