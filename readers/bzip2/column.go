package bzip2

import "encoding/binary"

// readColumn decodes a block's symbols into the start of scratch, counts each
// byte, and returns the size.
//
// Symbols 0 and 1 are the digits 1 and 2 of a number, in base 2 with the lowest
// first, that says how often to repeat the latest byte. Any other symbol s
// gives the byte that is s-1 places down the list of recent ones, and moves it
// to the front.
func (b *block) readColumn(in *input) (int, error) {
	clear(b.counts[:])
	var symbols [groupSize]uint16
	size := 0
	weight := 1
	for _, selector := range b.selectors {
		c := &b.codes[selector]
		if c.overfull {
			return 0, in.corrupt("invalid Huffman code")
		}
		n, pos := c.group(&symbols, in.buf, in.pos, uint16(b.endSymbol))
		for !in.has(pos - in.pos) {
			// The group may be shorter than the junk past the input made it seem.
			if err := in.need(8*len(in.buf) - in.pos + 1); err != nil {
				return 0, err
			}
			n, pos = c.group(&symbols, in.buf, in.pos, uint16(b.endSymbol))
		}
		in.pos = pos

		last := int(symbols[n-1])
		if last == noSymbol {
			return 0, in.corrupt("invalid symbol")
		}
		if last == b.endSymbol {
			n--
		}
		size, weight = b.extend(symbols[:n], size, weight)
		if size > maxBlockSize {
			return 0, in.corrupt("a block is too large")
		}
		if last == b.endSymbol {
			return size, nil
		}
	}
	return 0, in.corrupt("a block has too few selectors")
}

// nearRanks is how much of the list of recent bytes is moved as whole words.
const nearRanks = 16

// move says what a symbol does, in a form that is the same for digits and for
// ranks. The two alternate too unpredictably for a branch.
type move struct {
	low, high uint64 // masks of the bytes of the list that change
	digit     int    // or 0 for a rank
	isRank    int    // 1 or 0
}

var moves = func() (moves [nearRanks + 1]move) {
	moves[0].digit = 1
	moves[1].digit = 2
	for rank := 1; rank < nearRanks; rank++ {
		moves[rank+1] = move{low: 1<<(8*rank+8) - 1, high: 1<<(8*max(rank-7, 0)) - 1, isRank: 1}
	}
	return moves
}()

// extend adds symbols to a column of the given size. weight is that of the next
// digit. It returns both anew, and stops if the size passes maxBlockSize.
func (b *block) extend(symbols []uint16, size, weight int) (int, int) {
	const everyByte = 0x0101010101010101
	for _, symbol := range symbols {
		if symbol > nearRanks {
			rank := uint8(symbol - 1)
			value := b.recent[rank]
			copy(b.recent[1:], b.recent[:rank])
			b.recent[0] = value
			b.scratch[size%rowSpace] = value
			b.counts[value]++
			size, weight = size+1, 1
			continue
		}
		m := &moves[symbol]
		value := b.recent[uint8(int(symbol-1)&-m.isRank)]
		low, high := binary.LittleEndian.Uint64(b.recent[:]), binary.LittleEndian.Uint64(b.recent[8:])
		binary.LittleEndian.PutUint64(b.recent[:], low^(low^(low<<8|uint64(value)))&m.low)
		binary.LittleEndian.PutUint64(b.recent[8:], high^(high^(high<<8|low>>56))&m.high)

		count := weight*m.digit + m.isRank
		weight = 2*weight&(m.isRank-1) + m.isRank
		b.counts[value] += uint32(count)
		word, at := everyByte*uint64(value), uint(size)%rowSpace
		binary.LittleEndian.PutUint64(b.scratch[at:at+8], word)
		size += count
		if count > 8 {
			if size > maxBlockSize {
				break
			}
			for at += 8; at < uint(size); at += 8 {
				binary.LittleEndian.PutUint64(b.scratch[at:at+8], word)
			}
		}
	}
	return size, weight
}
