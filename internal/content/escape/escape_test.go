package escape

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// replacer escapes as JSON does, with a letter for only the bytes that are named.
func replacer(named ...string) *strings.Replacer {
	pairs := append(named, `"`, `\"`, `\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
	for b := range ' ' {
		pairs = append(pairs, string(b), fmt.Sprintf(`\u%04x`, b))
	}
	return strings.NewReplacer(pairs...)
}

var models = []struct {
	name   string
	escape func(dst, s []byte) []byte
	*strings.Replacer
}{
	{"JSON", JSON, replacer("\b", `\b`, "\f", `\f`)},
	{"JSONWithoutBF", JSONWithoutBF, replacer()},
	{"CSV", CSV, strings.NewReplacer(`"`, `""`)},
	{"OneLine", OneLine, strings.NewReplacer("\n", " ", "\r", " ")},
}

func check(t *testing.T, s []byte) {
	const before = "\"\n"
	for _, m := range models {
		if got, want := m.escape([]byte(before), s), before+m.Replace(string(s)); string(got) != want {
			t.Fatalf("%s of %q is %q, want %q", m.name, s, got, want)
		}
	}
	if got := NeedsQuotes(s); got != bytes.ContainsAny(s, ",\"\r\n") {
		t.Fatalf("NeedsQuotes of %q is %t", s, got)
	}
}

func TestEachByteAtEachPlace(t *testing.T) {
	for b := range 256 {
		for _, size := range []int{1, short, short + 1, 2*stride + 1} {
			for at := range size {
				s := bytes.Repeat([]byte("#]\xff!"), size)[:size]
				s[at] = byte(b)
				check(t, s)
			}
		}
	}
}

func TestLongTextTakesLittleSpareMemory(t *testing.T) {
	s := prose(1<<20+1, 40)
	check(t, s)
	if out := JSON(nil, s); cap(out) > len(out)*3/2 {
		t.Errorf("%d bytes take %d", len(out), cap(out))
	}
}

func FuzzEscapingReadsBack(f *testing.F) {
	for size := range 200 {
		f.Add(prose(size, 1+size%9))
	}
	f.Fuzz(func(t *testing.T, s []byte) {
		check(t, s)
		s = bytes.ToValidUTF8(s, nil)
		quoted := append(JSON([]byte{'"'}, s), '"')
		var back string
		if err := json.Unmarshal(quoted, &back); err != nil || back != string(s) {
			t.Errorf("%q became %s, which reads back as %q, %v", s, quoted, back, err)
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

func BenchmarkJSON(b *testing.B) {
	s := prose(4<<20, 40)
	b.SetBytes(int64(len(s)))
	var out []byte
	for b.Loop() {
		for off := 0; off < len(s); off += 2048 {
			out = JSON(out[:0], s[off:off+2048])
		}
	}
}
