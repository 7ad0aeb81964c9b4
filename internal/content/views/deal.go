package views

import (
	"cmp"
	"slices"

	"dsfs/internal/base/order"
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

// deal is the order of a shuffle; docs/views.md states it in prose. Places in
// the output are split into rounds. A round takes one block of lines from each
// stratum, and permutes the lines.
//
// The seed decides which blocks meet, by where each stratum starts. From there
// its blocks follow one another round the ring. Jumping about within a stratum
// would make no two lines more likely to meet, and each jump into a zstd shard
// wastes about 4 MiB of decoding.
type deal struct {
	total  int64
	seed   uint64
	rounds int64
	strata [strata]stratum
}

// stratum is a stretch of the file, read as a ring.
type stratum struct {
	lineRange
	turn int64 // how far round the ring its first block starts
}

func newDeal(total int64, seed uint64) *deal {
	d := &deal{total: total, seed: seed, rounds: 1}
	if total > roundLines {
		d.rounds = ((total-1)/(roundMultiple*roundLines) + 1) * roundMultiple
	}
	turns := order.New(seed, 0)
	var first int64
	for i := range d.strata {
		size := owed(i, lineRange{0, total})
		d.strata[i] = stratum{lineRange{first, first + size}, turns.Below(max(size, 1))}
		first += size
	}
	return d
}

// owed is how many lines stratum i gives to a range of places: one for each
// place that is i modulo strata.
func owed(i int, places lineRange) int64 {
	before := func(place int64) int64 { return (place + strata - 1 - int64(i)) / strata }
	return before(places.end) - before(places.first)
}

// round returns the places of the round that holds place.
func (d *deal) round(place int64) lineRange {
	return share(d.total, shareOf(d.total, place, d.rounds), d.rounds)
}

// runs returns the lines that stratum i gives to some whole rounds: two ranges
// if they pass the end of the ring, otherwise at most one.
func (d *deal) runs(i int, places lineRange) []lineRange {
	count := owed(i, places)
	if count == 0 {
		return nil
	}
	s := &d.strata[i]
	first := s.first + (s.turn+owed(i, lineRange{0, places.first}))%s.len()
	if over := first + count - s.end; over > 0 {
		return []lineRange{{first, s.end}, {s.first, s.first + over}}
	}
	return []lineRange{{first, first + count}}
}

// permute returns, for each place of a round, which of the round's lines goes
// there. They are numbered stratum by stratum, in the order of runs.
func (d *deal) permute(round lineRange, table *[roundLines]int32) []int32 {
	order.New(d.seed, 1, uint64(round.first)).Shuffle(table[:round.len()])
	return table[:round.len()]
}

// lines returns the line for each place of a round.
func (d *deal) lines(round lineRange) []int64 {
	var taken []int64
	for i := range strata {
		for _, run := range d.runs(i, round) {
			for line := run.first; line < run.end; line++ {
				taken = append(taken, line)
			}
		}
	}
	placed := make([]int64, len(taken))
	for place, which := range d.permute(round, new([roundLines]int32)) {
		placed[place] = taken[which]
	}
	return placed
}

// endsWithLastLine reports whether places include the shuffle's last, and that
// holds the file's last line: the only case in which a missing LF stays missing.
func (d *deal) endsWithLastLine(places lineRange) bool {
	if places.len() == 0 || places.end < d.total {
		return false
	}
	placed := d.lines(d.round(d.total - 1))
	return placed[len(placed)-1] == d.total-1
}

// cover returns the lines at a range of places, as few runs in file order.
func (d *deal) cover(places lineRange) []lineRange {
	var runs []lineRange
	for at := places.first; at < places.end; {
		round := d.round(at)
		if at > round.first || places.end < round.end {
			for _, line := range d.lines(round)[at-round.first : min(places.end, round.end)-round.first] {
				runs = append(runs, lineRange{line, line + 1})
			}
			at = round.end
			continue
		}
		whole := lineRange{at, places.end}
		if places.end < d.total {
			whole.end = d.round(places.end).first
		}
		for i := range strata {
			runs = append(runs, d.runs(i, whole)...)
		}
		at = whole.end
	}
	slices.SortFunc(runs, func(a, b lineRange) int { return cmp.Compare(a.first, b.first) })
	merged := runs[:0]
	for _, run := range runs {
		if last := len(merged) - 1; last >= 0 && merged[last].end == run.first {
			merged[last].end = run.end
		} else {
			merged = append(merged, run)
		}
	}
	return merged
}
