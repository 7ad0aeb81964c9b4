package parquet

import (
	"context"

	"dsfs/internal/content/columnar/column"
)

// maxPlanned bounds how many groups are prefetched, however small they are.
const maxPlanned = 4096

// scanner implements column.Scanner. It prefetches the wanted chunks of as many
// groups as it has given out, since the engine cannot guess scattered ranges.
type scanner struct {
	column.Scan
	file   *File
	leaves []*node // those that are wanted

	number  int64    // of the next group to plan
	planned []*group // not yet given out
	lastEnd int64    // of the ranges planned so far
	ahead   int64    // bytes to fetch for the planned groups
	behind  int64    // the same for the groups given out

	// Large groups are read one at a time, so their buffers exist only once.
	small, large column.Pool[readers]
}

// Scan starts a scan of the fields that are Wanted in f.Schema.
func (f *File) Scan(ctx context.Context, scan column.Scan) (column.Scanner, error) {
	s := &scanner{Scan: scan, file: f}
	for _, leaf := range f.leaves {
		if leaf.field.Wanted {
			s.leaves = append(s.leaves, leaf)
		}
	}
	var err error
	s.number, err = f.layout.Search(ctx, f.rowsAt, f.groups, 1, scan.First)
	return s, err
}

func (s *scanner) Next(ctx context.Context) (column.Group, error) {
	if len(s.planned) == 0 {
		if _, err := s.plan(ctx); err != nil || len(s.planned) == 0 {
			return nil, err
		}
	}
	g := s.planned[0]
	s.planned, s.ahead = s.planned[1:], s.ahead-g.fetches

	// Topping up only at half lets the ranges of small groups share requests.
	if window := min(s.behind, s.Input.Ahead); s.ahead <= window/2 && len(s.planned) <= maxPlanned/2 {
		var all []column.Range
		for s.ahead < window && len(s.planned) < maxPlanned && s.number < s.file.groups {
			ranges, err := s.plan(ctx)
			if err != nil {
				return nil, err
			}
			all = append(all, ranges...)
		}
		s.Input.Prefetch(ctx, column.Coalesce(all))
	}
	s.behind += g.fetches
	return g, nil
}

// plan adds the next group that has wanted rows, if any, and gives the ranges
// that reading it starts with.
func (s *scanner) plan(ctx context.Context) ([]column.Range, error) {
	f := s.file
	for ; s.number < f.groups; s.number++ {
		bounds, err := f.layout.Numbers(ctx, f.rowsAt+8*s.number, 2)
		if err != nil {
			return nil, err
		} else if bounds[0] >= s.End {
			break
		}
		g := &group{scan: s, number: s.number, first: bounds[0], rows: bounds[1] - bounds[0]}
		if g.next, g.end = max(s.First-g.first, 0), min(s.End-g.first, g.rows); g.next < g.end {
			s.number++
			return s.locate(ctx, g)
		}
	}
	s.number = f.groups
	return nil, nil
}

func (s *scanner) locate(ctx context.Context, g *group) ([]column.Range, error) {
	size := chunkNumbers * int64(len(s.file.leaves))
	numbers, err := s.file.layout.Numbers(ctx, s.file.chunksAt+8*size*g.number, size)
	if err != nil {
		return nil, err
	}
	for _, leaf := range s.leaves {
		c := chunkOf(numbers[chunkNumbers*leaf.number:])
		g.chunks, g.stored, g.decoded = append(g.chunks, c), g.stored+c.Size(), g.decoded+c.decoded
	}
	if g.next > 0 {
		g.state = s.State
	}
	var ranges []column.Range
	for _, c := range g.chunks {
		r := g.firstRange(c, c.Start)
		g.fetches += r.Size() + min(max(r.Start-s.lastEnd, 0), column.BlockSize)
		ranges, s.lastEnd = append(ranges, r), r.End
	}
	s.planned, s.ahead = append(s.planned, g), s.ahead+g.fetches
	return ranges, nil
}

func (s *scanner) pool(g *group) *column.Pool[readers] {
	if g.Size() > s.LargeGroup {
		return &s.large
	}
	return &s.small
}

func (s *scanner) newReaders(g *group) *readers {
	r := s.pool(g).Get()
	if r.byLeaf != nil {
		return r
	}
	r.byLeaf, r.batchRows = make([]*chunkReader, len(s.file.leaves)), 64
	for _, leaf := range s.leaves {
		c := &chunkReader{input: s.Input, memory: s.Memory, leaf: leaf, footerAt: s.file.footerAt, compressed: &r.compressed}
		c.values.memory, c.values.leaf = s.Memory, leaf
		r.byLeaf[leaf.number], r.wanted = c, append(r.wanted, c)
	}
	return r
}
