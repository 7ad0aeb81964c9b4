// Package subset shows only the lines of a file that a list names, or all but
// those: a manifest's `keep` and `drop`.
//
// The list is text with one number on each line, in any order. It is sorted once,
// into a compact form that is stored like an index. Binary search in that form
// gives the n-th line of the result, so the result is counted and sliced with none
// of the file read. For the sorted rows 1, 2 and 5, counted from 0:
//
//	entry          0  1  2
//	row            1  2  5
//	kept by drop   1  1  3   rows before it that are not listed: row - entry
//
// Line 2 of `drop` comes after the entries that have at most 2 such rows before
// them. There are two of those, so it is row 2 + 2.
package subset

import (
	"context"
	"fmt"
	"io"
	"iter"
	"sync/atomic"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/views"
	"dsfs/internal/engine"
)

// shortList is the size up to which sorting a list is no long scan.
const shortList = 1 << 20

// Mode says what happens to the lines that are listed.
type Mode string

// The modes, as a manifest names them.
const (
	Keep Mode = "keep"
	Drop Mode = "drop"
)

// Step names the mode in IDs, with its revision.
func (m Mode) Step() string { return string(m) + "/1" }

// Of gives the lines of parent that mode and the numbers in text choose, in the
// order of parent. It costs nothing.
func Of(w engine.Workspace, parent, text tree.File, mode Mode) tree.File {
	f := &file{workspace: w, parent: parent, text: text, mode: mode}
	f.File = views.Select(w, parent, mode.Step(), f.subset, text)
	return f
}

type file struct {
	tree.File
	workspace engine.Workspace
	parent    tree.File
	text      tree.File
	mode      Mode
	sorted    atomic.Pointer[list]
}

// list sorts the list, or gives fault.ErrWouldWait.
func (f *file) list(ctx context.Context, effort tree.Effort) (*list, error) {
	if l := f.sorted.Load(); l != nil {
		return l, nil
	}
	size, err := tree.SizeOf(ctx, f.text, min(effort, tree.PerFile))
	isShort := err == nil && size <= shortList // the sort meets any failure again
	if isShort && effort >= tree.PerFile {
		effort = tree.Wait
	}
	sorted, err := f.workspace.Materialize(ctx, effort, engine.Materialized{
		ID:     f.text.ID().Then(listStep),
		Info:   concat.ProducedInfo(f.text, "sorted rows"),
		Inputs: tree.AsInputs(f.text),
		Build:  func(ctx context.Context, out io.Writer) error { return sortList(ctx, f.workspace, f.text, out) },
	})
	if err != nil {
		return nil, err
	}
	l, err := openList(ctx, sorted)
	if err != nil {
		return nil, err
	}
	f.sorted.Store(l)
	return l, nil
}

// subset gives the chosen lines of a parent that has total lines.
func (f *file) subset(ctx context.Context, effort tree.Effort, total int64) (views.Subset, error) {
	l, err := f.list(ctx, effort)
	if err != nil {
		return nil, err
	}
	if l.last >= total {
		return nil, fmt.Errorf("%s: the list for `%s` has row %d, which is past the end: the last row of %s is %d",
			f.text.Info().Source, f.mode, l.last+1, f.parent.Info().Source, total)
	}
	if f.mode == Keep {
		return kept{l}, nil
	}
	return dropped{l, total}, nil
}

// Inputs includes the sorted list, so that `dsfs index` shares it.
func (f *file) Inputs() []tree.Bytes {
	if l := f.sorted.Load(); l != nil {
		return tree.AsInputs(f.File, l.file)
	}
	return tree.AsInputs(f.File)
}

// kept is the lines that a list names.
type kept struct{ *list }

func (k kept) Len() int64 { return k.count }

func (k kept) Line(ctx context.Context, n int64) (int64, error) {
	c, err := k.seek(ctx, func(e entry) bool { return e.index >= n })
	if err != nil {
		return 0, err
	}
	return c.entry().row, nil
}

func (k kept) Runs(ctx context.Context, within concat.Range) iter.Seq2[concat.Range, error] {
	return k.stretches(ctx, within, true)
}

// dropped is the lines that a list does not name.
type dropped struct {
	*list
	total int64
}

func (d dropped) Len() int64 { return d.total - d.count }

func (d dropped) Line(ctx context.Context, n int64) (int64, error) {
	c, err := d.seek(ctx, func(e entry) bool { return e.row-e.index > n })
	if err != nil {
		return 0, err
	}
	return n + c.entry().index, nil
}

func (d dropped) Runs(ctx context.Context, within concat.Range) iter.Seq2[concat.Range, error] {
	return d.stretches(ctx, within.UpTo(d.total), false)
}

// stretches yields the longest ranges of rows, in rising order, that are all listed
// or that are all not.
func (l *list) stretches(ctx context.Context, within concat.Range, listed bool) iter.Seq2[concat.Range, error] {
	return func(yield func(concat.Range, error) bool) {
		c, err := l.seek(ctx, func(e entry) bool { return e.row >= within.First })
		if err != nil {
			yield(concat.Range{}, err)
			return
		}
		for row := within.First; row < within.End; {
			gap := concat.Range{First: row, End: min(c.entry().row, within.End)}
			row, err = c.passListed(ctx, gap.End, within.End)
			if err != nil {
				yield(concat.Range{}, err)
				return
			}
			wanted := gap
			if listed {
				wanted = concat.Range{First: gap.End, End: row}
			}
			if wanted.Len() > 0 && !yield(wanted, nil) {
				return
			}
		}
	}
}
