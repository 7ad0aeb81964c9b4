package records

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/webtest"
)

func TestDescribeViewsOfLargeTables(t *testing.T) {
	const files, rows = 40, 10_000
	table := parquetOf(t, texts(rows)...)
	env := dsfstest.New(t)
	env.Write("one/x.parquet", table)
	web := webtest.NewFront(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(table))
	}))
	report := described(t, env, fmt.Sprintf("%s/{1..%d}.parquet", web.URL, files), "@jsonl")
	expect(t, report.Totals, "lines", report.Lines, files*rows, false)
	expect(t, report.Totals, "size", report.Size, files*len(env.Run("cat", "./one", "@jsonl/x.jsonl")), true)
	if fields := report.Formats[0].Fields; len(fields) < 2 || fields[1].Name != "text" || web.Bytes() > sampleLimit {
		t.Errorf("the fields are %v, for %d bytes", fields, web.Bytes())
	}
}

func TestIndexOfParquetReadsFootersAndServesEveryRank(t *testing.T) {
	const files, rows = 4, 20_000
	env, web := dsfstest.New(t), webtest.New(t)
	table := parquetOf(t, texts(rows)...)
	for i := range files {
		web.Set(fmt.Sprint(i, ".parquet"), table)
	}
	store := "--index-store=" + env.Path("indexes")
	source := fmt.Sprintf("%s/{0..%d}.parquet", web.URL, files-1)
	env.Run("index", store, source)
	indexed := web.Bytes()
	if indexed > int64(files*len(table)/10) {
		t.Errorf("the index took %d bytes of %d", indexed, files*len(table))
	}

	got := dsfstest.New(t).Run("count", store, source, "@field=text/@join/all.txt")
	if !strings.HasPrefix(got, fmt.Sprint(files*rows, " ")) || web.Bytes() != indexed {
		t.Errorf("got %q for %d bytes", got, web.Bytes()-indexed)
	}
	report := described(t, dsfstest.New(t), store, source)
	expect(t, report.Totals, "indexed", report.Indexed, files, false)
	expect(t, report.Totals, "rows", report.Rows, files*rows, false)
	if fields := report.Formats[0].Fields; len(fields) < 2 || web.Bytes() != indexed {
		t.Errorf("the fields are %v, for %d bytes", fields, web.Bytes()-indexed)
	}
}
