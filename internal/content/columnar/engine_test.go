package columnar_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
	"dsfs/readers"
)

type document struct {
	Text   string  `parquet:"text"`
	ID     int64   `parquet:"id"`
	Tokens []int32 `parquet:"tokens,list"`
}

// corpus gives 16 MB of documents, and each as a line.
var corpus = sync.OnceValues(func() (documents []document, lines []string) {
	random := rand.New(rand.NewPCG(3, 4))
	for id := range int64(4000) {
		text := make([]byte, random.IntN(8000))
		for i := range text {
			text[i] = 'a' + byte(random.Uint32()%26)
		}
		d := document{string(text), id, []int32{1, 2, 3}[:id%4]}
		documents = append(documents, d)
		lines = append(lines, fmt.Sprintf(`{"text":"%s","id":%d,"tokens":%s}`+"\n", d.Text, id, strings.ReplaceAll(fmt.Sprint(d.Tokens), " ", ",")))
	}
	return documents, lines
})

func written(t testing.TB, groupRows int64, options ...parquet.WriterOption) []byte {
	documents, _ := corpus()
	var out bytes.Buffer
	if err := parquet.Write(&out, documents, append(options, parquet.MaxRowsPerRowGroup(groupRows))...); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

const url = "mem://bucket/table"

func reopen(t *testing.T, rig *enginetest.Rig) *columnar.Table {
	raw, err := rig.Object(t.Context(), tree.PerFile, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	return columnar.Open(rig, rig.Plain(raw))
}

func read(t *testing.T, f tree.File, off, end int64) string {
	t.Helper()
	data, err := io.ReadAll(tree.NewReader(t.Context(), f, off, end))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestOnlyWhatIsAskedForIsFetched(t *testing.T) {
	_, lines := corpus()
	for layout, data := range map[string][]byte{"small groups": written(t, 400), "one group": written(t, 4000)} {
		for name, c := range map[string]struct {
			percent int64
			use     func(*columnar.Table)
		}{
			"opening": {0, func(table *columnar.Table) {
				if totals, err := table.JSONL(nil).Totals(t.Context(), tree.MetadataOnly, tree.WantAll); totals != tree.NoTotals || err != nil {
					t.Errorf("got %v, %v", totals, err)
				}
			}},
			"the count": {2, func(table *columnar.Table) {
				if totals, err := table.JSONL(nil).Totals(t.Context(), tree.PerFile, tree.WantAll); totals.Lines != 4000 || err != nil {
					t.Errorf("got %v, %v", totals, err)
				}
			}},
			"one line": {15, func(table *columnar.Table) {
				same(t, "the line", read(t, table.JSONL(nil).Slice(2500, 2501), 0, tree.End), lines[2500])
			}},
			"the start": {25, func(table *columnar.Table) { same(t, "the start", read(t, table.JSONL(nil), 0, 9), lines[0][:9]) }},
			"a column": {15, func(table *columnar.Table) {
				if ids := read(t, table.Field("id"), 0, tree.End); !strings.HasSuffix(ids, "\n3998\n3999\n") {
					t.Error("the last ids are missing")
				}
			}},
		} {
			rig := enginetest.New(t)
			rig.Objects.Set(url, data)
			c.use(reopen(t, rig))
			if rig.Close(); rig.Objects.Fetched() > int64(len(data))*c.percent/100 {
				t.Errorf("%s: %s fetched %d of %d bytes", layout, name, rig.Objects.Fetched(), len(data))
			}
		}
	}
}

func TestRandomReadsOfAnIndexedView(t *testing.T) {
	_, lines := corpus()
	want, random := strings.Join(lines, ""), rand.New(rand.NewPCG(5, 6))
	for _, data := range [][]byte{written(t, 300), written(t, 4000, parquet.DataPageVersion(1), parquet.Compression(&parquet.Snappy))} {
		rig := enginetest.New(t)
		rig.Options.CacheSize = 0
		rig.Restart()
		rig.Objects.Set(url, data)
		same(t, "the scan", read(t, reopen(t, rig).JSONL(nil), 0, tree.End), want)
		if fetched := rig.Objects.Fetched(); fetched > int64(len(data)) {
			t.Errorf("the scan fetched %d of %d bytes", fetched, len(data))
		}

		rig.Restart()
		table, before := reopen(t, rig), rig.Objects.Fetched()
		size, sizeErr := tree.Size(t.Context(), table.JSONL(nil))
		rows, rowsErr := table.Rows(t.Context(), tree.MetadataOnly)
		if err := errors.Join(sizeErr, rowsErr); err != nil || size != int64(len(want)) || rows != 4000 || rig.Objects.Fetched() != before {
			t.Errorf("%d bytes in %d rows, for %d fetched: %v", size, rows, rig.Objects.Fetched()-before, err)
		}
		for range 20 {
			off := random.Int64N(size)
			end := min(off+random.Int64N(300_000), size)
			same(t, fmt.Sprint("a read at ", off), read(t, table.JSONL(nil), off, end), want[off:end])
		}
	}
}

func TestFirstRowsOfAStreamNeedOnlyItsStart(t *testing.T) {
	// Messages stand alone, so a sample's batches can be repeated before its end marker.
	stream := sample(t, "types/zstd.arrows")
	schemaEnd, end := 8+binary.LittleEndian.Uint32(stream[4:]), len(stream)-8
	data := slices.Concat(stream[:schemaEnd], bytes.Repeat(stream[schemaEnd:end], 500), stream[end:])
	rig := enginetest.New(t)
	rig.Objects.Set(url, data)
	ints := reopen(t, rig).Field("int")
	first := ints.Slice(42, 44)
	same(t, "the rows", read(t, first, 0, tree.End), "\n0\n")
	if lines, err := tree.Lines(t.Context(), first); lines != 2 || err != nil || rig.Objects.Fetched() > int64(len(data))/2 {
		t.Errorf("%d lines for %d of %d bytes, and %v", lines, rig.Objects.Fetched(), len(data), err)
	}
	if lines, err := tree.Lines(t.Context(), ints); lines != 20000 || err != nil {
		t.Errorf("%d lines, and %v", lines, err)
	}
	same(t, "the last rows", read(t, ints.Slice(19998, 20005), 0, tree.End), "\n0\n")
}

func TestIndexingAViewPublishesTheMetadata(t *testing.T) {
	for _, name := range []string{"types/v2.parquet", "types/zstd.arrows"} {
		rig := enginetest.New(t, func(o *engine.Options) { o.IndexStore = "mem://indexes/" })
		rig.Objects.Set(url, sample(t, name))
		if err := rig.Index(t.Context(), reopen(t, rig).Field("text")); err != nil {
			t.Fatal(err)
		}
		rig.Options.CacheDir = t.TempDir()
		rig.Restart()
		raw, err := rig.Object(t.Context(), tree.PerFile, url, nil)
		if err != nil {
			t.Fatal(err)
		}
		rig.Objects.Delete(url)
		if rows, err := columnar.Open(rig, rig.Plain(raw)).Rows(t.Context(), tree.Wait); rows != 40 || err != nil {
			t.Errorf("%s: %d rows without the file, and %v", name, rows, err)
		}
	}
}

func TestCompressedTables(t *testing.T) {
	header, rows, _ := strings.Cut(string(sample(t, "types.csv")), "\n")
	rig := enginetest.New(t)
	for _, name := range []string{"types/v2.parquet", "types/file.arrow", "types/zstd.arrows"} {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := w.Write(sample(t, name)); errors.Join(err, w.Close()) != nil {
			t.Fatal(err)
		}
		csv := columnar.Open(rig, rig.File(url+name, packed.Bytes())).CSV(nil)
		same(t, name, read(t, csv, 0, tree.End), header+"\n"+strings.Repeat(rows, 10))
	}
}

func TestMemoryFollowsPagesAndNotGroups(t *testing.T) {
	var most int64
	job := readers.Job{Workers: 4, Reserve: func(bytes int64) error { most = max(most, bytes); return nil }}
	if _, err := run(t.Context(), openDirect(written(t, 4000)).JSONL(nil), job, 0); err != nil || most > 12<<20 {
		t.Errorf("%d bytes were reserved, and %v", most, err)
	}
	job.Reserve = func(bytes int64) error { return reserve(bytes * 8) }
	onePage := written(t, 4000, parquet.PageBufferSize(32<<20))
	if _, err := run(t.Context(), openDirect(onePage).JSONL(nil), job, 0); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("a page larger than memory gave %v", err)
	}
}

func TestManyWorkersStayWithinMemory(t *testing.T) {
	documents, _ := corpus()
	long := slices.Repeat([]document{{Text: strings.Repeat("x", 5<<20)}}, 8)
	for name, later := range map[string][]document{"larger groups": documents, "long rows": long} {
		// Small groups come first, which earn the scan its workers.
		var data bytes.Buffer
		w := parquet.NewGenericWriter[document](&data, parquet.PageBufferSize(4<<20), parquet.DataPageStatistics(false), parquet.SkipPageBounds("text"))
		for _, group := range slices.AppendSeq(slices.Collect(slices.Chunk(documents, 5)), slices.Chunk(later, 450)) {
			for row := range slices.Chunk(group, 1) { // a page ends only between writes
				if _, err := w.Write(row); err != nil {
					t.Fatal(err)
				}
			}
			if err := w.Flush(); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		var most int64
		job := readers.Job{Out: io.Discard, Workers: 64, Reserve: func(bytes int64) error { most = max(most, bytes); return nil }}
		if err := producerOf(openDirect(data.Bytes()).JSONL(nil)).Run(t.Context(), job); err != nil || most > directMemory/2 {
			t.Errorf("%s: %d bytes were reserved, and %v", name, most, err)
		}
	}
}

func BenchmarkJSONL(b *testing.B) {
	data := written(b, 1000, parquet.Compression(&parquet.Snappy))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		job := readers.Job{Out: io.Discard, Workers: 1, Reserve: reserve}
		if err := producerOf(openDirect(data).JSONL(nil)).Run(b.Context(), job); err != nil {
			b.Fatal(err)
		}
	}
}
