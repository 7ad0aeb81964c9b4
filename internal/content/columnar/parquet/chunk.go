package parquet

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/content/columnar/column"
)

// window is how many levels are decoded at a time.
const window = 4096

// position is a page at which reading can start. In a version 1 page, the last
// of the rows before it may go on.
type position struct {
	offset     int64
	rowsBefore int64 // in its group
}

// chunkReader decodes one leaf's chunks, one after another, into a vector.
type chunkReader struct {
	input      *column.Input
	memory     *column.Memory
	leaf       *node
	footerAt   int64
	compressed *[]byte // shared by the readers of a group
	step       int     // how much of a large page is decompressed at a time; 0 for all

	chunk      chunk
	limit      int64      // the offset at which readahead stops
	budget     int        // bytes for one batch
	next       int64      // offset of the next page
	positions  []position // of the pages that have rows in the vector
	rowsRead   int64      // rows that began in the levels used so far
	levelsRead int64      // in the pages begun; negative if a seek has lost count

	pageSize         int64 // decoded
	pageLeft         int   // levels not yet decoded
	repRuns, defRuns runs
	reps, defs       []byte // decoded and not yet used
	values           values
	vector           vector
	dropped          column.Array // takes the values of rows that are passed over

	header, page, levelData, levelBuffer []byte
}

func newChunkReader(input *column.Input, memory *column.Memory, leaf *node, footerAt int64, compressed *[]byte) *chunkReader {
	return &chunkReader{
		input: input, memory: memory, leaf: leaf, footerAt: footerAt, compressed: compressed,
		values: values{memory: memory, leaf: leaf},
	}
}

func (c *chunkReader) start(chunk chunk) {
	c.chunk = chunk
	c.limit = chunk.End
	c.moveTo(position{offset: chunk.Start})
	c.leavePage()
	c.values.dictionary.loaded = false
	c.values.dictionary.data = c.values.dictionary.data[:0]
	c.vector.reset()
}

// leavePage forgets what is left of the current page.
func (c *chunkReader) leavePage() {
	c.pageLeft = 0
	c.pageSize = 0
	c.reps = nil
	c.defs = nil
	c.values.dropStream()
}

func (c *chunkReader) moveTo(p position) {
	c.next = p.offset
	c.rowsRead = p.rowsBefore
	c.levelsRead = p.rowsBefore
	c.positions = append(c.positions[:0], p)
	if c.leaf.rep > 0 && p.offset != c.chunk.Start {
		c.levelsRead = math.MinInt64
	}
}

// findPage moves as near to a row as it can without decoding: by the offset
// index, or else from header to header where those tell the rows.
func (c *chunkReader) findPage(ctx context.Context, row int64) error {
	if c.chunk.index.Size() > 0 {
		return c.findInIndex(ctx, row)
	}
	return c.findByHeaders(ctx, row)
}

func (c *chunkReader) findByHeaders(ctx context.Context, row int64) error {
	for c.leaf.rep == 0 {
		p, err := c.readHeader(ctx, c.next, false)
		if err != nil {
			return err
		}
		if c.rowsRead+int64(p.levels()) > row {
			break
		}
		c.moveTo(position{p.body.End, c.rowsRead + int64(p.levels())})
	}
	return nil
}

func (c *chunkReader) findInIndex(ctx context.Context, row int64) error {
	var data []byte
	var index format.OffsetIndex
	defer func() { c.memory.Free(int64(cap(data))) }()
	if err := column.Resize(c.memory, &data, int(c.chunk.index.Size())); err != nil {
		return err
	}
	if err := c.input.ReadExactly(ctx, data, c.chunk.index.Start); err != nil {
		return err
	}
	if _, err := decode(c.memory, data, &index); err != nil {
		return err
	}
	last := position{}
	endRow := c.chunk.values
	for i, p := range index.PageLocations {
		rises := p.Offset > last.offset && p.FirstRowIndex >= last.rowsBefore
		startsLate := i == 0 && p.FirstRowIndex != 0
		if !rises || startsLate || p.Offset >= c.chunk.End {
			return column.Corrupt("its offset index is out of order")
		}
		last = position{p.Offset, p.FirstRowIndex}
		if last.rowsBefore > row {
			endRow = min(endRow, last.rowsBefore)
		} else if last.rowsBefore > 0 {
			c.moveTo(last)
		}
	}
	if c.leaf.rep > 0 || c.rowsRead == 0 {
		return nil
	}
	// No checksum covers the index, and a wrong number in it would give other rows.
	p, err := c.readHeader(ctx, c.next, false)
	if err == nil && int64(p.levels()) != endRow-c.rowsRead {
		return column.Corrupt("its offset index does not agree with the page at %d", c.next)
	}
	return err
}

// advance passes over the rows before a later one, in the middle of a chunk.
func (c *chunkReader) advance(ctx context.Context, row int64) error {
	v := &c.vector
	if row < c.rowsRead {
		rows := v.rows - int(c.rowsRead-row)
		_, err := c.handOver(&c.dropped, c.span(v.reps, v.defs, rows), rows)
		return err
	}
	v.reset()
	// In a column with no lists, levels are rows.
	if inLaterPage := c.leaf.rep == 0 && row >= c.levelsRead; inLaterPage {
		c.leavePage()
		c.moveTo(position{c.next, c.levelsRead})
		if err := c.findByHeaders(ctx, row); err != nil {
			return err
		}
	}
	return c.skipTo(ctx, row)
}

