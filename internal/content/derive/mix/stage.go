package mix

import (
	"io"
	"os"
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

// through gives the bytes of in by way of an input's slot.
func (s *stage) through(input int, in io.Reader) io.Reader {
	return &slot{stage: s, start: int64(input) * slotSize, in: in}
}

type slot struct {
	*stage
	start        int64
	in           io.Reader
	filled, read int64
}

func (s *slot) Read(p []byte) (n int, err error) {
	if s.read == s.filled {
		s.read = 0
		s.filled, err = io.CopyBuffer(io.NewOffsetWriter(s.file, s.start), io.LimitReader(s.in, slotSize), s.buffer)
		if err != nil {
			return 0, err
		}
		if s.filled == 0 {
			return 0, io.EOF
		}
	}
	n, err = s.file.ReadAt(p[:min(int64(len(p)), s.filled-s.read)], s.start+s.read)
	s.read += int64(n)
	return n, err
}
