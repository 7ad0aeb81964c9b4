package zstd

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/dustin/go-humanize"

	"dsfs/internal/base/fault"
	"dsfs/readers/internal/framing"
)

const (
	frameMagic = 0xfd2fb528
	// maxWindow is the most that the zstd program writes, with --long=31.
	maxWindow = 1 << 31
	// maxBlock bounds a block's size, both compressed and decoded.
	maxBlock = 128 << 10
)

// windowCode is a window's size as frame headers write it.
type windowCode byte

func (c windowCode) size() int64 {
	return int64(8+c&7) << (7 + c>>3)
}

// windowOf returns the smallest window that holds size bytes, from 1 KiB up.
func windowOf(size int64) windowCode {
	code := windowCode(bits.Len64(uint64(size))-11) << 3
	for code.size() < size {
		code++
	}
	return code
}

// frameHeader is what a frame declares about itself.
type frameHeader struct {
	window   windowCode
	size     int64 // of the decoded frame, or -1
	checksum bool
}

// readFrameHeader reads what follows a frame's magic number.
func readFrameHeader(in *framing.Input) (frameHeader, error) {
	flags, err := in.Uint(1)
	if err != nil {
		return frameHeader{}, err
	}
	if flags&0x08 != 0 {
		return frameHeader{}, in.Corrupt("reserved bit set in a zstd frame header")
	}
	windowBytes := 1
	dictionaryBytes := 1 << (flags & 3) >> 1
	sizeBytes := 1 << (flags >> 6)
	if flags&0x20 != 0 {
		windowBytes = 0 // the window is the whole frame
	} else if sizeBytes == 1 {
		sizeBytes = 0
	}
	var fields [1 + 4 + 8]byte
	if err := in.Fill(fields[:windowBytes+dictionaryBytes+sizeBytes]); err != nil {
		return frameHeader{}, err
	}
	if id := littleEndian(fields[windowBytes:][:dictionaryBytes]); id != 0 {
		return frameHeader{}, fmt.Errorf("%w: the zstd frame needs dictionary %d; compress it again without one", fault.ErrUnsupported, id)
	}

	header := frameHeader{window: windowCode(fields[0]), size: -1, checksum: flags&0x04 != 0}
	window := header.window.size()
	if sizeBytes > 0 {
		header.size = int64(littleEndian(fields[windowBytes+dictionaryBytes:][:sizeBytes]))
		if header.size < 0 {
			return frameHeader{}, in.Corrupt("impossible zstd frame size")
		}
		if sizeBytes == 2 {
			header.size += 256
		}
		// A frame cannot refer to more than it holds, whatever window it declares.
		if need := max(header.size, maxBlock); windowBytes == 0 || need < window {
			window = need
		}
	}
	if window > maxWindow {
		return frameHeader{}, fmt.Errorf("%w: the zstd window is %s, and the most is %s",
			fault.ErrLimit, humanize.IBytes(uint64(window)), humanize.IBytes(maxWindow))
	}
	header.window = windowOf(window)
	return header, nil
}

// littleEndian reads a number of up to eight bytes, ignoring any more.
func littleEndian(p []byte) uint64 {
	if len(p) >= 8 {
		return binary.LittleEndian.Uint64(p)
	}
	var word [8]byte
	copy(word[:], p)
	return binary.LittleEndian.Uint64(word[:])
}

type blockKind uint32

const (
	rawBlock blockKind = iota
	runBlock           // one byte, repeated
	compressedBlock
)

// blockHeader is the three bytes before each block.
type blockHeader uint32

func (h blockHeader) last() bool      { return h&1 != 0 }
func (h blockHeader) kind() blockKind { return blockKind(h >> 1 & 3) }
func (h blockHeader) size() int       { return int(h >> 3) }

// stored returns how many bytes follow the header.
func (h blockHeader) stored() int {
	if h.kind() == runBlock {
		return 1
	}
	return h.size()
}
