package records

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"dsfs/internal/cli/describe"
	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/webtest"
)

const sampleLimit = 32 << 20

func described(t *testing.T, env *dsfstest.Env, args ...string) (report describe.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(env.Run(append([]string{"describe", "--json"}, args...)...)), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

// expect checks a number: it is exact unless it is marked, and then within 5%.
func expect(t *testing.T, totals describe.Totals, name string, got *int64, want int, estimated bool) {
	t.Helper()
	marked := slices.Contains(totals.Estimated, name)
	if got == nil {
		t.Errorf("%s is not known", name)
	} else if miss := math.Abs(float64(*got)/float64(want) - 1); marked != estimated || *got != int64(want) && (!marked || miss > 0.05) {
		t.Errorf("%s is %d (estimated: %t), want %d (%t)", name, *got, marked, want, estimated)
	}
}

func TestDescribeSamplesWithinItsLimit(t *testing.T) {
	const lines = 20_000
	all := texts(lines)
	text := jsonLinesOf(all)
	for _, c := range []struct {
		name        string
		content     []byte
		count, size int
		each        int // lines or rows
	}{
		{"x.jsonl.zst", archivetest.Zstd(t, text), 3000, len(text), lines},
		{"x.jsonl", []byte(text), 40, len(text), lines},
		{"x.json.zst", archivetest.Zstd(t, jsonLinesOf(all[:4000])), 200, len(jsonLinesOf(all[:4000])), 4000},
		{"x.parquet", parquetOf(t, all[:3000]...), 400, 0, 3000},
	} {
		t.Run(c.name, func(t *testing.T) {
			env, web := dsfstest.New(t), webtest.NewFront(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("ETag", `"1"`)
				http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(c.content))
			}))
			report := described(t, env, fmt.Sprintf("%s/{0..%d}/%s", web.URL, c.count-1, c.name))
			if report.Files != c.count || web.Bytes() > sampleLimit || web.Requests() > 1000 {
				t.Errorf("%d files took %d bytes in %d requests", report.Files, web.Bytes(), web.Requests())
			}
			expect(t, report.Totals, "stored", report.Stored, c.count*len(c.content), c.count > 1100)
			if c.size == 0 {
				expect(t, report.Totals, "rows", report.Rows, c.count*c.each, true)
			} else {
				expect(t, report.Totals, "size", report.Size, c.count*c.size, true)
				expect(t, report.Totals, "lines", report.Lines, c.count*c.each, true)
			}
			if fields := report.Formats[0].Fields; len(fields) < 2 || fields[1].Name != "text" {
				t.Errorf("the fields are %v", fields)
			}
			if before := web.Bytes(); c.name == "x.json.zst" {
				// Opening this view reads the start of each file.
				described(t, dsfstest.New(t), fmt.Sprintf("%s/{0..%d}/%s", web.URL, c.count-1, c.name), "@jsonl")
				if fetched := web.Bytes() - before; fetched > sampleLimit {
					t.Errorf("a view took %d bytes", fetched)
				}
			}
		})
	}
}

func TestDescribeIsExactFromAnIndexStore(t *testing.T) {
	env, web := dsfstest.New(t), webtest.New(t)
	small, large := jsonLinesOf(texts(100)), jsonLinesOf(texts(10_000))
	packed := archivetest.Zstd(t, small)
	for i := range 310 {
		web.Set(fmt.Sprint(i, ".jsonl.zst"), packed)
	}
	web.Set("310.jsonl.zst", archivetest.Zstd(t, large))
	args := []string{"--index-store=" + env.Path("indexes"), web.URL + "/{0..310}.jsonl.zst"}
	env.Run(append([]string{"index"}, args...)...)
	before := web.Bytes()
	report := described(t, dsfstest.New(t), args...)
	expect(t, report.Totals, "indexed", report.Indexed, 311, false)
	expect(t, report.Totals, "size", report.Size, 310*len(small)+len(large), false)
	expect(t, report.Totals, "lines", report.Lines, 310*100+10_000, false)
	if fetched := web.Bytes() - before; fetched > 2<<20 {
		t.Errorf("it fetched %d bytes", fetched)
	}
}

func TestDescribeSaysTheSameOnceIndexed(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("data/a.txt.gz", archivetest.Gzip(t, "one\n"))
	env.Write("data/b.txt.zst", archivetest.Zstd(t, "two\nthree\n"))
	env.Write("data/tokens.bin", bytes.Repeat([]byte{0, '\n', 0xff, 1, 0, 0, 2, 0x80}, 500))
	for _, state := range []string{"cold", "indexed"} {
		report := described(t, env, env.Path("data"))
		expect(t, report.Totals, "lines", report.Lines, 3, false)
		if codecs := report.Formats[1].Codecs; !slices.Equal(codecs, []string{"gzip", "zstd"}) {
			t.Errorf("%s, the text's codecs are %q", state, codecs)
		}
		env.Run("index", env.Path("data"))
	}
}

