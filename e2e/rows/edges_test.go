package rows

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"dsfs"
	"dsfs/internal/testkit/dsfstest"
)

// treeOf shows the files beneath data/, after `dsfs index` if indexed.
func treeOf(t *testing.T, indexed bool, files map[string]string) fs.FS {
	env := dsfstest.New(t)
	for name, content := range files {
		env.Write("data/"+name, []byte(content))
	}
	options := dsfs.Options{CacheDir: t.TempDir()}
	if indexed {
		options.IndexStore = env.Path("indexes")
		env.Run("index", "--index-store", options.IndexStore, "./data")
	}
	tree, err := dsfs.Open(t.Context(), options, env.Path("data"))
	check(t, err)
	t.Cleanup(func() { _ = tree.Close() })
	return tree
}

// sortedLines gives the lines of all the paths.
func sortedLines(t *testing.T, tree fs.FS, paths ...string) []string {
	t.Helper()
	var lines []string
	for _, path := range paths {
		content, err := fs.ReadFile(tree, path)
		check(t, err)
		lines = slices.AppendSeq(lines, strings.Lines(string(content)))
	}
	slices.Sort(lines)
	return lines
}

func wantRefusal(t *testing.T, tree fs.FS, path, advice string) {
	t.Helper()
	if _, err := fs.ReadFile(tree, path); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), advice) {
		t.Errorf("%s: got %v, want the advice %q", path, err, advice)
	}
}

func TestRowsWithNoValuesKeepTheirMeaningWhenMoved(t *testing.T) {
	for _, indexed := range []bool{false, true} {
		tree := treeOf(t, indexed, map[string]string{
			"excel/a.csv":        ",\r\nid,x\r\n1,a\r\n2,b\r\n,\r\n,\r\n",
			"excel/b.csv":        "id,x\r\n3,\"c\nd\"\r\n\"\",\"\"\r\n,",
			"nulls/a.csv":        "id,x\n,\n1,a\n,\n2,b\n",
			"nulls/b.csv":        "id,x\n3,c\n",
			"both/a.csv":         "id,x\n1,a\n,\n2,b\n,\n",
			"bare-padding/a.csv": ",\n1,a\n2,b\n,\n",
			"bare-sparse/a.csv":  "1,a,\n,,\n2,b,c\n3,d,e\n",
			"bare-nulls/a.csv":   "1,a\n,\n2, b\n3,c;d;e\n4,f\n",
		})
		for _, c := range []struct {
			folder, convert string
			records         int
		}{
			{"excel", "@jsonl", 3}, {"nulls", "@jsonl", 5}, {"excel", "@table/@jsonl", 3}, {"nulls", "@table/@jsonl", 5},
			{"both/@csv", "@jsonl", 3}, {"both/@csv", "@table/@jsonl", 3},
			{"bare-padding", "@table,noheader/@jsonl", 2}, {"bare-nulls", "@table,noheader/@jsonl", 5},
			{"bare-sparse", "@table,noheader/@jsonl", 4},
		} {
			path := func(stack string) string { return c.folder + "/" + stack + "/" + c.convert + "/all.jsonl" }
			want := sortedLines(t, tree, c.folder+"/"+c.convert+"/@join/all.jsonl")
			if len(want) != c.records {
				t.Errorf("%s of %s is %q", c.convert, c.folder, want)
			}
			for _, paths := range [][]string{
				{path("@join")},
				{path("@join/@shuffle=1")},
				{path("@shuffle=2/@join")},
				{path("@join/@part=0of3"), path("@join/@part=1of3"), path("@join/@part=2of3")},
				{path("@join/@every=0of2"), path("@join/@every=1of2")},
			} {
				if got := sortedLines(t, tree, paths...); !slices.Equal(got, want) {
					t.Errorf("%s is %q, want %q", paths, got, want)
				}
			}
		}
		wantRefusal(t, tree, "both/@shuffle=1/@jsonl/a.jsonl", "put @csv or @jsonl before")
	}
}

