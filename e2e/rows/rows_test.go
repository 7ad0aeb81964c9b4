// Package rows checks that every format and dialect has one idea of a row. It
// writes random records, reads them through random stacks of views and through
// manifests, and compares the result with the same choices made on a plain list.
//
// A run is fixed by its seeds. To try more of them:
//
//	go test ./e2e/rows -seeds 50
package rows

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"dsfs"
	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/dsfstest"
)

var seeds = flag.Int("seeds", 2, "how many corpora to try in each format")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// corpus is a folder of shards in one format, and paths whose records are known.
type corpus struct {
	format
	t      *testing.T
	r      *rand.Rand
	env    *dsfstest.Env
	shards [][]record
	stored []string // the shards' paths
	// files has the lines of a manifest, which shows the shards as data/.
	files []string
	want  map[string][]record
	paths []string // the keys of want, in order
}

func newCorpus(t *testing.T, f format, r *rand.Rand) *corpus {
	c := &corpus{format: f, t: t, r: r, env: dsfstest.New(t), files: []string{"data: data/"}, want: map[string][]record{}}
	// One corpus in eight is longer than a block, and than a round of a shuffle.
	most := pick(r, []int{3, 10, 40, 40, 40, 300, 300, 12_000})
	var id int64
	for i := range 1 + r.IntN(3) {
		multiline := r.IntN(3) > 0
		var rows []record
		for range 2 + r.IntN(most) {
			id++
			rows = append(rows, randomRecord(r, id, multiline))
			if f.blankLines && r.IntN(5) == 0 {
				rows = append(rows, record{})
			}
		}
		name := fmt.Sprintf("data/%d%s", i, f.suffix)
		content := f.write(t, r, rows)
		switch r.IntN(3) {
		case 0:
			name += ".gz"
			content = archivetest.Gzip(t, content)
		case 1:
			name += ".zst"
			content = archivetest.Zstd(t, content)
		}
		c.env.Write(name, content)
		c.shards = append(c.shards, rows)
		c.stored = append(c.stored, name)
	}
	c.addViews()
	c.addSubsets()
	c.addMixes()
	c.env.Write("m.yaml", []byte("version: 1\nfiles:\n  "+strings.Join(c.files, "\n  ")+"\n"))
	return c
}

// stack gives one to three random line views of rows, each with one of options.
func (c *corpus) stack(rows []record, options ...string) (string, []record) {
	var names []string
	for range 1 + c.r.IntN(3) {
		var name string
		name, rows = randomView(c.r, rows)
		names = append(names, name+pick(c.r, options))
	}
	return strings.Join(names, "/"), rows
}

func (c *corpus) expect(rows []record, elements ...string) {
	path := strings.Join(elements, "/")
	c.paths = append(c.paths, path)
	c.want[path] = slices.DeleteFunc(slices.Clone(rows), func(row record) bool { return row == record{} })
}

func (c *corpus) join() string { return "@join" + pick(c.r, c.options) }

func (c *corpus) addViews() {
	all := slices.Concat(c.shards...)
	c.expect(c.shards[0], "data", c.convert, "0.jsonl")
	c.expect(all, "data", c.convert, "@join", "all.jsonl")
	for range 3 {
		stack, rows := c.stack(all, "")
		c.expect(rows, "data", c.convert, "@join", stack, "all.jsonl")
	}
	// What dsfs writes as CSV has rows too.
	if !c.blankLines {
		stack, rows := c.stack(all, "", ",header")
		c.expect(rows, "data", c.convert, "@csv="+c.columns(), "@join", stack, "@jsonl", "all.jsonl")
	}
	if !c.byRow {
		return
	}
	c.expect(all, "data", c.join(), c.convert, "all.jsonl")
	for range 3 {
		stack, rows := c.stack(c.shards[0], c.options...)
		c.expect(rows, "data", stack, c.convert, "0.jsonl")

		stack, rows = c.stack(all, c.options...)
		c.expect(rows, "data", c.join(), stack, c.convert, "all.jsonl")

		after, rows := c.stack(rows, "")
		c.expect(rows, "data", c.join(), stack, c.convert, after, "all.jsonl")
	}
	var parts []record
	for _, shard := range c.shards {
		parts = append(parts, part(shuffled(shard, 5), 1, 2)...)
	}
	option := pick(c.r, c.options)
	c.expect(parts, "data", "@shuffle=5"+option, "@part=1of2"+option, c.join(), c.convert, "all.jsonl")
}

func (c *corpus) columns() string {
	if strings.Contains(c.convert, "noheader") {
		return "1,2,3"
	}
	return "id,text,tag"
}

// input gives the keys by which a manifest names the rows of a shard.
func (c *corpus) input(shard int) string {
	if c.byRow {
		return "url: " + c.stored[shard]
	}
	return fmt.Sprintf("concat: {url: %s, view: '@jsonl'}", c.stored[shard])
}

