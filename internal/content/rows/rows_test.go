package rows_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

// world makes files that each have a URL of their own.
type world struct {
	*enginetest.Rig
	t     *testing.T
	count int
}

func newWorld(t *testing.T, tweaks ...func(*engine.Options)) *world {
	return &world{Rig: enginetest.New(t, tweaks...), t: t}
}

func (w *world) source(name, text string) rows.Source {
	w.count++
	return rows.Source{Workspace: w.Engine, Name: name, File: w.File(fmt.Sprintf("mem://b/%d/%s", w.count, name), []byte(text))}
}

func (w *world) join(name string, header rows.Header, texts ...string) rows.Source {
	w.t.Helper()
	var entries []tree.Entry
	for _, text := range texts {
		f := w.source(name, text).File
		entries = append(entries, tree.Entry{Name: name, Open: func(context.Context, tree.Effort) (tree.File, error) { return f, nil }})
	}
	options := rows.JoinOptionsFor(name)
	options.Header = header
	f, err := rows.Join(w.Engine, entries, options)(w.t.Context(), tree.Wait)
	if err != nil {
		w.t.Fatal(err)
	}
	return rows.Source{Workspace: w.Engine, Name: name, File: f}
}

func (w *world) read(f tree.File) (string, error) {
	text, err := io.ReadAll(tree.NewReader(w.t.Context(), f, 0, tree.End))
	return string(text), err
}

// withoutFirstRow is a line view that drops the first row of data.
func withoutFirstRow(s rows.Source, header rows.Header, mayScan bool) rows.Source {
	s.File = s.Select(fmt.Sprint("test ", header), mayScan, func(t rows.Table) (rows.Table, error) {
		split, err := t.Split(header)
		if err != nil {
			return rows.Table{}, err
		}
		return split.With(concat.Slice(split.Body, 1, tree.End)), nil
	})
	return s
}

func TestViewsKeepRowsWholeAndHeadersOnTop(t *testing.T) {
	for _, c := range []struct {
		name, text string
		header     rows.Header
		want       string
	}{
		{"t.csv", "id,x\n1,a\n2,b\n", rows.GuessHeader, "id,x\n2,b\n"},
		{"t.csv", "1,a\n2,b\n3,c", rows.GuessHeader, "2,b\n3,c"},
		{"t.csv", "\uFEFF1,a\n2,b\n", rows.GuessHeader, "2,b\n"},
		{"t.csv", "a,b\nc,d\ne,f\n", rows.WithHeader, "a,b\ne,f\n"},
		{"t.csv", "a,b\nc,d\ne,f\n", rows.NoHeader, "c,d\ne,f\n"},
		{"t.CSV", "\uFEFFsep=;\r\n\r\nid;x\r\n1;a\r\n2;b\r\n", rows.GuessHeader, "\uFEFFsep=;\r\n\r\nid;x\r\n2;b\r\n"},
		{"t.csv", "sep=;\n1;a\n2;b\n", rows.GuessHeader, "sep=;\n2;b\n"},
		{"t.csv", "id|x\n1|\"a\nb\"\n2|\"c\x00n\nd\"\n", rows.GuessHeader, "id|x\n2|\"c\x00n\nd\"\n"},
		{"t.csv", "id,x\r1,\"a\rb\nc\"\r2,d\r", rows.GuessHeader, "id,x\r2,d\r"},
		{"t.csv", "\uFEFF\"i\nd\",x\n1,a\n2,b\n", rows.GuessHeader, "\uFEFF\"i\nd\",x\n2,b\n"},
		{"t.csv", "id,x\n1,\"a \\\"\nb\\\" c\"\n2,d\n", rows.GuessHeader, "id,x\n2,d\n"},
		{"t.csv", "id, x\n1, \"a\nb\"\n2, c\n", rows.GuessHeader, "id, x\n2, c\n"},
		{"t.tsv", "id\tx\n1\t\"a\nb\"\n2\tc\n", rows.GuessHeader, "id\tx\n2\tc\n"},
		{"t.tsv", "id\tx\n1\t\"No,\" she said. \"\n2\tc\n", rows.GuessHeader, "id\tx\n2\tc\n"},
		{"t.csv", "", rows.GuessHeader, ""},
		{"t.txt", "a,\"b\nc\"\n", rows.GuessHeader, "c\"\n"},
		{"t.txt", "a\nb\nc\n", rows.WithHeader, "a\nc\n"},
	} {
		for _, mayScan := range []bool{false, true} {
			w := newWorld(t)
			if got, err := w.read(withoutFirstRow(w.source(c.name, c.text), c.header, mayScan).File); got != c.want || err != nil {
				t.Errorf("%s %q: got %q, %v; want %q", c.name, c.text, got, err, c.want)
			}
		}
	}
}

