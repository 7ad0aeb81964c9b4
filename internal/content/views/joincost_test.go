package views

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"dsfs/index"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

const pieces, pieceLines, pieceLineSize = 64, 1024, 200

// newPieces makes a corpus of small shards with an index store, and gives its stored size.
func newPieces(t *testing.T) (c *corpus, stored int64) {
	c = newCorpus(t, func(o *engine.Options) { o.IndexStore = "mem://indexes/" })
	text := noisyText(pieces*pieceLines, pieceLineSize)
	for i := range pieces {
		piece := compress(text[i*pieceLines*pieceLineSize:][:pieceLines*pieceLineSize])
		c.put(fmt.Sprintf("%02d.txt", i), piece)
		stored += int64(len(piece))
	}
	return c, stored
}

// fetchedBy gives what use fetches on a machine with an empty cache.
func (c *corpus) fetchedBy(path string, use func(f tree.File)) int64 {
	c.Options.CacheDir = c.t.TempDir()
	c.Restart()
	before := c.Objects.Fetched()
	use(c.open(path))
	return c.Objects.Fetched() - before
}

func TestJoinFetchesOnlyWhatItShows(t *testing.T) {
	c, stored := newPieces(t)
	ranks := func(n int, stack string, most float64, use func(f tree.File)) {
		t.Helper()
		var fetched int64
		for k := range n {
			fetched += c.fetchedBy(strings.ReplaceAll(stack, "K", fmt.Sprint(k))+"/all.txt", use)
		}
		share := float64(fetched) / float64(stored)
		if t.Logf("%s fetched %.3f of the corpus", stack, share); share > most {
			t.Errorf("want at most %.3f", most)
		}
	}
	asPython := func(f tree.File) {
		if size, err := tree.Size(t.Context(), f); err != nil || size != int64(len(readAll(t, f))) {
			t.Errorf("size %d, %v", size, err)
		}
	}
	ranks(1, "@stream/@join", 0.1, func(f tree.File) {
		_, err := f.Totals(t.Context(), tree.PerFile, tree.WantAll)
		if err == nil {
			_, err = f.ReadAt(t.Context(), make([]byte, 8192), 0, tree.Plan{})
		}
		if err != nil {
			t.Error(err)
		}
	})
	ranks(8, "@join,seed=1,files=Kof8", 1.02, asPython)

	c.index(false)
	ranks(1, "@join/@shuffle=1/@part=3of8", 0.002, func(f tree.File) {
		if lines, err := tree.Lines(t.Context(), f); lines != pieces*pieceLines/8 {
			t.Errorf("%d lines, %v", lines, err)
		}
	})
	ranks(1, "@join/@lines=65000", 1.2/pieces, asPython)

	c.index(true)
	ranks(1, "@join", 0.002, func(f tree.File) {
		want := tree.Totals{Size: pieces * pieceLines * pieceLineSize, Newlines: pieces * pieceLines, Lines: pieces * pieceLines}
		if totals, err := f.Totals(t.Context(), tree.MetadataOnly, tree.WantAll); totals != want {
			t.Errorf("%+v, %v", totals, err)
		}
	})
	ranks(1, "@join/@sample=1%,rest/@part=1of4,even", 0.3, asPython)
	// Each of a rank's 16 runs is shorter than a shard, and so lies in at most two.
	ranks(1, "@join,seed=2/@shuffle=2/@part=3of8", 0.5, asPython)
	ranks(1, "@join,seed=2/@shuffle=2/@skip=2000,parts=8/@part=1of5", 0.85, asPython)
}

func TestColdJoinReadsAheadIntoTheNextShards(t *testing.T) {
	c, _ := newPieces(t)
	// The fifth shard is served only once the seventh has been asked for.
	asked := make(chan struct{})
	ask := sync.OnceFunc(func() { close(asked) })
	c.Objects.OnOpen(func(ctx context.Context, url string, _ int64) error {
		switch url {
		case "mem://b/06.txt":
			ask()
		case "mem://b/04.txt":
			select {
			case <-asked:
			case <-ctx.Done():
			}
		case "mem://b/40.txt":
			t.Error("read too far ahead")
		}
		return nil
	})
	if _, err := io.Copy(io.Discard, io.LimitReader(tree.NewReader(t.Context(), c.open("@join/all.txt"), 0, tree.End), 5*pieceLines*pieceLineSize)); err != nil {
		t.Fatal(err)
	}
}

func TestCSVCosts(t *testing.T) {
	c := newCorpus(t, func(o *engine.Options) { o.IndexStore, o.Spacing = "mem://indexes/", 128<<10 })
	stored := compress(noisyText(24_000, 1000))
	c.put("t.csv", stored)
	c.put("t.txt", stored)
	head := func(f tree.File) {
		if _, err := f.ReadAt(t.Context(), make([]byte, 1000), 0, tree.Plan{}); err != nil {
			t.Error(err)
		}
	}
	for _, view := range []string{"@lines=2-20000,header", "@every=1of2,noheader"} {
		if fetched := c.fetchedBy(view+"/t.csv", head); fetched > int64(len(stored)/2) {
			t.Errorf("cold, %s fetched %d bytes of %d", view, fetched, len(stored))
		}
	}
	c.index(true)
	if csv, text := c.fetchedBy("@lines=20000/t.csv", head), c.fetchedBy("@lines=20000/t.txt", head); csv > text+text/20 {
		t.Errorf("indexed, a row fetched %d bytes and a line %d", csv, text)
	}
}

