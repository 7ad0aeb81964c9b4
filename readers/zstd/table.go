package zstd

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// A sequence has three fields, each coded with its own FSE table. Blocks
// describe the tables in this order.
const (
	literalField = iota
	offsetField
	matchField
	fieldCount
)

type tableMode byte

const (
	predefinedTable tableMode = iota
	oneSymbolTable
	describedTable
	repeatedTable
)

const (
	maxTableLog = 9
	maxSymbols  = 53
)

var errTable = errors.New("bad FSE table")

// alphabet is what RFC 8878 fixes about one field's symbols.
type alphabet struct {
	maxLog     uint
	extraBits  []uint8  // how many bits follow each symbol
	base       []uint32 // the value that those bits are added to
	predefined distribution
}

var alphabets = [fieldCount]alphabet{
	literalField: newAlphabet(9, 0,
		append(make([]uint8, 16), 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16),
		distribution{6, [maxSymbols]int16{
			4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1,
		}}),
	offsetField: newAlphabet(8, 1,
		[]uint8{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
		distribution{5, [maxSymbols]int16{
			1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1,
		}}),
	matchField: newAlphabet(9, 3,
		append(make([]uint8, 32), 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16),
		distribution{6, [maxSymbols]int16{
			1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
			1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
		}}),
}

// newAlphabet derives the bases: each symbol's values start where the last one's end.
func newAlphabet(maxLog uint, least uint32, extraBits []uint8, predefined distribution) alphabet {
	a := alphabet{maxLog: maxLog, extraBits: extraBits, predefined: predefined}
	for _, n := range extraBits {
		a.base = append(a.base, least)
		least += 1 << n
	}
	return a
}

// distribution says how many of a table's 1<<log states each symbol has.
// A count of -1 is one state, for a symbol that deserves less.
type distribution struct {
	log    uint
	counts [maxSymbols]int16
}

// description is a table as a block gives it. It is a plain value, so that
// blocks and checkpoints can keep a copy without allocating.
type description struct {
	mode  tableMode
	size  uint8
	bytes [96]byte // room for maxSymbols counts of the greatest width
	distribution
}

// parse reads the description at the front of p and returns the rest of p.
func (d *description) parse(a *alphabet, mode tableMode, p []byte) ([]byte, error) {
	size := 0
	switch mode {
	case repeatedTable:
		return p, nil
	case predefinedTable:
		d.distribution = a.predefined
	case oneSymbolTable:
		if len(p) == 0 || int(p[0]) >= len(a.base) {
			return nil, errTable
		}
		d.distribution, size = distribution{}, 1
		d.counts[p[0]] = 1
	case describedTable:
		var err error
		if size, err = d.readCounts(a, p[:min(len(p), len(d.bytes))]); err != nil {
			return nil, err
		}
	}
	d.mode, d.size = mode, uint8(copy(d.bytes[:], p[:size]))
	return p[size:], nil
}

// readCounts reads a distribution (RFC 8878, 4.1.1) and returns its size in bytes.
func (d *distribution) readCounts(a *alphabet, p []byte) (int, error) {
	var padded [128]byte // longer than maxSymbols counts can run
	copy(padded[:], p)
	at := 4
	peek := func(n int) int {
		return int(binary.LittleEndian.Uint32(padded[at>>3:])>>(at&7)) & (1<<n - 1)
	}
	*d = distribution{log: 5 + uint(padded[0]&15)}
	if d.log > a.maxLog {
		return 0, errTable
	}
	for symbol, left := 0, 1<<d.log; left > 0; symbol++ {
		if symbol >= len(a.base) {
			return 0, errTable
		}
		// Values run from 0 to left+1. The lowest take one bit less, as many as can.
		width := bits.Len(uint(left + 1))
		short := 1<<width - (left + 2)
		value := peek(width - 1)
		if value < short {
			width--
		} else if value = peek(width); value >= 1<<(width-1) {
			value -= short
		}
		at += width
		d.counts[symbol] = int16(value - 1)
		left -= max(value-1, 1-value)
		for more := value == 1; more && symbol < len(a.base); at += 2 {
			zeros := peek(2)
			symbol, more = symbol+zeros, zeros == 3
		}
	}
	size := (at + 7) / 8
	if size > len(p) {
		return 0, errTable
	}
	return size, nil
}

// cell is one state of a decoding table.
type cell struct {
	base      uint32 // the field's value, less its extra bits
	next      uint16 // the next state, less its stateBits
	stateBits uint8
	extraBits uint8
}

type table [1 << maxTableLog]cell

// build deals the states out among the symbols, as RFC 8878 prescribes.
func (t *table) build(a *alphabet, d *distribution) {
	size := 1 << d.log
	var symbols [1 << maxTableLog]uint8
	var ranks [maxSymbols]uint16
	common := size
	for symbol, count := range d.counts {
		ranks[symbol] = uint16(max(count, -count))
		if count < 0 {
			common--
			symbols[common] = uint8(symbol)
		}
	}
	at, step := 0, size>>1+size>>3+3
	for symbol, count := range d.counts {
		for range count {
			symbols[at] = uint8(symbol)
			for at = (at + step) & (size - 1); at >= common; {
				at = (at + step) & (size - 1)
			}
		}
	}
	for state, symbol := range symbols[:size] {
		rank := ranks[symbol]
		ranks[symbol]++
		width := d.log + 1 - uint(bits.Len16(rank))
		t[state] = cell{a.base[symbol], rank<<width - uint16(size), uint8(width), a.extraBits[symbol]}
	}
}
