package arrow

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"dsfs/internal/content/columnar/column"
)

// children loads the same slots of each wanted child.
func (l *loader) children(ctx context.Context, children []*storedArray, a *column.Array, first, n int64) error {
	for i, child := range children {
		if child.field.Wanted {
			if err := l.load(ctx, child, a.Child(i), first, n); err != nil {
				return err
			}
		}
	}
	return nil
}

// load fills a with n of the slots of s.
func (l *loader) load(ctx context.Context, s *storedArray, a *column.Array, first, n int64) error {
	if first < 0 || n < 0 || n > s.length-first {
		return errBounds
	}
	if err := l.spend(n); err != nil {
		return err
	}
	if err := l.validity(ctx, s, a, first, n); err != nil {
		return err
	}
	a.Data = a.Data[:0]
	switch s.storage {
	case nulls:
		return nil
	case bits:
		return l.booleans(ctx, s, a, first, n)
	case structure:
		return l.children(ctx, s.children, a, first, n)
	case fixed:
		if s.width > 0 {
			return l.append(ctx, &a.Data, s.buffers[0], first, n, s.width)
		}
	}
	if err := l.spend(8 * n); err != nil {
		return err
	}
	if err := cmp.Or(column.Resize(l.memory, &a.Starts, int(n)), column.Resize(l.memory, &a.Ends, int(n))); err != nil {
		return err
	}
	clear(a.Starts)
	clear(a.Ends)
	switch s.storage {
	case binary, list:
		return l.byOffsets(ctx, s, a, first, n)
	case binaryView:
		return l.binaryViews(ctx, s, a, first, n)
	case listView:
		return l.listViews(ctx, s, a, first, n)
	case fixedList:
		return l.fixedLists(ctx, s, a, first, n)
	case sparseUnion, denseUnion:
		return l.union(ctx, s, a, first, n)
	case runEnds:
		return l.runs(ctx, s, a, first, n)
	case indexes:
		return l.indexes(ctx, s, a, first, n)
	}
	return nil
}

func (l *loader) validity(ctx context.Context, s *storedArray, a *column.Array, first, n int64) error {
	a.Index = a.Index[:0]
	if s.nulls == 0 || s.validity == nil {
		return nil
	}
	valid, err := l.bitmap(ctx, s.validity, first, n)
	if err != nil {
		return err
	}
	if err := column.Resize(l.memory, &a.Index, int(n)); err != nil {
		return err
	}
	for i := range a.Index {
		a.Index[i] = int32(i) | (int32(valid.at(i)) - 1) // i, or -1 for null, with no branch
	}
	return nil
}

// isNull tells the slots whose offsets and indexes may be anything.
func isNull(a *column.Array, i int) bool { return len(a.Index) > 0 && a.Index[i] < 0 }

func (l *loader) booleans(ctx context.Context, s *storedArray, a *column.Array, first, n int64) error {
	values, err := l.bitmap(ctx, s.buffers[0], first, n)
	if err != nil {
		return err
	}
	if err := column.Resize(l.memory, &a.Data, int(n)); err != nil {
		return err
	}
	for i := range a.Data {
		a.Data[i] = values.at(i)
	}
	return nil
}

// byOffsets loads strings or lists. The bounds may overflow only where what
// they bound is then refused for its size.
func (l *loader) byOffsets(ctx context.Context, s *storedArray, a *column.Array, first, n int64) error {
	var start, end int64
	if n > 0 {
		offsets, err := l.numbers(ctx, 0, s.buffers[0], first, n+1, s.width)
		if err != nil {
			return err
		}
		start = offsets.at(0)
		end = offsets.at(0)
		for i := range a.Starts {
			next := offsets.at(i + 1)
			if next < end {
				return errBounds
			}
			a.Starts[i] = int32(end - start)
			a.Ends[i] = int32(next - start)
			end = next
		}
	}
	if s.storage == list {
		return l.children(ctx, s.children, a, start, end-start)
	}
	return l.append(ctx, &a.Data, s.buffers[1], start, end-start, 1)
}