var shards = flag.Int("shards", 2500, "shards of 100,000 lines in TestJoinOfManyShards")

// The shards are one object under many names, and only its summary says that they are indexed.
func TestJoinOfManyShards(t *testing.T) {
	const lines, lineSize = 100_000, 8
	c := newCorpus(t, func(o *engine.Options) { o.IndexStore, o.Memory = "mem://indexes/", 512<<20 })
	text := noisyText(lines, lineSize)
	var rows []index.Row
	var folder string
	for i := range *shards {
		name := fmt.Sprintf("%06d.txt", i)
		c.put(name, nil)
		c.Objects.SetVersion("mem://b/"+name, text, "1")
		f := c.open(name)
		id := f.ID()
		folder = id.Folder
		totals := index.Totals{Size: lines * lineSize, Newlines: lines, Lines: lines}
		noBOM := id.Name + `|fact "text/1"`
		rows = append(rows,
			index.Row{Key: index.KeyOf(id.Name), Identity: index.Identify(id.Name, id.Version), Totals: totals},
			index.Row{Key: index.KeyOf(noBOM), Identity: index.Identify(noBOM, id.Version), Fact: "\x00\x00"})
	}
	c.Objects.Set(fmt.Sprintf("mem://indexes/%v/%s", index.KeyOf(folder), index.SummaryName), index.EncodeSummary(rows))
	c.Restart()
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	total, root, before := int64(*shards)*lines, c.root(), heap()
	whole := openPath(t, root, "@join,seed=1/all.txt")
	if size, err := tree.Size(t.Context(), whole); size != total*lineSize || c.Objects.Fetched() > 2*int64(len(index.EncodeSummary(rows))) {
		t.Fatalf("size %d, %v; fetched %d", size, err, c.Objects.Fetched())
	}
	rank := openPath(t, root, "@join,seed=1/@shuffle=1/@skip=3000,parts=32/@part=5of24,even/all.txt")
	wanted := (total - 32*3000) / 24
	if size, err := tree.Size(t.Context(), rank); size != wanted*lineSize {
		t.Fatalf("a rank's size is %d, %v; want %d", size, err, wanted*lineSize)
	}
	if _, err := rank.ReadAt(t.Context(), make([]byte, 100), 0, tree.Plan{}); err != nil {
		t.Fatal(err)
	}
	held := heap() - before
	if t.Logf("%d shards hold %d MiB, and fetched %d MiB", *shards, held>>20, c.Objects.Fetched()>>20); held > 64<<20 {
		t.Error("too much memory")
	}
	runtime.KeepAlive([]tree.File{whole, rank})
}

// With -v, this prints how well a shuffle mixes shards that each hold one source.
func TestShuffleMixesAJoin(t *testing.T) {
	const files, lines, batch, seeds = 256, 2000, 256, 3
	for _, sources := range []int{8, 64} {
		for _, seeded := range []bool{false, true} {
			var inBatch, inStretch, shareError float64
			for seed := range uint64(seeds) {
				sourceOf, v := make([]int32, files), joinView{n: 1}
				for i := range sourceOf {
					sourceOf[i] = int32(i * sources / files)
				}
				if seeded {
					v.seed = &seed
				}
				sourceOf = v.choose(sourceOf)
				var placed []byte
				for d := newShuffleOrder(files*lines, seed); len(placed) < files*lines; {
					for _, line := range roundOf(d, d.round(int64(len(placed)))) {
						placed = append(placed, byte(sourceOf[line/lines]))
					}
				}
				mean := func(size int, of func(counts []float64) float64) (sum float64) {
					for some := range slices.Chunk(placed, size) {
						counts := make([]float64, sources)
						for _, source := range some {
							counts[source] += 1 / float64(size)
						}
						sum += of(counts) * float64(size) / (files * lines * seeds)
					}
					return sum
				}
				distinct := func(counts []float64) float64 {
					return float64(len(slices.DeleteFunc(counts, func(n float64) bool { return n == 0 })))
				}
				inBatch += mean(batch, distinct)
				inStretch += mean(files*lines/8, distinct)
				shareError += mean(batch, func(counts []float64) float64 { return math.Abs(counts[0] - 1/float64(sources)) })
			}
			t.Logf("%d sources, seed %t: %.1f in a batch, %.1f in an eighth of the epoch; error in one's share %.1f points", sources, seeded, inBatch, inStretch, 100*shareError)
			if inBatch < 0.8*min(float64(sources), strata) {
				t.Error("poorly mixed")
			}
		}
	}
}
