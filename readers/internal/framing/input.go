// Package framing holds what the zstd, lz4 and xz codecs share: exact reads
// that tell cut data from a failed download, skippable frames, and counting memory.
package framing

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
)

// Input counts the bytes read from a codec's input. It never reads ahead.
type Input struct {
	from   io.Reader
	offset int64
	err    error // the first that from returned, io.EOF included
	word   [4]byte
}

// NewInput wraps from, whose first byte is at offset.
func NewInput(from io.Reader, offset int64) *Input {
	return &Input{from: from, offset: offset}
}

// Offset returns the offset of the next byte.
func (in *Input) Offset() int64 { return in.offset }

// Corrupt returns an ErrCorrupt that says where in the input it was noticed.
func (in *Input) Corrupt(format string, args ...any) error {
	return CorruptAt(in.offset, format, args...)
}

// CorruptAt is Corrupt for a codec that has read past the damage.
func CorruptAt(offset int64, format string, args ...any) error {
	return fmt.Errorf("%w: %s, at byte %d", fault.ErrCorrupt, fmt.Sprintf(format, args...), offset)
}

// Some reads at least one byte into p, where the format says that more must come.
func (in *Input) Some(p []byte) (int, error) {
	for in.err == nil {
		var n int
		n, in.err = in.from.Read(p)
		in.offset += int64(n)
		if n > 0 {
			return n, nil
		}
	}
	if in.ended() {
		return 0, in.Corrupt("cut short")
	}
	return 0, in.err
}

// ended is true only for a bare io.EOF: an error that wraps one is a failed download.
func (in *Input) ended() bool {
	return in.err == io.EOF
}

// Fill reads all of p.
func (in *Input) Fill(p []byte) error {
	for len(p) > 0 {
		n, err := in.Some(p)
		if err != nil {
			return err
		}
		p = p[n:]
	}
	return nil
}

// Uint reads a little-endian number of size bytes, at most four.
func (in *Input) Uint(size int) (uint32, error) {
	in.word = [4]byte{}
	err := in.Fill(in.word[:size])
	return binary.LittleEndian.Uint32(in.word[:]), err
}

// Word reads four bytes at a place where the input may instead end, after up
// to three NULs.
func (in *Input) Word() (word uint32, more bool, err error) {
	word, err = in.Uint(4)
	if err != nil && word == 0 && in.ended() {
		return 0, false, nil
	}
	return word, err == nil, err
}

// Magic reads four bytes at a place where the input may instead end, after any
// number of NULs. No frame may follow those: they could as well be a hole where
// frames once were.
func (in *Input) Magic() (magic uint32, more bool, err error) {
	start := in.offset
	if magic, more, err = in.Word(); !more || magic != 0 || start == 0 {
		return magic, more, err
	}
	for scrap := make([]byte, 32<<10); ; {
		n, err := in.Some(scrap)
		switch {
		case len(bytes.TrimLeft(scrap[:n], "\x00")) > 0:
			return 0, false, in.Corrupt("data follows the padding after the last frame")
		case err != nil && in.ended():
			return 0, false, nil
		case err != nil:
			return 0, false, err
		}
	}
}
