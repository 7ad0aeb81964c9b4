package views

import (
	"fmt"

	"dsfs/internal/base/order"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
)

// These define the order of @shuffle, so they can never change.
const (
	// strata is how many blocks are mixed at a time, one from each sixteenth
	// of the file, so that every stretch of output covers a sorted file evenly.
	strata = 16
	// roundMultiple divides the number of rounds, if there are several, so that
	// ranks that read parts of 2, 4 or 8 never share a round.
	roundMultiple = 8
)

// shuffle is the @shuffle view.
type shuffle struct {
	seed uint64
}

func (s shuffle) of(w engine.Workspace, parent tree.File) tree.File {
	return Shuffle(w, parent, s.seed)
}

// Shuffle gives the lines of parent in the order of @shuffle. It needs only their
// count and slices of them. To read a range, keep one slice and read it on.
func Shuffle(w engine.Workspace, parent tree.File, seed uint64) tree.File {
	return reordering{
		workspace: w,
		parent:    parent,
		name:      "shuffle",
		step:      fmt.Sprintf("shuffle/1 %d", seed),
		orderOf:   func(total int64) roundOrder { return newShuffleOrder(total, seed) },
	}.file(concat.All)
}

// ShuffledLines gives the line at each place of a shuffle of a short file.
func ShuffledLines(total int64, seed uint64) []int64 {
	o := newShuffleOrder(total, seed)
	var placed []int64
	for int64(len(placed)) < total {
		placed = append(placed, roundOf(o, o.round(int64(len(placed))))...)
	}
	return placed
}

// shuffleOrder is the roundOrder of a shuffle, which docs/formats/orders.md states in
// prose. Its streams are the strata.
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
	concat.Range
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
		size := owed(i, concat.Range{First: 0, End: total})
		o.strata[i] = stratum{concat.Range{First: first, End: first + size}, rotations.Below(max(size, 1))}
		first += size
	}
	return o
}

// owed is how many lines stratum i gives to a range of places: one for each
// place that is i modulo strata.
func owed(i int, places concat.Range) int64 {
	before := func(place int64) int64 { return (place + strata - 1 - int64(i)) / strata }
	return before(places.End) - before(places.First)
}

func (o *shuffleOrder) places() int64 { return o.total }

func (o *shuffleOrder) streams() int { return strata }

func (o *shuffleOrder) crowded(int64) bool { return false }

func (o *shuffleOrder) round(place int64) concat.Range {
	return concat.Split(o.total, concat.PartOf(o.total, place, o.rounds), o.rounds)
}

// ranges gives two ranges if the rounds pass the end of the ring, and otherwise
// at most one.
func (o *shuffleOrder) ranges(i int, rounds concat.Range) []concat.Range {
	count := owed(i, rounds)
	if count == 0 {
		return nil
	}
	s := &o.strata[i]
	first := s.First + (s.rotation+owed(i, concat.Range{First: 0, End: rounds.First}))%s.Len()
	if over := first + count - s.End; over > 0 {
		return []concat.Range{{First: first, End: s.End}, {First: s.First, End: s.First + over}}
	}
	return []concat.Range{{First: first, End: first + count}}
}

func (o *shuffleOrder) permute(round concat.Range, table []int32) {
	order.New(o.seed, 1, uint64(round.First)).Shuffle(table)
}
