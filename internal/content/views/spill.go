package views

import (
	"errors"
	"io"
	"os"
	"sort"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
)

// measureEvery is how much is written to a scratch file between two looks at its
// disk's free space.
const measureEvery = 4 << 20

var (
	errSpillFull = errors.New("the lines do not fit")
	errNoScratch = errors.New("no scratch space")
)

// spill holds lines that were read in file order and are wanted in another, in a
// scratch file or in memory. Several excerpts may be written to it at once.
type spill struct {
	file   *os.File // nil if it is in memory
	disk   *engine.DiskShare
	memory []byte
	limit  int64
	used   atomic.Int64
}

func memorySpill(size int64) *spill { return &spill{memory: make([]byte, size), limit: size} }

// scratchSpill makes a spill in a scratch file, and brings its DiskShare up to date.
func scratchSpill(w engine.Workspace) (*spill, error) {
	file, err := w.Scratch()
	if err != nil {
		return nil, err
	}
	s := &spill{file: file, disk: &w.Shelf().Disk, limit: spillLimit}
	if err := s.measureDisk(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *spill) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted any more
		s.disk.Release(s.used.Load())
	}
}

// add stores p, and gives its offset. It fails with errSpillFull or errNoScratch.
func (s *spill) add(p []byte) (offset int64, err error) {
	size := int64(len(p))
	end := s.used.Add(size)
	offset = end - size
	fits := end <= s.limit
	if s.file == nil {
		if !fits {
			return 0, errSpillFull
		}
		copy(s.memory[offset:], p)
		return offset, nil
	}
	allowed := s.disk.Hold(size)
	if !fits || !allowed {
		return 0, errSpillFull
	}
	_, err = s.file.WriteAt(p, offset)
	if err == nil && end/measureEvery > offset/measureEvery {
		err = s.measureDisk()
	}
	if err != nil {
		return 0, errNoScratch
	}
	return offset, nil
}

func (s *spill) measureDisk() error {
	free, err := freeSpace(s.file)
	if err == nil {
		s.disk.SetFree(free)
	}
	return err
}

// freeSpace is how much more the disk of a scratch file can take. Tests replace it.
var freeSpace = func(file *os.File) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Fstatfs(int(file.Fd()), &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err //nolint:unconvert // the types differ between systems
}

// excerpt is the bytes that one writer has put in a spill.
type excerpt struct {
	spill   *spill
	extents []extent
	size    int64
}

// extent is consecutive bytes of an excerpt, which end where the next begins.
type extent struct {
	offset  int64 // in the excerpt
	spilled int64 // in the spill
}

// Write fails with errSpillFull or errNoScratch.
func (x *excerpt) Write(p []byte) (int, error) {
	spilled, err := x.spill.add(p)
	if err != nil {
		return 0, err
	}
	x.extents = append(x.extents, extent{offset: x.size, spilled: spilled})
	x.size += int64(len(p))
	return len(p), nil
}

// ReadAt is io.ReaderAt.
func (x *excerpt) ReadAt(p []byte, off int64) (n int, err error) {
	next := sort.Search(len(x.extents), func(i int) bool { return x.extents[i].offset > off })
	for ; n < len(p) && off < x.size; next++ {
		end := x.size
		if next < len(x.extents) {
			end = x.extents[next].offset
		}
		piece := p[n:min(int64(len(p)), int64(n)+end-off)]
		spilled := x.extents[next-1].spilled + off - x.extents[next-1].offset
		if x.spill.file == nil {
			copy(piece, x.spill.memory[spilled:])
		} else if _, err := x.spill.file.ReadAt(piece, spilled); err != nil {
			return n, err
		}
		n += len(piece)
		off += int64(len(piece))
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// excerptReader reads on in an excerpt, at most step bytes at a time, so that a
// caller who wants a few lines does not pay for a whole buffer.
type excerptReader struct {
	lines        *excerpt
	offset, step int64
}

func (r *excerptReader) Read(p []byte) (int, error) {
	n, err := r.lines.ReadAt(p[:min(int64(len(p)), r.step)], r.offset)
	r.offset += int64(n)
	r.step = concat.Multiply(r.step, 2) // the lines are longer than it expected
	return n, err
}
