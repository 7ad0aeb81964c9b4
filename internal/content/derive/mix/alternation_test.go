package mix

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"dsfs/internal/content/concat"
)

func randomWeights(r *rand.Rand) []float64 {
	weights := make([]float64, []int{1, 2, 3, 7, 100, MaxInputs}[r.IntN(6)])
	for i := range weights {
		weights[i] = math.Pow(10, 4*r.Float64())
	}
	weights[r.IntN(len(weights))] *= float64(1 + r.IntN(len(weights))) // one may outweigh all the others
	return weights
}

func TestAnyTenThousandRowsHoldEachShare(t *testing.T) {
	const window, tolerance = 10_000, 100
	r := rand.New(rand.NewPCG(1, 1))
	for range 40 {
		weights := randomWeights(r)
		var sum float64
		for _, weight := range weights {
			sum += weight
		}
		a, _ := Options{Weights: weights, Rows: maxRows, Seed: r.Uint64()}.alternation(nil)
		first := r.Int64N(1 << r.IntN(62))
		inputs := slices.Collect(a.inputsAt(concat.Range{First: first, End: first + 3*window}))
		counts := make([]int64, len(weights))
		for place, input := range inputs {
			counts[input]++
			if place < window {
				continue
			}
			left := inputs[place-window]
			counts[left]--
			for _, i := range []int{input, left} {
				if share := window * weights[i] / sum; math.Abs(float64(counts[i])-share) > tolerance {
					t.Fatalf("input %d of %d has %d rows, and its share is %.0f", i, len(weights), counts[i], share)
				}
			}
		}

		given := a.givenBefore(first)
		for _, input := range inputs {
			given[input]++
		}
		if !slices.Equal(given, a.givenBefore(first+3*window)) {
			t.Fatalf("counting from place %d disagrees with arithmetic", first)
		}
	}
}

func TestEpochsAreExact(t *testing.T) {
	a, err := Options{Epochs: []float64{0.29, 2.5, 0.1, 1e-3, 1}}.alternation([]int64{100, 7, 9, 3e12, 1})
	want := []int64{29, 17, 0, 3e9, 1}
	if got := a.givenBefore(a.rows); err != nil || !slices.Equal(got, want) {
		t.Errorf("the inputs give %d rows, want %d; %v", got, want, err)
	}
	if _, err := (Options{Epochs: []float64{1e30}}).alternation([]int64{1}); err == nil {
		t.Error("1e30 rows were allowed")
	}
}
