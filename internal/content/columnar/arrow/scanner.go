package arrow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"

	"dsfs/internal/content/columnar/column"
)

const (
	// smallBatch is the most stored bytes that are fetched whole for any row in them.
	smallBatch = 4 << 20
	// usualRatio is a guess at what compression saves.
	usualRatio = 4
	// maxBatchRows ends a batch of rows that take next to no memory.
	maxBatchRows = 16 << 10
)

// dictionary is the values of one field's indexes. Groups share it, so a delta makes a new one.
type dictionary struct {
	offset int64 // of its first message
	parts  []*column.Array
	ends   []int64 // of each part among the values
	size   int64   // of the parts in memory
}

// scanner implements column.Scanner.
type scanner struct {
	column.Scan
	walker       *walker
	dictionaries map[*node]dictionary // replaced, never changed
	loaders      column.Pool[loader]

	behind     int64 // stored bytes of the groups given out
	prefetched int64 // the offset up to which the file has been asked for
}

// Scan starts a scan of the fields that are Wanted in f.Schema. messages is
// what WriteMessages wrote, or nil; it only makes the start quicker.
func (f *File) Scan(ctx context.Context, scan column.Scan, messages *column.Layout) (column.Scanner, error) {
	s := &scanner{Scan: scan, walker: f.newWalker(scan.Input, scan.Memory), dictionaries: map[*node]dictionary{}}
	if messages == nil {
		return s, nil
	}
	return s, s.walker.skipTo(ctx, messages, scan.First)
}

func (s *scanner) Next(ctx context.Context) (column.Group, error) {
	w := s.walker
	for !s.Over(w.rows) {
		first := w.rows
		m, err := w.next(ctx)
		if m == nil {
			return nil, err
		}
		if m.kind != batchMessage {
			continue
		}
		g := &group{scan: s, offset: m.offset, first: first, compressed: m.codec != nil}
		var ranges []column.Range
		if g.columns, ranges, err = m.locate(w.file.root.children); err != nil {
			return nil, g.blame(err)
		}
		wanted, passing, err := s.Choose(ctx, column.Range{Start: first, End: w.rows})
		if err != nil {
			return nil, err
		}
		if wanted.Size() <= 0 {
			continue
		}
		g.next = wanted.Start - first
		g.end = wanted.End - first
		g.passing = passing
		g.ranges = column.Coalesce(ranges)
		for _, r := range g.ranges {
			g.stored += r.Size()
		}
		s.prefetch(ctx, m, g)
		err = s.updateDictionaries(ctx)
		g.dictionaries = s.dictionaries
		return g, err
	}
	return nil, nil
}

// prefetch asks for as much of the file as has been read, if most of it is
// wanted. It guesses from m where the last wanted row is.
func (s *scanner) prefetch(ctx context.Context, m *message, g *group) {
	batchesLeft := float64(s.End-s.walker.rows) / float64(m.rows)
	bytesLeft := max(batchesLeft*float64(m.body.Size()), 0)
	earned := min(s.behind, s.Input.Ahead)
	window := int64(min(float64(earned), bytesLeft))
	s.behind += g.stored

	mostlyWanted := g.stored > m.body.Size()/2
	runningLow := s.prefetched <= m.body.End+window/2
	if mostlyWanted && runningLow && window > 0 {
		from := max(s.prefetched, m.body.End)
		s.prefetched = m.body.End + window
		s.Input.Prefetch(ctx, []column.Range{{Start: from, End: s.prefetched}})
	}
}

// updateDictionaries loads the dictionary messages that the walker has passed,
// as far as wanted fields still use them.
func (s *scanner) updateDictionaries(ctx context.Context) error {
	shared := true
	replaced := false
	for _, n := range s.walker.file.dictionaries {
		d := s.dictionaries[n]
		offsets := s.walker.dictionaries[n.dictionary]
		if !n.field.Wanted || len(offsets) == 0 {
			continue
		}
		// Nested values may use a dictionary that has just been replaced.
		mayBeStale := replaced && len(n.values.children) > 0
		if d.offset != offsets[0] || mayBeStale {
			s.Memory.Free(d.size)
			d = dictionary{offset: offsets[0]}
			replaced = true
		} else if len(d.parts) == len(offsets) {
			continue
		}
		for _, offset := range offsets[len(d.parts):] {
			if err := s.extend(ctx, &d, n, offset); err != nil {
				return fmt.Errorf("the dictionary of %q at byte %d: %w", n.field.Name, offset, err)
			}
		}
		if shared {
			s.dictionaries = maps.Clone(s.dictionaries)
			shared = false
		}
		s.dictionaries[n] = d
	}
	return nil
}

