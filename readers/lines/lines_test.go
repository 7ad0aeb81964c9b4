package lines_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"dsfs/internal/base/fault"
	"dsfs/readers/lines"
)

var awkward = []string{
	"", "\n", "\n\n\n", "no newline", "a\nb", "a\r\nb\r\n", "a\rb\r", "\ufeffa\n",
	"a\u2028b\u2029c\u0085d\n", strings.Repeat("\n", 5000) + "x",
}

// check walks text in a seeded mixture of the Splitter's four ways.
func check(t *testing.T, text []byte, chunk int, seed uint64) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	want := slices.Collect(bytes.Lines(text))
	s := lines.NewSplitter(iotest.DataErrReader(bytes.NewReader(text)), chunk)
	var offset int64
	for at := 0; at < len(want); {
		var got bytes.Buffer
		var err error
		n, way := 1, random.IntN(4)
		switch way {
		case 0:
			var line []byte
			line, err = s.Line(len(text))
			got.Write(line)
		case 1:
			for last := false; !last && err == nil; {
				var piece []byte
				piece, last, err = s.Piece()
				got.Write(piece)
			}
		case 2:
			n = random.IntN(min(len(want)-at, 300) + 1)
			_, err = s.Copy(&got, int64(n))
		case 3:
			n = random.IntN(min(len(want)-at, 300) + 1)
			_, err = s.Skip(int64(n))
		}
		expected := bytes.Join(want[at:at+n], nil)
		if err != nil || way != 3 && !bytes.Equal(got.Bytes(), expected) {
			t.Fatalf("chunk %d, way %d, line %d: got %q, %v; want %q", chunk, way, at, got.Bytes(), err, expected)
		}
		at, offset = at+n, offset+int64(len(expected))
		if s.Number() != int64(at) || s.Offset() != offset {
			t.Fatalf("at line %d, byte %d; want %d, %d", s.Number(), s.Offset(), at, offset)
		}
	}
	if line, err := s.Line(len(text)); !errors.Is(err, io.EOF) {
		t.Fatalf("after the last line: %q, %v", line, err)
	}
	s.Reset(bytes.NewReader(text))
	if n, err := s.Skip(1 << 62); n != int64(len(want)) || !errors.Is(err, io.EOF) {
		t.Fatalf("skipped %d lines, %v; want %d", n, err, len(want))
	}
}

func randomText(random *rand.Rand, size, meanLine int) []byte {
	text := bytes.Repeat([]byte("x\r"), size/2)
	for range len(text) / meanLine {
		text[random.IntN(len(text))] = '\n'
	}
	return text
}

func TestSameLinesAtAnyChunkSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	texts := [][]byte{randomText(random, 20000, 2), randomText(random, 20000, 50), randomText(random, 20000, 5000)}
	for _, text := range awkward {
		texts = append(texts, []byte(text))
	}
	for _, text := range texts {
		for _, chunk := range []int{1, 2, 3, 7, 256, 4097, 1 << 16} {
			for seed := range uint64(4) {
				check(t, text, chunk, seed)
			}
		}
	}
}

func FuzzSplitter(f *testing.F) {
	for _, text := range awkward {
		f.Add([]byte(text), uint16(2), uint64(0))
	}
	f.Fuzz(func(t *testing.T, text []byte, chunk uint16, seed uint64) {
		check(t, text, int(chunk)+1, seed)
	})
}

func TestCountAndStart(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, meanLine := range []int{1, 3, 100, 3000, 1 << 20} {
		text := randomText(random, 20000, meanLine)
		n := 0
		for i, c := range text {
			if c != '\n' {
				continue
			}
			n++
			if got := lines.Start(text, n); got != i+1 {
				t.Fatalf("Start(%d) = %d, want %d", n, got, i+1)
			}
		}
		if count, past := lines.Count(text), lines.Start(text, n+1); count != n || past != -1 {
			t.Fatalf("Count = %d, want %d; Start past the end = %d", count, n, past)
		}
	}
}

func TestLineLimit(t *testing.T) {
	for chunk := 1; chunk < 20; chunk++ {
		s := lines.NewSplitter(strings.NewReader("1234\n12345\nlast"), chunk)
		first, err := s.Line(4)
		if string(first) != "1234\n" {
			t.Fatalf("chunk %d: %q, %v", chunk, first, err)
		}
		if _, err := s.Line(4); !errors.Is(err, fault.ErrLimit) {
			t.Fatalf("chunk %d: a long line gave %v", chunk, err)
		}
		_, _ = s.Skip(1)
		if last, err := s.Line(4); string(last) != "last" || s.Number() != 3 {
			t.Fatalf("chunk %d: line %d is %q, %v", chunk, s.Number(), last, err)
		}
	}
}

func TestFailureIsNotTheEnd(t *testing.T) {
	broken := fmt.Errorf("connection lost: %w", io.EOF)
	s := lines.NewSplitter(io.MultiReader(strings.NewReader("a\nunfinished"), iotest.ErrReader(broken)), 4)
	if n, err := s.Skip(2); n != 1 || !errors.Is(err, broken) {
		t.Fatalf("skipped %d lines, %v", n, err)
	}
	if line, err := s.Line(100); line != nil || !errors.Is(err, broken) {
		t.Fatalf("got %q, %v", line, err)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestHugeLineIsNotHeld(t *testing.T) {
	const size = 100_000_000
	s := lines.NewSplitter(io.LimitReader(zeros{}, size), 1<<16)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	n, err := s.Copy(io.Discard, 1)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; n != 1 || err != nil || s.Offset() != size || allocated > 1<<20 {
		t.Fatalf("%d lines, %d bytes, %v, %d bytes allocated", n, s.Offset(), err, allocated)
	}
}

func BenchmarkStart(b *testing.B) {
	text := randomText(rand.New(rand.NewPCG(3, 3)), 128<<10, 40)
	last := lines.Count(text)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		lines.Start(text, last)
	}
}