func TestDescribeMarksLinesThatRestOnOneBinaryFile(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("data/a.dat", bytes.Repeat([]byte{0, '\n', 0xff, 1, 0, 0, 2, 0x80}, 500))
	env.Write("data/b.dat", []byte("one\n"))
	env.Write("data/c.txt", bytes.Repeat([]byte("two\n"), 1000))
	env.Run("index", env.Path("data"))
	report := described(t, env, env.Path("data"))
	expect(t, report.Totals, "lines", report.Lines, 1001, true)
	if text := env.Run("describe", env.Path("data")); !strings.HasSuffix(text, "~ marks an estimate.\n") {
		t.Errorf("with every file indexed, it says\n%s", text)
	}
}

// mixed fills a folder with files of many kinds.
func mixed(t *testing.T) *dsfstest.Env {
	env := dsfstest.New(t)
	env.Write("data/a.parquet", parquetOf(t, "a", "b", "c"))
	env.Write("data/b.csv.gz", archivetest.Gzip(t, "x;y\n1;2\n"))
	env.Write("data/c.jpg", []byte("\xff\xd8\xff\n\n"))
	env.Write("data/d", bytes.Repeat([]byte("\x00\x01\n"), 100))
	env.Write("data/e.txt", []byte("one\n"))
	return env
}

func TestCountAndListTellRowsFromLines(t *testing.T) {
	env := mixed(t)
	for range 2 { // cold, and then indexed
		if got := env.Run("count", "./data"); got != "3 a.parquet\n2 b.csv\n- c.jpg\n- d\n1 e.txt\n6 total\n" {
			t.Errorf("count gives\n%s", got)
		}
		if got := env.Shell("dsfs ls ./data | awk '{printf \"%s \", $3}'"); got != "LINES 3 2 - - 1 " {
			t.Errorf("ls gives %q", got)
		}
		env.Run("index", "./data")
	}
	if got := env.Run("ls", "--json", "./data", "a.parquet"); !strings.Contains(got, `"lines":null`) || !strings.Contains(got, `"rows":3,"fields":[{"name":"id"`) {
		t.Errorf("ls --json gives %s", got)
	}
}

func TestCountFetchesOnlyMetadata(t *testing.T) {
	env, web := dsfstest.New(t), webtest.New(t)
	all := texts(20_000)
	table := parquetOf(t, all...)
	if got := env.Run("count", web.Set("x.parquet", table)); got != "20000 x.parquet\n" || web.Bytes() > int64(len(table)/20) {
		t.Errorf("%q took %d of %d bytes", got, web.Bytes(), len(table))
	}
	url := web.Set("x.jsonl.zst", archivetest.Zstd(t, jsonLinesOf(all)))
	env.Run("index", "--index-store=indexes", url)
	before := web.Bytes()
	if got := dsfstest.New(t).Run("count", "--index-store="+env.Path("indexes"), url); got != "20000 x.jsonl\n" || web.Bytes() > before+1 { // one byte pins it
		t.Errorf("%q took %d bytes of an indexed file", got, web.Bytes()-before)
	}
}

func TestDescribeCompressedTable(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("data/a.arrows.gz", archivetest.Gzip(t, string(arrowOf(t, texts(1000)))))
	report := described(t, env, "./data")
	expect(t, report.Totals, "rows", report.Rows, 1000, false)
	if codecs := report.Formats[0].Codecs; !slices.Equal(codecs, []string{"gzip"}) {
		t.Errorf("the codecs are %q", codecs)
	}
}

func TestDescribeMixedFolder(t *testing.T) {
	env := mixed(t)
	env.Write("data/f.tar", archivetest.Tar(t, archivetest.File("x", "1\n")))
	report := described(t, env, "./data")
	expect(t, report.Totals, "lines", report.Lines, 3, false)
	expect(t, report.Totals, "rows", report.Rows, 3, false)
	if report.Files != 6 || len(report.Formats) != 6 || report.Unmeasured != 0 {
		t.Errorf("the report is\n%s", env.Run("describe", "./data"))
	}
	view := described(t, env, "./data", "@jsonl/*.jsonl")
	expect(t, view.Totals, "lines", view.Lines, 4, false)
	joined := described(t, env, "./data", "@join/all.txt")
	if joined.Files != 1 || *joined.Stored != 4 || *joined.Lines != 1 {
		t.Errorf("the report of a join is\n%s", env.Run("describe", "./data", "@join/all.txt"))
	}

	env.Write("data/g.txt.gz", archivetest.Gzip(t, "cut short")[:15])
	if result := env.Try("describe", "./data"); result.Code != 1 || result.Stdout != "" || !strings.Contains(result.Stderr, "g.txt") {
		t.Errorf("a damaged file gives %+v", result)
	}
}
