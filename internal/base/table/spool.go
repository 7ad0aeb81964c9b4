package table

import (
	"bytes"
	"fmt"
	"os"
)

// Space is the room that a Sorter or a Spool may use.
type Space struct {
	// Memory is how many bytes it holds before it turns to a file.
	Memory int
	// Scratch makes a file that disappears when it is closed.
	Scratch func() (*os.File, error)
}

// Spool is bytes that are written once and then read back. While they fit in
// its memory it needs no disk.
type Spool struct {
	space   Space
	pending []byte
	file    *os.File
	size    int64
}

// NewSpool makes an empty spool, which must be closed.
func NewSpool(space Space) *Spool { return &Spool{space: space} }

// Size is the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

// Write appends p.
func (s *Spool) Write(p []byte) (int, error) {
	s.pending = append(s.pending, p...)
	s.size += int64(len(p))
	if len(s.pending) < s.space.Memory {
		return len(p), nil
	}
	return len(p), s.flush()
}

func (s *Spool) flush() (err error) {
	if s.file == nil {
		s.file, err = s.space.Scratch()
	}
	if err == nil {
		_, err = s.file.Write(s.pending)
	}
	if err != nil {
		// With %v, a missing or forbidden cache folder does not pass for a missing or forbidden file.
		return fmt.Errorf("no scratch space for a table too large for memory: %v", err) //nolint:errorlint // see above
	}
	s.pending = s.pending[:0]
	return nil
}

// ReadAt is io.ReaderAt.
func (s *Spool) ReadAt(p []byte, off int64) (int, error) {
	if s.file == nil {
		return bytes.NewReader(s.pending).ReadAt(p, off)
	}
	if len(s.pending) > 0 {
		if err := s.flush(); err != nil {
			return 0, err
		}
	}
	return s.file.ReadAt(p, off)
}

// Close frees the spool's memory and disk.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted any more
	}
	s.pending, s.file = nil, nil
}
