package text

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"testing"
	"unicode/utf8"
)

func FuzzEscapingReadsBack(f *testing.F) {
	for size := range 200 {
		f.Add(prose(size, 1+size%9))
	}
	f.Fuzz(func(t *testing.T, s []byte) {
		s = new(Writer).valid(s)
		quoted := append(appendEscaped([]byte{'"'}, s), '"')
		var back string
		if err := json.Unmarshal(quoted, &back); err != nil || back != string(s) || !utf8.Valid(quoted) {
			t.Errorf("%q became %s, which reads back as %q, %v", s, quoted, back, err)
		}
		if bytes.Contains(quoted, []byte(`\u00`)) != bytes.ContainsFunc(s, func(r rune) bool { return r < ' ' && escapes[r] == 'u' }) && !bytes.Contains(s, []byte(`\u00`)) {
			t.Errorf("%q became %s, with needless escapes", s, quoted)
		}
	})
}

// prose has a byte to escape about once in so many.
func prose(size, every int) []byte {
	random, s := rand.New(rand.NewPCG(uint64(size), 1)), make([]byte, size)
	for i := range s {
		from := "abc !#[]xyz\x7f"
		if random.IntN(every) == 0 {
			from = "\n\n\n\n\n\n\t\r\"\"\\\x1f"
		}
		s[i] = from[random.IntN(len(from))]
	}
	return s
}

func BenchmarkEscape(b *testing.B) {
	s, w := prose(4<<20, 40), NewWriter(JSONL, nil, nil, func(full []byte) ([]byte, error) { return full, nil })
	b.SetBytes(int64(len(s)))
	for b.Loop() {
		for off := 0; off < len(s); off += 2048 {
			w.jsonString(s[off : off+2048])
		}
	}
}

func TestFindEscapesKnowsEachByte(t *testing.T) {
	for b := range 256 {
		for at := range stride {
			s := [stride]byte(bytes.Repeat([]byte("#]\xff!"), stride/4))
			s[at] = byte(b)
			if got, want := findEscapes(&s), uint64(min(escapes[b], 1))<<at; got != want {
				t.Fatalf("byte %#x at %d: got %#x, want %#x", b, at, got, want)
			}
		}
	}
}
