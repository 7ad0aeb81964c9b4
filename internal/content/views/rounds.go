package views

import (
	"slices"

	"dsfs/internal/content/concat"
)

// roundLines is the most places in a round. It defines the order of @shuffle, so
// it can never change.
const roundLines = 8192

// roundOrder is an order that is made by reading a few streams of a file side by
// side. Its places are split into rounds. A round takes the next lines of each
// stream, and permutes them.
//
// With the streams a b c d and e f g h, a first round of four places takes
// a b e f, and may show them as e a f b. The second takes c d g h.
type roundOrder interface {
	// places is the length of the order.
	places() int64
	streams() int
	// crowded reports whether the streams follow one another in the file, so closely
	// that reading on from one to the next beats entering a shuffle or a table
	// for each. size is the file's, or tree.Unknown.
	crowded(size int64) bool
	// round gives the places of the round that holds place.
	round(place int64) concat.Range
	// ranges gives the lines that a stream gives to some whole rounds, in the
	// order in which it gives them.
	ranges(stream int, rounds concat.Range) []concat.Range
	// permute fills table, which has an entry for each place of a round, with the
	// number of the line that goes there. The round's lines are numbered from 0,
	// stream by stream.
	permute(round concat.Range, table []int32)
}

// roundsOver gives the whole rounds that hold some places.
func roundsOver(o roundOrder, places concat.Range) concat.Range {
	return concat.Range{First: o.round(places.First).First, End: o.round(places.End - 1).End}
}

// roundOf gives the line for each place of a round.
func roundOf(o roundOrder, round concat.Range) []int64 {
	taken := make([]int64, 0, round.Len())
	for stream := range o.streams() {
		for _, r := range o.ranges(stream, round) {
			for line := r.First; line < r.End; line++ {
				taken = append(taken, line)
			}
		}
	}
	table := make([]int32, round.Len())
	o.permute(round, table)
	placed := make([]int64, round.Len())
	for place, number := range table {
		placed[place] = taken[number]
	}
	return placed
}

// lineAt gives the line at one place.
func lineAt(o roundOrder, place int64) int64 {
	round := o.round(place)
	return roundOf(o, round)[place-round.First]
}

// linesFor gives, for each stream, the lines that it gives to some places.
func linesFor(o roundOrder, places concat.Range) [][]concat.Range {
	byStream := make([][]concat.Range, o.streams())
	for at := places.First; at < places.End; {
		round := o.round(at)
		if at > round.First || places.End < round.End {
			addPartOfRound(byStream, o, round, overlap(round, places))
			at = round.End
			continue
		}
		whole := concat.Range{First: at, End: places.End}
		if places.End < o.places() {
			whole.End = o.round(places.End).First
		}
		for stream := range byStream {
			for _, r := range o.ranges(stream, whole) {
				byStream[stream] = extend(byStream[stream], r)
			}
		}
		at = whole.End
	}
	return byStream
}

func addPartOfRound(byStream [][]concat.Range, o roundOrder, round, part concat.Range) {
	table := make([]int32, round.Len())
	o.permute(round, table)
	wanted := make([]bool, round.Len())
	for _, number := range table[part.First-round.First : part.End-round.First] {
		wanted[number] = true
	}
	number := 0
	for stream := range byStream {
		for _, r := range o.ranges(stream, round) {
			for line := r.First; line < r.End; line++ {
				if wanted[number] {
					byStream[stream] = extend(byStream[stream], concat.Range{First: line, End: line + 1})
				}
				number++
			}
		}
	}
}

// extend appends r to a list, as part of the last range if it follows that.
func extend(list []concat.Range, r concat.Range) []concat.Range {
	if last := len(list) - 1; last >= 0 && list[last].End == r.First {
		list[last].End = r.End
		return list
	}
	return append(list, r)
}

// overlap is what two ranges share. They must meet.
func overlap(a, b concat.Range) concat.Range {
	return concat.Range{First: max(a.First, b.First), End: min(a.End, b.End)}
}

// holding gives the range of a list that holds line.
func holding(list []concat.Range, line int64) concat.Range {
	return list[slices.IndexFunc(list, func(r concat.Range) bool { return r.Holds(line) })]
}

func countLines(list []concat.Range) (count int64) {
	for _, r := range list {
		count += r.Len()
	}
	return count
}
