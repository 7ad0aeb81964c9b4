package views

import "dsfs/internal/order"

// These define the order of @shuffle, so they can never change.
//
// Entering a compressed shard wastes some megabytes of decoding, and line
// lengths may play no part in the order. So it is the number of blocks that is
// fixed, not their size: a whole pass enters the file 144 times, however large
// it is and however short its lines.
const (
	// strata is how many blocks are mixed at a time, one from each sixteenth
	// of the file, so that every stretch of output covers a sorted file evenly.
	strata = 16
	// phases is how many blocks a stratum has. A part of 2, 4 or 8 is a whole
	// number of phases, and touches no other part's blocks.
	phases = 8
	// roundLines is the most lines that are put in a uniformly random order.
	roundLines = 8192
)

// deal is the order of a shuffle; docs/views.md states it in prose. Places in
// the output are split into phases, and those into rounds. A round takes the
// next lines of its phase's block in each stratum, and permutes them.
type deal struct {
	total  int64
	seed   uint64
	phases int64
	strata [strata]stratum
}

// stratum is a stretch of the file, read as a ring.
type stratum struct {
	lineRange
	block [phases]int64 // how far round the ring each phase's block starts
}

func newDeal(total int64, seed uint64) *deal {
	d := &deal{total: total, seed: seed, phases: phases}
	if total <= roundLines {
		d.phases = 1
	}
	var first int64
	for i := range d.strata {
		s := &d.strata[i]
		s.lineRange = lineRange{first, first + owed(i, lineRange{0, total})}
		first = s.end

		g := order.New(seed, 0, uint64(i))
		start := g.Below(max(s.len(), 1))
		sequence := make([]int32, d.phases)
		g.Shuffle(sequence)
		for _, phase := range sequence {
			s.block[phase] = start
			start += owed(i, share(total, int64(phase), d.phases))
		}
	}
	return d
}

// owed is how many lines stratum i gives to a range of places: one for each
// place that is i modulo strata.
func owed(i int, places lineRange) int64 {
	before := func(place int64) int64 { return (place + strata - 1 - int64(i)) / strata }
	return before(places.end) - before(places.first)
}

// phase returns the number and the places of the phase that holds place.
func (d *deal) phase(place int64) (int64, lineRange) {
	number := shareOf(d.total, place, d.phases)
	return number, share(d.total, number, d.phases)
}

// round returns the places of the round that holds place.
func (d *deal) round(place int64) lineRange {
	_, phase := d.phase(place)
	rounds := (phase.len() + roundLines - 1) / roundLines
	return phase.sub(share(phase.len(), shareOf(phase.len(), place-phase.first, rounds), rounds))
}

// runs returns the lines that stratum i gives to some whole rounds of one
// phase: two ranges if they pass the end of the ring, otherwise at most one.
func (d *deal) runs(i int, places lineRange) []lineRange {
	count := owed(i, places)
	if count == 0 {
		return nil
	}
	s := &d.strata[i]
	number, phase := d.phase(places.first)
	first := s.first + (s.block[number]+owed(i, lineRange{phase.first, places.first}))%s.len()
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
