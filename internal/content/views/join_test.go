package views

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/order"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/cursor"
	"dsfs/internal/content/format"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

// corpus is a folder of objects, which outlives its engine.
type corpus struct {
	*enginetest.Rig
	t     *testing.T
	files testDir
}

func newCorpus(t *testing.T, tweaks ...func(*engine.Options)) *corpus {
	return &corpus{enginetest.New(t, tweaks...), t, testDir{}}
}

func (c *corpus) put(path string, stored []byte) {
	url, dir, names := "mem://b/"+path, c.files, strings.Split(path, "/")
	c.Objects.Set(url, stored)
	for _, name := range names[:len(names)-1] {
		if dir[name].Dir == nil {
			dir[name] = tree.Entry{Dir: testDir{}}
		}
		dir = dir[name].Dir.(testDir)
	}
	dir[names[len(names)-1]] = tree.Entry{Shard: true, Open: func(ctx context.Context, _ tree.Effort) (tree.File, error) {
		raw, err := c.Object(ctx, tree.PerFile, url, nil)
		if err != nil {
			return nil, err
		}
		return c.Decode(raw), nil
	}}
}

func (c *corpus) root() tree.Dir { return Wrap(c.Engine, c.files, slog.New(slog.DiscardHandler)) }

func (c *corpus) open(path string) tree.File {
	c.t.Helper()
	return openPath(c.t, c.root(), path)
}

// index indexes the files at the top, as `dsfs index` does or, without their
// facts, as the first release did.
func (c *corpus) index(facts bool) {
	c.t.Helper()
	c.KeepFacts()
	for name := range c.files {
		files := []tree.File{c.open(name)}
		if facts {
			needed, err := rows.Source{Workspace: c.Engine, Name: name, File: files[0]}.Learn(c.t.Context())
			if err != nil {
				c.t.Fatal(err)
			}
			if needed != nil {
				files = append(files, needed)
			}
		}
		for _, f := range files {
			if err := c.Index(c.t.Context(), f); err != nil {
				c.t.Fatal(err)
			}
		}
	}
	if err := c.Summarize(c.t.Context()); err != nil {
		c.t.Fatal(err)
	}
	c.Restart()
}

func tryPath(ctx context.Context, root tree.Dir, path string) (string, error) {
	entry, err := lookup(ctx, root, path)
	if err != nil {
		return "", err
	}
	f, err := entry.Open(ctx, tree.Wait)
	if err != nil {
		return "", err
	}
	got, err := io.ReadAll(tree.NewReader(ctx, f, 0, tree.End))
	return string(got), err
}

func (c *corpus) expect(want map[string]string) {
	c.t.Helper()
	for path, text := range want {
		if got, err := tryPath(c.t.Context(), c.root(), path); got != text || err != nil {
			c.t.Errorf("%s: got %.200q, %v; want %.200q", path, got, err, text)
		}
	}
}

func (c *corpus) refuse(reasons map[string]string) {
	c.t.Helper()
	for path, reason := range reasons {
		if got, err := tryPath(c.t.Context(), c.root(), path); err == nil || !strings.Contains(err.Error(), reason) {
			c.t.Errorf("%s: got %.50q, %v; want an error with %q", path, got, err, reason)
		}
	}
}

func (c *corpus) list(path string) string {
	c.t.Helper()
	dir, err := lookup(c.t.Context(), c.root(), path)
	if err != nil {
		c.t.Fatal(err)
	}
	var names []string
	for entry, err := range dir.Dir.List(c.t.Context()) {
		if err != nil {
			c.t.Fatal(err)
		}
		names = append(names, entry.Name)
	}
	return strings.Join(names, " ")
}

func modelJoin(texts [][]byte) (joined []byte) {
	for _, text := range texts {
		if text = bytes.TrimPrefix(text, []byte("\ufeff")); len(text) > 0 && len(joined) > 0 && joined[len(joined)-1] != '\n' {
			joined = append(joined, '\n')
		}
		joined = append(joined, text...)
	}
	return joined
}

