package views

import (
	"errors"
	"fmt"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
)

// maxOwnLanes is the most lanes that one rank may read. Each holds a file open.
const maxOwnLanes = 1024

// rank is the @rank view: the places of the global order that are k modulo n,
// from the place from on. Since n divides lanes, those places all come from the
// lanes k, k+n, k+2n and so on, which take turns.
type rank struct {
	k, n, lanes, from int64
}

func parseRank(a arguments) (selection, error) {
	var r rank
	var err error
	if r.k, r.n, err = parseKofN(a.value); err != nil {
		return nil, err
	}
	if !a.has("lanes=") {
		return nil, errors.New("lanes is missing: choose a multiple of every number of ranks that the job may run on")
	}
	if r.lanes, err = parseCount(a.options["lanes="]); err != nil {
		return nil, err
	}
	if a.has("from=") {
		if r.from, err = parseCount(a.options["from="]); err != nil {
			return nil, err
		}
	}
	switch {
	case r.lanes == 0:
		return nil, errors.New("lanes must be at least 1")
	case r.lanes%r.n != 0:
		return nil, fmt.Errorf("the number of ranks must divide lanes, and %d does not divide %d", r.n, r.lanes)
	case r.from%r.n != 0:
		return nil, fmt.Errorf("the number of ranks must divide from, and %d does not divide %d: from counts the rows that all ranks together have read", r.n, r.from)
	case r.lanes/r.n > maxOwnLanes:
		return nil, fmt.Errorf("a rank can read at most %d lanes, and this one would read %d", maxOwnLanes, r.lanes/r.n)
	}
	return r, nil
}

func (r rank) of(w engine.Workspace, parent tree.File) tree.File {
	left := concat.Range{First: r.from / r.n, End: tree.End}
	if r.lanes == r.n {
		return left.Of(part{first: r.k, last: r.k, n: r.n, even: true}.of(w, parent))
	}
	return reordering{
		workspace: w,
		parent:    parent,
		name:      "rank",
		step:      fmt.Sprintf("rank/1 %dof%d %d", r.k, r.n, r.lanes),
		orderOf:   func(total int64) roundOrder { return rankOrder{rank: r, total: total} },
	}.file(left)
}

// rankOrder is the roundOrder of one rank. Its streams are the rank's own lanes,
// and its places are the rank's own, counted from the start of the epoch.
type rankOrder struct {
	rank
	total int64
}

func (o rankOrder) ownLanes() int64 { return o.lanes / o.n }

func (o rankOrder) places() int64 { return o.total / o.lanes * o.ownLanes() }

func (o rankOrder) streams() int { return int(o.ownLanes()) }

func (o rankOrder) crowded(size int64) bool {
	if o.total/o.ownLanes() <= 2*roundLines {
		return true
	}
	// One batch holds the rank's share, which is at least half of the file.
	mostlyOwn := o.n <= 2 && size != tree.Unknown && size <= fullBatch
	return mostlyOwn && size/o.ownLanes() <= crowdedBatch
}

// round is as many whole turns of the lanes as fit.
func (o rankOrder) round(place int64) concat.Range {
	size := roundLines / o.ownLanes() * o.ownLanes()
	first := place / size * size
	return concat.Range{First: first, End: concat.Add(first, size)}.UpTo(o.places())
}

func (o rankOrder) ranges(stream int, rounds concat.Range) []concat.Range {
	lane := o.k + int64(stream)*o.n
	start := concat.Split(o.total, lane, o.lanes).First
	return []concat.Range{{First: start + rounds.First/o.ownLanes(), End: start + rounds.End/o.ownLanes()}}
}

func (o rankOrder) permute(_ concat.Range, table []int32) {
	streams := o.streams()
	turns := len(table) / streams
	for turn := range turns {
		for stream := range streams {
			table[turn*streams+stream] = int32(stream*turns + turn)
		}
	}
}