func TestListsInJSONLinesStayLines(t *testing.T) {
	const short = `[{"role":"user"},{"role":"bot"}]` + "\n"
	long := `[{"text":"` + strings.Repeat("x", 100_000) + `"},{"text":"y"}]` + "\n"
	tree := treeOf(t, false, map[string]string{"a.jsonl": long + short, "b.jsonl": short})
	for path, want := range map[string]string{
		"@jsonl/a.jsonl":                  long + short,
		"@jsonl/b.jsonl":                  short,
		"@part=1of2/a.jsonl":              short,
		"@join/@jsonl/all.jsonl":          long + short + short,
		"@jsonl/@join/@lines=3/all.jsonl": short,
	} {
		if got, err := fs.ReadFile(tree, path); string(got) != want || err != nil {
			t.Errorf("%s is %.50q, %v", path, got, err)
		}
	}
}

func TestJoinsRefuseFilesThatAreReadInAnotherWayThanTheFirst(t *testing.T) {
	long := `{"a":"` + strings.Repeat("x", 100_000) + `"}` + "\n"
	tree := treeOf(t, false, map[string]string{
		"json/a.jsonl": long, "json/b.jsonl": "{\n \"a\": 2\n}\n",
		"spaces/a.csv": "id,x\n1, a\n", "spaces/b.csv": "id, x\n2, b\n",
	})
	wantRefusal(t, tree, "json/@join/@jsonl/all.jsonl", "put @jsonl first")
	wantRefusal(t, tree, "json/@join/@jsonl/@part=1of2/all.jsonl", "put @jsonl first")
	wantRefusal(t, tree, "spaces/@join/@jsonl/all.jsonl", "@jsonl before @join")
	got := sortedLines(t, tree, "json/@jsonl/@join/all.jsonl", "spaces/@jsonl/@join/all.jsonl")
	want := []string{long, `{"a":2}` + "\n", `{"id":"1","x":" a"}` + "\n", `{"id":"2","x":"b"}` + "\n"}
	if !slices.Equal(got, want) {
		t.Errorf("got %.50q", got)
	}
}

func TestAdviceForAHeaderlessTableWorksAfterALineView(t *testing.T) {
	tree := treeOf(t, false, map[string]string{"a.csv": "yes,oui\nno,non\n"})
	wantRefusal(t, tree, "@part=1of2/a.csv", ",noheader")
	wantRefusal(t, tree, "@part=1of2,noheader/@jsonl/a.jsonl", "put @table,noheader after the line views")
	wantRefusal(t, tree, "@part=1of2,noheader/@table/a.csv", "write @table,noheader")
	got := sortedLines(t, tree, "@part=1of2,noheader/@table,noheader/@jsonl/a.jsonl")
	if !slices.Equal(got, []string{`{"1":"no","2":"non"}` + "\n"}) {
		t.Errorf("got %q", got)
	}
}

func TestAMixComparesTheHeadersOfViews(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("a.csv", []byte("id,x\n1,a\n"))
	env.Write("b.csv", []byte("x,id\nb,2\n"))
	env.Write("excel.csv", []byte("id,x\n3,c\n\n,\n"))
	env.Write("m.yaml", []byte(`version: 1
files:
  padded.csv: {mix: [{url: a.csv, view: "@csv", epochs: 1}, {url: excel.csv, epochs: 1}]}
  written.csv: {mix: [{url: a.csv, view: "@csv", epochs: 1}, {url: b.csv, view: "@csv", epochs: 1}]}
  chosen.csv: {mix: [{url: a.csv, view: "@table/@shuffle=1", epochs: 1}, {url: b.csv, view: "@where=id,gt,0", epochs: 1}]}
  matched.csv: {mix: [{url: a.csv, epochs: 1}, {url: b.csv, view: "@csv=id,x/@shuffle=1", epochs: 1}]}
`))
	tree, err := dsfs.Open(t.Context(), dsfs.Options{CacheDir: t.TempDir()}, env.Path("m.yaml"))
	check(t, err)
	defer tree.Close()
	if got := sortedLines(t, tree, "@field=x/padded.txt"); !slices.Equal(got, []string{"a\n", "c\n"}) {
		t.Errorf("got %q", got)
	}
	wantRefusal(t, tree, "written.csv", "@csv=A,B")
	wantRefusal(t, tree, "chosen.csv", "@csv=A,B")
	if got := sortedLines(t, tree, "matched.csv"); !slices.Equal(got, []string{"1,a\n", "2,b\n", "id,x\n"}) {
		t.Errorf("got %q", got)
	}
}