func TestJoinsMatchAListOfLines(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			c := newCorpus(t, func(o *engine.Options) { o.CacheSize = 0 })
			texts := make([][]byte, 1+random.IntN(12))
			for i := range texts {
				texts[i] = messyText(random, []int{0, 0, 1, 2, 30, 2000}[random.IntN(6)], []int{0, 5, 100}[random.IntN(3)])
				c.put(fmt.Sprintf("%02d.txt", i), [][]byte{texts[i], compress(texts[i])}[random.IntN(2)])
			}
			name, chosen := "@join", texts
			if seed%2 == 1 {
				n := 1 + random.IntN(min(len(texts), 3))
				k, places := random.IntN(n), make([]int32, len(texts))
				order.New(seed, 2).Shuffle(places)
				name, chosen = fmt.Sprintf("@join,seed=%d,files=%dof%d", seed, k, n), nil
				for i := k; i < len(texts); i += n {
					chosen = append(chosen, texts[places[i]])
				}
			}
			whole := modelView{name, func([]byte) []byte { return modelJoin(chosen) }}
			total := bytes.Count(whole.apply(nil), lf)
			for round := range 9 {
				views := []modelView{whole}
				for i := range (round + int(seed)) % 4 {
					views = append(views, randomView(random, total>>i))
				}
				stack := stackOf(views...)
				if err := agree(t.Context(), random, c.open(stack.name+"/all.txt"), stack.apply(nil)); err != nil {
					t.Fatalf("%s: %v", stack.name, err)
				}
				if round == 4 {
					c.index(seed%3 > 0)
				}
			}
		})
	}
}

func TestJoinChoosesItsFiles(t *testing.T) {
	c := newCorpus(t)
	for _, path := range []string{"a/1.txt", "a/2.TXT", "a-b.txt", "B.txt", "b.json", "README", ".hidden.txt", "_SUCCESS", "a/.git/x.txt"} {
		c.put(path, []byte(path))
	}
	if got := c.list("@join"); got != "all all.json all.txt" {
		t.Errorf("listed %s", got)
	}
	c.expect(map[string]string{
		"@join/all.txt":                  "B.txt\na/1.txt\na/2.TXT\na-b.txt",
		"@join/all":                      "README",
		"a/@join/all.txt":                "a/1.txt\na/2.TXT",
		"@join=B/all.txt":                "B.txt",
		"@join_a%2F2/all.txt":            "a/2.TXT",
		"@join=a,files=0of2/all.txt":     "a/1.txt\na-b.txt",
		"@lines=1/@join=a/@join/all.txt": "a/1.txt\na/2.TXT\na-b.txt",
	})
	c.refuse(map[string]string{
		"@join=c/all.txt":           "no files to join",
		"@join,files=1of2/all.json": "takes none of the 1",
		"@join/all.jsonl":           "all.json",
	})
}

// This order is promised to users for every release.
func TestGoldenOrderOfFiles(t *testing.T) {
	c := newCorpus(t)
	for i := range 10 {
		c.put(fmt.Sprint(i), []byte(fmt.Sprint(i)))
	}
	c.expect(map[string]string{"@join,seed=1/all": "5\n8\n3\n0\n9\n2\n7\n1\n6\n4", "@join,seed=1,files=1of3/all": "8\n9\n1"})
}

func TestJoinKeepsOneHeader(t *testing.T) {
	c := newCorpus(t)
	for path, text := range map[string]string{
		"ok/0.csv": "\ufeff\n", "ok/1.csv": "\ufeff\r\na,\"b\nc\"", "ok/2.csv": "\"a\",\"b\nc\"\r\n1,2", "ok/3.csv": "a,\"b\nc\"\n", "ok/4.csv": "\na,\"b\nc\"\n3,\"4\n\"\n5,6\n",
		"semi/1.csv": "a;\"b\nc\"\n1;2\n", "semi/2.csv": "a;\"b\nc\"\n3;4\n",
		"other/1.tsv": "a\tb\n1\t2\n", "other/2.tsv": "b\ta\n3\t4\n", "bare/1.csv": "1,2\n", "bare/2.csv": "3,4\n",
	} {
		c.put(path, []byte(text))
	}
	want := "a,\"b\nc\"\n1,2\n3,\"4\n\"\n5,6\n"
	for seed := range uint64(5) {
		if err := agree(t.Context(), rand.New(rand.NewPCG(seed, 0)), c.open("ok/@join/all.csv"), []byte(want)); err != nil {
			t.Error(err)
		}
	}
	c.expect(map[string]string{
		"ok/@join/@lines=2,header/all.csv": "a,\"b\nc\"\n3,\"4\n\"\n",
		"ok/@join/@lines=4/all.csv":        "5,6\n",
		"bare/@join/all.csv":               "1,2\n3,4\n",
		"semi/@join/all.csv":               "a;\"b\nc\"\n1;2\n3;4\n",
	})
	c.refuse(map[string]string{"other/@join/all.tsv": `other/2.tsv: line 1 is "b\ta": tables do not fit together`})
}

