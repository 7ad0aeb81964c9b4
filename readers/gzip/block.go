package gzip

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"
)

// blockKind says what comes next in a deflate stream. The values are stored in State.
type blockKind uint8

const (
	betweenBlocks blockKind = iota
	storedBlock
	fixedBlock
	dynamicBlock
)

// block is the deflate block being decoded.
type block struct {
	kind  blockKind
	final bool   // no block follows
	left  int    // how many bytes a stored block has still to give
	codes *codes // of a fixed or dynamic block
}

const (
	endOfBlock    = 256
	firstLength   = 257
	lengthSymbols = 29
	// The fixed codes have two more symbols each, which must not occur.
	maxSymbols   = firstLength + lengthSymbols
	maxDistances = 30
	maxMatch     = 258
)

// lengthOf returns the shortest match that the i-th length symbol stands for,
// and the number of extra bits that add to it.
func lengthOf(i int) (base, extra int) {
	switch {
	case i < 8:
		return 3 + i, 0
	case i == lengthSymbols-1:
		return maxMatch, 0
	}
	extra = i>>2 - 1
	return 3 + (4+i&3)<<extra, extra
}

// distanceOf is lengthOf for distance symbols.
func distanceOf(i int) (base, extra int) {
	if i < 4 {
		return 1 + i, 0
	}
	extra = i>>1 - 1
	return 1 + (2+i&1)<<extra, extra
}

// codes is all that it takes to decode the symbols of a block.
type codes struct {
	tables
	symbols   code // literals, the end of the block, and match lengths
	distances code
}

// build reports whether the code lengths make valid codes.
func (c *codes) build(symbols, distances []uint8) bool {
	if symbols[endOfBlock] == 0 || !c.symbols.build(symbols) || !c.distances.build(distances) {
		return false
	}
	c.tables.build(&c.symbols, &c.distances)
	return true
}

var fixedCodes = sync.OnceValue(func() *codes {
	run := func(length byte, count int) []byte { return bytes.Repeat([]byte{length}, count) }
	c := new(codes)
	c.build(slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8)), run(5, 32))
	return c
})

// inflate decodes to the end of a deflate stream, and on to a byte boundary.
func (d *decoder) inflate() error {
	for d.block.kind != betweenBlocks || !d.block.final {
		var err error
		switch {
		case d.head >= d.pause:
			err = d.rest()
		case d.block.kind == betweenBlocks:
			err = d.blockHeader()
		case d.block.kind == storedBlock:
			err = d.stored()
		default:
			d.pos, d.head = fastLoop(&d.block.codes.tables, d.in[:d.end], d.pos, d.out[:], d.head, d.pause, d.floor())
			err = d.symbol()
		}
		if err != nil {
			return err
		}
	}
	d.align()
	return d.finishDraft()
}

func (d *decoder) blockHeader() error {
	header, err := d.bits(3)
	if err != nil {
		return err
	}
	d.block = block{final: header&1 != 0, kind: storedBlock + blockKind(header>>1)}
	switch d.block.kind {
	case storedBlock:
		d.align()
		lengths, err := d.take(4)
		if err != nil {
			return err
		}
		length := binary.LittleEndian.Uint16(lengths)
		if length != ^binary.LittleEndian.Uint16(lengths[2:]) {
			return d.corrupt("a stored block's length fails its check")
		}
		d.block.left = int(length)
		return nil
	case fixedBlock:
		d.block.codes = fixedCodes()
		return nil
	case dynamicBlock:
		d.block.codes = &d.dynamic
		return d.dynamicHeader()
	}
	return d.corrupt("invalid block type")
}

func (d *decoder) stored() error {
	if d.block.left == 0 {
		d.block.kind = betweenBlocks
		return nil
	}
	if err := d.need(8); err != nil {
		return err
	}
	n := copy(d.out[d.head:min(d.head+d.block.left, d.pause)], d.buffered())
	d.pos += 8 * n
	d.head += n
	d.block.left -= n
	return nil
}

