package describe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/naming"
	"dsfs/internal/content/records"
	"dsfs/internal/vfs/walk"
)

const (
	// budget is the stored bytes that all samples may read. It leaves room, under
	// the promised 32 MiB, for whatever else the command fetches.
	budget = 28 << 20
	// blockSize is the least that a read fetches.
	blockSize = 128 << 10
	// A sample of a file takes about usualSample, which holds several blocks of any
	// codec, and more where there are few files, up to largestSample.
	usualSample   = 1 << 20
	largestSample = 4 << 20
	// maxSamples is how many files of one stratum are sampled, however small.
	maxSamples = 300
	// decoders is how many samples are taken at once.
	decoders = 4
)

// measurement is what a sample says of one whole file.
type measurement struct {
	contents
	codec string
	// description and problem are the result of looking for fields.
	description records.Description
	problem     error
}

// sample shares the budget among the strata. The smallest go first, so that
// what they leave goes to the larger.
func (s *survey) sample(ctx context.Context, groups []*group) {
	var strata []*stratum
	// A huge listing may count as fetched too, and must leave something to sample.
	left := max(budget-s.Fetched(), budget/8)
	for _, g := range groups {
		strata = append(strata, g.strata...)
		for _, e := range g.examples {
			// The totals stand without a sample, so it is taken only while there is room.
			if left > budget/2 && g.learnsFrom(e) {
				left -= s.sampleExample(ctx, g, e)
			}
			g.lines.merge(e.lines)
		}
	}
	slices.SortStableFunc(strata, func(a, b *stratum) int { return cmp.Compare(a.stored, b.stored) })
	for i, stratum := range strata {
		left -= s.estimate(ctx, stratum, left/int64(len(strata)-i))
	}
}

// learnsFrom reports whether a sample of e could add fields or a codec, or show it to be binary.
func (g *group) learnsFrom(e *example) bool {
	return g.format != "" || !slices.Contains(g.codecs, e.Info().Codec) || !naming.Text(e.path)
}

// sampleExample notes what e shows of its group, and gives the bytes that it spent.
func (s *survey) sampleExample(ctx context.Context, g *group, e *example) (spent int64) {
	spent = min(e.stored, usualSample)
	if m, err := s.measure(ctx, g, e.file, newAllowance(spent)); err == nil {
		g.note(m)
		isBinary := !m.lines.known && !g.format.Columnar()
		if isBinary && g.name != otherFormats && !naming.Text(e.path) {
			// The other files that it stands for are only presumed to be binary.
			e.lines = sum{estimate: e.lines.value > float64(e.totals.Newlines)*e.weight}
		}
	}
	return spent
}

// byFooters reports whether the files are measured by their tables' metadata. Views
// of tables are read whole instead, if that fits.
func (s *stratum) byFooters(share int64) bool {
	if s.views {
		return s.stored > float64(share)
	}
	return s.group.format.Columnar() && !s.derived
}

// plan gives the allowance of each file that is to be sampled, in order.
func (s *stratum) plan(candidates []ranked[*file], share int64) (allowances []*atomic.Int64, planned int64) {
	if s.byFooters(share) {
		// A footer's size is not known beforehand, so they all draw on one allowance.
		return slices.Repeat([]*atomic.Int64{newAllowance(share)}, min(len(candidates), maxSamples)), share
	}
	var whole int64
	for _, c := range candidates {
		whole += c.value.stored
	}
	most := min(max(share/int64(len(candidates)), usualSample), largestSample, share) / blockSize * blockSize
	if whole <= share || s.derived {
		most = share
	}
	for _, c := range candidates[:min(len(candidates), maxSamples)] {
		cost := min(c.value.stored, most)
		if s.derived && cost < c.value.stored {
			cost = 0 // it is read whole or not at all
		}
		if planned+cost > share {
			break
		}
		allowances = append(allowances, newAllowance(cost))
		planned += cost
	}
	return allowances, planned
}

// estimate adds a stratum to its group's sums, and gives the bytes that it spent.
func (s *survey) estimate(ctx context.Context, stratum *stratum, share int64) (spent int64) {
	g := stratum.group
	candidates := stratum.candidates.best(maxSamples + 1)
	allowances, spent := stratum.plan(candidates, share)
	results := make([]measurement, len(allowances))
	errs := make([]error, len(allowances))
	measure := func(f *file, allowance *atomic.Int64) (measurement, error) { return s.measure(ctx, g, f, allowance) }
	if stratum.views && stratum.byFooters(share) {
		// Half is kept for the footers.
		allowances[0].Add(-share / 2)
		sample := s.sampleRows(ctx, candidates, allowances[0])
		allowances[0].Add(share / 2)
		measure = func(f *file, allowance *atomic.Int64) (measurement, error) {
			return s.measureView(ctx, g, f, sample, allowance)
		}
	}
	var workers errgroup.Group
	workers.SetLimit(decoders)
	for i, allowance := range allowances {
		workers.Go(func() error {
			results[i], errs[i] = measure(candidates[i].value, allowance)
			return nil
		})
	}
	_ = workers.Wait() // each sample has its own error
	if stratum.byFooters(share) {
		spent -= allowances[0].Load()
	}

	// A file that outweighs the first one left out was sure to be chosen, and
	// stands only for itself. The others also stand for the rest.
	threshold := 0.0
	if len(candidates) > len(allowances) {
		threshold = candidates[len(allowances)].priority
	}
	var perByte contents
	var weights float64
	files := stratum.files
	stored := stratum.stored
	rest := stratum.candidates.count
	for i, m := range results {
		f := candidates[i].value
		if errors.Is(errs[i], records.ErrSampleEnd) {
			continue
		}
		files -= f.weight
		stored -= f.mass()
		rest--
		if errs[i] != nil {
			s.skip(g, walk.Item{Path: f.path, Err: errs[i]}, f.weight)
			continue
		}
		g.note(m)
		g.addScaled(m.contents, f.weight, f.inexact())
		if f.stored > 0 {
			weight := max(threshold-f.mass(), 1)
			perByte.addScaled(m.contents, weight/float64(f.stored), true)
			weights += weight
		}
	}
	if rest == 0 {
		return spent
	}
	if g.format.Columnar() && !stratum.derived && stratum.suffix == "" {
		perByte.size = sum{}
		g.size.add(stored, g.stored.estimate)
	}
	if weights > 0 {
		g.addScaled(perByte, stored/weights, true)
	} else {
		g.unmeasured += files
	}
	return spent
}

// note takes the codec and the fields from a sample.
func (g *group) note(m measurement) {
	g.addCodec(m.codec)
	switch {
	case g.fields != nil:
	case m.description.Fields != nil:
		g.name = string(m.description.Format)
		g.fields = m.description.Fields
		g.problem = ""
	case m.problem != nil && g.problem == "":
		g.problem = m.problem.Error()
	}
}

func newAllowance(bytes int64) *atomic.Int64 {
	allowance := new(atomic.Int64)
	allowance.Store(bytes)
	return allowance
}
