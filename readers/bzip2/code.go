package bzip2

const (
	maxCodeBits = 20
	maxSymbols  = 258
	// shortBits is how long a codeword can be and still take one look-up.
	shortBits = 10
	// noSymbol is what bits that match no codeword decode to.
	noSymbol = maxSymbols
)

// code is a canonical Huffman code.
type code struct {
	short [1 << shortBits]uint16 // symbol<<6 | length, or 0 for a longer codeword

	symbols [maxSymbols]uint16   // by length, then by value
	start   [maxCodeBits + 2]int // symbols[start[n]:start[n+1]] are n bits long
	first   [maxCodeBits + 1]int // the lowest codeword of each length
	// overfull means that there are more codewords than bit patterns. That is
	// an error only if a selector picks this code.
	overfull bool
}

// read reads the lengths of a code, each as steps up or down from the last.
func (c *code) read(in *input, symbols int) error {
	var lengths [maxSymbols]uint8
	length := in.bits(5)
	for symbol := range symbols {
		for {
			if length < 1 || length > maxCodeBits {
				return in.corrupt("invalid code length")
			}
			if in.bits(1) == 0 {
				break
			}
			length += 1 - 2*in.bits(1)
		}
		lengths[symbol] = uint8(length)
	}
	c.build(lengths[:symbols])
	return nil
}

func (c *code) build(lengths []uint8) {
	var count [maxCodeBits + 1]int
	for _, n := range lengths {
		count[n]++
	}
	next := 0
	for n := 1; n <= maxCodeBits; n++ {
		c.first[n] = next << 1
		next = c.first[n] + count[n]
		c.start[n+1] = c.start[n] + count[n]
	}
	c.overfull = next > 1<<maxCodeBits
	if c.overfull {
		return
	}
	place := c.start
	for symbol, n := range lengths {
		c.symbols[place[n]] = uint16(symbol)
		place[n]++
	}
	rest := c.short[:]
	for _, symbol := range c.symbols[:c.start[shortBits+1]] {
		n := lengths[symbol]
		patterns := rest[:1<<(shortBits-n)]
		for i := range patterns {
			patterns[i] = symbol<<6 | uint16(n)
		}
		rest = rest[len(patterns):]
	}
	clear(rest)
}

// long is the short table's entry, had it one, for the top bits of stream.
func (c *code) long(stream uint64) uint16 {
	for n := shortBits + 1; n <= maxCodeBits; n++ {
		if i := c.start[n] + int(stream>>(64-n)) - c.first[n]; i < c.start[n+1] {
			return c.symbols[i]<<6 | uint16(n)
		}
	}
	return noSymbol<<6 | maxCodeBits
}

// group decodes symbols from bit pos of buf, which must have slack. It stops
// after a symbol that is end or higher, and returns their number and the new pos.
func (c *code) group(symbols *[groupSize]uint16, buf []byte, pos int, end uint16) (int, int) {
	for i := 0; i < groupSize; {
		// One load is enough for five short codewords.
		stream := load(buf, pos)
		for stop := min(i+5, groupSize); i < stop; i++ {
			entry := c.short[stream>>(64-shortBits)]
			if entry == 0 {
				entry, stop = c.long(load(buf, pos)), i
			}
			stream <<= entry & 63
			pos += int(entry & 63)
			symbols[i] = entry >> 6
			if entry>>6 >= end {
				return i + 1, pos
			}
		}
	}
	return groupSize, pos
}
