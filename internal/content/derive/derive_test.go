package derive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/derive/mix"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

// bench is an engine that keeps no data on disk, so that after a restart every
// read is a replay from a checkpoint.
type bench struct {
	*enginetest.Rig
	t       *testing.T
	objects int
}

func newBench(t *testing.T) *bench {
	return &bench{t: t, Rig: enginetest.New(t, func(o *engine.Options) { o.CacheSize, o.Spacing = 0, 20_000 })}
}

// put stores contents as gs://b/1, gs://b/2 and so on.
func (b *bench) put(contents ...string) (openers []tree.Opener) {
	for _, content := range contents {
		b.objects++
		url := fmt.Sprintf("gs://b/%d", b.objects)
		b.Objects.Set(url, []byte(content))
		openers = append(openers, func(ctx context.Context, effort tree.Effort) (tree.File, error) {
			raw, err := b.Object(ctx, effort, url, nil)
			if err != nil {
				return nil, err
			}
			return b.Decode(raw), nil
		})
	}
	return openers
}

func (b *bench) try(open tree.Opener) (string, error) {
	file, err := open(b.t.Context(), tree.Wait)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(tree.NewReader(b.t.Context(), file, 0, tree.End))
	return string(content), err
}

func (b *bench) read(open tree.Opener) string {
	b.t.Helper()
	content, err := b.try(open)
	if err != nil {
		b.t.Fatal(err)
	}
	return content
}

func (b *bench) expect(open tree.Opener, want string) {
	b.t.Helper()
	if got := b.read(open); got != want {
		b.t.Errorf("got %.300q, want %.300q", got, want)
	}
}

func (b *bench) refuse(open tree.Opener, parts ...string) {
	b.t.Helper()
	content, err := b.try(open)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			b.t.Errorf("got %.100q, %v; want an error with %q", content, err, part)
		}
	}
}

