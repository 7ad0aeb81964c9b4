package gzip

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
)

// stream writes deflate data that no ordinary encoder would.
type stream struct {
	packed, plain []byte
	used          int // bits of packed
	// The current block's codes.
	symbols, distances []uint8
	words              [2][]int
}

func (s *stream) put(value, bits int) {
	for i := range bits {
		if s.used%8 == 0 {
			s.packed = append(s.packed, 0)
		}
		s.packed[s.used/8] |= byte(value>>i&1) << (s.used % 8)
		s.used++
	}
}

func (s *stream) putWord(word int, bits uint8) {
	for i := int(bits) - 1; i >= 0; i-- {
		s.put(word>>i, 1)
	}
}

func (s *stream) useCodes(symbols, distances []uint8) {
	s.symbols, s.distances = symbols, distances
	for i, lengths := range [][]uint8{symbols, distances} {
		s.words[i] = make([]int, len(lengths))
		for n, word := uint8(1), 0; n <= maxCodeBits; n, word = n+1, word<<1 {
			for symbol, length := range lengths {
				if length == n {
					s.words[i][symbol] = word
					word++
				}
			}
		}
	}
}

func (s *stream) fixed(final int) {
	s.put(final|1<<1, 3)
	s.useCodes(fixedCodes().symbols.lengths, fixedCodes().distances.lengths)
}

// dynamic starts a block, giving each code length in four bits.
func (s *stream) dynamic(final int, symbols, distances []uint8) {
	s.put(final|2<<1, 3)
	s.put(len(symbols)-firstLength|(len(distances)-1)<<5|15<<10, 14)
	s.put(0, 3*3)
	for range 16 {
		s.put(4, 3)
	}
	for _, length := range slices.Concat(symbols, distances) {
		s.putWord(int(length), 4)
	}
	s.useCodes(symbols, distances)
}

func (s *stream) symbol(symbol int)   { s.putWord(s.words[0][symbol], s.symbols[symbol]) }
func (s *stream) distance(symbol int) { s.putWord(s.words[1][symbol], s.distances[symbol]) }

// random writes symbols until there are size more bytes, and ends the block.
// Short codewords are the likelier ones, but the longest occur too.
func (s *stream) random(random *rand.Rand, size int) {
	pick := func(lengths []uint8) int {
		for {
			if symbol := random.IntN(len(lengths)); lengths[symbol] != 0 && random.IntN(int(lengths[symbol])) == 0 {
				return symbol
			}
		}
	}
	for end := len(s.plain) + size; len(s.plain) < end; {
		symbol := pick(s.symbols)
		if symbol < endOfBlock {
			s.symbol(symbol)
			s.plain = append(s.plain, byte(symbol))
			continue
		}
		if symbol == endOfBlock || symbol >= maxSymbols || slices.Max(s.distances) == 0 {
			continue
		}
		far := pick(s.distances)
		length, lengthBits := lengthOf(symbol - firstLength)
		distance, distanceBits := distanceOf(far)
		// The ends of each range are the interesting values.
		longer := min(random.IntN(2<<lengthBits), 1<<lengthBits-1)
		further := min(random.IntN(2<<distanceBits), 1<<distanceBits-1)
		if far >= maxDistances || distance+further > len(s.plain) {
			continue
		}
		s.symbol(symbol)
		s.put(longer, lengthBits)
		s.distance(far)
		s.put(further, distanceBits)
		for range length + longer {
			s.plain = append(s.plain, s.plain[len(s.plain)-distance-further])
		}
	}
	s.symbol(endOfBlock)
}

// randomCode returns a code over size symbols that has the required ones.
func randomCode(random *rand.Rand, size int, required ...int) []uint8 {
	symbols := slices.DeleteFunc(random.Perm(size), func(symbol int) bool { return slices.Contains(required, symbol) })
	symbols = append(required, symbols[:random.IntN(len(symbols)+1)>>random.IntN(4)]...)
	lengths := make([]uint8, size)
	for i, symbol := range symbols {
		// Split a leaf, preferring the newest so that the tree gets deep.
		for i > 0 && lengths[symbol] == 0 {
			if leaf := symbols[min(random.IntN(2*i), i-1)]; lengths[leaf] < maxCodeBits {
				lengths[leaf]++
				lengths[symbol] = lengths[leaf]
			}
		}
	}
	if len(symbols) == 1 {
		lengths[symbols[0]] = 1
	}
	return lengths
}

func randomStream(seed uint64, blocks, blockSize int) *stream {
	random := rand.New(rand.NewPCG(seed, 0))
	s := new(stream)
	for i := range blocks {
		final := (i + 1) / blocks
		if random.IntN(6) == 0 {
			s.fixed(final)
		} else {
			s.dynamic(final, randomCode(random, maxSymbols, endOfBlock, random.IntN(256)), randomCode(random, maxDistances))
		}
		s.random(random, random.IntN(blockSize))
	}
	return s
}

