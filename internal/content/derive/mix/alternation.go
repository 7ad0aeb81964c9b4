package mix

import (
	"iter"
	"math/bits"

	"dsfs/internal/base/order"
	"dsfs/internal/content/concat"
)

// These define the order, so they can never change.
const (
	// roundSize is how many places are put in a random order together. It keeps
	// every input within 40 rows of its share, at every place.
	roundSize = 128
	// The uses of the seed. Those of @shuffle and @join come before them.
	roundKey = 3
	passKey  = 4
)

// alternation says which input fills each place of a mixture. docs/formats/orders.md
// states it in prose.
type alternation struct {
	sums []int64 // sums[i] adds up the weights of the inputs before i
	rows int64
	seed uint64
}

func newAlternation(weights []int64, rows int64, seed uint64) alternation {
	sums := make([]int64, len(weights)+1)
	for i, weight := range weights {
		sums[i+1] = sums[i] + weight
	}
	return alternation{sums: sums, rows: rows, seed: seed}
}

// shares divides so many places among the inputs. No share shrinks as the number
// of places grows, which rounding each one by itself would not promise.
func (a alternation) shares(places int64) []int64 {
	shares := make([]int64, len(a.sums)-1)
	a.divide(places, 0, shares)
	return shares
}

// divide sets the shares of some inputs, from first on, by halving their list.
func (a alternation) divide(places int64, first int, shares []int64) {
	if places == 0 {
		return
	}
	if len(shares) == 1 {
		shares[0] = places
		return
	}
	half := len(shares) / 2
	firstWeight := a.sums[first+half] - a.sums[first]
	bothWeights := a.sums[first+len(shares)] - a.sums[first]
	firstShare := scale(places, firstWeight, bothWeights)
	a.divide(firstShare, first, shares[:half])
	a.divide(places-firstShare, first+half, shares[half:])
}

// scale is n * part / whole, to the nearest whole number, for part <= whole.
func scale(n, part, whole int64) int64 {
	high, low := bits.Mul64(uint64(n), uint64(part))
	low, carry := bits.Add64(low, uint64(whole/2), 0)
	quotient, _ := bits.Div64(high+carry, low, uint64(whole))
	return int64(quotient)
}

// inputsAt yields the input for each of some places, all of which must exist.
func (a alternation) inputsAt(places concat.Range) iter.Seq[int] {
	return func(yield func(int) bool) {
		var table [roundSize]int32
		owed := make([]int, 0, roundSize)
		start := roundStart(places.First)
		before := a.shares(start)
		for ; start < places.End; start += roundSize {
			end := min(start+roundSize, a.rows)
			after := a.shares(end)
			owed = owed[:0]
			for input := range after {
				for range after[input] - before[input] {
					owed = append(owed, input)
				}
			}
			order.New(a.seed, roundKey, uint64(start)).Shuffle(table[:len(owed)])
			for place := max(start, places.First); place < min(end, places.End); place++ {
				if !yield(owed[table[place-start]]) {
					return
				}
			}
			before = after
		}
	}
}

func roundStart(place int64) int64 { return place - place%roundSize }

// givenBefore is how many rows each input gives to the places before place.
func (a alternation) givenBefore(place int64) []int64 {
	start := roundStart(place)
	given := a.shares(start)
	for input := range a.inputsAt(concat.Range{First: start, End: place}) {
		given[input]++
	}
	return given
}

// passSeed is the seed of the @shuffle that orders one pass over an input.
func passSeed(seed uint64, input int, pass int64) uint64 {
	return order.New(seed, passKey, uint64(input), uint64(pass)).Uint64()
}