func TestWhatCanBeReadInTwoWaysNamesTheOption(t *testing.T) {
	filler := strings.Repeat("7,plain\n", 10_000)
	for _, c := range []struct {
		name, text string
		want       error
		advice     string
	}{
		{"t.csv", "a,b\nc,d\n", rows.ErrAmbiguous, ",noheader"},
		{"t.tsv", "id\tx\n1\t\"It rained.\n2\tIt stopped.\"\n", rows.ErrAmbiguous, "@table,quote=none"},
		{"t.tsv", "id\tx\n" + strings.ReplaceAll(filler, ",", "\t") + "1\t\"It rained.\n2\tNever closed", rows.ErrAmbiguous, "@table,quote=none"},
		{"t.csv", "id,x\n" + filler + "1,\"a \\\"b\nc\"\n", rows.ErrAmbiguous, "@table,quote=backslash"},
		{"t.json", "{\n \"a\": 1\n}\n", rows.ErrNotByLine, "@jsonl"},
		{"t.jsonl", "[\n{\"a\": 1},\n{\"a\": 2}\n]\n", rows.ErrNotByLine, "@jsonl"},
	} {
		w := newWorld(t)
		for _, s := range []rows.Source{w.source(c.name, c.text), w.join(c.name, rows.GuessHeader, c.text)} {
			_, err := w.read(withoutFirstRow(s, rows.GuessHeader, true).File)
			if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.advice) {
				t.Errorf("%s %.40q: got %v", c.name, c.text, err)
			}
		}
	}
}

func TestJoinsOfTables(t *testing.T) {
	for _, c := range []struct {
		texts  []string
		header rows.Header
		want   string
		// rest is the join without its first row of data.
		rest string
		err  error
	}{
		{texts: []string{"a,b\nc,d\n", "a,b\ne,f\n"}, want: "a,b\nc,d\ne,f\n", rest: "a,b\ne,f\n"},
		{texts: []string{"1,a\n2,b\n", "\uFEFF3,c\n"}, want: "1,a\n2,b\n3,c\n", rest: "2,b\n3,c\n"},
		{texts: []string{"", "\n\nid,x\n1,a", "\n", "id,x\n", "\"id\",x\r\n2,b\n"}, want: "id,x\n1,a\n2,b\n", rest: "id,x\n2,b\n"},
		{texts: []string{"\uFEFFsep=;\nid;x\n1;a\n", "sep=;\nid;x\n2;b\n"}, want: "sep=;\nid;x\n1;a\n2;b\n", rest: "sep=;\nid;x\n2;b\n"},
		{texts: []string{"sep=;\n1;a\n", "sep=;\n2;b\n"}, want: "sep=;\n1;a\n2;b\n", rest: "sep=;\n2;b\n"},
		{texts: []string{"id,x\n1,\"a\nb\"\n", "id,x\n2,\"c\nd\"\n"}, want: "id,x\n1,\"a\nb\"\n2,\"c\nd\"\n", rest: "id,x\n2,\"c\nd\"\n"},
		{texts: []string{"id,x\r1,a\r", "id,x\r2,b\r"}, want: "id,x\r1,a\r\n2,b\r", rest: "id,x\r2,b\r"},
		{texts: []string{"a,b\n", "c,d\n"}, header: rows.NoHeader, want: "a,b\nc,d\n", rest: "c,d\n"},
		{texts: []string{"1,2\n3,4\n", "1,2\n5,6\n"}, header: rows.WithHeader, want: "1,2\n3,4\n5,6\n", rest: "1,2\n5,6\n"},
		{texts: []string{"a,b\n", "c,d\n"}, err: rows.ErrAmbiguous},
		{texts: []string{"1,2\n3,4\n", "1,2\n5,6\n"}, err: rows.ErrAmbiguous},
		{texts: []string{"id,x\n1,a\n", "x,id\nb,2\n"}, err: rows.ErrMismatch},
		{texts: []string{"id,x\n1,a\n", "id;x\n2;b\n"}, err: rows.ErrMismatch},
		{texts: []string{"1,a\n2,b\n", "id,x\n3,c\n"}, err: rows.ErrMismatch},
	} {
		w := newWorld(t)
		s := w.join("t.csv", c.header, c.texts...)
		got, err := w.read(s.File)
		if !errors.Is(err, c.err) || (err == nil && got != c.want) {
			t.Errorf("%q: got %q, %v; want %q, %v", c.texts, got, err, c.want, c.err)
		}
		if c.err != nil {
			continue
		}
		if got, err := w.read(withoutFirstRow(s, rows.GuessHeader, true).File); got != c.rest || err != nil {
			t.Errorf("%q less a row: got %q, %v; want %q", c.texts, got, err, c.rest)
		}
	}
}

