package csv

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/testenv"
)

type row struct {
	Fields []string
	Line   int64
	next   Position
}

func readAll(in io.Reader, at Position, options Options) ([]row, error) {
	rows := []row{}
	for r := NewReader(in, at, options); ; {
		fields, err := r.Read()
		if err == io.EOF { // a wrapped one is a failure
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		texts := []string{}
		for _, field := range fields {
			texts = append(texts, string(field))
		}
		rows = append(rows, row{texts, r.Line(), r.Next()})
	}
}

func TestRows(t *testing.T) {
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{"a,b\n\n,\r\nc\rd", Options{}, `1["a" "b"] 2[] 3["" ""] 4["c"] 5["d"]`},
		{"\"a\r\n\"\"b\",c\"d\ne,", Options{}, `1["a\r\n\"b" "c\"d"] 3["e" ""]`},
		{`"a"b"c,"d`, Options{}, `1["ab\"c" "d"]`},
		{"\"a\tb,c\"", Options{Delimiter: '\t', NoQuotes: true}, `1["\"a" "b,c\""]`},
	} {
		rows, err := readAll(strings.NewReader(c.text), Position{}, c.options)
		var got []string
		for _, r := range rows {
			got = append(got, fmt.Sprintf("%d%q", r.Line, r.Fields))
		}
		if got := strings.Join(got, " "); got != c.want || err != nil {
			t.Errorf("%q gives %s, %v; want %s", c.text, got, err, c.want)
		}
	}
}

const pythonRows = `
import csv, io, json, sys
results = []
for text in json.load(sys.stdin):
    reader, rows, line = csv.reader(io.StringIO(text, newline=""), strict=sys.argv[1] == "true"), [], 1
    try:
        for fields in reader:
            rows.append({"Fields": fields, "Line": line})
            line = reader.line_num + 1
    except csv.Error:
        rows = None
    results.append(rows)
json.dump(results, sys.stdout)
`

func TestAgreesWithPython(t *testing.T) {
	python := testenv.Program(t, "python3")
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 5000)
	for i := range texts {
		for range random.IntN(14) {
			texts[i] += []string{"a", "é", " ", ",", ",", `"`, `"`, "\n", "\r", "\r\n"}[random.IntN(10)]
		}
	}
	input, _ := json.Marshal(texts)
	for _, strict := range []bool{false, true} {
		cmd := exec.CommandContext(t.Context(), python, "-c", pythonRows, fmt.Sprint(strict))
		cmd.Stdin = bytes.NewReader(input)
		output, err := cmd.Output()
		var want [][]row
		if err := errors.Join(err, json.Unmarshal(output, &want)); err != nil {
			t.Fatal(err)
		}
		for i, text := range texts {
			got, err := readAll(strings.NewReader(text), Position{}, Options{Strict: strict})
			for k := range got {
				got[k].next = Position{}
			}
			if errors.Is(err, fault.ErrCorrupt) {
				got = nil
			}
			if !reflect.DeepEqual(got, want[i]) {
				t.Fatalf("strict=%t: %q gives %+v, but Python gives %+v", strict, text, got, want[i])
			}
		}
	}
}

func TestFailedReadIsNotTheEnd(t *testing.T) {
	dropped := fmt.Errorf("connection: %w", io.EOF)
	text := "a,\"b\"\"\"\r\n"
	for cut := range len(text) {
		rows, err := readAll(io.MultiReader(strings.NewReader(text[:cut]), iotest.ErrReader(dropped)), Position{}, Options{})
		if len(rows) > 0 || !errors.Is(err, dropped) {
			t.Errorf("cut at %d: %v, %v", cut, rows, err)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func TestLimits(t *testing.T) {
	for _, in := range []io.Reader{endless(','), io.MultiReader(strings.NewReader(`"`), endless('\n'))} {
		if _, err := NewReader(in, Position{}, Options{}).Read(); !errors.Is(err, fault.ErrLimit) {
			t.Errorf("an endless row gives %v", err)
		}
	}
	refused := errors.New("no memory")
	_, err := NewReader(endless('a'), Position{}, Options{Reserve: func(bytes int64) error {
		if bytes > 4<<20 {
			return refused
		}
		return nil
	}}).Read()
	if !errors.Is(err, refused) {
		t.Errorf("without memory: %v", err)
	}
}

// FuzzReader holds rows to being the same at any chunk size and from any Position.
func FuzzReader(f *testing.F) {
	f.Add("a,\"b\r\n\"\"\"\r\n\rc\"d,\n\"e", byte(','), false, false, false)
	f.Add("a\t\"b\"c\r", byte('\t'), true, true, false)
	f.Add("a,  \"b,\" c\n  \n", byte(','), false, false, true)
	f.Add("\"a,b\",c\"d,\"\"\n\"e\"f,\"g\"\"\",\r\n", byte(','), false, false, false)
	f.Fuzz(func(t *testing.T, text string, delimiter byte, noQuotes, strict, skipSpace bool) {
		if delimiter == '\r' || delimiter == '\n' {
			return
		}
		options := Options{Delimiter: delimiter, NoQuotes: noQuotes, Strict: strict, SkipSpace: skipSpace}
		whole, wholeErr := readAll(strings.NewReader(text), Position{}, options)
		if n := len(whole); wholeErr == nil && n > 0 && whole[n-1].next.Offset != int64(len(text)) {
			t.Fatalf("the last row ends at %d", whole[n-1].next.Offset)
		}
		var at Position
		for i := range min(len(whole), 4) + 1 {
			if i > 0 {
				at = whole[i-1].next
			}
			rest, err := readAll(iotest.OneByteReader(strings.NewReader(text[at.Offset:])), at, options)
			if !reflect.DeepEqual(rest, whole[i:]) || (err == nil) != (wholeErr == nil) {
				t.Fatalf("from %+v: %+v, %v; want %+v, %v", at, rest, err, whole[i:], wholeErr)
			}
		}
	})
}
