package views

import (
	"cmp"
	"slices"

	"dsfs/internal/base/order"
	"dsfs/internal/content/runs"
)

// These define the order of @shuffle, so they can never change.
const (
	// strata is how many blocks are mixed at a time, one from each sixteenth
	// of the file, so that every stretch of output covers a sorted file evenly.
	strata = 16
	// roundLines is the most lines that are put in a uniformly random order.
	roundLines = 8192
	// roundMultiple divides the number of rounds, if there are several, so that
	// ranks that read parts of 2, 4 or 8 never share a round.
	roundMultiple = 8
)

// shuffleOrder is the order of a shuffle; docs/orders.md states it in prose. Places in
// the output are split into rounds. A round takes one block of lines from each
// stratum, and permutes the lines.
//
// The seed decides which blocks meet, by where each stratum starts. From there
// its blocks follow one another round the ring. Jumping about within a stratum
// would make no two lines more likely to meet, and each jump into a zstd shard
// wastes about 4 MiB of decoding.
type shuffleOrder struct {
	total  int64
	seed   uint64
	rounds int64
	strata [strata]stratum
}

// stratum is a stretch of the file, read as a ring.
type stratum struct {
	runs.Range
	rotation int64 // how far round the ring its first block starts
}

func newShuffleOrder(total int64, seed uint64) *shuffleOrder {
	o := &shuffleOrder{total: total, seed: seed, rounds: 1}
	if total > roundLines {
		o.rounds = ((total-1)/(roundMultiple*roundLines) + 1) * roundMultiple
	}
	rotations := order.New(seed, 0)
	var first int64
	for i := range o.strata {
		size := owed(i, runs.Range{First: 0, End: total})
		o.strata[i] = stratum{runs.Range{First: first, End: first + size}, rotations.Below(max(size, 1))}
		first += size
	}
	return o
}

// owed is how many lines stratum i gives to a range of places: one for each
// place that is i modulo strata.
func owed(i int, places runs.Range) int64 {
	before := func(place int64) int64 { return (place + strata - 1 - int64(i)) / strata }
	return before(places.End) - before(places.First)
}

// round gives the places of the round that holds place.
func (o *shuffleOrder) round(place int64) runs.Range {
	return runs.Split(o.total, runs.PartOf(o.total, place, o.rounds), o.rounds)
}

// ranges gives the lines that stratum i gives to some whole rounds: two ranges
// if they pass the end of the ring, otherwise at most one.
func (o *shuffleOrder) ranges(i int, places runs.Range) []runs.Range {
	count := owed(i, places)
	if count == 0 {
		return nil
	}
	s := &o.strata[i]
	first := s.First + (s.rotation+owed(i, runs.Range{First: 0, End: places.First}))%s.Len()
	if over := first + count - s.End; over > 0 {
		return []runs.Range{{First: first, End: s.End}, {First: s.First, End: s.First + over}}
	}
	return []runs.Range{{First: first, End: first + count}}
}

// permute gives, for each place of a round, which of the round's lines goes
// there. They are numbered stratum by stratum, in the order of ranges.
func (o *shuffleOrder) permute(round runs.Range, table *[roundLines]int32) []int32 {
	order.New(o.seed, 1, uint64(round.First)).Shuffle(table[:round.Len()])
	return table[:round.Len()]
}

// lines gives the line for each place of a round.
func (o *shuffleOrder) lines(round runs.Range) []int64 {
	var taken []int64
	for i := range strata {
		for _, run := range o.ranges(i, round) {
			for line := run.First; line < run.End; line++ {
				taken = append(taken, line)
			}
		}
	}
	placed := make([]int64, len(taken))
	for place, which := range o.permute(round, new([roundLines]int32)) {
		placed[place] = taken[which]
	}
	return placed
}

// endsWithLastLine reports whether places include the shuffle's last, and that
// holds the file's last line: the only case in which a missing LF stays missing.
func (o *shuffleOrder) endsWithLastLine(places runs.Range) bool {
	if places.Len() == 0 || places.End < o.total {
		return false
	}
	placed := o.lines(o.round(o.total - 1))
	return placed[len(placed)-1] == o.total-1
}

// cover gives the lines at a range of places, as few runs in file order.
func (o *shuffleOrder) cover(places runs.Range) []runs.Range {
	var covered []runs.Range
	for at := places.First; at < places.End; {
		round := o.round(at)
		if at > round.First || places.End < round.End {
			for _, line := range o.lines(round)[at-round.First : min(places.End, round.End)-round.First] {
				covered = append(covered, runs.Range{First: line, End: line + 1})
			}
			at = round.End
			continue
		}
		whole := runs.Range{First: at, End: places.End}
		if places.End < o.total {
			whole.End = o.round(places.End).First
		}
		for i := range strata {
			covered = append(covered, o.ranges(i, whole)...)
		}
		at = whole.End
	}
	slices.SortFunc(covered, func(a, b runs.Range) int { return cmp.Compare(a.First, b.First) })
	merged := covered[:0]
	for _, run := range covered {
		if last := len(merged) - 1; last >= 0 && merged[last].End == run.First {
			merged[last].End = run.End
		} else {
			merged = append(merged, run)
		}
	}
	return merged
}
