package derive

import "dsfs/internal/base/order"

// A line from a random place costs a seek, so a large input is shuffled as runs
// of consecutive lines, a pool of runs at a time. These numbers are part of
// every mixture's identity.
const (
	minRuns  = 1024 // about the fewest places that an input's lines are drawn from
	maxRun   = 128  // lines
	poolRuns = 32   // few enough that their blocks stay in memory
)

// mixOrder is the endless order in which one input of a mixture gives its lines:
// round after round, each a fresh shuffle. It takes no memory to speak of.
type mixOrder struct {
	lines, run, runs int64
	// places is the length of a round. The last run may be short of lines, which
	// leaves a few places empty.
	places      int64
	seed, input uint64

	round, pool         int64
	runOrder, lineOrder *order.Permutation
}

// newMixOrder shuffles the lines of an input from which about draws will be drawn.
func newMixOrder(lines, draws int64, seed uint64, input int) *mixOrder {
	run := min(max(min(lines, draws)/minRuns, 1), maxRun)
	runs := (lines + run - 1) / run
	return &mixOrder{lines: lines, run: run, runs: runs, places: runs * run, seed: seed, input: uint64(input), round: -1}
}

// at gives the line at a place, counted through all rounds, unless it is empty.
func (o *mixOrder) at(place int64) (line int64, ok bool) {
	round, place := place/o.places, place%o.places
	pool, place := place/(poolRuns*o.run), place%(poolRuns*o.run)
	if round != o.round {
		o.round, o.pool = round, -1
		o.runOrder = order.NewPermutation(o.runs, o.seed, 1, o.input, uint64(round))
	}
	if pool != o.pool {
		o.pool = pool
		o.lineOrder = order.NewPermutation(min(poolRuns, o.runs-pool*poolRuns)*o.run, o.seed, 2, o.input, uint64(round), uint64(pool))
	}
	place = o.lineOrder.At(place)
	line = o.runOrder.At(pool*poolRuns+place/o.run)*o.run + place%o.run
	return line, line < o.lines
}
