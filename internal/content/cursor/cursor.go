// Package cursor copies chosen lines out of a file.
//
// To reach the next line that is wanted, a Cursor either reads on or jumps. In
// an indexed shard a jump costs part of one span, so it jumps over all but short
// gaps. A file that is made as it is read, such as a view of Parquet or a
// shuffle, is entered through its Slice, which may have to make much that comes
// before the line. There it jumps over long gaps only.
package cursor

import (
	"context"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/readers/lines"
)

const (
	// These are the gaps, in bytes, from which a jump beats reading on.
	indexedJump  = 512 << 10
	producedJump = 16 << 20
	// goalMargin is how near to a goal readahead stops.
	goalMargin = 256 << 10
	// shortStep is the size of a read near the goal.
	shortStep = 8 << 10
)

// Cursor visits chosen lines of a file, best in rising order.
type Cursor struct {
	// Goal, if not zero, is the line at which readahead should stop.
	Goal int64
	// ReadOn keeps it from jumping forwards, however long the gap.
	ReadOn bool

	ctx     context.Context
	file    tree.File
	indexed bool
	split   *lines.Splitter
	start   Position // where split started
	next    int64    // the offset of its next chunk, in start.from

	// What was read before split started, for the mean length of a line.
	earlierLines, earlierBytes int64
}

// Position is a place at which a Cursor can go on with no new jump. It holds no
// buffer. The zero Position is nowhere.
type Position struct {
	from   tree.File // the file, or a slice of it
	offset int64     // in from
	line   int64     // of the file
	end    int64     // the line at which from ends
}

// New returns a Cursor that reads f in chunks of the given size.
func New(ctx context.Context, f tree.File, chunkSize int) *Cursor {
	return &Cursor{ctx: ctx, file: f, indexed: Indexed(f), split: lines.NewSplitter(nil, chunkSize)}
}

// Indexed reports whether f can be entered at any line through an index, as far
// as is known now. One part of a join stands for all.
func Indexed(f tree.File) bool {
	for input := range tree.Closure(f) {
		info := input.Info()
		if info.State != tree.Indexed {
			return false
		}
		if info.Stored > 0 {
			break
		}
	}
	return true
}

// Position gives the place after the last line that was copied.
func (c *Cursor) Position() Position {
	at := c.start
	at.offset += c.split.Offset()
	at.line += c.split.Number()
	return at
}

// Resume goes to a Position of any Cursor on the same file.
func (c *Cursor) Resume(at Position) {
	c.earlierLines += c.split.Number()
	c.earlierBytes += c.split.Offset()
	c.start = at
	c.next = at.offset
	c.split.Reset(chunks{c})
}

// Copy writes count lines from first on to out, and returns their size. If there
// are not so many, the error is io.EOF.
func (c *Cursor) Copy(out io.Writer, first, count int64) (size int64, err error) {
	return c.CopyWithin(out, first, count, tree.End)
}

// CopyWithin is Copy for a caller that will want no line from end on, so that
// the file need not prepare them.
func (c *Cursor) CopyWithin(out io.Writer, first, count, end int64) (size int64, err error) {
	if err := c.seek(first, count, end); err != nil {
		return 0, err
	}
	before := c.split.Offset()
	_, err = c.split.Copy(out, count)
	return c.split.Offset() - before, err
}

func (c *Cursor) seek(line, count, end int64) error {
	gap := c.linesTo(line)
	reachable := c.start.from != nil && gap >= 0 && count <= c.start.end-line
	if reachable && gap == 0 {
		return nil
	}
	if reachable && (c.ReadOn || !c.isFar(gap)) {
		_, err := c.split.Skip(gap)
		return err
	}
	at, err := c.enter(line, end)
	if err != nil {
		return err
	}
	c.Resume(at)
	return nil
}

func (c *Cursor) isFar(gap int64) bool {
	bytes := concat.Multiply(gap, c.meanLine())
	if c.indexed {
		return bytes >= indexedJump
	}
	return bytes >= producedJump
}

// enter finds a line without reading those before it.
func (c *Cursor) enter(line, end int64) (Position, error) {
	if c.indexed {
		from, offset, err := concat.Seek(c.ctx, c.file, line)
		return Position{from: from, offset: offset, line: line, end: tree.End}, err
	}
	if lines := (concat.Range{First: line, End: end}); lines != concat.All {
		if slice := c.file.Slice(line, end); slice != nil {
			return Position{from: slice, line: line, end: end}, nil
		}
	}
	offset, err := c.file.LineStart(c.ctx, line)
	return Position{from: c.file, offset: offset, line: line, end: tree.End}, err
}

// chunks feeds a Cursor's Splitter.
type chunks struct{ *Cursor }

// Read aligns its chunks, so that none touches a block that is not needed yet.
func (c chunks) Read(p []byte) (int, error) {
	size := int64(len(p)) - c.next%int64(len(p))
	var plan tree.Plan
	if c.Goal > 0 {
		// Readahead past the goal may be evicted, and then has to be decoded again
		// from its checkpoint. So the estimate is low, and made afresh each time.
		ahead := concat.Multiply(max(c.linesTo(c.Goal), 0)/2, c.meanLine()) - goalMargin
		if ahead < 0 && c.start.from != c.file {
			// A join's offsets say nothing of its parts' blocks, so near the goal steps are short.
			size = min(size, shortStep)
		}
		plan.Sure = concat.Add(c.next, max(ahead, size))
		plan.Limit = plan.Sure
	}
	n, err := c.start.from.ReadAt(c.ctx, p[:size], c.next, plan)
	c.next += int64(n)
	return n, err
}

func (c *Cursor) linesTo(line int64) int64 { return line - c.start.line - c.split.Number() }

func (c *Cursor) meanLine() int64 {
	return (c.earlierBytes + c.split.Offset()) / max(c.earlierLines+c.split.Number(), 1)
}

// UnexpectedEnd is for the error from reading a line that was counted. Passed on
// as io.EOF, its absence would look like the end of a view.
func UnexpectedEnd(err error) error {
	if err == io.EOF {
		return fmt.Errorf("%w: the file has fewer lines than its index says", fault.ErrCorrupt)
	}
	return err
}