func TestTotalsOfAJoinRefuseOtherHeaders(t *testing.T) {
	c := newCorpus(t, func(o *engine.Options) { o.IndexStore = "mem://indexes/" })
	for name, header := range map[string]string{"other1": "a,b\n", "other2": "b,a\n", "same1": "a,b\n", "same2": "\"a\",b\r\n"} {
		c.put(name+".csv", compress([]byte(header+"1,2\n")))
	}
	for _, state := range []string{"cold", "scanned", "indexed"} {
		if state == "indexed" {
			c.index(true)
		}
		f := c.open("@join=other/all.csv")
		if totals, _ := f.Totals(t.Context(), tree.PerFile, tree.WantAll); totals.Size != tree.Unknown || totals.Lines != tree.Unknown {
			t.Errorf("%s: %+v", state, totals)
		}
		for _, total := range []func(context.Context) (int64, error){func(ctx context.Context) (int64, error) { return tree.Lines(ctx, f) }, func(ctx context.Context) (int64, error) { return tree.Size(ctx, f) }} {
			if n, err := total(t.Context()); !errors.Is(err, rows.ErrMismatch) || !strings.Contains(err.Error(), "other2.csv") {
				t.Errorf("%s: got %d, %v", state, n, err)
			}
		}
	}
	c.fetchedBy("@join=same/all.csv", func(f tree.File) {
		if totals, err := f.Totals(t.Context(), tree.Listing, tree.WantAll); totals != (tree.Totals{Size: 12, Newlines: 3, Lines: 3}) {
			t.Errorf("one header, written in two ways: %+v, %v", totals, err)
		}
	})
}

func TestJoinNamesABadShard(t *testing.T) {
	c := newCorpus(t, func(o *engine.Options) { o.CacheSize = 0 })
	stored := compress(noisyText(100, 50))
	for _, name := range []string{"1.txt", "2.txt", "3.txt"} {
		c.put(name, stored)
	}
	root := c.root()
	pinned := openPath(t, root, "@join/all.txt")
	c.Objects.Set("mem://b/2.txt", []byte("new\n"))
	if _, err := tree.Lines(t.Context(), pinned); !errors.Is(err, fault.ErrChanged) || !strings.Contains(err.Error(), "2.txt") {
		t.Errorf("a replaced shard: %v", err)
	}
	if got, err := tryPath(t.Context(), root, "@join/@lines=101/all.txt"); got != "new\n" {
		t.Errorf("opened again: %q, %v", got, err)
	}

	c.Objects.Set("mem://b/3.txt", stored[:len(stored)-9])
	c.Restart()
	root = c.root()
	if _, err := tryPath(t.Context(), root, "@join/all.txt"); !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), "3.txt") {
		t.Errorf("a damaged shard: %v", err)
	}
	c.Objects.Set("mem://b/3.txt", []byte("mended\n"))
	if got, err := tryPath(t.Context(), root, "@join/all.txt"); !strings.HasSuffix(got, "new\nmended\n") {
		t.Errorf("once mended: %v", err)
	}

	c.Objects.Delete("mem://b/1.txt")
	c.Restart()
	if _, err := tryPath(t.Context(), c.root(), "@join/all.txt"); err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "1.txt") {
		t.Errorf("a missing shard: %v", err)
	}
	c.expect(map[string]string{"@join,files=1of2/all.txt": "new\n"})
}

