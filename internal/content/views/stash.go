package views

import (
	"context"
	"io"
	"os"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// stash keeps bytes that were read in file order and are wanted in another, so
// that no span is decoded twice. The newest are in memory and the rest in a
// scratch file. It is only a cache: past its limit, or if the disk fails, it
// drops what it is given, and readers go back to the file.
type stash struct {
	scratch func() (*os.File, error)
	limit   int64

	file    *os.File
	broken  bool  // the scratch file cannot be made or written
	spilled int64 // how many bytes the scratch file holds
	tail    []byte
	size    int64 // how many bytes were written, held or not
}

// excerpt is a range of a file that was written to a stash.
type excerpt struct {
	start, size int64 // in the file
	stashed     int64 // offset in the stash
}

// newStash returns a stash that takes so much memory, and about limit in all.
func newStash(e *engine.Engine, memory, limit int64) *stash {
	return &stash{scratch: e.Scratch, tail: make([]byte, 0, memory), limit: limit}
}

// Write never fails.
func (s *stash) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && s.held() == s.size+int64(len(p)-len(rest)); {
		if len(s.tail) == cap(s.tail) && !s.spill() {
			break
		}
		n := min(len(rest), cap(s.tail)-len(s.tail))
		s.tail, rest = append(s.tail, rest[:n]...), rest[n:]
	}
	s.size += int64(len(p))
	return len(p), nil
}

func (s *stash) spill() bool {
	if s.held() >= s.capacity() {
		return false
	}
	var err error
	if s.file == nil {
		s.file, err = s.scratch()
	}
	if err == nil {
		_, err = s.file.WriteAt(s.tail, s.spilled)
	}
	if s.broken = err != nil; s.broken {
		return false
	}
	s.spilled, s.tail = s.held(), s.tail[:0]
	return true
}

func (s *stash) held() int64 { return s.spilled + int64(len(s.tail)) }

func (s *stash) holds(x excerpt) bool { return x.stashed+x.size <= s.held() }

// capacity is how many bytes an empty stash can be expected to hold.
func (s *stash) capacity() int64 {
	if s.broken {
		return int64(cap(s.tail))
	}
	return s.limit
}

// add stashes size bytes of f from start, if they fit.
func (s *stash) add(ctx context.Context, f tree.File, start, size int64, buffer []byte) (excerpt, error) {
	if s.size+size > s.capacity() {
		return excerpt{start, size, tree.End - size}, nil
	}
	x := excerpt{start, size, s.size}
	in := tree.ReaderAt(ctx, f, tree.Plan{})
	return x, copyAt(s, in, start, size, buffer)
}

// open reads x, from the stash if it is held and otherwise from f.
func (s *stash) open(ctx context.Context, f tree.File, x excerpt) *io.SectionReader {
	if s.holds(x) {
		return io.NewSectionReader(s, x.stashed, x.size)
	}
	return tree.NewReader(ctx, f, x.start, x.start+x.size)
}

// ReadAt reads bytes that are held.
func (s *stash) ReadAt(p []byte, off int64) (int, error) {
	onDisk := int(min(max(s.spilled-off, 0), int64(len(p))))
	if onDisk > 0 {
		if n, err := s.file.ReadAt(p[:onDisk], off); err != nil {
			return n, unexpectedEnd(err)
		}
	}
	return onDisk + copy(p[onDisk:], s.tail[max(off-s.spilled, 0):]), nil
}

// reset empties the stash, keeping its memory and its scratch file.
func (s *stash) reset() {
	s.spilled, s.size, s.tail = 0, 0, s.tail[:0]
}

func (s *stash) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

// copyAt writes exactly size bytes of in, from off, to out.
func copyAt(out io.Writer, in io.ReaderAt, off, size int64, buffer []byte) error {
	for end := off + size; off < end; {
		chunk := buffer[:min(int64(len(buffer)), end-off)]
		if n, err := in.ReadAt(chunk, off); n < len(chunk) {
			return unexpectedEnd(err)
		}
		if _, err := out.Write(chunk); err != nil {
			return err
		}
		off += int64(len(chunk))
	}
	return nil
}