// skipTo decodes and drops all that comes before a row.
func (c *chunkReader) skipTo(ctx context.Context, row int64) error {
	for {
		err := c.fill(ctx, int(min(row-c.rowsRead, 64*window)))
		c.vector.reset()
		if err != nil || c.rowsRead == row {
			return cmp.Or(err, ctx.Err())
		}
	}
}

// positionOf gives the last page that starts at or before a row, and forgets earlier ones.
func (c *chunkReader) positionOf(row int64) position {
	for len(c.positions) > 1 && c.positions[1].rowsBefore <= row {
		c.positions = c.positions[1:]
	}
	return c.positions[0]
}

// peek makes sure that there are decoded levels, unless the chunk has ended.
func (c *chunkReader) peek(ctx context.Context) (more bool, err error) {
	if len(c.defs) > 0 {
		return true, nil
	}
	if c.pageLeft == 0 {
		if more, err := c.nextPage(ctx); !more || err != nil {
			return false, err
		}
	}
	n := min(c.pageLeft, window)
	if err := column.Resize(c.memory, &c.levelBuffer, 2*n); err != nil {
		return false, err
	}
	c.pageLeft -= n
	c.defs = c.levelBuffer[:n]
	if c.leaf.def == 0 {
		clear(c.defs)
		return true, nil
	}
	if c.leaf.rep > 0 {
		c.reps = c.levelBuffer[n:]
		if err := expand(&c.repRuns, c.reps); err != nil {
			return false, err
		}
	}
	return true, expand(&c.defRuns, c.defs)
}

// fill decodes until the vector has so many whole rows, or has passed the
// budget with at least one.
func (c *chunkReader) fill(ctx context.Context, rows int) error {
	v := &c.vector
	for {
		if v.size() >= c.budget && v.rows > 0 {
			rows = min(rows, v.rows)
		}
		// In a list, only the start of the next row shows that a row is whole.
		lastIsWhole := v.rows == rows && c.leaf.rep == 0
		if v.rows > rows || lastIsWhole {
			return nil
		}
		if more, err := c.peek(ctx); err != nil {
			return err
		} else if !more && v.rows < rows {
			return column.Corrupt("it ends after %d rows, fewer than its row group has", c.rowsRead)
		}
		n := c.span(c.reps, c.defs, rows-v.rows)
		if n == 0 {
			return nil
		}
		if err := c.use(n); err != nil {
			return err
		}
	}
}

// span counts the levels before the start of the row after so many.
func (c *chunkReader) span(reps, defs []byte, rows int) int {
	if c.leaf.rep == 0 {
		return min(rows, len(defs))
	}
	return indexNth(reps, 0, rows)
}

// indexNth finds the occurrence of b that n others come before, or else gives len(s).
func indexNth(s []byte, b byte, n int) int {
	for i := range s {
		if s[i] == b {
			n--
			if n < 0 {
				return i
			}
		}
	}
	return len(s)
}

// use moves up to n decoded levels, and their values, to the vector.
func (c *chunkReader) use(n int) error {
	v := &c.vector
	if present := bytes.Count(c.defs[:n], []byte{c.leaf.def}); present > 0 {
		read, err := c.values.read(v, present, c.budget)
		if err != nil {
			return err
		}
		if read < present {
			n = indexNth(c.defs, c.leaf.def, read)
		}
	}
	if err := column.Grow(c.memory, &v.defs, n); err != nil {
		return err
	}
	v.defs = append(v.defs, c.defs[:n]...)
	c.defs = c.defs[n:]
	rows := n
	if c.leaf.rep > 0 {
		if err := column.Grow(c.memory, &v.reps, n); err != nil {
			return err
		}
		rows = bytes.Count(c.reps[:n], []byte{0})
		v.reps = append(v.reps, c.reps[:n]...)
		c.reps = c.reps[n:]
	}
	v.rows += rows
	c.rowsRead += int64(rows)
	return nil
}

// checkEnd makes sure that the chunk has no rows beyond its group's.
func (c *chunkReader) checkEnd(ctx context.Context) error {
	more, err := c.peek(ctx)
	if err != nil {
		return err
	}
	miscounted := c.levelsRead >= 0 && c.levelsRead != c.chunk.values
	if more || miscounted {
		return column.Corrupt("its pages do not hold the %d rows and %d values that the footer says", c.rowsRead, c.chunk.values)
	}
	return nil
}

// handOver moves the values of the vector's first n levels, which are so many
// rows, to a. It gives their number.
func (c *chunkReader) handOver(a *column.Array, n, rows int) (int, error) {
	v := &c.vector
	count := bytes.Count(v.defs[:n], []byte{c.leaf.def})
	size := count * c.leaf.width
	if c.leaf.width == 0 && count > 0 {
		size = int(v.ends[count-1])
		if err := cmp.Or(column.Resize(c.memory, &a.Starts, count), column.Resize(c.memory, &a.Ends, count)); err != nil {
			return 0, err
		}
		a.Starts[0] = 0
		copy(a.Starts[1:], v.ends)
		copy(a.Ends, v.ends)
		v.ends = slices.Delete(v.ends, 0, count)
		for i := range v.ends {
			v.ends[i] -= int32(size)
		}
	}
	// The two trade buffers, so that only what is left over is copied.
	a.Data, v.data = v.data, a.Data
	if err := column.Resize(c.memory, &v.data, len(a.Data)-size); err != nil {
		return 0, err
	}
	copy(v.data, a.Data[size:])
	v.reps = slices.Delete(v.reps, 0, min(n, len(v.reps)))
	v.defs = slices.Delete(v.defs, 0, n)
	v.rows -= rows
	return count, nil
}