// headerOrder is the order in which a header gives the code for its code lengths.
var headerOrder = [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

func (d *decoder) dynamicHeader() error {
	counts, err := d.bits(14)
	if err != nil {
		return err
	}
	symbols := firstLength + counts&31
	distances := 1 + (counts>>5)&31
	tooManyDistances := distances > maxDistances && !d.deflate64
	if symbols > maxSymbols || tooManyDistances {
		return d.corrupt("a block has too many symbols")
	}
	var headerLengths [len(headerOrder)]uint8
	order := headerOrder[:4+counts>>10]
	packed, err := d.bits(3 * len(order))
	if err != nil {
		return err
	}
	for i, symbol := range order {
		headerLengths[symbol] = uint8(packed >> (3 * i) & 7)
	}
	// The block's distance code is about to be replaced, so its space is free.
	header := &d.dynamic.distances
	if !header.build(headerLengths[:]) {
		return d.corrupt("invalid Huffman code")
	}
	var lengths [maxSymbols + maxDistances64]uint8
	if err := d.codeLengths(header, lengths[:symbols+distances]); err != nil {
		return err
	}
	if !d.dynamic.build(lengths[:symbols], lengths[symbols:symbols+distances]) {
		return d.corrupt("invalid Huffman code")
	}
	return nil
}

// repeats gives the least count and the extra bits of header symbols 16 to 18.
var repeats = [...]struct{ base, extra int }{{3, 2}, {3, 3}, {11, 7}}

// codeLengths reads lengths, which must come zeroed.
func (d *decoder) codeLengths(header *code, lengths []uint8) error {
	for i := 0; i < len(lengths); {
		symbol, n := header.decode(d.peek())
		if !d.has(n) {
			if err := d.fill(); err != nil {
				return err
			}
			continue
		}
		d.pos += n
		if symbol <= maxCodeBits {
			lengths[i] = uint8(symbol)
			i++
			continue
		}
		if symbol == noSymbol {
			return d.corrupt("invalid code length")
		}
		repeat := repeats[symbol-16]
		count, err := d.bits(repeat.extra)
		if err != nil {
			return err
		}
		count += repeat.base
		repeatsNothing := symbol == 16 && i == 0
		if i+count > len(lengths) || repeatsNothing {
			return d.corrupt("invalid run of code lengths")
		}
		if symbol == 16 {
			for j := range count {
				lengths[i+j] = lengths[i-1]
			}
		}
		i += count
	}
	return nil
}

// symbol decodes one symbol with every check. If the buffered input does not
// hold all of it, it reads more instead.
func (d *decoder) symbol() error {
	bits := d.peek()
	symbol, n := d.block.codes.symbols.decode(bits)
	switch {
	case !d.has(n):
		return d.fill()
	case symbol < endOfBlock:
		d.out[d.head] = byte(symbol)
		d.head++
	case symbol == endOfBlock:
		d.block.kind = betweenBlocks
	case symbol < maxSymbols:
		length, extra := lengthOf(symbol - firstLength)
		length += int(bits>>n) & (1<<extra - 1)
		return d.match(length, bits, n+extra)
	default:
		return d.corrupt("invalid symbol")
	}
	d.pos += n
	return nil
}

// match finishes a match whose length took the first n of bits.
func (d *decoder) match(length int, bits uint64, n int) error {
	symbol, codeBits := d.block.codes.distances.decode(bits >> n)
	n += codeBits
	if !d.has(n) {
		return d.fill()
	}
	if symbol >= maxDistances {
		return d.corrupt("invalid distance symbol")
	}
	distance, extra := distanceOf(symbol)
	distance += int(bits>>n) & (1<<extra - 1)
	n += extra
	if !d.has(n) {
		return d.fill()
	}
	from := d.head - distance
	if from < d.index(d.memberStart) {
		return d.corrupt("a match reaches back before the start")
	}
	if d.draft != nil {
		d.draft.use(d.outBase+int64(from), length)
	}
	copyMatch(d.out[:], from, d.head, length)
	d.pos += n
	d.head += length
	return nil
}

// copyMatch copies length bytes within out, repeating them if the ranges overlap.
func copyMatch(out []byte, from, to, length int) {
	for end := to + length; to < end; {
		to += copy(out[to:end], out[from:to])
	}
}
