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
	// maxBatchRows ends a batch of rows that take next to no memory.
	maxBatchRows = 16 * window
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
	first, rows     int64 // the number of its first row in the file, and how many it has
	next, end       int64 // the rows still to read, counted from first
	chunks          []chunk
	stored, decoded int64
	state           []int64
	fetches         int64 // about what its first ranges cost to fetch

	readers *readers
}

func (g *group) Size() int64 { return g.decoded }

// firstRange gives what to fetch of a chunk before decoding it from off.
func (g *group) firstRange(c chunk, off int64) column.Range {
	if g.stored <= smallGroup {
		return c.Range
	}
	return column.Range{Start: off, End: min(off+firstFetch, c.End)}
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
	if g.next == 0 || g.stored <= smallGroup && g.decoded <= 4*smallGroup {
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
	r := g.readers
	b.First, b.State, b.Cost = g.first+g.next, b.State[:0], 0
	for _, c := range r.wanted {
		if p := c.positionOf(g.next); g.next > 0 {
			b.State = append(b.State, p.offset-c.chunk.Start, p.rowsBefore)
			b.Cost += int64(len(c.page) + len(c.values.dictionary.data))
		}
	}

	b.Rows = int(min(int64(r.batchRows), g.end-g.next))
	asked := b.Rows
	for _, c := range r.wanted {
		if err := c.fill(ctx, b.Rows); err != nil {
			return false, g.blame(c, err)
		}
		b.Rows = min(b.Rows, c.vector.rows)
	}
	// What one column decodes beyond the others is copied over to the next batch.
	if b.Rows < asked {
		r.batchRows = b.Rows
	} else if asked == r.batchRows {
		r.batchRows = min(asked+asked/2+1, maxBatchRows)
	}
	root := g.scan.file.root
	b.Root.Field = root.field
	if err := (assembler{g.scan.Memory, r.byLeaf, b.Rows}).children(root, &b.Root, b.Rows); err != nil {
		return false, fmt.Errorf("row group %d: %w", g.number, err)
	}
	if g.next += int64(b.Rows); g.next < g.end {
		return true, nil
	}
	for _, c := range r.wanted {
		if g.end == g.rows {
			if err := c.checkEnd(ctx); err != nil {
				return false, g.blame(c, err)
			}
		}
	}
	g.scan.pool(g).Put(r)
	return false, nil
}