func (l *loader) fixedLists(ctx context.Context, s *storedArray, a *column.Array, first, n int64) error {
	size := int64(s.width)
	if size > 0 && s.length > s.children[0].length/size {
		return errBounds
	}
	for i := range a.Starts {
		a.Starts[i] = int32(i * s.width)
		a.Ends[i] = int32((i + 1) * s.width)
	}
	return l.children(ctx, s.children, a, first*size, n*size)
}

// binaryViews loads strings that each have a view: a size, and then either the
// bytes themselves or a prefix, the number of a buffer and an offset in that.
func (l *loader) binaryViews(ctx context.Context, s *storedArray, a *column.Array, first, n int64) error {
	const viewSize, longestInline = 16, 12
	views, err := l.numbers(ctx, 0, s.buffers[0], first, n, viewSize)
	if err != nil {
		return err
	}
	// Values that follow one another in a buffer are read together.
	var pending column.Range
	var from *buffer
	flush := func() error { return l.append(ctx, &a.Data, from, pending.Start, pending.Size(), 1) }
	for i := range a.Starts {
		view := views.bytes(i)
		size := int64(column.Unsigned(view[:4]))
		number := column.Unsigned(view[8:12])
		start := int64(column.Unsigned(view[12:]))
		if size <= longestInline || isNull(a, i) {
			continue
		}
		if number >= uint64(len(s.buffers)-1) {
			return errBounds
		}
		if b := s.buffers[1+number]; b != from || start != pending.End {
			if err := flush(); err != nil {
				return err
			}
			from = b
			pending = column.Range{Start: start, End: start}
		}
		a.Starts[i] = int32(int64(len(a.Data)) + pending.Size())
		a.Ends[i] = a.Starts[i] + int32(size)
		pending.End += size
	}
	if err := flush(); err != nil {
		return err
	}
	for i := range a.Starts {
		view := views.bytes(i)
		if size := column.Unsigned(view[:4]); size <= longestInline {
			if err := column.Grow(l.memory, &a.Data, int(size)); err != nil {
				return err
			}
			a.Starts[i] = int32(len(a.Data))
			a.Data = append(a.Data, view[4:4+size]...)
			a.Ends[i] = int32(len(a.Data))
		}
	}
	return nil
}

// extent is the least range that covers those added to it.
type extent struct{ column.Range }

func (e *extent) add(start, end int64) {
	if e.End == 0 {
		e.Start = start
	}
	e.Start = min(e.Start, start)
	e.End = max(e.End, end)
}

func (l *loader) listViews(ctx context.Context, s *storedArray, a *column.Array, first, n int64) error {
	starts, err := l.numbers(ctx, 0, s.buffers[0], first, n, s.width)
	if err != nil {
		return err
	}
	sizes, err := l.numbers(ctx, 1, s.buffers[1], first, n, s.width)
	if err != nil {
		return err
	}
	var items extent
	for i := range a.Starts {
		if start, size := starts.at(i), sizes.at(i); size != 0 && !isNull(a, i) {
			if start < 0 || size < 0 || size > s.children[0].length-start {
				return errBounds
			}
			items.add(start, start+size)
		}
	}
	for i := range a.Starts {
		if !isNull(a, i) {
			a.Starts[i] = int32(starts.at(i) - items.Start)
			a.Ends[i] = a.Starts[i] + int32(sizes.at(i))
		}
	}
	return l.children(ctx, s.children, a, items.Start, items.Size())
}

