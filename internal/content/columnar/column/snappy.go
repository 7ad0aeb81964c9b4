package column

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/s2"
)

// Snappy's format has no frames, but its usual encoders compress each fragment of
// their input by itself. So the tags of one fragment, after its size, are valid
// Snappy too. Where that proves untrue, the page is decoded whole after all.
const (
	fragmentSize = 64 << 10
	// maxStoredFragment is more than an encoder makes of a fragment.
	maxStoredFragment = 2 * fragmentSize
	// snappyBuffer is how much stored data a snappyStream holds.
	snappyBuffer = 4 * maxStoredFragment
	// sizeRoom is left before the stored data, for a fragment's size.
	sizeRoom = binary.MaxVarintLen32
)

// snappyStream reads one Snappy block a fragment at a time.
type snappyStream struct {
	stream *Stream
	buffer []byte
	start  int   // of the next fragment in buffer
	done   int64 // decoded bytes before that

	fragment []byte
	ready    []byte // decoded and not yet read
}

func newSnappyStream(stream *Stream) (io.Reader, error) {
	if err := stream.take(snappyBuffer + fragmentSize); err != nil {
		return nil, err
	}
	s := &snappyStream{
		stream: stream, buffer: make([]byte, sizeRoom, snappyBuffer), start: sizeRoom, fragment: make([]byte, fragmentSize),
	}
	if err := s.load(); err != nil {
		return nil, err
	}
	size, n := binary.Uvarint(s.buffer[s.start:])
	if n <= 0 || size != uint64(stream.size) {
		return nil, errors.New("it has another size")
	}
	s.start += n
	return s, nil
}

func (s *snappyStream) Read(p []byte) (int, error) {
	if len(s.ready) == 0 {
		if err := s.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}

// load makes sure that the buffer holds the next fragment, if there is one.
func (s *snappyStream) load() error {
	if len(s.buffer)-s.start >= maxStoredFragment {
		return nil
	}
	s.buffer = append(s.buffer[:sizeRoom], s.buffer[s.start:]...)
	s.start = sizeRoom
	n, err := io.ReadFull(s.stream.stored, s.buffer[len(s.buffer):cap(s.buffer)])
	s.buffer = s.buffer[:len(s.buffer)+n]
	if s.stream.failure == nil {
		return nil // it may have met the end
	}
	return err
}

func (s *snappyStream) next() error {
	size := int(min(s.stream.size-s.done, fragmentSize))
	if size == 0 {
		return io.EOF
	}
	if err := s.load(); err != nil {
		return err
	}
	stored, ok := measureFragment(s.buffer[s.start:], size)
	if !ok {
		return s.decodeWhole()
	}
	var room [sizeRoom]byte
	prefix := binary.AppendUvarint(room[:0], uint64(size))
	block := s.buffer[s.start-len(prefix) : s.start+stored]
	copy(block, prefix)
	decoded, err := s2.Decode(s.fragment, block)
	if err != nil {
		return s.decodeWhole()
	}
	s.ready = decoded
	s.start += stored
	s.done += int64(size)
	return nil
}

func (s *snappyStream) decodeWhole() error {
	stream := s.stream
	if err := stream.take(stream.stored.Size() + stream.size); err != nil {
		return err
	}
	stored := allocate[byte](stream.stored.Size())[:stream.stored.Size()]
	if _, err := stream.stored.ReadAt(stored, 0); err != nil {
		stream.failure = err
		return err
	}
	decoded, err := s2.Decode(allocate[byte](stream.size), stored)
	if err != nil {
		return err
	}
	s.ready = decoded[s.done:]
	s.done = stream.size
	return nil
}

// snappyTags gives for each tag the bytes that it takes, with its literal or
// offset, and above those the bytes that it makes. It is 0 for a long literal.
var snappyTags = func() (tags [256]uint16) {
	for tag := range uint16(len(tags)) {
		length := tag>>2 + 1
		switch kind := tag & 3; {
		case kind == 0 && length <= 60:
			tags[tag] = length<<8 | (1 + length)
		case kind == 1:
			tags[tag] = (tag>>2&7+4)<<8 | 2
		case kind == 2:
			tags[tag] = length<<8 | 3
		case kind == 3:
			tags[tag] = length<<8 | 5
		}
	}
	return tags
}()

// measureFragment finds how many bytes at the start of data decode to exactly size.
func measureFragment(data []byte, size int) (stored int, ok bool) {
	for size > 0 && stored < len(data) {
		tag := data[stored]
		if entry := snappyTags[tag]; entry != 0 {
			stored += int(entry & 0xff)
			size -= int(entry >> 8)
			continue
		}
		var length [4]byte
		stored += 1 + copy(length[:tag>>2-59], data[stored+1:])
		literal := int(binary.LittleEndian.Uint32(length[:])) + 1
		stored += literal
		size -= literal
	}
	return stored, size == 0 && stored <= len(data)
}
