package records

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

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

	// Each command fetches one byte of each file, to pin it.
	got := dsfstest.New(t).Run("count", store, source, "@field=text/@join/all.txt")
	if !strings.HasPrefix(got, fmt.Sprint(files*rows, " ")) || web.Bytes() > indexed+files {
		t.Errorf("got %q for %d bytes", got, web.Bytes()-indexed)
	}
	listing := strings.Join(strings.Fields(dsfstest.New(t).Run("ls", store, source)), " ")
	if want := fmt.Sprint(len(table), len(table), rows, " indexed 3.parquet"); !strings.HasSuffix(listing, want) {
		t.Errorf("ls gave %q, want %q", listing, want)
	}
	report := described(t, dsfstest.New(t), store, source)
	expect(t, report.Totals, "indexed", report.Indexed, files, false)
	expect(t, report.Totals, "rows", report.Rows, files*rows, false)
	if fields := report.Formats[0].Fields; len(fields) < 2 || web.Bytes() > indexed+3*files {
		t.Errorf("the fields are %v, for %d bytes", fields, web.Bytes()-indexed)
	}
}

func TestANamedFieldCostsTheSameFirstOrLast(t *testing.T) {
	web := webtest.New(t)
	var table bytes.Buffer
	var documents []document
	for i, text := range texts(20_000) {
		documents = append(documents, document{int64(i), text, text})
	}
	if err := parquet.Write(&table, documents); err != nil {
		t.Fatal(err)
	}
	web.Set("0.parquet", table.Bytes())
	web.Set("1.parquet", table.Bytes())
	source := web.URL + "/{0..1}.parquet"
	var listed []struct{ ID string }
	if err := json.Unmarshal([]byte(dsfstest.New(t).Run("ls", "--json", source, "@jsonl/@join/all.jsonl")), &listed); err != nil {
		t.Fatal(err)
	}
	const share = "/@shuffle=1/@part=1of4,even/"
	for first, last := range map[string]string{
		"@field=id/@join" + share + "all.txt":                      "@jsonl/@join,id=" + listed[0].ID + share + "@field=id/all.txt",
		"@where=id,ge,15000/@jsonl=id/@join" + share + "all.jsonl": "@where=id,ge,15000/@join" + share + "@jsonl=id/all.jsonl",
	} {
		want := dsfstest.New(t).Run("cat", source, first)
		before := web.Bytes()
		got := dsfstest.New(t).Run("cat", source, last)
		if fetched := web.Bytes() - before; got != want || want == "" || fetched > int64(table.Len()/4) {
			t.Errorf("%s gave %.40q for %d bytes, want %.40q", last, got, fetched, want)
		}
	}
	if message := dsfstest.New(t).Fail("cat", source, "@jsonl/@join"+share+"@field=txet/all.txt"); !strings.Contains(message, `"text"`) {
		t.Errorf("a misspelt field gave %q", message)
	}
}

func TestFilteredParquetThroughAMount(t *testing.T) {
	env, all := dsfstest.New(t), texts(3000)
	env.Write("data/a.parquet", parquetOf(t, all...))
	env.Write("data/b.parquet", parquetOf(t, all[:2500]...))
	mount := env.Mount("./data")
	const passing = "@where=id,ge,1990/@where=id,ne,2000/"
	for script, want := range map[string]string{
		"wc -l < " + passing + "@join/all.jsonl":                                       "1518\n",
		"tail -n 1 " + passing + "@field=text/b.txt":                                   all[2499] + "\n",
		"cat " + passing + "@csv=id/@join/@lines=11-12/all.csv":                        "1999\n2001\n",
		"cat " + passing + "@tsv=id/@shuffle=3/@part={0,1}of2/b.tsv | sort -u | wc -l": "510\n",
	} {
		if got := mount.Shell(script); got != want {
			t.Errorf("%s gives %.200q, want %.200q", script, got, want)
		}
	}
	if message := env.Fail("count", "./data", "@field=txet/a.txt"); !strings.Contains(message, "no such field") {
		t.Errorf("counting a misspelt field gave %q", message)
	}
	if got := env.Run("locate", "./data", passing+"@join/all.jsonl", "1020"); !strings.HasSuffix(got, "b.parquet\t2002\n") {
		t.Errorf("the row is at %q", got)
	}
}