func TestCensus(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       rows.Census
	}{
		{"t.jsonl", "\uFEFF{}\r\n \n{\"a\":\"}{\\\"\"} ", rows.Census{Rows: 3, Blank: 1}},
		{"t.jsonl", "{}\n\n{\"code\":\"if f() {} {\"}\n{\"a\":\"}{\",\"b\":1}", rows.Census{Rows: 4, Blank: 1}},
		{"t.jsonl", "{\"a\":\"}{\"}\n{\"a\":1} {\"a\":2}\n", rows.Census{Rows: 2, Odd: true}},
		{"t.jsonl", "{}\n[1]\n", rows.Census{Rows: 2, Odd: true}},
		{"t.jsonl", "{\"a\":1}{\"a\":2}\n", rows.Census{Rows: 1, Odd: true}},
		{"t.csv", "sep=;\n\nid;x\n1;\"a\nb\"\n\r\n2;c", rows.Census{Rows: 3, Blank: 1, Escapes: true}},
		{"t.csv", "1,a\n2,b\n", rows.Census{Rows: 2}},
		{"t.csv", "id,x\n1,a\n,\n", rows.Census{Rows: 2, Odd: true, EmptyRows: rows.EmptyRows{Padding: true}}},
		{"t.csv", ",\nid,x\n,\n1,a\n \n", rows.Census{Rows: 3, Odd: true, EmptyRows: rows.EmptyRows{Records: true}}},
		{"t.csv", "id,x\n1,a\r2,b\n", rows.Census{Rows: 1, Odd: true}},
	} {
		if got, err := newWorld(t).source(c.name, c.text).Census(t.Context(), tree.Wait); got != c.want || err != nil {
			t.Errorf("%q: got %+v, %v; want %+v", c.text, got, err, c.want)
		}
	}
}

func TestPublishedFactsCountRowsWithNoData(t *testing.T) {
	w := newWorld(t, func(o *engine.Options) { o.IndexStore = "mem://indexes/" })
	texts := map[string]string{
		"t.csv":   "id,x\n" + strings.Repeat("1,\"a\nb\"\n", 300_000),
		"t.jsonl": strings.Repeat("{\"a\":1}\n", 300_000),
	}
	w.KeepFacts()
	for name, text := range texts {
		s := rows.Source{Workspace: w.Engine, Name: name, File: w.File("mem://b/"+name, []byte(text))}
		needed, err := s.Learn(t.Context())
		if err == nil && needed != nil {
			err = w.Index(t.Context(), needed)
		}
		if err := errors.Join(err, w.Index(t.Context(), s.File), w.Summarize(t.Context())); err != nil {
			t.Fatal(err)
		}
	}
	w.Options.CacheDir = t.TempDir()
	w.Restart()
	for name := range texts {
		s := rows.Source{Workspace: w.Engine, Name: name, File: w.Open("mem://b/" + name)}
		census, err := s.Census(t.Context(), tree.MetadataOnly)
		if census.Rows != 300_000 || err != nil {
			t.Errorf("%s: %+v, %v", name, census, err)
		}
	}
}

func TestAnInterruptedCensusIsResumed(t *testing.T) {
	w := newWorld(t, func(o *engine.Options) { o.CacheSize = 0 })
	line := `{"a":"` + strings.Repeat("x", 990) + "\"}\n"
	text := "\n" + strings.Repeat(line, 50_000)
	s := rows.Source{Workspace: w.Engine, Name: "t.jsonl", File: w.File("mem://b/t.jsonl", []byte(text))}
	s.File = cutShort{s.File, 40 << 20}
	if _, err := s.Census(t.Context(), tree.Wait); !errors.Is(err, context.Canceled) {
		t.Fatalf("the first pass gave %v", err)
	}
	w.Restart()
	counted := &countingReads{File: w.Open("mem://b/t.jsonl")}
	census, err := rows.Source{Workspace: w.Engine, Name: "t.jsonl", File: counted}.Census(t.Context(), tree.Wait)
	if want := (rows.Census{Rows: 50_001, Blank: 1}); census != want || err != nil || counted.bytes > len(text)/2 {
		t.Errorf("got %+v, %v after reading %d bytes", census, err, counted.bytes)
	}
}

// cutShort is a file whose reader is interrupted at an offset.
type cutShort struct {
	tree.File
	at int64
}

func (f cutShort) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if off >= f.at {
		return 0, context.Canceled
	}
	return f.File.ReadAt(ctx, p, off, plan)
}

type countingReads struct {
	tree.File
	bytes int
}

func (f *countingReads) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	n, err := f.File.ReadAt(ctx, p, off, plan)
	f.bytes += n
	return n, err
}