// seekable reads a file whole, and then in random places after a restart.
func (b *bench) seekable(opener func() tree.Opener) string {
	b.t.Helper()
	whole := []byte(b.read(opener()))
	if len(whole) < 3*chunkSize {
		b.t.Fatalf("%d bytes are too few to seek in", len(whole))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 4 {
		b.Restart()
		file, err := opener()(b.t.Context(), tree.Wait)
		if err != nil {
			b.t.Fatal(err)
		}
		for range 3 {
			off := random.IntN(len(whole))
			got := make([]byte, min(random.IntN(chunkSize), len(whole)-off))
			if n, err := file.ReadAt(b.t.Context(), got, int64(off), tree.Plan{}); !bytes.Equal(got[:n], whole[off:off+len(got)]) {
				b.t.Fatalf("%d bytes at %d differ: %d, %v", len(got), off, n, err)
			}
		}
	}
	return string(whole)
}

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func join(w engine.Workspace, parts []tree.Opener, options rows.JoinOptions) tree.Opener {
	var entries []tree.Entry
	for _, open := range parts {
		entries = append(entries, tree.Entry{Name: "part", Open: open})
	}
	return rows.Join(w, entries, options)
}

func TestConcat(t *testing.T) {
	b := newBench(t)
	b.expect(join(b.Engine, b.put("\uFEFFa", "", "\uFEFF", "\uFEFFb\r\n\n", "c\u2028d", ""), rows.JoinOptions{}), "a\nb\r\n\nc\u2028d")
	b.expect(join(b.Engine, b.put("", ""), rows.JoinOptions{}), "")
	b.refuse(join(b.Engine, b.put("a", "\xff\xfea\x00"), rows.JoinOptions{}), "gs://b/10", "UTF-16")
	b.refuse(join(b.Engine, nil, rows.JoinOptions{}), "no files")

	header := rows.JoinOptions{Header: rows.WithHeader}
	b.expect(join(b.Engine, b.put("", "a,\"b\nc\"", "\uFEFF\n\"a\",\"b\nc\"\r\n1,2", "a,\"b\nc\"\n", "a,\"b\nc\"\n3,4\n"), header), "a,\"b\nc\"\n1,2\n3,4\n")
	b.refuse(join(b.Engine, b.put("a,b\n1,2\n", "b,a\n3,4\n"), header), "gs://b/17", "line 1", `"b,a": tables do not fit`)
}

func TestConcatSeeks(t *testing.T) {
	b := newBench(t)
	body := numbered("%d,x\n", 40_000) + "last,x"
	parts := b.put("\uFEFFa,b\n"+body, "a,b\n", "\uFEFFa,b\r\n"+body, "a,b\n"+body)
	got := b.seekable(func() tree.Opener { return join(b.Engine, parts, rows.JoinOptions{Header: rows.WithHeader}) })
	if got != "a,b\n"+body+"\n"+body+"\n"+body {
		t.Error("wrong content")
	}
}

func TestConcatStreamsAndFollowsItsInputs(t *testing.T) {
	b := newBench(t)
	part := numbered("%d\n", 100_000)
	var parts []tree.Opener
	for range 100 {
		parts = append(parts, b.put(part)...)
	}
	file, err := join(b.Engine, parts, rows.JoinOptions{})(t.Context(), tree.Wait)
	if err != nil || b.Objects.Fetched() != 0 {
		t.Fatalf("opening fetched %d bytes: %v", b.Objects.Fetched(), err)
	}
	if _, err := file.ReadAt(t.Context(), make([]byte, 10), 0, tree.Plan{}); err != nil || b.Objects.Fetched() > int64(10*len(part)) {
		t.Errorf("the first bytes fetched %d: %v", b.Objects.Fetched(), err)
	}
	b.expect(join(b.Engine, parts[:2], rows.JoinOptions{}), part+part)
	b.Objects.Set("gs://b/2", []byte("new\n"))
	b.Restart()
	b.expect(join(b.Engine, parts[:2], rows.JoinOptions{}), part+"new\n")
}

func TestCSV(t *testing.T) {
	b := newBench(t)
	header := CSVOptions{Header: true, Assumed: true}
	for _, text := range []string{
		"a,\"b\"\"\"\n1,\"é\\\n\x01\"\n2,\n",
		"\uFEFF\r\na,\"b\"\"\"\r\n\r\n\"1\",\"é\\\n\x01\"\r\n2,",
		",,,\na,\"b\"\"\",,\n1,\"é\\\n\x01\",,\n  \n,,,\n2,\n",
	} {
		b.expect(CSV(b.Engine, b.put(text)[0], header), `{"a":"1","b\"":"é\\\n\u0001"}`+"\n"+`{"a":"2","b\"":""}`+"\n")
	}
	b.expect(CSV(b.Engine, b.put("")[0], header), "")
	b.expect(CSV(b.Engine, b.put("\"1\t2\n")[0], CSVOptions{Delimiter: '\t', NoQuotes: true, Columns: []string{"x", "y"}}), `{"x":"\"1","y":"2"}`+"\n")
	b.expect(CSV(b.Engine, b.put("old\n1\n")[0], CSVOptions{Header: true, Columns: []string{"x"}}), `{"x":"1"}`+"\n")
	for text, want := range map[string][]string{
		"a,b\n\"1\n\",2\n3\n": {"line 4", "1 fields"},
		"a;b\n1;2\n":          {"line 1", "`delimiter: \";\"`"},
		"a,\n1,2\n":           {"line 2", "2 fields"},
		"sep=,\na,b\n":        {"line 1", "sep="},
		"a,a\n":               {"line 1", `two columns are named "a"`},
		"a\n\"1\n2\n":         {"line 2", "never closed"},
		"a\ncaf\xe9\n":        {"line 2", "not UTF-8"},
		"\xff\xfea\x00":       {"UTF-16"},
	} {
		input := b.put(text)[0]
		b.refuse(CSV(b.Engine, input, header), append(want, fmt.Sprintf("gs://b/%d:", b.objects))...)
	}
}

func TestCSVSeeks(t *testing.T) {
	b := newBench(t)
	input := b.put("\uFEFFn,text\r\n" + numbered("%d,\"a\nb\"\r\n", 40_000))[0]
	if b.seekable(func() tree.Opener { return CSV(b.Engine, input, CSVOptions{Header: true}) }) != numbered(`{"n":"%d","text":"a\nb"}`+"\n", 40_000) {
		t.Error("wrong content")
	}
}

func TestFilter(t *testing.T) {
	b := newBench(t)
	lines := []string{
		`{"m": {"k": "\u00e9"}}`, `{"k": "é"}`, `{"m.k": "é"}`, `{"m": {"k": 3.0}}`, `{"m": {"k": "3"}, "x": NaN}`,
		`{"m": {"k": true}}`, `{"m": {"k": null}}`, `{"m": {"k": 9007199254740993}}`, `{"*": "é"}`,
	}
	input := b.put("\uFEFF" + strings.Join(lines, "\r\n\n"))[0]
	for _, c := range []struct {
		field, equals string
		want          []int
	}{
		{"m.k", "é", []int{0, 2}}, {"m.k", "3", []int{3, 4}}, {"m.k", "True", []int{5}}, {"m.k", "null", []int{6}},
		{"m.k", "9007199254740993", []int{7}}, {"m.k", "9007199254740992", nil}, {"*", "é", []int{8}}, {"absent", "", nil},
	} {
		want := ""
		for _, i := range c.want {
			want += lines[i] + "\n"
		}
		b.expect(Filter(b.Engine, input, c.field, c.equals), want)
	}
	for _, bad := range []string{`{"k": "a"`, `["k"]`, `{"k": "b"}{"k" "a"}`, `{"k":` + strings.Repeat("[", 1<<20)} {
		input := b.put("{}\n\n" + bad + "\n")[0]
		b.refuse(Filter(b.Engine, input, "k", "a"), fmt.Sprintf("gs://b/%d: line 3:", b.objects), "JSON object")
	}
}

func TestFilterSeeks(t *testing.T) {
	b := newBench(t)
	long := `{"text": "` + strings.Repeat("[x", 300_000) + `", "k": 1}` + "\n"
	input := b.put("\uFEFF" + numbered(`{"n": %d, "k": 1}`+"\n"+`{"k": 2}`+"\n", 30_000) + long)[0]
	if b.seekable(func() tree.Opener { return Filter(b.Engine, input, "k", "1") }) != numbered(`{"n": %d, "k": 1}`+"\n", 30_000)+long {
		t.Error("wrong content")
	}
}

func TestBadRowIsTracedThroughConcatenation(t *testing.T) {
	b := newBench(t)
	b.refuse(Filter(b.Engine, join(b.Engine, b.put("{}\n{}", "", "{}\nbad\n", "{}\n"), rows.JoinOptions{}), "k", "a"), "gs://b/3: line 2:")
	tables := join(b.Engine, b.put("a\n1\n", "a\n", "a\n2\n3,4\n"), rows.JoinOptions{Header: rows.WithHeader})
	b.refuse(CSV(b.Engine, tables, CSVOptions{Header: true}), "gs://b/7: line 3:")
}

func TestFailedInputIsNeverAShortFile(t *testing.T) {
	b := newBench(t)
	input := b.put(numbered(`{"k":%d}`+"\n", 100))[0]
	dropped := fmt.Errorf("connection: %w", io.EOF)
	broken := func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		file, err := input(ctx, effort)
		return failing{file, dropped}, err
	}
	for _, open := range []tree.Opener{
		join(b.Engine, []tree.Opener{broken}, rows.JoinOptions{}),
		join(b.Engine, []tree.Opener{broken}, rows.JoinOptions{Header: rows.WithHeader}),
		CSV(b.Engine, broken, CSVOptions{Header: true}),
		Filter(b.Engine, broken, "k", "1"),
		Mix(b.Engine, []tree.Entry{{Open: broken}}, mix.Options{Weights: []float64{1}, Rows: 100}, rows.JoinOptions{}),
	} {
		if content, err := b.try(open); !errors.Is(err, dropped) {
			t.Errorf("got %.50q, %v", content, err)
		}
	}
}

// failing is a file that cannot be read past its first bytes.
type failing struct {
	tree.File
	err error
}

func (f failing) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if room := max(84-off, 0); int64(len(p)) > room {
		n, _ := f.File.ReadAt(ctx, p[:room], off, plan)
		return n, f.err
	}
	return f.File.ReadAt(ctx, p, off, plan)
}
