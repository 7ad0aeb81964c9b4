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
	pending []byte // the last bytes, which follow those in file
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
		_, err = s.file.WriteAt(s.pending, s.stored())
	}
	if err != nil {
		// With %v, a missing or forbidden cache folder does not pass for a missing or forbidden file.
		return fmt.Errorf("no scratch space for a table too large for memory: %v", err) //nolint:errorlint // see above
	}
	s.pending = s.pending[:0]
	return nil
}

// stored is how many of the first bytes are not in memory.
func (s *Spool) stored() int64 { return s.size - int64(len(s.pending)) }

// ReadAt is io.ReaderAt. It changes nothing, so reads may be concurrent.
func (s *Spool) ReadAt(p []byte, off int64) (n int, err error) {
	if inFile := s.stored() - off; inFile > 0 {
		n, err = s.file.ReadAt(p[:min(int64(len(p)), inFile)], off) // fails once the spool is closed
	}
	if err != nil || n == len(p) {
		return n, err
	}
	rest, err := bytes.NewReader(s.pending).ReadAt(p[n:], off+int64(n)-s.stored())
	return n + rest, err
}

// Close frees the spool's memory and disk.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted any more
	}
	s.pending = nil
	s.file = nil
}
