package gzip

import (
	"hash/crc32"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"dsfs/internal/testkit/codectest"
	"dsfs/readers"
)

// sample64 has the long matches and far distances that only Deflate64 allows.
func sample64(blocks int) (Deflate64, codectest.Sample) {
	random, s := rand.New(rand.NewPCG(6, 4)), new(stream)
	for i := range blocks {
		s.fixed(0)
		if i%2 == 1 {
			s.symbol(endOfBlock)
			s.dynamic(0, randomCode(random, maxSymbols, endOfBlock, 'a', 'b', maxSymbols-1), randomCode(random, maxDistances64, 0, 30, 31))
		}
		for range 40 {
			literal := 'a' + random.IntN(2)
			s.symbol(literal)
			s.plain = append(s.plain, byte(literal))
		}
		far := []int{0, 30, 31}[min(len(s.plain)/window64*(1+i%2), 2)]
		distance, extra := distanceOf(far)
		further, longer := random.IntN(1<<extra), random.IntN(1<<16)
		s.symbol(maxSymbols - 1)
		s.put(longer, 16)
		s.distance(far)
		s.put(further, extra)
		for range 3 + longer {
			s.plain = append(s.plain, s.plain[len(s.plain)-distance-further])
		}
		s.symbol(endOfBlock)
	}
	s.put(1, 3) // a last block, stored
	s.used = 8 * len(s.packed)
	s.packed, s.plain = append(s.packed, "\x03\x00\xfc\xffend"...), append(s.plain, "end"...)
	return Deflate64{crc32.ChecksumIEEE(s.plain)}, codectest.Sample{Plain: s.plain, Packed: s.packed, Spacing: 50_000, Checkpoints: blocks / 4}
}

func TestDeflate64(t *testing.T) {
	codec, sample := sample64(24)
	codectest.RoundTrip(t, codec, sample)
	codec, sample = sample64(5)
	codectest.Faults(t, codec, sample)
}

// anyCRC lets mutated streams get as far as having their checkpoints tried.
type anyCRC struct{ Deflate64 }

func (c anyCRC) Decode(in io.Reader, job readers.Job) error {
	if err := c.Deflate64.Decode(in, job); err != nil && !strings.Contains(err.Error(), "checksum does not match") {
		return err
	}
	return nil
}

func FuzzDeflate64(f *testing.F) {
	_, sample := sample64(5)
	codectest.FuzzInput(f, anyCRC{}, nil, sample.Packed)
}
