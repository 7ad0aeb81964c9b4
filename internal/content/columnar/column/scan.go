package column

import "context"

// Batch is a run of decoded rows. Reading into it again reuses its memory.
type Batch struct {
	Root  Array
	First int64 // the number of its first row in the file
	Rows  int
	// Passing has the rows that the Scan's Filter chose. It is nil if there is none.
	Passing *RowSet
	// State lets a Scan that starts at First get there quickly.
	State []int64
	// Cost is how many bytes such a Scan has to decode before it gives a row.
	Cost int64
}

// Next gives the first passing row of the batch that is not before row, or else Rows.
func (b *Batch) Next(row int) int {
	if b.Passing == nil {
		return row
	}
	return int(min(b.Passing.Next(b.First+int64(row))-b.First, int64(b.Rows)))
}

// Column gives the array that has a slot for each row's value at a path, or nil
// if the path is not to a top-level column.
func (b *Batch) Column(path *Path) *Array {
	if len(path.Steps) != 1 || path.Rest != "" {
		return nil
	}
	return b.Root.Children[path.Steps[0]]
}

// At gives a row's value at a path's Steps. The array is nil if that is null.
// It is not found if a struct on the way to it is null.
func (b *Batch) At(row int, path *Path) (a *Array, i int, found bool) {
	if path.Constant != nil {
		a, i = path.Constant.Value(0)
		return a, i, !path.absent
	}
	a = &b.Root
	i = row
	for _, step := range path.Steps {
		if a == nil {
			return nil, 0, false
		}
		a, i = a.Children[step].Value(i)
	}
	return a, i, true
}

// Scan asks for the Wanted fields of the rows from First up to End.
type Scan struct {
	First, End int64
	State      []int64 // of the batch that began at First, or nil; untrusted
	BatchSize  int     // roughly the bytes that a batch should hold
	LargeGroup int64   // a group of a greater Size is read by itself
	Input      *Input
	Memory     *Memory

	// Filter, if not nil, chooses among the rows. A batch may hold others too.
	Filter Filter
	// RulesOut, if not nil, says that a group is not needed, by the statistics of
	// a wanted field that is in no list.
	RulesOut func(*Field, Statistics) bool
}

// Over reports whether the scan wants nothing from this row on.
func (s *Scan) Over(row int64) bool {
	return row >= s.End || (s.Filter != nil && s.Filter.Exhausted())
}

// Choose gives the part of a group's rows that has to be read, which may be
// empty, and the set for its batches' Passing.
func (s *Scan) Choose(ctx context.Context, group Range) (Range, *RowSet, error) {
	rows := Range{max(group.Start, s.First), min(group.End, s.End)}
	if s.Filter == nil || rows.Size() <= 0 {
		return rows, nil, nil
	}
	passing, err := s.Filter.Passing(ctx, rows)
	if err != nil {
		return Range{}, nil, err
	}
	return passing.Span(), passing, nil
}

// Scanner gives a file's row groups in order.
type Scanner interface {
	// Next gives the next group that has wanted rows, or nil after the last.
	Next(ctx context.Context) (Group, error)
}

// Group is a Parquet row group or an Arrow record batch. Different groups may
// be read at the same time.
type Group interface {
	// Size estimates the decoded bytes of its wanted fields.
	Size() int64
	// Read decodes the next rows into b. With the last of them more is false,
	// and the group's memory passes to a later group.
	Read(ctx context.Context, b *Batch) (more bool, err error)
}

// Batches reads the groups of a scanner one after another.
type Batches struct {
	Scanner Scanner
	Batch   Batch
	group   Group // nil between groups
}

// Next reads into Batch, and reports whether there was anything left.
func (b *Batches) Next(ctx context.Context) (bool, error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	if b.group == nil {
		group, err := b.Scanner.Next(ctx)
		if group == nil || err != nil {
			return false, err
		}
		b.group = group
	}
	more, err := b.group.Read(ctx, &b.Batch)
	if !more {
		b.group = nil
	}
	return err == nil, err
}
