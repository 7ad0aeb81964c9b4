package records

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/readers"
)

// corpus gives the same documents in each text format, by file name. A few are
// longer than a window.
func corpus(count int) (texts []string, files map[string]string) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"the ", "of ", "corpus ", "é", "😀", "\n", "\r\n", `"`, `\`, ",", "\t", "<", "}", "]", "\u2028"}
	var jsonl, table, wet strings.Builder
	var array []string
	rows := csv.NewWriter(&table)
	_ = rows.Write([]string{"id", "text"})
	for i := range count {
		var text strings.Builder
		for n := random.IntN(200) + windowSize/2*(i%1500/1499); n > 0; n-- {
			text.WriteString(words[random.IntN(len(words))])
		}
		quoted, _ := json.Marshal(text.String())
		texts, array = append(texts, text.String()), append(array, fmt.Sprintf("{\n \"id\": %d,\n \"text\": %s\n}", i, quoted))
		fmt.Fprintf(&jsonl, `{"id": %d, "text": %s}`+"\n", i, quoted)
		_ = rows.Write([]string{fmt.Sprint(i), text.String()})
		wet.WriteString(warcRecord(fmt.Sprint(i), text.String()))
	}
	rows.Flush()
	return texts, map[string]string{"x.jsonl": jsonl.String(), "x.json": "[" + strings.Join(array, ",") + "]", "x.csv": table.String(), "x.wet": wet.String()}
}

func TestViewsEqualTheirRecordsAndSeek(t *testing.T) {
	r := newRig(t)
	texts, files := corpus(3100)
	random := rand.New(rand.NewPCG(3, 4))
	for name, content := range files {
		url := r.put(name, content)
		views := []string{"field=text", "jsonl=text", "csv=text"}
		if name == "x.jsonl" || name == "x.csv" {
			views = append(views, "where=id,ge,0")
		}
		for _, view := range views {
			whole, err := r.read(view, url)
			if err != nil || whole != model(view, content, texts, whole) {
				t.Fatalf("@%s of %s differs: %v", view, name, err)
			}
			r.Restart()
			f, _ := r.open(view, url)
			for range 4 {
				off := random.IntN(len(whole) - 1000)
				got := make([]byte, 1000)
				if _, err := f.ReadAt(t.Context(), got, int64(off), tree.Plan{}); err != nil || string(got) != whole[off:off+1000] {
					t.Fatalf("@%s of %s differs at %d: %v", view, name, off, err)
				}
			}
		}
	}
}

// model gives what a view should be. Where quoting is free, that is got if it reads back.
func model(view, content string, texts []string, got string) string {
	var back []string
	switch view {
	case "field=text":
		var want strings.Builder
		oneLine := strings.NewReplacer("\r", " ", "\n", " ")
		for _, text := range texts {
			want.WriteString(oneLine.Replace(text) + "\n")
		}
		return want.String()
	case "jsonl=text":
		for line := range strings.Lines(got) {
			var record struct{ Text string }
			_ = json.Unmarshal([]byte(line), &record)
			back = append(back, record.Text)
		}
	case "csv=text":
		// encoding/csv drops the CR of a CRLF, even inside quotes.
		rows, _ := csv.NewReader(strings.NewReader(strings.ReplaceAll(got, "\r", "\x00"))).ReadAll()
		for _, row := range rows[1:] {
			back = append(back, strings.ReplaceAll(row[0], "\x00", "\r"))
		}
	default:
		return content
	}
	if slices.Equal(back, texts) {
		return got
	}
	return ""
}

// memoryFile is an input that needs no engine. It fails from failAt on, unless that is 0.
type memoryFile struct {
	tree.File
	text   io.ReaderAt
	failAt int64
}

var errDropped = fmt.Errorf("connection: %w", io.EOF)

func (memoryFile) Info() tree.Info { return tree.Info{Source: "memory"} }

func (m memoryFile) ReadAt(_ context.Context, p []byte, off int64, _ tree.Plan) (int, error) {
	if m.failAt > 0 && off+int64(len(p)) > m.failAt {
		return 0, errDropped
	}
	return m.text.ReadAt(p, off)
}

func conversionOf(t testing.TB, view, name string, in memoryFile) *conversion {
	format, _ := FormatOf(name)
	r := &request{View: parse(t, view), Input: Input{Name: name, File: in}, format: format}
	if r.kind == eachView {
		return r.each()
	}
	return r.conversion()
}

func newJob(out io.Writer) readers.Job {
	return readers.Job{Out: out, Workers: 1, Reserve: func(int64) error { return nil }, Mark: func(readers.Checkpoint) error { return nil }}
}

func TestFailedInputIsNeverTheEnd(t *testing.T) {
	_, files := corpus(1600)
	for name, content := range files {
		for at := 1; at < len(content); at += chunkSize {
			in := memoryFile{text: strings.NewReader(content), failAt: int64(at)}
			if err := conversionOf(t, "field=text", name, in).run(t.Context(), newJob(io.Discard)); !errors.Is(err, errDropped) || fault.Fatal(err) {
				t.Fatalf("%s, failing at %d: %v", name, at, err)
			}
		}
	}
}

func TestLongRecordCostsItsOwnLength(t *testing.T) {
	const length = 24 << 20
	line := `{"text":"` + strings.Repeat("1234567\\n", length/9) + `"}`
	for view, name := range map[string]string{"field=text": "x.jsonl", "where=text,has,8": "x.jsonl", "csv=text": "x.json"} {
		content := line
		if name == "x.json" {
			content = "[" + line + "]"
		}
		job := newJob(io.Discard)
		var reserved []int64
		job.Reserve = func(n int64) error { reserved = append(reserved, n); return nil }
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := conversionOf(t, view, name, memoryFile{text: strings.NewReader(content)}).run(t.Context(), job)
		runtime.ReadMemStats(&after)
		if heap := after.TotalAlloc - before.TotalAlloc; err != nil || len(reserved) != 2 || reserved[1] < length || reserved[1] > length*5/4 || heap > 2*buffers {
			t.Errorf("@%s reserved %v and allocated %d: %v", view, reserved, heap, err)
		}
	}
}

// endless is a line that never ends.
type endless struct{}

func (endless) ReadAt(p []byte, _ int64) (int, error) {
	clear(p)
	return len(p), nil
}

func TestOverlongRecordIsRefusedWithoutMemory(t *testing.T) {
	job := newJob(io.Discard)
	job.Reserve = func(n int64) error {
		if n > buffers {
			t.Errorf("reserved %d", n)
		}
		return nil
	}
	if err := conversionOf(t, "field=a", "x.jsonl", memoryFile{text: endless{}}).run(t.Context(), job); !errors.Is(err, fault.ErrLimit) {
		t.Error(err)
	}
}

// FuzzViews wants a typed error, or the same bytes from every checkpoint.
func FuzzViews(f *testing.F) {
	const table = "sep=;\nid;text\n1;\"a\nb\"\n2;c\n"
	array := "[" + strings.Join(objects, ",") + "]"
	cases := []struct{ view, name, seed string }{
		{"jsonl", "x.json", array}, {"csv=text,id", "x.json", array},
		{"where=text,has,b", "x.jsonl", lines(objects...)}, {"field=text", "x.jsonl", lines(objects...)},
		{"jsonl", "x.csv", table}, {"where=id,gt,0", "x.csv", table},
		{"csv", "x.tsv", "a\tb\t\n\t\t\n1\t,\t\n"}, {"field=b", "x.csv", "a, b\n1, \"c\nd\"\n"}, {"where=text,minlen,2", "x.jsonl", lines(objects...)},
		{"each=a.b", "x.json", `[{"c":[1],"a":{"b":[{"d":1},"e",2],"f":{}}},{"a":null}]`}, {"field=id", "x.json", strings.Join(objects, "")},
		{"tsv", "x.csv", table}, {"jsonl", "x.warc", warcResponse("", "Transfer-Encoding: chunked", "1\r\na\r\n0\r\n\r\n")},
		{"jsonl", "x.warc", warcRecord("u", "a\xff") + warcRecord("v", "")}, {"csv=text", "x.warc", warcRecord("u", "\"\xf0\x9f")},
	}
	for i, c := range cases {
		f.Add(uint8(i), []byte(c.seed))
	}
	f.Fuzz(func(t *testing.T, choice uint8, content []byte) {
		c := cases[int(choice)%len(cases)]
		var whole bytes.Buffer
		var marks []readers.Checkpoint
		job := newJob(&whole)
		job.Spacing, job.Mark = 1, func(c readers.Checkpoint) error { marks = append(marks, c); return nil }
		conversion := conversionOf(t, c.view, c.name, memoryFile{text: bytes.NewReader(content)})
		if err := conversion.run(t.Context(), job); err != nil {
			if !slices.ContainsFunc([]error{fault.ErrCorrupt, fault.ErrLimit, fault.ErrUnsupported, ErrNoField}, func(kind error) bool { return errors.Is(err, kind) }) {
				t.Fatalf("@%s of %s: untyped error %v", c.view, c.name, err)
			}
			return
		}
		for _, mark := range marks[:min(len(marks), 2)] {
			var rest bytes.Buffer
			job.From, job.Out, job.Mark = mark, &rest, nil
			if err := conversion.run(t.Context(), job); err != nil || !bytes.Equal(rest.Bytes(), whole.Bytes()[mark.Out:]) {
				t.Fatalf("@%s of %s from %+v: %q, %v", c.view, c.name, mark, &rest, err)
			}
		}
	})
}

func BenchmarkViews(b *testing.B) {
	_, files := corpus(1400)
	for name, content := range files {
		for _, view := range []string{"field=text", "jsonl=text", "csv=text"} {
			b.Run(name+"/"+view, func(b *testing.B) {
				b.SetBytes(int64(len(content)))
				for b.Loop() {
					if err := conversionOf(b, view, name, memoryFile{text: strings.NewReader(content)}).run(b.Context(), newJob(io.Discard)); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func (f memoryFile) Trace(_ context.Context, line int64) (tree.Origin, error) {
	return tree.Origin{Source: f.Info().Source, Line: line}, nil
}
