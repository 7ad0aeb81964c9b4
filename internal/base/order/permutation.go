package order

import "math/bits"

const (
	rounds = 8
	// A Feistel network on very few bits favours some orders, so a small
	// permutation is cut out of one on this many.
	minBits = 8
)

// Permutation is an order of [0, n) that takes no memory: a Feistel network on
// the next power of two, applied again until the result is below n.
type Permutation struct {
	n         uint64
	low, high int // widths in bits of the network's halves
	keys      [rounds]uint64
}

// NewPermutation returns the order of [0, n) for the keys, which are as for New.
func NewPermutation(n int64, keys ...uint64) *Permutation {
	width := max(bits.Len64(uint64(max(n, 1)-1)), minBits)
	p := &Permutation{n: uint64(n), low: width / 2, high: width - width/2}
	g := New(keys...)
	for i := range p.keys {
		p.keys[i] = g.Uint64()
	}
	return p
}

// At returns the number at place i, for i in [0, n).
func (p *Permutation) At(i int64) int64 {
	for x := uint64(i); ; {
		high, low := x>>p.low, x&mask(p.low)
		for r := 0; r < rounds; r += 2 {
			high ^= mix(low^p.keys[r]) & mask(p.high)
			low ^= mix(high^p.keys[r+1]) & mask(p.low)
		}
		if x = high<<p.low | low; x < p.n {
			return int64(x)
		}
	}
}

// Place is the inverse of At.
func (p *Permutation) Place(number int64) int64 {
	for x := uint64(number); ; {
		high, low := x>>p.low, x&mask(p.low)
		for r := rounds - 2; r >= 0; r -= 2 {
			low ^= mix(high^p.keys[r+1]) & mask(p.low)
			high ^= mix(low^p.keys[r]) & mask(p.high)
		}
		if x = high<<p.low | low; x < p.n {
			return int64(x)
		}
	}
}

func mask(width int) uint64 { return 1<<width - 1 }
