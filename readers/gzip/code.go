package gzip

import "math/bits"

const (
	maxCodeBits = 15
	// shortBits is how long a codeword can be and still take one look-up.
	shortBits = 8
	// noSymbol is what bits that match no codeword decode to.
	noSymbol = 1<<12 - 1
	// codeSize is the size of the largest alphabet, that of the fixed code.
	codeSize = maxSymbols + 2
)

// code is a canonical Huffman code.
type code struct {
	lengths []uint8 // by symbol, in storage
	storage [codeSize]uint8

	words [codeSize]codeword     // by length, then by symbol
	start [maxCodeBits + 2]int   // words[start[n]:start[n+1]] are n bits long
	first [maxCodeBits + 1]int   // the lowest codeword of each length, highest bit first
	short [1 << shortBits]uint16 // symbol<<4 | length, or 0 for a longer codeword
}

type codeword struct {
	bits   uint16 // in the order of the stream, lowest first
	symbol uint16
}

// build reports whether the lengths, each at most maxCodeBits, make a code.
// Like zlib, it allows unused bit patterns only if there is no symbol, or one
// of a single bit.
func (c *code) build(lengths []uint8) bool {
	// Text leaves most symbols unused. Dropping them first, with no branch,
	// matters where every record is a member with codes of its own.
	var symbols [codeSize]uint16
	used := 0
	for symbol, n := range lengths {
		symbols[used] = uint16(symbol)
		used += (int(n) + maxCodeBits) / (maxCodeBits + 1)
	}
	var count [maxCodeBits + 1]int
	for _, symbol := range symbols[:used] {
		count[lengths[symbol]]++
	}
	next := 0
	for n := 1; n <= maxCodeBits; n++ {
		c.first[n] = next << 1
		next = c.first[n] + count[n]
		c.start[n+1] = c.start[n] + count[n]
	}
	complete := next == 1<<maxCodeBits
	trivial := used <= 1 && used == count[1]
	if !complete && !trivial {
		return false
	}

	c.lengths = append(c.storage[:0], lengths...)
	place := c.start
	for _, symbol := range symbols[:used] {
		n := lengths[symbol]
		c.words[place[n]].symbol = symbol
		place[n]++
	}
	c.short[0] = 0
	for n := 1; n <= maxCodeBits; n++ {
		words := c.ofLength(n)
		for i := range words {
			words[i].bits = bits.Reverse16(uint16(c.first[n]+i) << (16 - n))
		}
		if n <= shortBits {
			widen(c.short[:], n)
			for _, w := range words {
				c.short[w.bits] = w.symbol<<4 | uint16(n)
			}
		}
	}
	return true
}

// widen turns a table indexed by n-1 bits into one indexed by n. Growing a
// table this way takes one store for each codeword, however short.
func widen[T uint16 | uint32](table []T, n int) {
	half := 1 << (n - 1)
	copy(table[half:], table[:half])
}

func (c *code) ofLength(n int) []codeword { return c.words[c.start[n]:c.start[n+1]] }

// decode returns the symbol that stream starts with, and how many bits say so.
func (c *code) decode(stream uint64) (symbol, n int) {
	if entry := c.short[stream%(1<<shortBits)]; entry != 0 {
		return int(entry >> 4), int(entry & 15)
	}
	reversed := int(bits.Reverse16(uint16(stream)))
	for n := shortBits + 1; n <= maxCodeBits; n++ {
		if i := c.start[n] + reversed>>(16-n) - c.first[n]; i >= c.start[n] && i < c.start[n+1] {
			return int(c.words[i].symbol), n
		}
	}
	return noSymbol, 1
}
