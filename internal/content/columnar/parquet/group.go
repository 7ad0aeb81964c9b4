package parquet

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/columnar/column"
)

const (
	// smallGroup is the most stored bytes that are fetched whole for any row in them.
	smallGroup = 4 << 20
	// firstFetch is how much of each chunk of a larger group is fetched at first.
	firstFetch = 1 << 20
	// longGap is the decoded bytes between two passing rows from which it is worth
	// looking for pages to leave out.
	longGap = 256 << 10
	// leastShare of a group counts however few rows pass, for its pages.
	leastShare = 0.25
	// firstBatchRows is tried before anything is known of the rows' sizes.
	firstBatchRows = 64
	// maxBatchRows ends a batch of rows that take next to no memory.
	maxBatchRows = 16 << 10
)

// readers holds the buffers for reading a group.
type readers struct {
	byLeaf     []*chunkReader // nil where not wanted
	wanted     []*chunkReader
	compressed []byte
	batchRows  int // how many rows to try for next
}

// group implements column.Group.
type group struct {
	scan            *scanner
	number          int64
	first, rows     int64          // the number of its first row in the file, and how many it has
	next, end       int64          // the rows still to read, counted from first
	passing         *column.RowSet // nil if all rows do
	share           float64        // of its decoded size that counts
	chunks          []chunk
	stored, decoded int64
	state           []int64
	fetches         int64 // about what its first ranges cost to fetch

	readers *readers
}

// Size counts less where few rows pass, since little text then has to wait for its turn.
func (g *group) Size() int64 { return int64(float64(g.decoded) * g.share) }

// firstRange gives what to fetch of a chunk before decoding it from off.
func (g *group) firstRange(c chunk, off int64) column.Range {
	if g.stored <= smallGroup {
		return c.Range
	}
	return column.Range{Start: off, End: min(off+firstFetch, max(g.estimateEnd(c), off+1), c.End)}
}

// estimateEnd guesses where in a chunk the last wanted row is. Reading goes on
// past there if it must, but with no readahead.
func (g *group) estimateEnd(c chunk) int64 {
	if g.end == g.rows {
		return c.End
	}
	return c.Start + int64(float64(c.Size())*float64(g.end)/float64(g.rows))
}

func (g *group) blame(c *chunkReader, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("row group %d, column %q: %w", g.number, c.leaf.path, err)
}

// open gets each column to the group's next row.
func (g *group) open(ctx context.Context) error {
	g.readers = g.scan.newReaders(g)
	wanted := g.readers.wanted
	for i, c := range wanted {
		c.start(g.chunks[i])
		c.limit = g.estimateEnd(c.chunk)
		// Half of a batch is shared evenly, since a dictionary hides the size of its column.
		share := float64(c.chunk.decoded)/float64(max(g.decoded, 1)) + 1/float64(len(wanted))
		c.budget = max(int(share*float64(g.scan.BatchSize)/2), min(g.scan.BatchSize, 512))
	}
	if err := g.findPages(ctx); err != nil {
		return err
	}
	var ranges []column.Range
	for _, c := range wanted {
		ranges = append(ranges, g.firstRange(c.chunk, c.next))
	}
	if err := g.scan.Input.Fetch(ctx, column.Coalesce(ranges)); err != nil || g.next == 0 {
		return err
	}
	for _, c := range wanted {
		if err := c.skipTo(ctx, g.next); err != nil {
			return g.blame(c, err)
		}
	}
	return nil
}

// findPages moves each column to the page that holds the next row, or to one before it.
func (g *group) findPages(ctx context.Context) error {
	wanted := g.readers.wanted
	if len(g.state) > 0 {
		if len(g.state) != 2*len(wanted) {
			return column.ErrCheckpoint
		}
		for i, c := range wanted {
			p := position{c.chunk.Start + g.state[2*i], g.state[2*i+1]}
			if p.offset < c.chunk.Start || p.offset >= c.chunk.End || p.rowsBefore < 0 || p.rowsBefore > g.next {
				return column.ErrCheckpoint
			}
			c.moveTo(p)
		}
		return nil
	}
	isSmall := g.stored <= smallGroup && g.decoded <= 4*smallGroup
	if g.next == 0 || isSmall {
		return nil
	}
	var searches errgroup.Group
	searches.SetLimit(column.Requests)
	for _, c := range wanted {
		searches.Go(func() (err error) {
			defer fault.Recover(&err)
			return g.blame(c, c.findPage(ctx, g.next))
		})
	}
	return searches.Wait()
}

func (g *group) Read(ctx context.Context, b *column.Batch) (more bool, err error) {
	if g.readers == nil {
		if err := g.open(ctx); err != nil {
			return false, err
		}
	}
	if err := g.passGap(ctx); err != nil {
		return false, err
	}
	g.describe(b)
	if b.Rows, err = g.fill(ctx); err != nil {
		return false, err
	}
	root := g.scan.file.root
	b.Root.Field = root.field
	if err := (assembler{g.scan.Memory, g.readers.byLeaf, b.Rows}).children(root, &b.Root, b.Rows); err != nil {
		return false, fmt.Errorf("row group %d: %w", g.number, err)
	}
	g.next += int64(b.Rows)
	if g.next < g.end {
		return true, nil
	}
	return false, g.close(ctx)
}

// passGap moves on to the next passing row, if that is far away.
func (g *group) passGap(ctx context.Context) error {
	if g.passing == nil {
		return nil
	}
	row := g.passing.Next(g.first+g.next) - g.first
	gap := float64(row-g.next) / float64(g.rows) * float64(g.decoded)
	if gap < min(longGap, float64(g.scan.BatchSize)) {
		return nil
	}
	for _, c := range g.readers.wanted {
		if err := c.advance(ctx, row); err != nil {
			return g.blame(c, err)
		}
	}
	g.next = row
	return nil
}

// describe says in b where its rows start, and how to get back there.
func (g *group) describe(b *column.Batch) {
	b.First = g.first + g.next
	b.Passing = g.passing
	b.State = b.State[:0]
	b.Cost = 0
	if g.next == 0 {
		return
	}
	for _, c := range g.readers.wanted {
		p := c.positionOf(g.next)
		b.State = append(b.State, p.offset-c.chunk.Start, p.rowsBefore)
		b.Cost += c.pageSize + int64(len(c.values.dictionary.data))
	}
}

// fill decodes a batch's worth of each column, and gives the rows that all have.
// What one column decodes beyond the others is copied over to the next batch.
func (g *group) fill(ctx context.Context) (int, error) {
	r := g.readers
	asked := int(min(int64(r.batchRows), g.end-g.next))
	rows := asked
	for _, c := range r.wanted {
		if err := c.fill(ctx, rows); err != nil {
			return 0, g.blame(c, err)
		}
		rows = min(rows, c.vector.rows)
	}
	if rows < asked {
		r.batchRows = rows
	} else if asked == r.batchRows {
		r.batchRows = min(asked+asked/2+1, maxBatchRows)
	}
	return rows, nil
}

// close checks the chunks that were read to their ends, and passes the buffers on.
func (g *group) close(ctx context.Context) error {
	if g.end == g.rows {
		for _, c := range g.readers.wanted {
			if err := c.checkEnd(ctx); err != nil {
				return g.blame(c, err)
			}
		}
	}
	g.scan.pool(g).Put(g.readers)
	return nil
}
