package columnar_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/readers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

// expectedLines gives the lines of a sample that has these fields.
func expectedLines(t *testing.T, names []string) (lines []string) {
	for line := range strings.Lines(string(sample(t, "types.jsonl"))) {
		var members []string
		for _, name := range names {
			value := gjson.Get(line, name).Raw
			if value == "" {
				value = "null"
			}
			members = append(members, fmt.Sprintf("%q:%s", name, value))
		}
		lines = append(lines, "{"+strings.Join(members, ",")+"}\n")
	}
	return slices.Repeat(lines, 10)
}

func fieldNames(t *testing.T, table *columnar.Table) (names []string) {
	fields, err := table.Fields(t.Context(), tree.Wait)
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

func same(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		at = max(at-40, 0)
		t.Fatalf("%s, from byte %d:\n got %.200q\nwant %.200q", what, at, got[at:], want[at:])
	}
}

// checkResuming scans f with many checkpoints, and replays it from each.
func checkResuming(t *testing.T, f tree.File, spacing int64, want string) {
	t.Helper()
	var marks []readers.Checkpoint
	mark := func(c readers.Checkpoint) error { marks = append(marks, c); return nil }
	got, err := run(t.Context(), f, readers.Job{Spacing: spacing, Workers: 3, Mark: mark}, 0)
	if err != nil || len(marks) == 0 {
		t.Fatalf("%d checkpoints, and %v", len(marks), err)
	}
	same(t, "the scan", got, want)
	for _, from := range marks {
		if got, err = run(t.Context(), f, readers.Job{From: from}, 0); err != nil {
			t.Fatal(err)
		}
		same(t, fmt.Sprint("the replay from ", from.Out), got, want[from.Out:])
	}
}

func TestEveryWriterGivesTheSameRows(t *testing.T) {
	for _, name := range typeSamples(t) {
		t.Run(name, func(t *testing.T) {
			table := openDirect(sample(t, name))
			names := fieldNames(t, table)
			lines := expectedLines(t, names)
			same(t, "all", show(t, table.JSONL(nil)), strings.Join(lines, ""))
			checkResuming(t, table.JSONL(nil), 8, strings.Join(lines, ""))
			if rows, err := table.Rows(t.Context(), tree.Wait); rows != 40 || err != nil {
				t.Errorf("got %d rows, %v", rows, err)
			}
			for first := 0; first < 45; first += 3 {
				slice := table.JSONL(nil).Slice(1, 44).Slice(int64(first), int64(first+5))
				same(t, fmt.Sprint("rows from ", first+1), show(t, slice), strings.Join(lines[min(first+1, 40):min(first+6, 40)], ""))
			}
			chosen := [][]string{{"text", "lists"}}
			if slices.Contains(names, "point") {
				chosen = append(chosen, []string{"point.tags"}, []string{"point.x", "int", "point"})
			}
			for _, fields := range chosen {
				same(t, fmt.Sprint(fields), show(t, table.JSONL(fields)), strings.Join(expectedLines(t, fields), ""))
			}
		})
	}
}

func TestCSV(t *testing.T) {
	header, rows, _ := strings.Cut(string(sample(t, "types.csv")), "\n")
	for _, name := range []string{"types/checksums.parquet", "types/file.arrow"} {
		csv := openDirect(sample(t, name)).CSV(nil).Inputs()[0].(rowCutter)
		same(t, "the header", show(t, csv.Header()), header+"\n")
		same(t, "some rows", show(t, csv.SliceRows(24, 32)), rows+rows)
		same(t, "all rows", show(t, csv.SliceRows(0, tree.End)), strings.Repeat(rows, 10))
	}
	same(t, "a lone null", show(t, openDirect(sample(t, "types/v2.parquet")).CSV([]string{"bool"})), "bool\n"+strings.Repeat("true\nfalse\n\"\"\ntrue\n", 10))
	same(t, "no rows", show(t, openDirect(sample(t, "empty.parquet")).CSV(nil).Inputs()[0].(rowCutter).Header()), "int,text\n")
}

