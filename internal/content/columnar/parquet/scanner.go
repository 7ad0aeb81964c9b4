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
	for len(s.planned) == 0 {
		if s.number >= s.file.groups {
			return nil, nil
		}
		if _, err := s.plan(ctx); err != nil {
			return nil, err
		}
	}
	g := s.planned[0]
	s.planned = s.planned[1:]
	s.ahead -= g.fetches
	if err := s.prefetch(ctx); err != nil {
		return nil, err
	}
	s.behind += g.fetches
	return g, nil
}

// prefetch plans further groups, and gets their first ranges on their way.
func (s *scanner) prefetch(ctx context.Context) error {
	window := min(s.behind, s.Input.Ahead)
	// Topping up only at half lets the ranges of small groups share requests.
	if s.ahead > window/2 || len(s.planned) > maxPlanned/2 {
		return nil
	}
	var all []column.Range
	// It takes at least a block to find that a group has no passing row.
	var searched int64
	for s.ahead+searched < window && len(s.planned) < maxPlanned && s.number < s.file.groups {
		ranges, err := s.plan(ctx)
		if err != nil {
			return err
		}
		if len(ranges) == 0 {
			searched += column.BlockSize
		}
		all = append(all, ranges...)
	}
	s.Input.Prefetch(ctx, column.Coalesce(all))
	return nil
}

// plan looks at the next group. If that has wanted rows, it adds it to those
// planned, and gives the ranges that reading it starts with.
func (s *scanner) plan(ctx context.Context) ([]column.Range, error) {
	number := s.number
	s.number++
	rows, err := s.file.groupRows(ctx, number)
	if err != nil {
		return nil, err
	}
	if s.Over(rows.Start) {
		s.number = s.file.groups
		return nil, nil
	}
	wanted, passing, err := s.Choose(ctx, rows)
	if err != nil || wanted.Size() <= 0 {
		return nil, err
	}
	records, err := s.file.records(ctx, number, s.leaves)
	if err != nil || s.ruledOut(records) {
		return nil, err
	}

	g := &group{
		scan: s, number: number, first: rows.Start, rows: rows.Size(),
		next: wanted.Start - rows.Start, end: wanted.End - rows.Start, passing: passing, share: 1,
	}
	if passing != nil {
		g.share = max(float64(passing.Count())/float64(g.rows), leastShare)
	}
	if rows.Start < s.First {
		g.state = s.State
	}
	for _, record := range records {
		c := chunkOf(record)
		g.chunks = append(g.chunks, c)
		g.stored += c.Size()
		g.decoded += c.decoded
	}
	var ranges []column.Range
	for _, c := range g.chunks {
		r := g.firstRange(c, c.Start)
		g.fetches += r.Size() + min(max(r.Start-s.lastEnd, 0), column.BlockSize)
		ranges = append(ranges, r)
		s.lastEnd = r.End
	}
	s.planned = append(s.planned, g)
	s.ahead += g.fetches
	return ranges, nil
}

func (s *scanner) ruledOut(records [][]byte) bool {
	if s.RulesOut == nil {
		return false
	}
	for i, leaf := range s.leaves {
		if leaf.rep == 0 && s.RulesOut(leaf.field, statisticsOf(records[i])) {
			return true
		}
	}
	return false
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
	r.byLeaf = make([]*chunkReader, len(s.file.leaves))
	r.batchRows = firstBatchRows
	for _, leaf := range s.leaves {
		c := newChunkReader(s.Input, s.Memory, leaf, s.file.footerAt, &r.compressed)
		c.step = s.BatchSize
		r.byLeaf[leaf.number] = c
		r.wanted = append(r.wanted, c)
	}
	return r
}
