// Package concat makes files out of ranges of other files' lines: a range of one
// file (Slice), and several files end to end (Files.Join, Sequence, WithTop).
//
// These files store nothing, and are never scanned or indexed. Their totals are
// sums over their inputs' totals, and a read is a read of an input.
//
// Take a join of three files that have 100, 200 and 300 lines, and its slice from
// line 250 up to line 350. To find where the slice starts, it adds up line counts,
// which an index gives with no data: line 250 is line 150 of the second file. The
// slice is then made of two runs, the last 50 lines of the second file and the
// first 50 of the third. Its offsets come from adding up the sizes of those runs
// alone, so the first file is never read or measured.
//
// Making a file here reads nothing. Boundaries are found when first needed, with
// the caller's context and effort, and only successes are remembered. No lock is
// held across a wait: callers that race do the same cheap work twice.
package concat

import (
	"context"
	"fmt"

	"dsfs/internal/base/tree"
)

// Slice gives the lines of f from first up to end, at no cost. Both may lie past
// the last line.
func Slice(f tree.File, first, end int64) tree.File { return Range{first, end}.Of(f) }

// Of is Slice for a Range.
func (r Range) Of(f tree.File) tree.File {
	if r == All {
		return f
	}
	if sliced := f.Slice(r.First, r.End); sliced != nil {
		return sliced
	}
	return &section{parent: f, lines: r}
}

// Seek gives a file and an offset from which the bytes are those of f from the
// start of a line. Unlike LineStart, it needs no sizes of a join's earlier parts.
func Seek(ctx context.Context, f tree.File, line int64) (tree.File, int64, error) {
	joined, err := asJoined(ctx, f)
	if err != nil {
		return nil, 0, err
	}
	if joined != nil {
		return Slice(joined, line, tree.End), 0, nil
	}
	off, err := f.LineStart(ctx, line)
	return f, off, err
}

// SizeOf gives the size of some lines of f. Of a join, it needs only the parts
// that hold them.
func SizeOf(ctx context.Context, f tree.File, lines Range) (int64, error) {
	joined, err := asJoined(ctx, f)
	if err != nil {
		return 0, err
	}
	if joined != nil {
		return tree.Size(ctx, lines.Of(joined))
	}
	return tree.Size(ctx, &section{parent: f, lines: lines})
}

// asJoined gives the joined range that f stands for, if there is one.
func asJoined(ctx context.Context, f tree.File) (*joinedRange, error) {
	switch f := f.(type) {
	case *joinedRange:
		return f, nil
	case topped:
		return f.joinedRange, nil
	case *deferred:
		found, err := f.resolve(ctx, tree.Wait)
		if err != nil {
			return nil, err
		}
		return asJoined(ctx, found)
	}
	return nil, nil
}

// Sequence gives count slices of parent end to end. step names the result in
// its ID.
func Sequence(parent tree.File, step string, count int, slice func(i int) tree.File) tree.File {
	return sequence(parent.ID().Then(step), parent, count, slice)
}

func sequence(id tree.ID, like tree.File, count int, file func(i int) tree.File) *joinedRange {
	l := newList(id, count, func(_ context.Context, _ tree.Effort, i int) (*part, error) {
		f := file(i)
		return &part{number: i, opened: f, content: f}, nil
	})
	l.like = like
	return newJoinedRange(l, All)
}

// WithTop gives top followed by body. top has so many lines, or else body has none.
// A header above a view of a table's rows is such a file.
func WithTop(top tree.File, lines int64, body tree.File) tree.File {
	if lines == 0 {
		return body
	}
	step := "header/1"
	if lines > 1 {
		step += fmt.Sprint(" ", lines)
	}
	files := []tree.File{top, body}
	both := sequence(body.ID().Then(step, top.ID()), body, len(files), func(i int) tree.File { return files[i] })
	return topped{joinedRange: both, top: top, topLines: lines, body: body}
}

// topped can be sliced with no counting, since the lines of its first part are known.
type topped struct {
	*joinedRange
	top, body tree.File
	topLines  int64
}

func (t topped) Inputs() []tree.Bytes { return tree.AsInputs(t.top, t.body) }

func (t topped) Slice(first, end int64) tree.File {
	ofTop := Range{first, end}.UpTo(t.topLines)
	ofBody := Range{first, end}.after(t.topLines)
	top := t.top
	if ofTop.Len() < t.topLines {
		top = ofTop.Of(top)
	}
	if ofBody.Len() == 0 {
		return top
	}
	return WithTop(top, ofTop.Len(), ofBody.Of(t.body))
}