func (l *loader) union(ctx context.Context, s *storedArray, a *column.Array, first, n int64) error {
	codes, err := l.numbers(ctx, 0, s.buffers[0], first, n, 1)
	if err != nil {
		return err
	}
	slot := func(i int) int64 { return first + int64(i) }
	if s.storage == denseUnion {
		offsets, err := l.numbers(ctx, 1, s.buffers[1], first, n, 4)
		if err != nil {
			return err
		}
		slot = offsets.at
	}
	used := make([]extent, len(s.children))
	for i := range a.Ends {
		member, ok := s.members[codes.at(i)]
		if !ok || slot(i) < 0 {
			return errBounds
		}
		a.Ends[i] = member
		used[member].add(slot(i), slot(i)+1)
	}
	for i, member := range a.Ends {
		a.Starts[i] = int32(slot(i) - used[member].Start)
	}
	for i, child := range s.children {
		if err := l.load(ctx, child, a.Child(i), used[i].Start, used[i].Size()); err != nil {
			return err
		}
	}
	a.Sources = a.Children
	return nil
}

// checkRunEnds makes sure, once, that they rise. A search among others would
// give values that depend on the row at which reading began.
func (l *loader) checkRunEnds(ctx context.Context, stored *storedArray) error {
	if stored.rises {
		return nil
	}
	const atOnce = 4096
	var last int64
	for first := int64(0); first < stored.length; first += atOnce {
		n := min(atOnce, stored.length-first)
		ends, err := l.numbers(ctx, 0, stored.buffers[0], first, n, stored.width)
		if err != nil {
			return err
		}
		for i := range int(n) {
			if ends.at(i) <= last {
				return column.Corrupt("the ends of a column's runs are out of order")
			}
			last = ends.at(i)
		}
	}
	stored.rises = true
	return nil
}

// findRun gives the number of the run that holds a slot.
func (l *loader) findRun(ctx context.Context, ends *storedArray, slot int64) (int64, error) {
	// The check and the search keep nothing, so they cost the batch nothing.
	credit := l.credit
	defer func() { l.credit = credit }()
	l.credit = math.MaxInt64

	err := l.checkRunEnds(ctx, ends)
	run := sort.Search(int(ends.length), func(i int) bool {
		if err != nil {
			return true
		}
		var end numbers
		end, err = l.numbers(ctx, 0, ends.buffers[0], int64(i), 1, ends.width)
		return err != nil || end.at(0) > slot
	})
	return int64(run), err
}

// runs loads run-end encoded slots. Each points to its run's value.
func (l *loader) runs(ctx context.Context, s *storedArray, a *column.Array, first, n int64) error {
	stored := s.children[0]
	firstRun, err := l.findRun(ctx, stored, first)
	if err != nil {
		return err
	}
	count := min(n, stored.length-firstRun)
	ends, err := l.numbers(ctx, 0, stored.buffers[0], firstRun, count, stored.width)
	if err != nil {
		return err
	}
	run := 0
	for i := range a.Starts {
		for int64(run) < count && ends.at(run) <= first+int64(i) {
			run++
		}
		if int64(run) == count {
			return errBounds
		}
		a.Starts[i] = int32(run)
	}
	if a.Sources == nil {
		a.Children = []*column.Array{{Field: a.Field}}
		a.Sources = a.Children
	}
	return l.load(ctx, s.children[1], a.Sources[0], firstRun, min(int64(run+1), count))
}

// indexes loads slots that point into the parts of a dictionary.
func (l *loader) indexes(ctx context.Context, s *storedArray, a *column.Array, first, n int64) error {
	indexes, err := l.numbers(ctx, 0, s.buffers[0], first, n, s.width)
	if err != nil {
		return err
	}
	d := l.dictionaries[s.node]
	a.Sources = d.parts
	for i := range a.Starts {
		if isNull(a, i) {
			continue
		}
		index := indexes.at(i)
		if !s.signed {
			index = int64(column.Unsigned(indexes.bytes(i)))
		}
		part, _ := slices.BinarySearch(d.ends, index+1)
		if index < 0 || index > column.MaxRows || part == len(d.ends) {
			return column.Corrupt("the column %q refers to entry %d, which its dictionary lacks", s.field.Name, index)
		}
		if part > 0 {
			index -= d.ends[part-1]
		}
		a.Starts[i] = int32(index)
		a.Ends[i] = int32(part)
	}
	return nil
}
