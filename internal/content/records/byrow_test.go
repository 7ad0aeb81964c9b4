package records

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/rows"
)

func readAll(t *testing.T, f tree.File) string {
	t.Helper()
	text, err := io.ReadAll(tree.NewReader(t.Context(), f, 0, tree.End))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// body gives one line for each record of a view, with no header.
func (r *rig) body(view, url string) tree.File {
	r.t.Helper()
	f, err := r.open(view, url)
	if err != nil {
		r.t.Fatal(err)
	}
	name, _ := parse(r.t, view).Name(url)
	table, err := rows.Source{Workspace: r.Engine, Name: name, File: f}.Open(r.t.Context(), tree.Wait, true)
	if err != nil {
		r.t.Fatal(err)
	}
	split, err := table.Split(rows.GuessHeader)
	if err != nil {
		r.t.Fatal(err)
	}
	return split.Body
}

func TestCountsAndRangesAgreeWithTheWholeView(t *testing.T) {
	const count = 400
	_, files := corpus(count)
	files["blank.jsonl"] = strings.ReplaceAll(files["x.jsonl"], "}\n", "}\n\n")
	files["excel.csv"] = "sep=,\r\n" + files["x.csv"] + ",\r\n,\r\n"
	random := rand.New(rand.NewPCG(5, 6))
	r := newRig(t)
	for name, content := range files {
		for _, view := range []string{"field=text", "jsonl=text", "csv=text", "tsv=text"} {
			want := strings.SplitAfter(readAll(t, r.body(view, r.put(name, content))), "\n")
			// Another copy has never been converted whole.
			url := r.put(name, content)
			Learn(t.Context(), r.Engine, url, r.Open(url))
			body := r.body(view, url)
			if lines, _, err := tree.LinesOf(t.Context(), body, tree.MetadataOnly); err != nil || lines != count {
				t.Fatalf("@%s of %s has %d rows, %v", view, name, lines, err)
			}
			for _, first := range []int{count - 2, 0, random.IntN(count)} {
				end := first + 1 + random.IntN(20)
				got := readAll(t, concat.Slice(body, int64(first), int64(end)))
				if got != strings.Join(want[first:min(end, count)], "") {
					t.Fatalf("rows %d to %d of @%s of %s are %.100q", first, end, view, name, got)
				}
			}
		}
	}
}

func TestTraceGivesTheStoredRow(t *testing.T) {
	r := newRig(t)
	const table = "id,text\n1,\"a\nb\"\n2,c\n3,d\n"
	for _, c := range []struct {
		view, name, content string
		record, want        int64
	}{
		{"field=a", "x.jsonl", "{\"a\":1}\n{\"a\":2}\n", 1, 1},
		{"csv=a", "x.jsonl", "\n{\"a\":\"\\n\"}\n\n{\"a\":2}\n", 1, 3},
		{"where=a,gt,1", "x.jsonl", "{\"a\":1}\n{\"a\":2}\n{\"a\":3}\n", 1, 2},
		{"field=a", "x.json", `[{"a":1},{"a":2},{"a":3}]`, 2, 2},
		{"each=a", "x.jsonl", "{\"a\":[1,2]}\n{}\n{\"a\":[3]}\n", 2, 2},
		{"jsonl", "x.csv", table, 1, 2},
		{"where=id,ne,2", "x.csv", table, 1, 3},
		{"table,noheader", "x.csv", table, 2, 2},
		{"field=text", "x.warc", warcRecord("u", "a") + warcRecord("v", "b"), 1, 1},
	} {
		url := r.put(c.name, c.content)
		origin, err := r.body(c.view, url).Trace(t.Context(), c.record)
		if err != nil || origin != (tree.Origin{Source: url, Line: c.want}) {
			t.Errorf("record %d of @%s of %q is from %+v, %v; want row %d", c.record, c.view, c.content, origin, err, c.want)
		}
	}
}
