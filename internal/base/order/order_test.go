package order

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func TestGolden(t *testing.T) {
	var zero Generator
	table := make([]int32, 10)
	New(7).Shuffle(table)
	small, large := NewPermutation(10, 7), NewPermutation(1e12, 7, 1)
	for _, c := range []struct{ got, want string }{
		{fmt.Sprintf("%x", zero.Uint64()), "e220a8397b1dcdaf"}, // SplitMix64's first output
		{fmt.Sprint(New(0).Uint64(), New(1, 2).Below(1000)), "2558736989570252433 497"},
		{fmt.Sprint(table), "[9 3 7 2 4 1 8 5 0 6]"},
		{fmt.Sprint(small.At(0), small.At(1), small.At(9), large.At(0), large.At(1e12-1)), "2 1 3 839103662094 938101828875"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestPermutationHasAnInverse(t *testing.T) {
	for _, n := range []int64{1, 2, 3, 255, 256, 257, 5000, 1 << 40, math.MaxInt64} {
		p := NewPermutation(n, uint64(n))
		for i := range min(n, 5000) {
			if at := p.At(i); at < 0 || at >= n || p.Place(at) != i {
				t.Fatalf("n=%d: At(%d) = %d, whose place is %d", n, i, at, p.Place(at))
			}
		}
	}
}

func TestEveryOrderIsEquallyLikely(t *testing.T) {
	const orders, each = 120, 100
	for name, draw := range map[string]func(seed uint64) [5]int32{
		"Shuffle": func(seed uint64) (table [5]int32) {
			New(seed).Shuffle(table[:])
			return table
		},
		"Permutation": func(seed uint64) (table [5]int32) {
			p := NewPermutation(5, seed)
			for i := range table {
				table[i] = int32(p.At(int64(i)))
			}
			return table
		},
	} {
		seen := map[[5]int32]float64{}
		for seed := range uint64(orders * each) {
			seen[draw(seed)]++
		}
		var chiSquare float64
		for _, count := range seen {
			chiSquare += (count - each) * (count - each) / each
		}
		// With 119 degrees of freedom, 173 is exceeded once in a thousand.
		if len(seen) != orders || chiSquare > 173 {
			t.Errorf("%s: %d orders, chi-square %.0f", name, len(seen), chiSquare)
		}
	}
}

func TestManyAtOnceAreAsOneByOne(t *testing.T) {
	for _, n := range []int64{1, 3, 257, 5000} {
		p := NewPermutation(n, 7)
		numbers := make([]int64, n)
		for i := range numbers {
			numbers[i] = int64(i)
		}
		p.AtEach(numbers)
		for i, number := range numbers {
			if want := p.At(int64(i)); number != want {
				t.Fatalf("place %d of %d has %d, want %d", i, n, number, want)
			}
		}
		p.PlaceEach(numbers)
		if !slices.IsSorted(numbers) {
			t.Errorf("PlaceEach does not undo AtEach for %d", n)
		}
	}
}