func TestBinaryContentIsRefused(t *testing.T) {
	c := newCorpus(t)
	image := append([]byte("\xff\xd8\xff\xe0\x00\x10JFIF\x00"), noisyText(10, 10)...)
	c.put("a.dat", []byte("1\n2\n"))
	c.put("b.dat", image)
	c.put("c.parquet", []byte("PAR1"))
	for _, path := range []string{"@lines=2/b.dat", "@lines=999/b.dat", "@shuffle=1/@part=0of2/b.dat", "@clean/c.parquet", "@join/all.dat", "@join/all.parquet", "@join/@lines=5/all.dat"} {
		if _, err := tryPath(t.Context(), c.root(), path); !errors.Is(err, format.ErrBinary) {
			t.Errorf("%s: %v", path, err)
		}
	}
	if _, err := tree.Size(t.Context(), c.open("@lines=999/b.dat")); !errors.Is(err, format.ErrBinary) {
		t.Errorf("the size of an empty range: %v", err)
	}
	if _, _, err := ForPicking(t.Context(), c.Engine, "b.dat", c.open("b.dat"), io.Discard); !errors.Is(err, format.ErrBinary) {
		t.Errorf("--pick: %v", err)
	}
	c.expect(map[string]string{"@lines=2/a.dat": "2\n", "@stream/b.dat": string(image)})
	if got := c.list("@lines=2"); got != "a.dat b.dat c.parquet" {
		t.Errorf("listed %s", got)
	}
}

func TestSideFiles(t *testing.T) {
	c := newCorpus(t)
	for path, text := range map[string]string{"t": "h\na\nb\nc\n", "t.weight": "1\n2\n3\n", "t.query": "2\n1\n", "t.group": "2\n1\n", "u.weight": "h\n1\n2\n", "u.group": "1\n2\n"} {
		c.put(path, []byte(text))
	}
	c.expect(map[string]string{
		"@lines=2,header/t": "h\nb\n", "@lines=2,header/t.weight": "2\n", "@lines=2,header/u.weight": "h\n2\n",
		"@clean/t.query": "2\n1\n", "@lines=2/u.group": "2\n",
	})
	c.refuse(map[string]string{"@shuffle=1/t.query": "groups", "@clean/@lines=1/t.group": "groups", "@join/@part=0of2/all.query": "groups"})
}

func TestRecordViewsRenameWithoutMerging(t *testing.T) {
	c := newCorpus(t)
	for path, text := range map[string]string{
		"a.csv": "k\ncsv\n", "a.jsonl": `{"k":"own"}`, "a.tsv": "k\ntsv\n", "a-.CSV": "k\nupper\n", "d.txt/x.csv": "k\nx\n", "d.csv": "k\nd\n", "notes.md": "no",
	} {
		c.put(path, []byte(text))
	}
	if got, want := c.list("@field=k"), "a-.txt a.txt a.txt~jsonl a.txt~tsv d.txt d.txt~csv"; got != want {
		t.Errorf("listed %s, want %s", got, want)
	}
	c.expect(map[string]string{
		"@field=k/a.txt": "csv\n", "@field_k/a.txt~tsv": "tsv\n", "@field=k/a-.txt": "upper\n", "@field=k/d.txt/x.txt": "x\n", "@field=k/d.txt~csv": "d\n",
		"@jsonl/a.jsonl": `{"k":"own"}`, "@field=k/@join/all.txt": "upper\ncsv\nx\n",
	})
	c.refuse(map[string]string{"@field=k/notes.md": "not exist", "@field=k/a.csv": "not exist", "@field=k/@raw/a.csv": "before the other views"})
}

func TestStreamAndShardMarks(t *testing.T) {
	c := newCorpus(t)
	c.put("d/a.jsonl", []byte("{}\n"))
	for path, want := range map[string][2]bool{
		"d/a.jsonl": {false, true}, "@stream/d/@jsonl/@lines=1/a.jsonl": {true, true}, "@stream/@join/all.jsonl": {true, false}, "@join/@stream/@lines=1/all.jsonl": {true, false},
	} {
		if entry, err := lookup(t.Context(), c.root(), path); [2]bool{entry.Stream, entry.Shard} != want || err != nil {
			t.Errorf("%s: %+v, %v", path, entry, err)
		}
	}
}

