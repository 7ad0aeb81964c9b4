package zstd

import (
	"errors"
)

var errBlock = errors.New("bad block")

// entropy is the coding tables that a block may inherit from earlier ones.
type entropy struct {
	huffman     [128]byte // the description of the literals' code
	huffmanSize int       // 0 before the first
	tables      [fieldCount]description
	hasTables   bool
}

// section is a block's sequences, still coded.
type section struct {
	count    int
	literals int // how many the block has, in and after its sequences
	tables   [fieldCount]description
	stream   []byte
}

// read parses the headers inside a compressed block, takes note of new
// tables, and points s at the block's sequences.
func (e *entropy) read(block []byte, s *section) error {
	rest, err := e.readLiterals(block, s)
	if err != nil {
		return err
	}
	if len(rest) == 0 {
		return errBlock
	}
	head := littleEndian(rest)
	first, second, width := int(head&0xff), int(head>>8&0xff), 1
	switch {
	case first == 255:
		s.count, width = 0x7f00+int(head>>8&0xffff), 3
	case first >= 128:
		s.count, width = (first-128)<<8+second, 2
	default:
		s.count = first
	}
	if s.count == 0 {
		return nil
	}
	if len(rest) <= width {
		return errBlock
	}
	s.stream, err = e.readTables(rest[width:])
	s.tables = e.tables
	return err
}

func (e *entropy) readLiterals(block []byte, s *section) (rest []byte, err error) {
	const raw, run, described = 0, 1, 2
	head := littleEndian(block)
	kind, format := head&3, head>>2&3
	var width, stored int
	if kind == raw || kind == run {
		width, s.literals = 1, int(head&0xff>>3)
		if format&1 != 0 {
			width = 2 + int(format>>1)
			s.literals = int(head & (1<<(8*width) - 1) >> 4)
		}
		if stored = s.literals; kind == run {
			stored = 1
		}
	} else {
		width = 2 + max(1, int(format))
		sizeBits := 4*width - 2
		s.literals = int(head >> 4 & (1<<sizeBits - 1))
		stored = int(head >> (4 + sizeBits) & (1<<sizeBits - 1))
	}
	if width+stored > len(block) {
		return nil, errBlock
	}
	if kind == described {
		if _, err := e.readHuffman(block[width:][:stored]); err != nil {
			return nil, err
		}
	}
	return block[width+stored:], nil
}

// readHuffman keeps the Huffman description at the front of p and returns the rest of p.
func (e *entropy) readHuffman(p []byte) ([]byte, error) {
	if len(p) == 0 {
		return nil, errBlock
	}
	size := 1 + int(p[0])
	if p[0] >= 128 { // p[0]-127 weights, of four bits each
		size = 1 + (int(p[0])-126)/2
	}
	if size > len(p) {
		return nil, errBlock
	}
	e.huffmanSize = copy(e.huffman[:], p[:size])
	return p[size:], nil
}

// readTables reads the byte of modes at the front of p and the descriptions
// after it, and returns the rest of p.
func (e *entropy) readTables(p []byte) (rest []byte, err error) {
	if len(p) == 0 {
		return nil, errBlock
	}
	rest = p[1:]
	for field := range e.tables {
		mode := tableMode(p[0] >> (6 - 2*field) & 3)
		if mode == repeatedTable && !e.hasTables {
			return nil, errTable
		}
		if rest, err = e.tables[field].parse(&alphabets[field], mode, rest); err != nil {
			return nil, err
		}
	}
	e.hasTables = true
	return rest, nil
}

// appendTables is the inverse of readTables. It repeats no table.
func (e *entropy) appendTables(p []byte) []byte {
	p = append(p, byte(e.tables[literalField].mode<<6|e.tables[offsetField].mode<<4|e.tables[matchField].mode<<2))
	for field := range e.tables {
		p = append(p, e.tables[field].bytes[:e.tables[field].size]...)
	}
	return p
}

// renews reports whether the section, going by its table, has so many new
// offsets that the recent offsets after it do not depend on those before it.
// A wrong guess costs a checkpoint and nothing else.
func (s *section) renews() bool {
	offsets := &s.tables[offsetField]
	if offsets.mode == predefinedTable {
		return false // says nothing about this block
	}
	// Symbols 0 and 1 name recent offsets.
	fresh := 1<<offsets.log - max(int(offsets.counts[0]), 1) - max(int(offsets.counts[1]), 1)
	return s.count*fresh>>offsets.log >= 32
}