func TestField(t *testing.T) {
	table := openDirect(sample(t, "types/v2.parquet"))
	for name, want := range map[string]string{
		"text":       "a \"b\", c  d\\\x01\n\n\nhéllo, 世界, at some length\n",
		"double":     "1.0\n1e+16\n\n-1.5e-7\n",
		"date":       "1970-01-01\n1969-12-31\n\n2024-02-29\n",
		"json":       "{\"a\":[1,2]}\ns\n\n3\n",
		"point.tags": "[\"a\",null]\n[]\n\n\n",
	} {
		same(t, name, show(t, table.Field(name)), strings.Repeat(want, 10))
	}
}

func TestDotsLeadIntoListsMapsAndJSON(t *testing.T) {
	fields := []string{"names.c", "names.b", "json.a", "json.a.1", "lists.0.0", "point.tags.0", "pairs.0.value"}
	const rows = `,,"[1,2]",2,1,a,a` + "\n,,,,,,\n,,,,,,\n3,,,,3,,\n"
	for _, name := range []string{"types/v2.parquet", "types/zstd.arrows"} {
		table := openDirect(sample(t, name))
		checkResuming(t, table.CSV(fields), 8, strings.Join(fields, ",")+"\n"+strings.Repeat(rows, 10))
		same(t, "rows that lack it", show(t, table.JSONL([]string{"names.a"}).Slice(38, 39)), `{"names.a":null}`+"\n")
		for field, want := range map[string]string{
			"names.d": `are "names.a", "names.b", "names.c"`, "json.a.2": `are "json.a", "json.a.0", "json.a.1"`, "point.tags.": `"point.tags.1"`,
		} {
			err := table.Lacks(t.Context(), tree.Wait, field)
			if !errors.Is(err, columnar.ErrNoField) || !strings.HasSuffix(err.Error(), want) {
				t.Errorf("%s: got %v", field, err)
			}
		}
	}
}

func TestSchemaInWords(t *testing.T) {
	for _, name := range []string{"types/v2.parquet", "types/file.arrow"} {
		fields, err := openDirect(sample(t, name)).Fields(t.Context(), tree.Wait)
		for _, want := range []columnar.Field{
			{Name: "uint", Type: "uint64"}, {Name: "half", Type: "float16"}, {Name: "decimal", Type: "decimal(30,2)"},
			{Name: "utc", Type: "timestamp[us,UTC]"}, {Name: "names", Type: "map<string,int32>"},
			{Name: "point", Type: "struct<x:int32,tags:list<string>>"},
		} {
			if !slices.Contains(fields, want) {
				t.Errorf("%s: no %v in %v, %v", name, want, fields, err)
			}
		}
	}
}

func TestMisspeltFieldListsTheFields(t *testing.T) {
	for _, c := range []struct{ file, field, want string }{
		{"empty.parquet", "txet", `the-sample: no such field: "txet"; the fields are "int", "text"`},
		{"empty.parquet", "Text", `"Text" (letter case and spaces count)`},
		{"types/file.arrow", "point.y", `the fields are "point.x", "point.tags"`},
	} {
		err := openDirect(sample(t, c.file)).Lacks(t.Context(), tree.Wait, c.field)
		if !errors.Is(err, columnar.ErrNoField) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", c.field, err)
		}
	}
}

func TestDictionaryDeltasAndReplacements(t *testing.T) {
	f := openDirect(sample(t, "dictionaries.arrows")).Field("d")
	checkResuming(t, f, 1, "a\n\nb\na\ny\nx\nz\n")
}

func TestInvalidUTF8IsReplacedAndLoggedOnce(t *testing.T) {
	w := new(direct)
	f := columnar.Open(w, plainFile{data: sample(t, "invalid-utf8.parquet")}).Field("s")
	checkResuming(t, f, 1, "a\uFFFDb\n\uFFFD\n")
	if log := w.log.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "the-sample") {
		t.Errorf("the log is %q", log)
	}
}
