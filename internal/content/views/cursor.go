package views

import (
	"context"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/runs"
	"dsfs/readers/lines"
)

const (
	// jumpDistance is the gap between wanted lines past which asking the line
	// index beats reading on, which keeps readahead going.
	jumpDistance = 512 << 10
	// goalMargin is how near to a goal readahead stops.
	goalMargin = 256 << 10
)

// cursor visits chosen lines of a file, best in rising order.
type cursor struct {
	ctx   context.Context
	file  tree.File
	from  tree.File // what split reads: file, or the rest of a join
	split *lines.Splitter

	line           int64 // where split started
	next           int64 // the offset of its next chunk, in from
	lines, covered int64 // read before it started, for the mean length of a line
	goal           int64 // if not zero, the line at which readahead should stop
}

func newCursor(ctx context.Context, f tree.File, chunkSize int) *cursor {
	return &cursor{ctx: ctx, file: f, split: lines.NewSplitter(nil, chunkSize)}
}

// copy writes count lines from first on to out, and returns their size. If there
// are not so many the error is io.EOF.
func (c *cursor) copy(out io.Writer, first, count int64) (size int64, err error) {
	if err := c.seek(first); err != nil {
		return 0, err
	}
	before := c.split.Offset()
	_, err = c.split.Copy(out, count)
	return c.split.Offset() - before, err
}

func (c *cursor) seek(line int64) error {
	if gap := c.linesTo(line); c.from != nil && gap >= 0 && runs.Multiply(gap, c.meanLine()) < jumpDistance {
		_, err := c.split.Skip(gap)
		return err
	}
	from, offset, err := runs.Seek(c.ctx, c.file, line)
	if err != nil {
		return err
	}
	c.lines, c.covered = c.lines+c.split.Number(), c.covered+c.split.Offset()
	c.from, c.line, c.next = from, line, offset
	c.split.Reset(c)
	return nil
}

// Read feeds the Splitter. Chunks are aligned, so that none touches a block of
// the file that is not needed yet.
func (c *cursor) Read(p []byte) (int, error) {
	size := int64(len(p)) - c.next%int64(len(p))
	var plan tree.Plan
	if c.goal > 0 {
		// Readahead past the goal may be evicted, and then has to be decoded again
		// from its checkpoint. So the estimate is low, and made afresh each time.
		ahead := runs.Multiply(c.linesTo(c.goal)/2, c.meanLine()) - goalMargin
		if ahead < 0 && c.from != c.file {
			// A join's offsets say nothing of its parts' blocks, so near the goal steps are short.
			size = min(size, chunkSize/4)
		}
		plan.Sure = runs.Add(c.next, max(ahead, size))
		plan.Limit = plan.Sure
	}
	n, err := c.from.ReadAt(c.ctx, p[:size], c.next, plan)
	c.next += int64(n)
	return n, err
}

func (c *cursor) linesTo(line int64) int64 { return line - c.line - c.split.Number() }

func (c *cursor) meanLine() int64 {
	return (c.covered + c.split.Offset()) / max(c.lines+c.split.Number(), 1)
}

// unexpectedEnd is for reading a line that the index says is there. Passed on
// as io.EOF, its absence would look like the end of the view.
func unexpectedEnd(err error) error {
	if err == io.EOF {
		return fmt.Errorf("%w: the file has fewer lines than its index says", fault.ErrCorrupt)
	}
	return err
}