// extend adds the values in the message at offset to d.
func (s *scanner) extend(ctx context.Context, d *dictionary, n *node, offset int64) error {
	m, err := s.walker.read(ctx, offset)
	if err != nil {
		return err
	}
	if m == nil {
		return errCut
	}
	stored, _, err := m.locate([]*node{n.values})
	if err != nil {
		return err
	}
	l := s.loader(s.dictionaries)
	part := &column.Array{Field: n.field}
	end := m.rows
	l.credit = math.MaxInt64
	if err := l.load(ctx, stored[0], part, 0, m.rows); err != nil {
		return err
	}
	s.release(l)
	if len(d.ends) > 0 {
		end += d.ends[len(d.ends)-1]
	}
	d.parts = append(d.parts, part)
	d.ends = append(d.ends, end)
	d.size += part.Size()
	return nil
}

func (s *scanner) loader(dictionaries map[*node]dictionary) *loader {
	l := s.loaders.Get()
	l.input = s.Input
	l.memory = s.Memory
	l.dictionaries = dictionaries
	return l
}

func (s *scanner) release(l *loader) {
	s.Memory.Free(l.decompressed)
	l.decompressed = 0
	s.loaders.Put(l)
}

// group is a record batch. It implements column.Group.
type group struct {
	scan         *scanner
	offset       int64
	first        int64          // the number of its first row in the file
	next, end    int64          // the rows still to read, counted from first
	passing      *column.RowSet // nil if all rows do
	columns      []*storedArray
	dictionaries map[*node]dictionary
	ranges       []column.Range
	stored       int64
	compressed   bool

	loader    *loader
	batchRows int64 // how many rows to try for next
}

func (g *group) Size() int64 {
	if g.compressed {
		return usualRatio * g.stored
	}
	return g.stored
}

func (g *group) blame(err error) error { return fmt.Errorf("the batch at byte %d: %w", g.offset, err) }

func (g *group) Read(ctx context.Context, b *column.Batch) (more bool, err error) {
	s := g.scan
	if g.loader == nil {
		g.loader = s.loader(g.dictionaries)
		g.batchRows = maxBatchRows
		if g.stored <= smallBatch {
			if err := s.Input.Fetch(ctx, g.ranges); err != nil {
				return false, err
			}
		}
	}
	if g.passing != nil {
		g.next = g.passing.Next(g.first+g.next) - g.first
	}
	b.Root.Field = s.walker.file.root.field
	b.First = g.first + g.next
	b.Passing = g.passing
	b.Cost = 0
	for _, d := range g.dictionaries {
		b.Cost += d.size
	}
	if g.next > 0 {
		b.Cost += g.loader.decompressed
	}
	rows, err := g.loadRows(ctx, &b.Root)
	if err != nil {
		return false, g.blame(err)
	}
	b.Rows = int(rows)
	g.next += rows
	if g.next == g.end {
		g.columns = nil
		s.release(g.loader)
	}
	return g.next < g.end, nil
}

// loadRows loads about as many of the next rows as fit in a batch, and at least one.
// It finds how many by halving and doubling.
func (g *group) loadRows(ctx context.Context, root *column.Array) (int64, error) {
	l := g.loader
	allowed := int64(g.scan.BatchSize + 64*len(g.columns))
	for {
		rows := min(g.batchRows, g.end-g.next)
		l.credit = allowed
		if rows == 1 {
			l.credit = math.MaxInt64
		}
		err := l.children(ctx, g.columns, root, g.next, rows)
		if errors.Is(err, errTooMuch) {
			g.batchRows = rows / 2
			continue
		}
		if muchRoomLeft := l.credit > allowed*2/3; muchRoomLeft {
			g.batchRows = min(2*g.batchRows, maxBatchRows)
		}
		return rows, err
	}
}