func TestApply(t *testing.T) {
	c := newCorpus(t)
	c.put("1.csv", []byte("k\na\nb\n"))
	c.put("2.csv", []byte("k\nc\nd\n"))
	lone, _ := c.files.Lookup(t.Context(), "2.csv")
	folder, err := Apply(c.Engine, tree.Entry{Dir: c.files}, "@join/@part=1of2,header/")
	file, fileErr := Apply(c.Engine, lone, "@field=k/@lines=2")
	if err != nil || fileErr != nil || file.Name != "2.txt" || c.Objects.Requests() > 0 {
		t.Fatalf("%v, %v, %+v, %d requests", err, fileErr, file, c.Objects.Requests())
	}
	c.files = testDir{"val": folder, "f.txt": file}
	c.expect(map[string]string{"val/all.csv": "k\nc\nd\n", "val/@lines=3/all.csv": "d\n", "f.txt": "d\n"})
	if _, err := Apply(c.Engine, lone, "@join/@part=2of2"); err == nil || !strings.Contains(err.Error(), "@part=2of2") {
		t.Errorf("a bad stack: %v", err)
	}
}

func TestCSVRowsMatchAListOfRows(t *testing.T) {
	for seed := range uint64(9) {
		random := rand.New(rand.NewPCG(seed, 2))
		c := newCorpus(t, func(o *engine.Options) { o.CacheSize, o.Spacing = 0, 20_000 })
		separator, other := ",", ";"
		if seed%2 == 1 {
			separator, other = other, separator
		}
		// In the model, ¶ stands for a quoted LF.
		fields := []string{"plain", "", `5" nail`, "a" + other + `"b`, `"x,;"`, `"say ""hi"""`, "nul\x00n", `"two¶lines"`, "\"\"\"¶\r¶\"\"\"", `"¶"`}
		if seed%3 == 0 {
			fields = fields[:6]
		}
		restore := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("¶"), lf) }
		header := []byte("n" + separator + "text" + separator + "more\r\n")
		var texts [][]byte
		for i := range 3 {
			var rows []byte
			for n := range []int{3, 100, 8000}[random.IntN(3)] {
				rows = fmt.Appendf(rows, "%d%s%s%[2]s%[4]s\n", n, separator, fields[random.IntN(len(fields))], fields[random.IntN(len(fields))])
			}
			texts = append(texts, rows[:len(rows)-random.IntN(2)])
			c.put(fmt.Sprint(i, ".csv"), compress(restore(slices.Concat(header, texts[i]))))
		}
		for round := range 8 {
			prefix, name, text := "", "/0.csv", slices.Concat(header, texts[0])
			if round%2 == 1 {
				prefix, name, text = "@join/", "/all.csv", slices.Concat(header, modelJoin(texts))
			}
			total := bytes.Count(text, lf)
			views := []modelView{randomView(random, total), randomView(random, total/2)}
			for i, v := range views {
				if !strings.HasSuffix(v.name, ",header") {
					views[i].name += ",noheader"
				}
			}
			stack := stackOf(views...)
			if strings.Contains(stack.name, "@clean") {
				continue
			}
			if err := agree(t.Context(), random, c.open(prefix+stack.name+name), restore(stack.apply(text))); err != nil {
				t.Fatalf("seed %d, %s: %v", seed, prefix+stack.name, err)
			}
			var picked bytes.Buffer
			rows, out, err := ForPicking(t.Context(), c.Engine, name, c.open(prefix+name[1:]), &picked)
			for _, row := range []int64{1, 3} {
				if err == nil {
					_, err = cursor.New(t.Context(), rows, chunkSize).Copy(out, row, 1)
				}
			}
			if want := restore(joinLines(slices.Collect(bytes.Lines(text)), []int{1, 3})); !bytes.Equal(picked.Bytes(), want) || err != nil {
				t.Fatalf("seed %d: picked %q, %v; want %q", seed, &picked, err, want)
			}
			if round == 3 {
				c.index(true)
			}
		}
	}
}
