package gzip

import "math/bits"

// The fast loop works in steps of exactly two look-ups. Whether a literal or a
// match comes next is close to a coin toss, so a branch on it would cost more
// than all the rest; a step does the same work for both. The first look-up gives
//
//	a length, perhaps after a literal: then the second gives its distance; or
//	one or two literals: then the second gives one more, if one follows.
//
// An entry of the first table is
//
//	bits  0-5   the input bits that it takes, a length's extra bits included
//	bits  6-7   0 or 1, the literals before a match; or 2, literalsOnly
//	bits  8-23  the literals
//	bits 24-31  the bytes that it gives, or careful
//
// and one of the second table is
//
//	bits  0-7   the input bits that it takes, extra bits included
//	bits  8-13  those bits without the extra ones
//	bit  15     oneMore: the low byte of the distance is a literal
//	bits 16-31  the distance less its extra bits, signed; 0 for the careful loop
//
// After literals the distance is negative. The copy that every step makes then
// moves junk from ahead of the output to ahead of the output, and passes every
// check on its way.
const (
	// Wider tables join more symbols, but take longer to build and crowd the
	// window out of the first-level cache.
	firstBits  = 12
	secondBits = 9

	afterLiteral = 1 << 6
	literalsOnly = 2 << 6
	careful      = 255
	oneMoreBit   = 15
	noDistance   = 0xfe00 << 16
)

type tables struct {
	first [1 << firstBits]uint32
	// The second look-up is in one of these two.
	distances, literals [1 << secondBits]uint32
}

func (t *tables) build(symbols, distances *code) {
	t.buildFirst(symbols)
	t.distances[0] = 0
	t.literals[0] = noDistance
	for n := 1; n <= secondBits; n++ {
		widen(t.distances[:], n)
		for _, w := range distances.ofLength(n) {
			if w.symbol < maxDistances {
				base, extra := distanceOf(int(w.symbol))
				t.distances[w.bits] = uint32(base<<16 | n<<8 | (n + extra))
			}
		}
		widen(t.literals[:], n)
		for _, w := range symbols.ofLength(n) {
			if w.symbol < endOfBlock {
				t.literals[w.bits] = noDistance | uint32(w.symbol)<<16 | 1<<oneMoreBit | uint32(n<<8|n)
			}
		}
	}
}

// buildFirst widens the table a bit at a time. At each width it enters the
// literals, lengths and pairs that take exactly so many bits, a pair replacing
// the lone literal that it starts with.
func (t *tables) buildFirst(symbols *code) {
	// A follower is a literal or a length as the second half of a pair.
	type follower struct{ bits, entry uint32 }
	var (
		followers [endOfBlock + maxMatch]follower
		count     int
		start     [firstBits + 2]int        // followers[start[n]:start[n+1]] take n bits
		literals  [firstBits + 1][]codeword // by length
		// Length symbols by their size with extra bits, as sets of bits.
		lengths [maxCodeBits + 6]uint32
		words   [lengthSymbols]uint32
	)
	const mask = 1<<firstBits - 1
	t.first[0] = careful << 24
	for n := 1; n <= firstBits; n++ {
		widen(t.first[:], n)

		literals[n] = symbols.ofLength(n)
		for i, w := range literals[n] {
			if w.symbol < endOfBlock {
				t.first[w.bits&mask] = 1<<24 | uint32(w.symbol)<<8 | literalsOnly | uint32(n)
				followers[count] = follower{uint32(w.bits), 2<<24 | uint32(w.symbol)<<16 | literalsOnly | uint32(n)}
				count++
				continue
			}
			literals[n] = literals[n][:min(i, len(literals[n]))]
			if w.symbol >= firstLength && w.symbol < maxSymbols {
				_, extra := lengthOf(int(w.symbol - firstLength))
				lengths[n+extra] |= 1 << (w.symbol - firstLength)
				words[w.symbol-firstLength] = uint32(w.bits)
			}
		}
		for set := lengths[n]; set != 0; set &= set - 1 {
			i := bits.TrailingZeros32(set)
			base, extra := lengthOf(i)
			for length := base; length < min(base+1<<extra, careful-1); length++ {
				word := words[i] | uint32(length-base)<<(n-extra)
				t.first[word&mask] = uint32(length<<24 | n)
				followers[count] = follower{word, uint32((length+1)<<24 | afterLiteral | n)}
				count++
			}
		}
		start[n+1] = count

		for lead := 1; lead < n; lead++ {
			if len(literals[lead]) == 0 {
				continue
			}
			for _, f := range followers[start[n-lead]:start[n-lead+1]] {
				high, entry := f.bits<<lead, f.entry+uint32(lead)
				for _, w := range literals[lead] {
					t.first[(high|uint32(w.bits))&mask] = entry | uint32(w.symbol)<<8
				}
			}
		}
	}
}
