package views

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/cursor"
	"dsfs/internal/engine"
	"dsfs/readers"
)

const (
	// subsetStep is the most lines that are copied between two chances of a checkpoint.
	subsetStep = 64
	// subsetMemory includes what a Subset needs to list its lines.
	subsetMemory = streamMemory + 1<<20
)

// Subset is a choice among the lines of a file, which are counted from 0. It is
// safe for concurrent use.
type Subset interface {
	// Len is how many lines are chosen.
	Len() int64
	// Line gives the n-th of them, for n < Len.
	Line(ctx context.Context, n int64) (int64, error)
	// Runs yields those within a range of the file's lines, in rising order.
	Runs(ctx context.Context, within concat.Range) iter.Seq2[concat.Range, error]
}

// Chooser makes the Subset of a file that has total lines, or gives
// fault.ErrWouldWait if that costs more than effort.
type Chooser func(ctx context.Context, effort tree.Effort, total int64) (Subset, error)

// Select gives a subset of parent's lines, in file order. It is counted, sliced
// and traced without reading parent. step names it in its ID, and others are the
// files that choose reads.
func Select(w engine.Workspace, parent tree.File, step string, choose Chooser, others ...tree.File) tree.File {
	s := &selected{workspace: w, parent: parent, name: "select", step: step, choose: choose, others: others}
	return s.file(concat.All)
}

// selected is what all the ranges of one Select share.
type selected struct {
	workspace engine.Workspace
	parent    tree.File
	name      string // for people
	step      string
	choose    Chooser
	others    []tree.File
	known     atomic.Pointer[choice]
}

// choice is what follows from the parent's number of lines.
type choice struct {
	Subset
	total    int64
	endsOpen bool // the parent's last line is chosen, and has no LF
}

// file gives a range of the chosen lines. A checkpoint's In is the parent's next
// line to consider.
func (s *selected) file(within concat.Range) tree.File {
	step := s.step
	if within != concat.All {
		step = fmt.Sprint(step, " ", within)
	}
	var others []tree.ID
	for _, other := range s.others {
		others = append(others, other.ID())
	}
	return s.workspace.Produce(engine.Producer{
		ID:     s.parent.ID().Then(step, others...),
		Info:   concat.ProducedInfo(s.parent, s.name),
		Inputs: append(tree.AsInputs(s.parent), tree.AsInputs(s.others...)...),
		Extent: knownLines(s.parent),
		Run:    func(ctx context.Context, job readers.Job) error { return s.run(ctx, within, job) },
		Totals: engine.Counted(func(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
			return s.count(ctx, effort, within)
		}),
		Trace: func(ctx context.Context, line int64) (tree.Origin, error) { return s.trace(ctx, within.First+line) },
		Slice: func(first, end int64) tree.File { return s.file(within.Sub(concat.Range{First: first, End: end})) },

		SliceOnlyCold: true,
	})
}

func (s *selected) choice(ctx context.Context, effort tree.Effort) (*choice, error) {
	if known := s.known.Load(); known != nil {
		return known, nil
	}
	total, newlines, err := tree.LinesOf(ctx, s.parent, effort)
	if err != nil {
		return nil, err
	}
	subset, err := s.choose(ctx, effort, total)
	if err != nil {
		return nil, err
	}
	c := &choice{Subset: subset, total: total}
	for _, err := range subset.Runs(ctx, concat.Range{First: newlines, End: total}) {
		if err != nil {
			return nil, err
		}
		c.endsOpen = true
	}
	s.known.CompareAndSwap(nil, c)
	return s.known.Load(), nil
}

func (s *selected) count(ctx context.Context, effort tree.Effort, within concat.Range) (lines, newlines int64, err error) {
	c, err := s.choice(ctx, effort)
	if err != nil {
		return 0, 0, err
	}
	ended := c.Len()
	if c.endsOpen {
		ended--
	}
	return within.UpTo(c.Len()).Len(), within.UpTo(ended).Len(), nil
}

func (s *selected) trace(ctx context.Context, n int64) (tree.Origin, error) {
	c, err := s.choice(ctx, tree.Wait)
	if err != nil {
		return tree.Origin{}, err
	}
	line, err := c.Line(ctx, n)
	if err != nil {
		return tree.Origin{}, err
	}
	return s.parent.Trace(ctx, line)
}

// source gives the parent's lines that hold a range of the chosen ones.
func (c *choice) source(ctx context.Context, within concat.Range) (source concat.Range, err error) {
	within = within.UpTo(c.Len())
	if within.Len() == 0 {
		return concat.Range{}, nil
	}
	source.End = c.total
	if within.First > 0 {
		if source.First, err = c.Line(ctx, within.First); err != nil {
			return source, err
		}
	}
	if within.End < c.Len() {
		source.End, err = c.Line(ctx, within.End-1)
		source.End++
	}
	return source, err
}

func (s *selected) run(ctx context.Context, within concat.Range, job readers.Job) error {
	c, err := s.choice(ctx, tree.Wait)
	if err != nil {
		return err
	}
	source, err := c.source(ctx, within)
	if err != nil {
		return err
	}
	if err := job.Reserve(subsetMemory); err != nil {
		return err
	}
	source.First = max(source.First, job.From.In)
	in, out := cursor.New(ctx, s.parent, chunkSize), concat.NewWriter(job)
	chosen := c.Runs(ctx, source)
	if sparse := c.Len() <= c.total/2; sparse {
		chosen = prefetchedRuns(ctx, s.parent, chosen)
	} else if source.End < c.total {
		in.Goal = source.End
	}
	for r, err := range chosen {
		if err != nil {
			return err
		}
		for line := r.First; line < r.End; line += subsetStep {
			if err := out.Resumable(line, nil); err != nil {
				return err
			}
			if _, err := in.CopyWithin(out, line, min(r.End-line, subsetStep), source.End); err != nil {
				return cursor.UnexpectedEnd(err)
			}
		}
	}
	return out.Flush()
}

// prefetchedRuns is cursor.Prefetched for the starts of runs.
func prefetchedRuns(ctx context.Context, f tree.File, chosen iter.Seq2[concat.Range, error]) iter.Seq2[concat.Range, error] {
	return func(yield func(concat.Range, error) bool) {
		var ends []int64 // of the runs that have been sought and not yielded
		var failure error
		starts := func(yield func(int64) bool) {
			for r, err := range chosen {
				failure = err
				ends = append(ends, r.End)
				if err != nil || !yield(r.First) {
					return
				}
			}
		}
		for first := range cursor.Prefetched(ctx, f, starts) {
			r := concat.Range{First: first, End: ends[0]}
			ends = slices.Delete(ends, 0, 1)
			if !yield(r, nil) {
				return
			}
		}
		if failure != nil {
			yield(concat.Range{}, failure)
		}
	}
}
