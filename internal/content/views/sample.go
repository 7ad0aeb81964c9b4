package views

import (
	"context"
	"fmt"
	"iter"
	"math/big"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/order"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
)

const (
	// sampleBatch is about how many chosen line numbers are sorted at a time.
	sampleBatch = 1 << 15
	// sampleBins is how many stretches of a file a sample is counted in.
	sampleBins = 1 << 12
)

// sample is the @sample view: the lines in the first count places of a seeded
// permutation or, with rest, all the others.
type sample struct {
	count int64
	seed  uint64
	rest  bool
}

// fractionSample is a sample whose count is a fraction of the lines.
type fractionSample struct {
	sample
	fraction *big.Rat
}

func (s fractionSample) of(w engine.Workspace, parent tree.File) tree.File {
	return counted(parent, fmt.Sprintf("sample/1 %v %d %t", s.fraction, s.seed, s.rest), func(total int64) tree.File {
		count, exact := big.NewInt(total), s.sample
		exact.count = count.Quo(count.Mul(count, s.fraction.Num()), s.fraction.Denom()).Int64()
		return exact.of(w, parent)
	})
}

func (s sample) of(w engine.Workspace, parent tree.File) tree.File {
	step := fmt.Sprintf("sample/1 %d %d", s.count, s.seed)
	if s.rest {
		step = fmt.Sprint("rest of ", step, " ", concat.All)
	}
	choose := func(_ context.Context, _ tree.Effort, total int64) (Subset, error) { return s.among(total), nil }
	return (&selected{workspace: w, parent: parent, name: "sample", step: step, choose: choose}).file(concat.All)
}

// permutedSubset is the Subset of a sample. It works with whichever are fewer,
// the lines that are chosen or those that are left, and calls them marked.
type permutedSubset struct {
	permutation *order.Permutation
	total       int64
	marked      concat.Range // the places of the marked lines
	inverted    bool         // the marked lines are those that are left
	bins        atomic.Pointer[[sampleBins]int64]
}

func (s sample) among(total int64) *permutedSubset {
	p := &permutedSubset{permutation: order.NewPermutation(total, s.seed), total: total}
	p.marked = concat.Range{End: s.count}.UpTo(total)
	p.inverted = s.rest
	if p.marked.Len() > total/2 {
		p.marked = concat.Range{First: p.marked.End, End: total}
		p.inverted = !p.inverted
	}
	return p
}

func (p *permutedSubset) Len() int64 {
	if p.inverted {
		return p.total - p.marked.Len()
	}
	return p.marked.Len()
}

func (p *permutedSubset) Runs(_ context.Context, within concat.Range) iter.Seq2[concat.Range, error] {
	return func(yield func(concat.Range, error) bool) {
		next := within.First
		for line := range linesAt(p.permutation, p.total, p.marked, within) {
			chosen := concat.Range{First: line, End: line + 1}
			if p.inverted {
				chosen = concat.Range{First: next, End: line}
			}
			if chosen.Len() > 0 && !yield(chosen, nil) {
				return
			}
			next = line + 1
		}
		if p.inverted && next < within.End {
			yield(concat.Range{First: next, End: within.End}, nil)
		}
	}
}

// Line finds the bin that holds the line, and goes through that bin alone.
func (p *permutedSubset) Line(ctx context.Context, n int64) (int64, error) {
	bins, err := p.countInBins(ctx)
	if err != nil {
		return 0, err
	}
	for i, chosen := range bins {
		bin := concat.Range{First: int64(i) * p.binWidth(), End: int64(i+1) * p.binWidth()}.UpTo(p.total)
		if p.inverted {
			chosen = bin.Len() - chosen
		}
		if n >= chosen {
			n -= chosen
			continue
		}
		for r, err := range p.Runs(ctx, bin) {
			if err != nil {
				return 0, err
			}
			if n < r.Len() {
				return r.First + n, nil
			}
			n -= r.Len()
		}
	}
	return p.total, nil
}

func (p *permutedSubset) binWidth() int64 { return p.total/sampleBins + 1 }

// countInBins counts the marked lines of each bin. That takes one step of
// arithmetic for each of them, once.
func (p *permutedSubset) countInBins(ctx context.Context) (*[sampleBins]int64, error) {
	if known := p.bins.Load(); known != nil {
		return known, nil
	}
	var mu sync.Mutex
	sum := new([sampleBins]int64)
	shares := min(int64(runtime.GOMAXPROCS(0)), p.marked.Len()/sampleBatch+1)
	err := concat.InParallel(ctx, int(shares), func(ctx context.Context, share int) error {
		bins, width := new([sampleBins]int64), p.binWidth()
		for lines := range consecutive(p.marked.Sub(concat.Split(p.marked.Len(), int64(share), shares))) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			p.permutation.AtEach(lines)
			for _, line := range lines {
				bins[line/width]++
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for i, count := range bins {
			sum[i] += count
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p.bins.Store(sum)
	return sum, nil
}

// consecutive yields the numbers of a range a few at a time, in one buffer that
// the caller may change.
func consecutive(r concat.Range) iter.Seq[[]int64] {
	return func(yield func([]int64) bool) {
		buffer := make([]int64, min(r.Len(), 1024))
		for r.Len() > 0 {
			numbers := buffer[:min(r.Len(), int64(len(buffer)))]
			countFrom(r.First, numbers)
			r.First += int64(len(numbers))
			if !yield(numbers) {
				return
			}
		}
	}
}

func countFrom(first int64, numbers []int64) {
	for i := range numbers {
		numbers[i] = first + int64(i)
	}
}

// linesAt yields, in rising order, those of some lines that a permutation of total
// puts at places. It takes the lines in stretches that hold about sampleBatch of them.
func linesAt(permutation *order.Permutation, total int64, places, lines concat.Range) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if places.Len() == 0 {
			return
		}
		width := concat.Multiply(total/places.Len()+1, sampleBatch)
		var batch []int64
		for from := lines.First; from < lines.End; from = concat.Add(from, width) {
			stretch := concat.Range{First: from, End: concat.Add(from, width)}.UpTo(lines.End)
			batch = appendLinesAt(batch[:0], permutation, places, stretch)
			for _, line := range batch {
				if !yield(line) {
					return
				}
			}
		}
	}
}

// appendLinesAt asks each line of a stretch for its place, or each place for its
// line, whichever are fewer.
func appendLinesAt(found []int64, permutation *order.Permutation, places, stretch concat.Range) []int64 {
	if stretch.Len() <= places.Len() {
		line := stretch.First
		for numbers := range consecutive(stretch) {
			permutation.PlaceEach(numbers)
			for _, place := range numbers {
				if places.Holds(place) {
					found = append(found, line)
				}
				line++
			}
		}
		return found
	}
	for numbers := range consecutive(places) {
		permutation.AtEach(numbers)
		for _, line := range numbers {
			if stretch.Holds(line) {
				found = append(found, line)
			}
		}
	}
	slices.Sort(found)
	return found
}
