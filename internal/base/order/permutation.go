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
	for x := []uint64{uint64(i)}; ; {
		p.forward(x)
		if x[0] < p.n {
			return int64(x[0])
		}
	}
}

// Place is the inverse of At.
func (p *Permutation) Place(number int64) int64 {
	for x := []uint64{uint64(number)}; ; {
		p.backward(x)
		if x[0] < p.n {
			return int64(x[0])
		}
	}
}

// AtEach replaces each place with the number there. It is several times faster
// than At.
func (p *Permutation) AtEach(places []int64) { p.walkEach(places, p.forward) }

// PlaceEach is the inverse of AtEach.
func (p *Permutation) PlaceEach(numbers []int64) { p.walkEach(numbers, p.backward) }

// together is how many numbers go through the network together. Its rounds depend
// on each other, so one number alone would leave the processor mostly idle.
const together = 64

// walkEach sends each number through the network until it is below n.
func (p *Permutation) walkEach(numbers []int64, network func([]uint64)) {
	var values [together]uint64
	var owners [together]int // where in numbers each value belongs
	busy := 0
	for next := 0; busy > 0 || next < len(numbers); {
		for ; busy < together && next < len(numbers); next++ {
			values[busy] = uint64(numbers[next])
			owners[busy] = next
			busy++
		}
		network(values[:busy])
		// Those that are not yet below n stay, at the front.
		staying := 0
		for i, value := range values[:busy] {
			numbers[owners[i]] = int64(value)
			values[staying] = value
			owners[staying] = owners[i]
			if value >= p.n {
				staying++
			}
		}
		busy = staying
	}
}

func (p *Permutation) forward(numbers []uint64) {
	for r := 0; r < rounds; r += 2 {
		p.changeHigh(numbers, p.keys[r])
		p.changeLow(numbers, p.keys[r+1])
	}
}

func (p *Permutation) backward(numbers []uint64) {
	for r := rounds - 2; r >= 0; r -= 2 {
		p.changeLow(numbers, p.keys[r+1])
		p.changeHigh(numbers, p.keys[r])
	}
}

// changeHigh is a round that changes the high half of each number by its low half.
func (p *Permutation) changeHigh(numbers []uint64, key uint64) {
	low, high, shift := mask(p.low), mask(p.high), p.low&63
	for i, x := range numbers {
		numbers[i] = x ^ (mix(x&low^key)&high)<<shift
	}
}

// changeLow is a round that changes the low half of each number by its high half.
func (p *Permutation) changeLow(numbers []uint64, key uint64) {
	low, shift := mask(p.low), p.low&63
	for i, x := range numbers {
		numbers[i] = x ^ mix(x>>shift^key)&low
	}
}

func mask(width int) uint64 { return 1<<width - 1 }
