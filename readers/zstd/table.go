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
		size = 1
		d.distribution = distribution{}
		d.counts[p[0]] = 1
	case describedTable:
		var err error
		if size, err = d.readCounts(a, p[:min(len(p), len(d.bytes))]); err != nil {
			return nil, err
		}
	}
	d.mode = mode
	d.size = uint8(copy(d.bytes[:], p[:size]))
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
		} else {
			value = peek(width)
			if value >= 1<<(width-1) {
				value -= short
			}
		}
		at += width
		d.counts[symbol] = int16(value - 1)
		left -= max(value-1, 1-value)
		for more := value == 1; more && symbol < len(a.base); at += 2 {
			zeros := peek(2)
			symbol += zeros
			more = zeros == 3
		}
	}
	size := (at + 7) / 8
	if size > len(p) {
		return 0, errTable
	}
	return size, nil
}

// cell is one state of a decoding table. From the lowest byte up, it holds:
//
//	0     its width: the sum of the next two, or at least tooWide
//	1     how many bits choose the next state
//	2     how many extra bits are added to the base
//	3     the symbol
//	4, 5  the low half of the symbol's base
//	6, 7  the next state, less the bits that choose it
//
// So adding three cells gives a sequence's width and state bits at once.
type cell uint64

func (c cell) stateBits() uint8 { return uint8(c >> 8) }
func (c cell) extraBits() uint8 { return uint8(c >> 16) }
func (c cell) symbol() uint8    { return uint8(c >> 24) }
func (c cell) base() uint16     { return uint16(c >> 32) }
func (c cell) next() int        { return int(c >> 48) }

const (
	// maxFastWidth is the most bits that one load gives, wherever in a byte they start.
	maxFastWidth = 56
	// tooWide keeps from the inner loops a length that may not fit 16 bits, and
	// an offset that may look like a placeholder.
	tooWide = 60
)

// symbolCells holds the part of each cell that depends only on its symbol.
var symbolCells = func() (cells [fieldCount][64]cell) {
	for field, a := range alphabets {
		limit := uint64(1 << 16)
		if field == offsetField {
			limit = maxWindow
		}
		for symbol, extra := range a.extraBits {
			base := a.base[symbol]
			width := cell(extra)
			if uint64(base)+1<<extra > limit {
				width = tooWide
			}
			cells[field][symbol] = width | cell(extra)<<16 | cell(symbol)<<24 | cell(uint16(base))<<32
		}
	}
	return cells
}()

// stateMask keeps a state inside its table, which spares bounds checks.
const stateMask = 1<<maxTableLog - 1

type table [1 << maxTableLog]cell

// build makes the table of one field, as RFC 8878 prescribes in 4.1.1.
func (t *table) build(field int, d *distribution) {
	size := uint(1) << d.log
	var symbols [len(t)]uint8
	d.spread(&symbols)
	var ranks [64]uint16
	for symbol, count := range d.counts {
		ranks[symbol] = uint16(max(count, -count))
	}
	cells := &symbolCells[field]
	for state, symbol := range symbols[:size] {
		rank := uint(ranks[symbol&63])
		ranks[symbol&63]++
		stateBits := (d.log + 1 - uint(bits.Len(rank))) & 15
		next := rank<<stateBits - size
		t[state&stateMask] = cells[symbol&63] + cell(stateBits*0x101) + cell(next)<<48
	}
}

// spread deals the states out among the symbols.
func (d *distribution) spread(symbols *[1 << maxTableLog]uint8) {
	size := 1 << d.log
	// Rare symbols take the last states. The others are first listed in order,
	// each as often as it has states, eight at a time.
	var listed [len(symbols) + 8]uint8
	common := size
	filled := 0
	for symbol, count := range d.counts {
		if count < 0 {
			common--
			symbols[common] = uint8(symbol)
			continue
		}
		for i := 0; i < int(count); i += 8 {
			binary.LittleEndian.PutUint64(listed[filled+i:], uint64(symbol)*0x0101010101010101)
		}
		filled += int(count)
	}
	step := size>>1 + size>>3 + 3
	state := 0
	for dealt := 0; dealt < common; state = (state + step) & (size - 1) {
		if state < common {
			symbols[state&stateMask] = listed[dealt&stateMask]
			dealt++
		}
	}
}
