package text

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []uint64{math.MaxUint64, 1 << 63}
	for n := range uint64(10000) {
		numbers = append(numbers, n, n*1e4, n*1e8-1, n*1e12, random.Uint64()>>(n%64))
	}
	for i, n := range numbers {
		digits := 1 + i%9
		if got, want := appendPadded(nil, n, digits), fmt.Sprintf("%0*d", digits, n); string(got) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if got, want := appendInt(nil, int64(n)), fmt.Sprint(int64(n)); string(got) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
