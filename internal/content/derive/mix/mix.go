// Package mix draws the lines of several files into one, in given proportions.
//
// The order is arithmetic, in two parts. An alternation says which input fills
// each place. Each input then gives its lines in passes, and a pass is an
// ordinary @shuffle of it under a seed of its own. With two inputs weighted 2
// and 1, of which the first has three lines:
//
//	place           0  1  2  3  4  5
//	input           a  b  a  a  b  a
//	pass and place  0.0   0.1 0.2   1.0   in the shuffles of a
//
// The alternation can say at once how many lines each input gives before any
// place. So a range of the mixture is made from one range of each input's
// shuffles, and nothing before that range is read.
package mix

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
)

// Step names a mixture in IDs, with its revision.
const Step = "mix/2"

// Of gives a mixture of the lines of inputs, at no cost. Every line ends with an
// LF. The options must be valid, and be for as many inputs.
func Of(w engine.Workspace, inputs []tree.File, options Options) tree.File {
	m := &mixture{workspace: w, inputs: inputs, options: options}
	return m.file(concat.All)
}

// mixture is what all the ranges of one mixture share.
type mixture struct {
	workspace engine.Workspace
	inputs    []tree.File
	options   Options
	planned   atomic.Pointer[plan]
}

// plan is the order of a mixture, once its inputs have been counted.
type plan struct {
	alternation
	sources []source
}

// plan counts the inputs, or gives fault.ErrWouldWait.
func (m *mixture) plan(ctx context.Context, effort tree.Effort) (*plan, error) {
	if p := m.planned.Load(); p != nil {
		return p, nil
	}
	counts := make([]int64, len(m.inputs))
	sources := make([]source, len(m.inputs))
	err := concat.InParallel(ctx, len(m.inputs), func(ctx context.Context, i int) error {
		lines, _, err := tree.LinesOf(ctx, m.inputs[i], effort)
		if err != nil {
			return err
		}
		if lines == 0 {
			return fmt.Errorf("%s: input %d of the mix has no rows; if it is filtered, no row meets the condition", m.inputs[i].Info().Source, i+1)
		}
		counts[i] = lines
		sources[i] = source{workspace: m.workspace, file: m.inputs[i], lines: lines, seed: m.options.Seed, number: i}
		return nil
	})
	if err != nil {
		return nil, err
	}
	order, err := m.options.alternation(counts)
	if err != nil {
		return nil, err
	}
	p := &plan{alternation: order, sources: sources}
	m.planned.Store(p)
	return p, nil
}

// draws gives the range of each input's draws that fills some places.
func (p *plan) draws(places concat.Range) []concat.Range {
	before := p.givenBefore(places.First)
	after := p.givenBefore(places.End)
	draws := make([]concat.Range, len(before))
	for i := range draws {
		draws[i] = concat.Range{First: before[i], End: after[i]}
	}
	return draws
}

// rows counts the rows of the whole mixture, or gives fault.ErrWouldWait.
func (m *mixture) rows(ctx context.Context, effort tree.Effort) (int64, error) {
	stated := m.options.Epochs == nil
	if stated {
		effort = min(effort, tree.MetadataOnly) // only to report an empty input early
	}
	p, err := m.plan(ctx, effort)
	if stated && errors.Is(err, fault.ErrWouldWait) {
		return m.options.Rows, nil
	}
	if err != nil {
		return 0, err
	}
	return p.rows, nil
}

// part is a range of a mixture's places.
type part struct {
	*mixture
	places concat.Range
	size   atomic.Pointer[int64]
}

func (m *mixture) file(places concat.Range) tree.File {
	var others []tree.ID
	info := concat.ProducedInfo(m.inputs[0], "mix")
	for _, input := range m.inputs[1:] {
		others = append(others, input.ID())
		info.Written = info.Written && input.Info().Written
		if modified := input.Info().ModTime; modified.After(info.ModTime) {
			info.ModTime = modified
		}
	}
	if len(others) > 0 {
		info.Source += fmt.Sprintf(" and %d more", len(others))
	}
	f := &part{mixture: m, places: places}
	return m.workspace.Produce(engine.Producer{
		ID:     m.inputs[0].ID().Then(fmt.Sprintf("%s %v %v", Step, m.options, places), others...),
		Info:   info,
		Inputs: tree.AsInputs(m.inputs...),
		Extent: places.UpTo(m.options.Rows).Len(),
		Run:    f.run,
		Totals: f.totals,
		Trace:  f.trace,
		Slice: func(first, end int64) tree.File {
			return m.file(places.Sub(concat.Range{First: first, End: end}))
		},
	})
}

func (f *part) totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	rows, err := f.rows(ctx, effort)
	if err != nil {
		return tree.NoTotals, err
	}
	lines := f.places.UpTo(rows).Len()
	totals := tree.OnlyLines(lines, lines)
	if wanted.Size() && f.size.Load() == nil {
		size, err := f.measure(ctx, effort)
		if errors.Is(err, fault.ErrWouldWait) {
			return totals, nil
		}
		if err != nil {
			return tree.NoTotals, err
		}
		f.size.Store(&size)
	}
	if size := f.size.Load(); size != nil {
		totals.Size = *size
	}
	return totals, nil
}

// measure adds up the sizes of the inputs' draws, without mixing anything.
func (f *part) measure(ctx context.Context, effort tree.Effort) (int64, error) {
	p, err := f.plan(ctx, effort)
	if err != nil {
		return 0, err
	}
	draws := p.draws(f.places.UpTo(p.rows))
	var total int64
	for i, s := range p.sources {
		size, err := s.sizeOf(ctx, effort, draws[i])
		if err != nil {
			return 0, err
		}
		total = concat.Add(total, size)
	}
	if total == tree.End {
		return 0, fmt.Errorf("%w: the mix would be larger than a file can be", fault.ErrLimit)
	}
	return total, nil
}

func (f *part) trace(ctx context.Context, line int64) (tree.Origin, error) {
	p, err := f.plan(ctx, tree.Wait)
	if err != nil {
		return tree.Origin{}, err
	}
	place := concat.Add(f.places.First, line)
	for i, draws := range p.draws(concat.Range{First: place, End: concat.Add(place, 1)}.UpTo(p.rows)) {
		if draws.Len() > 0 {
			return p.sources[i].pass(draws).Trace(ctx, 0)
		}
	}
	return tree.Origin{}, fmt.Errorf("the mix has no row %d", place+1)
}
