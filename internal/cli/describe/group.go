package describe

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/content/records"
	"dsfs/internal/vfs/walk"
)

// sum is a total, which is an estimate if any part of it is.
type sum struct {
	value           float64
	known, estimate bool
}

func (s *sum) add(value float64, estimate bool) { s.merge(sum{value, true, estimate}) }

// merge adds other. One that is not known may still make s an estimate.
func (s *sum) merge(other sum) {
	s.value += other.value
	s.known = s.known || other.known
	s.estimate = s.estimate || other.estimate
}

// contents is what files hold once they are decoded.
type contents struct{ size, lines, rows sum }

// addScaled adds factor times other, which is an estimate if that is asked for.
func (s *sum) addScaled(other sum, factor float64, estimate bool) {
	other.value *= factor
	if other.known && estimate {
		other.estimate = true
	}
	s.merge(other)
}

func (c *contents) addScaled(other contents, factor float64, estimate bool) {
	c.size.addScaled(other.size, factor, estimate)
	c.lines.addScaled(other.lines, factor, estimate)
	c.rows.addScaled(other.rows, factor, estimate)
}

// group is the files of one format.
type group struct {
	name     string
	format   records.Format // empty for other files
	archives bool

	files           int
	stored, indexed sum
	contents
	// unmeasured counts the files that contents lacks.
	unmeasured float64
	// unopened says that stored lacks some files too.
	unopened bool
	codecs   []string
	fields   []records.Field
	// problem says why there are no fields.
	problem string

	// unsized has the files that need a request each to be opened.
	unsized reservoir[walk.Item]
	// strata have the files that need a sample.
	strata []*stratum
	// examples have one indexed file for each way of being stored.
	examples []*example
}

// example is an indexed file that is sampled for what no index says: its
// fields, its codec, and whether it is text.
type example struct {
	*file
	// lines counts the LFs of the files that are stored like it. They are lines
	// unless it proves to be binary.
	lines sum
}

// exampleFor gives the example that stands for f, which is f if there is no better.
func (g *group) exampleFor(f *file) *example {
	suffix := f.storedSuffix()
	i := slices.IndexFunc(g.examples, func(e *example) bool { return e.storedSuffix() == suffix })
	if i < 0 {
		i = len(g.examples)
		g.examples = append(g.examples, &example{file: f})
	}
	if g.examples[i].totals.Size == 0 {
		g.examples[i].file = f
	}
	return g.examples[i]
}

// stratum is files with no index that are stored alike, and so have like ratios.
type stratum struct {
	group   *group
	suffix  string
	derived bool
	views   bool // of tables

	files, stored float64
	candidates    reservoir[*file]
}

func (g *group) add(f *file) {
	estimate := f.inexact()
	g.addCodec(f.Info().Codec)
	binary := g.archives || format.TextByName(f.path) != nil
	switch {
	case f.rows != tree.Unknown && f.isPlain():
		g.exampleFor(f)
		g.size.add(f.mass(), estimate)
		g.rows.add(float64(f.rows)*f.weight, estimate)
		return
	case g.format.Columnar():
		// Rows are in the footer, whether or not the bytes are indexed.
	case f.indexed && !g.archives:
		e := g.exampleFor(f)
		g.size.add(float64(f.totals.Size)*f.weight, estimate)
		if !binary {
			e.lines.add(float64(f.totals.Newlines)*f.weight, estimate)
		}
		return
	case f.isPlain() && binary, f.raw != nil && f.stored == 0:
		g.size.add(float64(f.stored)*f.weight, estimate)
		return
	}
	s := g.stratumFor(f)
	s.files += f.weight
	s.stored += f.mass()
	s.candidates.offer(f, "sample "+f.path, f.mass(), maxSamples+1)
}

func (g *group) stratumFor(f *file) *stratum {
	like := &stratum{group: g, suffix: f.storedSuffix(), derived: f.raw == nil, views: f.view != nil}
	for _, s := range g.strata {
		if s.suffix == like.suffix && s.derived == like.derived && s.views == like.views {
			return s
		}
	}
	g.strata = append(g.strata, like)
	return like
}

// mass is the stored bytes that a file stands for.
func (f *file) mass() float64 { return float64(f.stored) * f.weight }

func (g *group) addCodec(name string) {
	if name != "" && !slices.Contains(g.codecs, name) {
		g.codecs = append(g.codecs, name)
	}
}

// reservoir keeps a random choice of the values that it is offered, in bounded
// memory. It does priority sampling: a value's priority is its weight divided by
// a uniform random number, and the highest are kept.
type reservoir[T any] struct {
	count   int
	highest []ranked[T]
}

type ranked[T any] struct {
	value    T
	priority float64
}

// offer draws the random number from key.
func (r *reservoir[T]) offer(value T, key string, weight float64, keep int) {
	uniform := float64(xxhash.Sum64String(key)>>11+1) / (1 << 53)
	r.count++
	r.highest = append(r.highest, ranked[T]{value, weight / uniform})
	if len(r.highest) > 2*keep {
		r.highest = r.best(keep)
	}
}

// best gives up to n values, highest priority first.
func (r *reservoir[T]) best(n int) []ranked[T] {
	slices.SortFunc(r.highest, func(a, b ranked[T]) int { return cmp.Compare(b.priority, a.priority) })
	return r.highest[:min(n, len(r.highest))]
}
