package gzip

import (
	"bytes"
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

// match64 writes a match with the last length symbol. It finds the distance's
// symbol without the decoder's help.
func (s *stream) match64(length, distance int) {
	s.symbol(maxSymbols - 1)
	s.put(length-3, 16)
	for symbol, further := 0, distance-1; ; symbol++ {
		extra := max(symbol/2-1, 0)
		if further < 1<<extra {
			s.distance(symbol)
			s.put(further, extra)
			break
		}
		further -= 1 << extra
	}
	for ; length > 0; length -= distance {
		s.plain = append(s.plain, s.plain[len(s.plain)-distance:][:min(length, distance)]...)
	}
}

// FuzzMatches64 encodes steps of five bytes: a literal, and a match's length and
// distance. An odd literal ends the block.
func FuzzMatches64(f *testing.F) {
	f.Add([]byte("a\x00\x00\x00\x00"))
	f.Add([]byte("a\x00\x01\x10\x00b\xff\xff\x20\x00c\xff\xff\xff\xffd\xff\xff\x00\x80e\x00\x01\x00\xc0"))
	f.Fuzz(func(t *testing.T, steps []byte) {
		s := &stream{plain: codectest.Noise(1, 251)}
		s.fixed(0)
		for _, literal := range s.plain {
			s.symbol(int(literal))
		}
		for ; len(steps) >= 5 && len(s.plain) < window64+2*chunkSize; steps = steps[5:] {
			s.symbol(int(steps[0]))
			s.plain = append(s.plain, steps[0])
			s.match64(3+int(steps[1])+int(steps[2])<<8, 1+(int(steps[3])+int(steps[4])<<8)%len(s.plain))
			if steps[0]%2 == 1 {
				s.symbol(endOfBlock)
				s.fixed(0)
			}
		}
		s.symbol(endOfBlock)
		s.fixed(1)
		s.symbol(endOfBlock)

		codec := Deflate64{crc32.ChecksumIEEE(s.plain)}
		got, marks, err := codectest.Scan(codec, s.packed, readers.Checkpoint{}, 1)
		if err != nil || !bytes.Equal(got, s.plain) {
			t.Fatalf("got %d bytes and %v, want %d", len(got), err, len(s.plain))
		}
		if len(marks) > 0 {
			from := marks[len(marks)/2]
			if got, _, err := codectest.Scan(codec, s.packed, from, 0); err != nil || !bytes.Equal(got, s.plain[from.Out:]) {
				t.Fatalf("from %d: got %d bytes and %v", from.Out, len(got), err)
			}
		}
	})
}

// FuzzState64 expects a scan from any state to give the right bytes or to be refused.
func FuzzState64(f *testing.F) {
	codec, s := sample64(5)
	s.Spacing = 1
	codectest.FuzzStateWith(f, codec, s, func(t *testing.T, from readers.Checkpoint, intact bool) {
		got, _, err := codectest.Scan(codec, s.Packed, from, 0)
		if !intact && codectest.Corrupt(err) {
			return
		}
		if err != nil || !bytes.Equal(got, s.Plain[from.Out:]) {
			t.Fatalf("from %d: got %d bytes and %v", from.Out, len(got), err)
		}
	})
}
