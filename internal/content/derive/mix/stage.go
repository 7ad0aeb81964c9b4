package mix

import (
	"io"
	"os"

	"dsfs/internal/content/concat"
)

const (
	// slotSize is how much of an input is staged at once.
	slotSize = 512 << 10
	// stageBuffer is one of the engine's blocks.
	stageBuffer = 128 << 10
)

// stage is a scratch file with a slot for each input of a mixture that has many.
// Their buffers in memory are small, and the cache cannot keep a block of each
// from one small read to the next. So they are read a slot at a time.
type stage struct {
	file   *os.File
	buffer []byte
}

// through gives the bytes of an input by way of its slot. open gives them directly,
// from so many bytes on.
func (s *stage) through(input int, open func(passed int64) io.Reader) io.Reader {
	return &slot{stage: s, start: int64(input) * slotSize, open: open, in: open(0)}
}

type slot struct {
	*stage
	start int64
	open  func(passed int64) io.Reader
	in    io.Reader

	passed       int64 // the bytes that were in the slot before these
	filled, read int64
	direct       bool // the slot could not be written, so it is not used
}

func (s *slot) Read(p []byte) (int, error) {
	if s.read == s.filled && !s.direct {
		if err := s.fill(); err != nil {
			return 0, err
		}
	}
	if s.direct {
		return s.in.Read(p)
	}
	if s.filled == 0 {
		return 0, io.EOF
	}
	n, err := s.file.ReadAt(p[:min(int64(len(p)), s.filled-s.read)], s.start+s.read)
	s.read += int64(n)
	return n, err
}

func (s *slot) fill() (err error) {
	s.passed += s.filled
	s.read = 0
	file := io.NewOffsetWriter(s.file, s.start)
	out := concat.WriterFunc(func(p []byte) (int, error) {
		n, err := file.Write(p)
		s.direct = err != nil
		return n, err
	})
	s.filled, err = io.CopyBuffer(out, io.LimitReader(s.in, slotSize), s.buffer)
	if s.direct {
		s.in = s.open(s.passed)
		return nil
	}
	return err
}
