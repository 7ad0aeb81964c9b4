package zstd

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/bits"
)

// prelude returns, in pieces, the start of a frame that leaves a decoder in
// state s. Its output is to be dropped. It declares neither size nor checksum,
// which the library could not check from the middle of a frame.
func (s *state) prelude(window sparseWindow) ([]io.Reader, error) {
	extent, ok := window.extent(min(s.decoded, s.header.window.size()))
	if !ok {
		return nil, errState
	}
	blockSize := int(min(s.header.window.size(), maxBlock))

	head := append(binary.LittleEndian.AppendUint32(nil, frameMagic), 0, byte(s.header.window))
	if s.entropy.huffmanSize > 0 {
		head = appendBlock(head, huffmanBlock(s.entropy.huffman[:s.entropy.huffmanSize]))
	}
	pieces := []io.Reader{bytes.NewReader(head)}

	if s.entropy.hasTables {
		// Tables are only taken from a block that has a sequence, and a sequence
		// changes the recent offsets. So set those as they were before the last
		// real sequence and run it again, after padding for the matches to copy.
		var setup []byte
		for _, offset := range []uint32{s.last.before.third, s.last.before.second, s.last.before.first} {
			setup = appendBlock(setup, offsetBlock(offset))
		}
		setup = appendBlock(setup, s.lastSequenceBlock())
		padding := int(s.last.reach)
		pieces = append(pieces, &rawBlocks{content: expansion{gap: padding}, left: padding, blockSize: blockSize}, bytes.NewReader(setup))
	}
	return append(pieces, &rawBlocks{content: expansion{rest: window}, left: int(extent), blockSize: blockSize}), nil
}

func appendBlock(p, body []byte) []byte {
	return append(newBlockHeader(compressedBlock, len(body)).append(p), body...)
}

// huffmanBlock has a Huffman table, no literals and no sequences.
func huffmanBlock(description []byte) []byte {
	const described, emptyStream = 2, 1
	header := described | (len(description)+1)<<14
	body := append([]byte{byte(header), byte(header >> 8), byte(header >> 16)}, description...)
	return append(body, emptyStream, 0)
}

// offsetBlock has no literals and one match, which makes offset the most recent.
func offsetBlock(offset uint32) []byte {
	const modes = byte(oneSymbolTable<<6 | oneSymbolTable<<4 | oneSymbolTable<<2)
	value := offset + 3
	symbol := bits.Len32(value) - 1
	// The value's top bit is implied by the symbol, and so serves to mark the stream's start.
	body := binary.LittleEndian.AppendUint32([]byte{0, 1, modes, 0, byte(symbol), 0}, value)
	return body[:6+symbol/8+1]
}

// lastSequenceBlock has the saved tables and the last sequence, with zeros for literals.
func (s *state) lastSequenceBlock() []byte {
	const run, wideSize = 1, 3 << 2
	header := run | wideSize | s.last.literals<<4
	body := []byte{byte(header), byte(header >> 8), byte(header >> 16), 0, 1}
	return append(s.entropy.appendTables(body), s.last.stream...)
}

// rawBlocks reads as uncompressed blocks that hold the next left bytes of content.
type rawBlocks struct {
	content   expansion
	left      int
	blockSize int
	scratch   [3]byte
	header    []byte // unread
	body      int    // unread
}

func (r *rawBlocks) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	if r.body == 0 {
		r.body = min(r.left, r.blockSize)
		r.header = newBlockHeader(rawBlock, r.body).append(r.scratch[:0])
	}
	if len(r.header) > 0 {
		n := copy(p, r.header)
		r.header = r.header[n:]
		return n, nil
	}
	n := min(len(p), r.body)
	r.content.fill(p[:n])
	r.body, r.left = r.body-n, r.left-n
	return n, nil
}
