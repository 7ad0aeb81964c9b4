package zstd

// entropy is the descriptions of the coding tables, which a block may inherit
// from earlier ones.
type entropy struct {
	huffman     [128]byte // the description of the literals' code
	huffmanSize int       // 0 before the first
	tables      [fieldCount]description
	hasTables   bool
}

type literalKind int

const (
	rawLiterals       literalKind = iota
	runLiterals                   // one byte, repeated
	describedLiterals             // Huffman coded, after the code's description
	inheritedLiterals             // Huffman coded, as in an earlier block
)

// sections is the two parts of a block, still coded.
type sections struct {
	literalKind  literalKind
	literalCount int
	fourStreams  bool // of Huffman codes, and not one
	literals     []byte

	sequenceCount int
	sequences     []byte
}

// readSections parses the headers inside a compressed block (RFC 8878, 3.1.1.3),
// and takes note of new tables.
func (e *entropy) readSections(body []byte) (sections, error) {
	var s sections
	rest, err := s.readLiterals(body)
	if err != nil {
		return s, err
	}
	if s.literalKind == describedLiterals {
		if s.literals, err = e.readHuffman(s.literals); err != nil {
			return s, err
		}
	}
	if rest, err = s.readSequenceCount(rest); err != nil {
		return s, err
	}
	if s.sequenceCount > 0 {
		s.sequences, err = e.readTables(rest)
	} else if len(rest) > 0 {
		err = errBlock
	}
	return s, err
}

// readLiterals finds the literals at the front of p and returns the rest of p.
func (s *sections) readLiterals(p []byte) (rest []byte, err error) {
	head := littleEndian(p)
	format := int(head >> 2 & 3)
	s.literalKind = literalKind(head & 3)
	var headerSize, stored int
	switch {
	case s.literalKind >= describedLiterals:
		// Two sizes of equal width follow the first four bits.
		headerSize = 2 + max(1, format)
		width := 4*headerSize - 2
		s.fourStreams = format > 0
		s.literalCount = int(head >> 4 & (1<<width - 1))
		stored = int(head >> (4 + width) & (1<<width - 1))
	case format&1 == 0:
		headerSize = 1
		s.literalCount = int(head & 0xff >> 3)
		stored = s.literalCount
	default:
		headerSize = 2 + format>>1
		s.literalCount = int(head & (1<<(8*headerSize) - 1) >> 4)
		stored = s.literalCount
	}
	if s.literalKind == runLiterals {
		stored = 1
	}
	if headerSize+stored > len(p) || s.literalCount > maxBlock {
		return nil, errBlock
	}
	s.literals = p[headerSize:][:stored]
	return p[headerSize+stored:], nil
}

// readSequenceCount reads the number at the front of p and returns the rest of p.
func (s *sections) readSequenceCount(p []byte) (rest []byte, err error) {
	head := littleEndian(p)
	first := int(head & 0xff)
	var size int
	switch {
	case first < 128:
		size = 1
		s.sequenceCount = first
	case first < 255:
		size = 2
		s.sequenceCount = (first-128)<<8 + int(head>>8&0xff)
	default:
		size = 3
		s.sequenceCount = 0x7f00 + int(head>>8&0xffff)
	}
	if size > len(p) || s.sequenceCount > maxSequences {
		return nil, errBlock
	}
	return p[size:], nil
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
	const reservedBits = 3
	if len(p) == 0 || p[0]&reservedBits != 0 {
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
