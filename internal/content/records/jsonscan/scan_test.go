package jsonscan

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

func TestOrdinaryFindsEveryByteAtEveryPlace(t *testing.T) {
	for c := range 256 {
		for at := range 40 {
			for _, filler := range []byte{' ', '!', '#', ']', 0xff} {
				text := bytes.Repeat([]byte{filler}, 40)
				text[at] = byte(c)
				want := len(text)
				if c < ' ' || c == '"' || c == '\\' {
					want = at
				}
				if got := ordinary(text); got != want {
					t.Fatalf("%q gives %d", text, got)
				}
			}
		}
	}
}

// Each piece is tried at every place in a vector, with and without the assembly.
func TestLongStrings(t *testing.T) {
	good := []string{"a", "plain words ", "é", "\x7f", "r", "n", `\\`, `\\`, `\"`, `\n`, `\r`, `\t`, `\/`, `\f`, `\b`, `\u000a`, `\u00E9`, `\ud83d\ude00`}
	random := rand.New(rand.NewPCG(1, 2))
	defer func(had bool) { hasVectors = had }(hasVectors)
	for _, hasVectors = range []bool{hasVectors, false} {
		for round := range 6000 {
			text := []byte(`{"a":"`)
			for n := random.IntN(120); n > 0; n-- {
				text = append(text, good[random.IntN(1+round%len(good))]...)
			}
			text = append(text, `"}`...)
			if round%2 == 0 {
				copy(text[random.IntN(len(text)):], []byte{'\\', byte(round / 2)}[random.IntN(2):])
			}
			checkScan(t, text)
		}
	}
}

// FuzzScan compares with encoding/json and, for KeepFirst, with gjson, on which
// the released `filter` was built.
func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` {"a" : {"b":[1, -0.5e+3, "\"}"], "c":null}, "a.b":true} `, `{"a":{"b":1},"a":{"c":2}}`, `{"a":{"c":1},"a":{"b":[2,3]}}`,
		`{"\u0061":"\ud83d\ude00\ud83d\u00E9\/\b\f\n\r\t\\ plain text, enough to fill a vector"}`, `{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":1e}`, `{"a":"\x"}`, `{"a":"\u12g4"}`,
		`{"a":[1,]}`, `{"a":1,}`, `{"a":[}}`, `{a:1}`, "{\"a\":\"\t\"}", `{"a":nul}`, `{"a":1}}`, `[]`, `{"a":"`, `{"a"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkScan)
}

func checkScan(t *testing.T, text []byte) {
	fields := []string{"a", "a.b", "a.b.1"}
	s := NewSelector(fields)
	end, err := s.Scan(text)
	if bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity")) {
		return
	}
	var members map[string]json.RawMessage
	valid := json.Unmarshal(text, &members) == nil && members != nil
	if valid != (err == nil && len(TrimSpace(text[end:])) == 0) {
		t.Fatalf("encoding/json says %t, and Scan %d, %v", valid, end, err)
	}
	if !valid || !utf8.Valid(text) {
		return
	}
	if !bytes.Equal(s.Value(0), members["a"]) {
		t.Errorf("a is %q, want %q", s.Value(0), members["a"])
	}
	checkPieces(t, TrimSpace(text[:end]))
	s.KeepFirst = true
	_, _ = s.Scan(text)
	for i, field := range fields {
		want := gjson.GetBytes(text, field)
		if !want.Exists() {
			want = gjson.GetBytes(text, gjson.Escape(field))
		}
		if string(s.Value(i)) != want.Raw {
			t.Errorf("the first %s is %q, want %q", field, s.Value(i), want.Raw)
		}
	}
}

func checkPieces(t *testing.T, object []byte) {
	var want, got bytes.Buffer
	_ = json.Compact(&want, object)
	for rest := object; len(rest) > 0; {
		var piece []byte
		piece, rest = CutSpace(rest)
		got.Write(piece)
	}
	if got.String() != want.String() {
		t.Errorf("the compact form is %q, want %q", &got, &want)
	}
	var extent Extent
	for i := range object {
		if ended := extent.End(object[i:i+1]) >= 0; ended != (i == len(object)-1) {
			t.Errorf("Extent says %t at %d", ended, i)
		}
	}
	for _, value := range Members(object) {
		var want string
		if value[0] != '"' || json.Unmarshal(value, &want) != nil {
			continue
		}
		for _, size := range []int{MinRoom, vectorSize + 9, 1000} {
			var got strings.Builder
			room, oneLine := make([]byte, size+1), size == 1000
			for rest := value[1 : len(value)-1]; len(rest) > 0; {
				written, read := Unescape(room[:size], rest, oneLine)
				got.Write(room[:written])
				rest = rest[read:]
			}
			if oneLine {
				want = strings.NewReplacer("\n", " ", "\r", " ").Replace(want)
			}
			if got.String() != want || room[size] != 0 {
				t.Errorf("%s reads as %q, want %q", value, got.String(), want)
			}
		}
	}
}