// addDerived adds a file to the manifest, and some paths that read it.
func (c *corpus) addDerived(name, keys string, rows []record) {
	suffix := c.suffix
	if !c.byRow {
		suffix = ".jsonl"
	}
	c.files = append(c.files, fmt.Sprintf("%s/x%s: {%s%s}", name, suffix, keys, c.keys))
	c.expect(rows, name, c.convert, "x.jsonl")
	for range 2 {
		stack, chosen := c.stack(rows, c.options...)
		c.expect(chosen, name, stack, c.convert, "x.jsonl")
	}
}

func (c *corpus) addSubsets() {
	for _, mode := range []string{"keep", "drop"} {
		keys := c.input(0)
		rows := c.shards[0]
		if c.r.IntN(2) == 0 {
			keys = "concat: data/"
			if !c.byRow {
				keys = "concat: {url: data/, view: '@jsonl'}"
			}
			rows = slices.Concat(c.shards...)
		}
		listed := map[int]bool{}
		var list []byte
		for range c.r.IntN(len(rows)) + 1 {
			number := c.r.IntN(len(rows))
			listed[number] = true
			list = fmt.Appendln(list, number+1)
		}
		c.env.Write(mode+".txt", list)
		chosen := filtered(rows, func(i int) bool { return listed[i] == (mode == "keep") })
		c.addDerived(mode, fmt.Sprintf("%s, %s: %[2]s.txt", keys, mode), chosen)
	}
}

func (c *corpus) addMixes() {
	var byWeight, byEpochs []string
	var weights, given []int
	for i, shard := range c.shards {
		weight := 1 + c.r.IntN(9)
		weights = append(weights, weight)
		byWeight = append(byWeight, fmt.Sprintf("{%s, weight: %d}", c.input(i), weight))

		tenths := 1 + c.r.IntN(35)
		given = append(given, len(shard)*tenths/10)
		byEpochs = append(byEpochs, fmt.Sprintf("{%s, epochs: %d.%d}", c.input(i), tenths/10, tenths%10))
	}
	seed := c.r.Uint64()
	keys := fmt.Sprintf("mix: [%s], seed: %d", strings.Join(byEpochs, ", "), seed)
	c.addDerived("epochs", keys, mixed(c.shards, given, sum(given), seed))

	var scaled []int
	for _, weight := range weights {
		scaled = append(scaled, int(math.Round(float64(weight)/float64(sum(weights))*(1<<40))))
	}
	total := 1 + c.r.IntN(1000)
	keys = fmt.Sprintf("mix: [%s], seed: %d, rows: %d", strings.Join(byWeight, ", "), seed, total)
	c.addDerived("weights", keys, mixed(c.shards, scaled, total, seed))
}

// compare reads every path, half of them after asking for their size.
func (c *corpus) compare(tree fs.FS) {
	failures := 0
	for _, path := range c.paths {
		if err := compareFile(tree, path, c.want[path], c.r.IntN(2) == 0); err != nil {
			c.t.Errorf("%s: %v", path, err)
			failures++
		}
		if failures == 3 {
			break
		}
	}
	if c.t.Failed() {
		c.t.Logf("the manifest has:\n%s", strings.Join(c.files, "\n"))
	}
}

func compareFile(tree fs.FS, path string, want []record, sizeFirst bool) error {
	if sizeFirst {
		if _, err := fs.Stat(tree, path); err != nil {
			return err
		}
	}
	file, err := tree.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() != int64(len(content)) {
		return fmt.Errorf("its size is %d, but it has %d bytes", info.Size(), len(content))
	}
	got, err := parseRecords(content)
	if err != nil {
		return err
	}
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("record %d is %#v, want %#v", i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("it has %d records, want %d", len(got), len(want))
	}
	return nil
}

func TestEveryFormatHasOneIdeaOfARow(t *testing.T) {
	for i, f := range allFormats() {
		for seed := range *seeds {
			t.Run(fmt.Sprint(f.name, "/", seed), func(t *testing.T) {
				t.Parallel()
				c := newCorpus(t, f, rand.New(rand.NewPCG(uint64(seed), uint64(i))))
				options := dsfs.Options{CacheDir: t.TempDir()}
				if indexed := seed%2 == 1; indexed {
					options.IndexStore = c.env.Path("indexes")
					c.env.Run("index", "--index-store", options.IndexStore, "./data")
				}
				tree, err := dsfs.Open(t.Context(), options, c.env.Path("m.yaml"))
				check(t, err)
				defer tree.Close()
				c.compare(tree)
			})
		}
	}
}

func TestAMountShowsTheSameRows(t *testing.T) {
	spreadsheet := dialect{suffix: ".csv", delimiter: "semicolon", end: "\r\n", bom: true, sepLine: true}
	c := newCorpus(t, spreadsheet.format(), rand.New(rand.NewPCG(1, 1)))
	c.compare(os.DirFS(c.env.Mount("--sizes=exact", "m.yaml").Path("")))
}
