package zstd

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"

	"dsfs/internal/base/fault"
)

const stateVersion = 1

var errState = fmt.Errorf("%w: damaged zstd checkpoint", fault.ErrCorrupt)

// state is a place between two blocks of a frame. With a sparseWindow, it makes a checkpoint's State.
type state struct {
	header  frameHeader
	decoded int64         // bytes of the frame before this place
	hash    xxhash.Digest // of those bytes, if the frame has a checksum
	entropy entropy
	last    lastSequence // if there are tables
}

// lastSequence is the latest sequence of a frame, in a form that can be decoded
// again. That is how a State gives the recent offsets.
type lastSequence struct {
	before   recent
	reach    uint32 // the greatest of those offsets and its own
	literals uint32
	stream   [16]byte
	size     int // of the stream
}

func (l *lastSequence) numbers() []*uint32 {
	return []*uint32{&l.before[0], &l.before[1], &l.before[2], &l.reach, &l.literals}
}

// recentOffsets returns the offsets with which the next block starts.
func (s *state) recentOffsets() (recent, error) {
	if !s.entropy.hasTables {
		return frameStartOffsets, nil
	}
	w := workers.Get().(*worker)
	defer workers.Put(w)
	l := &w.lanes[0]
	l.start(&s.entropy.tables, s.last.stream[:s.last.size], 1, s.last.before, make([]sequence, 1+maxPieces))
	if l.finish() != nil {
		return recent{}, errState
	}
	for _, offset := range l.offsets[:3] {
		if offset == 0 || int64(offset) > s.header.window.size() {
			return recent{}, errState
		}
	}
	return l.offsets, nil
}

func appendField(p, field []byte) []byte {
	return append(binary.AppendUvarint(p, uint64(len(field))), field...)
}

// marshal returns a checkpoint's State. Parts that the frame lacks are empty fields.
func (s *state) marshal(window *sparseWindow) ([]byte, error) {
	packer, err := takePacker()
	if err != nil {
		return nil, err
	}
	defer packers.Put(packer)
	var hash, tables []byte
	if s.header.checksum {
		if hash, err = s.hash.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	if s.entropy.hasTables {
		tables = s.entropy.appendTables(nil)
	}
	var p []byte
	for _, n := range []int64{stateVersion, int64(s.header.window), s.header.size + 1, s.decoded} {
		p = binary.AppendUvarint(p, uint64(n))
	}
	p = appendField(p, hash)
	p = appendField(p, s.entropy.huffman[:s.entropy.huffmanSize])
	p = appendField(p, tables)
	if s.entropy.hasTables {
		for _, n := range s.last.numbers() {
			p = binary.AppendUvarint(p, uint64(*n))
		}
		p = appendField(p, s.last.stream[:s.last.size])
	}
	for _, part := range window.parts() {
		p = binary.AppendUvarint(p, uint64(len(*part)))
		p = appendField(p, packer.EncodeAll(*part, nil))
	}
	return p, nil
}

// fields reads a State. After a failure it gives zeros, so that one check at the end will do.
type fields struct {
	rest   []byte
	failed bool
}

func (f *fields) require(ok bool) { f.failed = f.failed || !ok }

func (f *fields) number(most int64) int64 {
	n, size := binary.Uvarint(f.rest)
	f.require(size > 0 && n <= uint64(most))
	if f.failed {
		return 0
	}
	f.rest = f.rest[size:]
	return int64(n)
}

func (f *fields) bytes(most int64) []byte {
	size := f.number(most)
	f.require(size <= int64(len(f.rest)))
	if f.failed {
		return nil
	}
	field := f.rest[:size]
	f.rest = f.rest[size:]
	return field
}

// parseState is the inverse of marshal. It leaves the window packed, so that
// memory can be reserved first.
func parseState(p []byte) (*state, packedWindow, error) {
	f := fields{rest: p}
	f.require(f.number(stateVersion) == stateVersion)
	s := new(state)
	s.header.window = windowCode(f.number(int64(windowOf(maxMarkedWindow))))
	s.header.size = f.number(math.MaxInt64) - 1
	s.decoded = f.number(math.MaxInt64 / 2)
	if hash := f.bytes(maxBlock); len(hash) > 0 {
		s.header.checksum = true
		f.require(s.hash.UnmarshalBinary(hash) == nil)
	}
	if huffman := f.bytes(maxBlock); len(huffman) > 0 {
		rest, err := s.entropy.readHuffman(huffman)
		f.require(err == nil && len(rest) == 0)
	}
	if tables := f.bytes(maxBlock); len(tables) > 0 {
		rest, err := s.entropy.readTables(tables)
		f.require(err == nil && len(rest) == 0)
		for _, n := range s.last.numbers() {
			*n = uint32(f.number(s.header.window.size()))
		}
		s.last.size = copy(s.last.stream[:], f.bytes(int64(len(s.last.stream))))
	}
	var window packedWindow
	for i := range window {
		window[i].size = f.number(min(maxCollected, s.header.window.size()))
		window[i].frame = f.bytes(2 * maxCollected)
	}
	if f.failed || len(f.rest) > 0 {
		return nil, window, errState
	}
	return s, window, nil
}

// packedWindow is the parts of a sparseWindow, each compressed.
type packedWindow [3]struct {
	size  int64
	frame []byte
}

func (p packedWindow) size() int64 { return p[0].size + p[1].size + p[2].size }

var packers sync.Pool

// takePacker returns an encoder for the parts of windows.
func takePacker() (*zstd.Encoder, error) {
	if idle, ok := packers.Get().(*zstd.Encoder); ok {
		return idle, nil
	}
	return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(256<<10), zstd.WithEncoderCRC(false),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true), zstd.WithAllLitEntropyCompression(true), zstd.WithZeroFrames(false))
}

var unpacker = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxCollected))
})

func (p packedWindow) unpack() (window sparseWindow, err error) {
	decoder, err := unpacker()
	if err != nil {
		return window, err
	}
	for i, part := range window.parts() {
		const slack = 64 // lets the library use its wide copies
		*part, err = decoder.DecodeAll(p[i].frame, make([]byte, 0, p[i].size+slack))
		if err != nil || int64(len(*part)) != p[i].size {
			return window, errState
		}
	}
	return window, nil
}
