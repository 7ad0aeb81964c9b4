package views

import (
	"context"
	"fmt"
	"io"

	"dsfs/internal/fault"
	"dsfs/internal/tree"
	"dsfs/readers/lines"
)

// jumpDistance is the gap between wanted lines past which asking the line index
// beats reading on, which keeps readahead going.
const jumpDistance = 512 << 10

// cursor visits chosen lines of a file in rising order.
type cursor struct {
	ctx   context.Context
	file  tree.File
	split *lines.Splitter

	placed         bool
	line, offset   int64 // where split started
	lines, covered int64 // read before that, for the mean length of a line
}

func newCursor(ctx context.Context, f tree.File) *cursor {
	return &cursor{ctx: ctx, file: f, split: lines.NewSplitter(nil, chunkSize)}
}

// copy writes line n to out and returns where it lies in the file. If there is
// no such line the error is io.EOF.
func (c *cursor) copy(out io.Writer, n int64) (start, size int64, err error) {
	if err := c.seek(n); err != nil {
		return 0, 0, err
	}
	before := c.split.Offset()
	_, err = c.split.Copy(out, 1)
	return c.offset + before, c.split.Offset() - before, err
}

func (c *cursor) seek(n int64) error {
	gap := n - c.line - c.split.Number()
	read, covered := c.lines+c.split.Number(), c.covered+c.split.Offset()
	if c.placed && (gap == 0 || float64(gap)*float64(covered) < jumpDistance*float64(read)) {
		_, err := c.split.Skip(gap)
		return err
	}
	offset, err := c.file.LineStart(c.ctx, n)
	if err != nil {
		return err
	}
	c.split.Reset(tree.NewReader(c.ctx, c.file, offset, tree.End))
	c.placed, c.line, c.offset, c.lines, c.covered = true, n, offset, read, covered
	return nil
}

// unexpectedEnd is for reading a line that the index says is there. Passed on
// as io.EOF, its absence would look like the end of the view.
func unexpectedEnd(err error) error {
	if atEnd(err) {
		return fmt.Errorf("%w: the file has fewer lines than its index says", fault.ErrCorrupt)
	}
	return err
}

// atEnd reports whether err is the end of a file. An error that only wraps
// io.EOF is a failure, such as a connection that was closed early.
func atEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // see above
}