func libraryInflate(packed []byte) ([]byte, error) {
	in := bytes.NewReader(packed)
	plain, err := io.ReadAll(io.LimitReader(flate.NewReader(in), 8<<20))
	if err == nil && in.Len() > 0 {
		err = errors.New("input is left over")
	}
	return plain, err
}

func TestRandomCodes(t *testing.T) {
	for seed := range uint64(8) {
		s := randomStream(seed, 40, 4000)
		if plain, err := libraryInflate(s.packed); err != nil || !bytes.Equal(plain, s.plain) {
			t.Fatalf("seed %d: the library disagrees: %v", seed, err)
		}
		sample := codectest.Sample{Plain: s.plain, Packed: s.packed, Spacing: 40_000, Checkpoints: 1}
		eachLoop(t, func(t *testing.T) { codectest.RoundTrip(t, Deflate{CRC: crc32.ChecksumIEEE(s.plain)}, sample) })
	}
}

func TestOneEnormousBlock(t *testing.T) {
	s := new(stream)
	s.fixed(1)
	s.random(rand.New(rand.NewPCG(1, 1)), 2*spacing)
	codec := Deflate{CRC: crc32.ChecksumIEEE(s.plain)}
	codectest.RoundTrip(t, codec, codectest.Sample{Plain: s.plain, Packed: s.packed, Spacing: spacing * 3 / 4, Checkpoints: 2})

	var err error
	taken := allocated(func() {
		err = codec.Decode(bytes.NewReader(s.packed), codectest.NewJob(readers.Checkpoint{}, io.Discard))
	})
	if err != nil || taken > replayMemory {
		t.Errorf("took %d bytes: %v", taken, err)
	}
}

// codeOf gives one bit to each of some symbols.
func codeOf(size int, symbols ...int) []uint8 {
	lengths := make([]uint8, size)
	for _, symbol := range symbols {
		lengths[symbol] = 1
	}
	return lengths
}

func TestInvalidBlocks(t *testing.T) {
	afterOneByte := func(symbol, distance int) func(*stream) {
		return func(s *stream) {
			s.fixed(1)
			s.symbol('x')
			s.symbol(symbol)
			s.distance(distance)
		}
	}
	header := func(symbols, distances []uint8) func(*stream) {
		return func(s *stream) { s.dynamic(1, symbols, distances) }
	}
	// runs starts a header whose code has 16 as the bit 0, and 18 as the bit 1.
	runs := func(value, bits int) func(*stream) {
		return func(s *stream) {
			s.put(1|2<<1, 3+14)
			s.put(1|1<<6, 4*3)
			s.put(value, bits)
		}
	}
	for _, test := range []struct {
		want  string
		write func(*stream)
	}{
		{"invalid block type", func(s *stream) { s.put(7, 3) }},
		{"stored block's length", func(s *stream) { s.put(1, 8); s.put(5, 32) }},
		{"before the start", afterOneByte(firstLength, 1)},
		{"invalid symbol", afterOneByte(maxSymbols, 0)},
		{"invalid distance", afterOneByte(firstLength, maxDistances)},
		{"too many symbols", header(codeOf(maxSymbols+1, 0, endOfBlock), codeOf(1))},
		{"too many symbols", header(codeOf(maxSymbols, 0, endOfBlock), codeOf(maxDistances+1))},
		{"invalid Huffman code", header(codeOf(maxSymbols, 0, 1), codeOf(1))},
		{"invalid Huffman code", header(codeOf(maxSymbols, 0, 1, endOfBlock), codeOf(1))},
		{"invalid Huffman code", header(codeOf(maxSymbols, 0, endOfBlock), []uint8{1, 2})},
		{"invalid run", runs(0, 3)},
		{"invalid run", runs(0xffff, 16)},
		{"invalid distance", func(s *stream) {
			header(codeOf(maxSymbols, endOfBlock, firstLength), codeOf(1))(s)
			s.symbol(firstLength)
		}},
	} {
		var s stream
		test.write(&s)
		// What follows lets the fast loop run. What precedes is out of a match's reach.
		packed := slices.Concat(member(t, []byte("earlier"), 6), []byte(plainHeader), s.packed, make([]byte, 64))
		eachLoop(t, func(t *testing.T) {
			_, err := codectest.Replay(Codec{}, packed, readers.Checkpoint{})
			if !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), test.want) {
				t.Errorf("error is %v, want one with %q", err, test.want)
			}
		})
	}
}
