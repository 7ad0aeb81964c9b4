package pick

import (
	"context"
	"io"

	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/cursor"
	"dsfs/internal/engine"
)

// spill keeps, in a table.Spool, lines that were read in file order and are
// wanted in another, so that no span is decoded twice. It is only a cache: past
// its limit, or if the disk fails, it drops what it is given, and readers go
// back to the file.
type spill struct {
	space table.Space
	limit int64
	spool *table.Spool
	size  int64 // how many bytes were written
	held  int64 // how many of the first of them can be read back
}

// excerpt is some lines of a file that were written to a spill.
type excerpt struct {
	line    int64 // the first of them, from 0
	size    int64
	spilled int64 // offset in the spill
}

// newSpill returns a spill that takes about so much memory, and limit in all.
func newSpill(w engine.Workspace, memory, limit int64) *spill {
	space := table.Space{Memory: int(memory), Scratch: w.Scratch}
	return &spill{space: space, limit: limit, spool: table.NewSpool(space)}
}

// Write never fails.
func (s *spill) Write(p []byte) (int, error) {
	whole := s.held == s.size
	s.size += int64(len(p))
	if whole && s.size <= s.limit {
		if _, err := s.spool.Write(p); err != nil {
			// What is held is given up, and so is the disk from now on.
			s.held = 0
			s.limit = int64(s.space.Memory) - 1
		} else {
			s.held = s.size
		}
	}
	return len(p), nil
}

// open reads x, from the spill if it is held and otherwise from f. It is called
// once all has been written.
func (s *spill) open(ctx context.Context, f tree.File, x excerpt) (*io.SectionReader, error) {
	if x.spilled+x.size <= s.held {
		return io.NewSectionReader(s.spool, x.spilled, x.size), nil
	}
	from, offset, err := concat.Seek(ctx, f, x.line)
	if err != nil {
		return nil, err
	}
	return tree.NewReader(ctx, from, offset, offset+x.size), nil
}

// reset empties the spill.
func (s *spill) reset() {
	s.close()
	s.spool = table.NewSpool(s.space)
	s.size = 0
	s.held = 0
}

func (s *spill) close() { s.spool.Close() }

// copyAt writes exactly size bytes of in, from off, to out.
func copyAt(out io.Writer, in io.ReaderAt, off, size int64, buffer []byte) error {
	for end := off + size; off < end; {
		chunk := buffer[:min(int64(len(buffer)), end-off)]
		if n, err := in.ReadAt(chunk, off); n < len(chunk) {
			return cursor.UnexpectedEnd(err)
		}
		if _, err := out.Write(chunk); err != nil {
			return err
		}
		off += int64(len(chunk))
	}
	return nil
}
