package views

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
)

// In these tests each row says where it is stored, as in <b.jsonl.zst#7>.
var storedAt = regexp.MustCompile(`<(.*)#(\d+)>`)

func writeSelfLocatingShards(env *dsfstest.Env) {
	for shard, count := range map[string]int{"a": 300, "b": 1, "c": 0, "d": 700} {
		jsonName := "json/" + shard + ".jsonl.zst"
		csvName := "csv/" + shard + ".csv"
		var records strings.Builder
		table := []byte("n,at,note\n")
		for row := 1; row <= count; row++ {
			fmt.Fprintf(&records, "{\"n\":%d,\"at\":\"<%s#%d>\"}\n", row%5, jsonName, row)
			// The header is row 1, and some rows take several lines.
			table = fmt.Appendf(table, "%d,<%s#%d>,\"x%s\"\n", row%5, csvName, row+1, strings.Repeat("\ny", row%3))
		}
		env.Write(jsonName, compress([]byte(records.String())))
		if count > 0 { // a row alone could be a header or data
			env.Write(csvName, table)
		}
	}
}

// checkLocate compares what locate says of some rows of a file with what those rows say.
func checkLocate(t *testing.T, env *dsfstest.Env, source, path string) {
	t.Helper()
	content := env.Run("cat", source, path)
	rows := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	if strings.HasSuffix(path, ".csv") {
		table, err := csv.NewReader(strings.NewReader(content)).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		rows = nil
		for _, cells := range table {
			rows = append(rows, strings.Join(cells, ","))
		}
	}
	args := []string{"locate", source, path}
	want := ""
	for i, row := range rows {
		found := storedAt.FindStringSubmatch(row)
		chosen := i < 3 || i == len(rows)-1 || i%41 == 0
		if found != nil && chosen {
			args = append(args, strconv.Itoa(i+1))
			want += env.Path(found[1]) + "\t" + found[2] + "\n"
		}
	}
	if want == "" {
		t.Fatalf("%s has no rows", path)
	}
	if got := env.Try(args...); got.Stdout != want {
		t.Errorf("%q: got\n%.300s%s\nwant\n%.300s", args[2:], got.Stdout, got.Stderr, want)
	}
}

func TestLocateSeesThroughViews(t *testing.T) {
	env := dsfstest.New(t)
	writeSelfLocatingShards(env)
	views := []string{
		"@lines=1-900", "@part=1of2", "@part=0of2,even", "@every=1of2", "@skip=3,parts=2", "@sample=70%", "@sample=30%,rest",
		"@shuffle=1", "@shuffle=2,full", "@rank=1of2,lanes=4,from=2", "@where=n,ne,3",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, view := range views {
		first := views[random.IntN(len(views))]
		last := views[random.IntN(len(views))]
		checkLocate(t, env, "json", first+"/@join,seed=3/"+view+"/"+last+"/all.jsonl")
		checkLocate(t, env, "csv", first+"/@join/"+view+"/"+last+"/all.csv")
	}
	checkLocate(t, env, "json", "d.jsonl")
	checkLocate(t, env, "json", "@clean/@field=at/@join/@shuffle=1/all.txt")
	checkLocate(t, env, "json", "@join/@csv=n,at/@shuffle=1/all.csv")
	checkLocate(t, env, "csv", "d.csv")
	checkLocate(t, env, "csv", "@join/@clean/all.csv")
	checkLocate(t, env, "csv", "@join/@where=n,ne,3/@jsonl=at/all.jsonl")
	checkLocate(t, env, "csv", "@tsv=n,at/@join/@shuffle=1/all.tsv")
	checkLocate(t, env, "csv", "@table,header/@join/@every=1of2/all.csv")
	checkLocate(t, env, "csv", "@jsonl/@join/@shuffle=1/all.jsonl")
	checkLocate(t, env, "csv", "@join/@shuffle=1/@field=at/all.txt")
	if message := env.Fail("locate", "json", "@join/all.jsonl", "1002"); !strings.Contains(message, "no row 1002") {
		t.Errorf("past the end: %s", message)
	}
}

func TestLocateInTablesAndArchives(t *testing.T) {
	env := dsfstest.New(t)
	table, err := os.ReadFile(filepath.Join(dsfstest.Root(t), "testdata/reviews/train.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	env.Write("data/a.parquet", table)
	second := env.Write("data/b.parquet", table)
	count := strings.Count(env.Run("cat", "data", "@jsonl/a.jsonl"), "\n")
	if got := env.Run("locate", "data", "@jsonl/@join/@lines=3-/all.jsonl", strconv.Itoa(count+5)); got != second+"\t7\n" {
		t.Errorf("in Parquet, got %q", got)
	}
	env.Shell("mkdir in && seq 3 > in/a.txt && seq 3 | gzip > in/b.txt.gz && tar czf t.tar.gz in")
	if got := env.Run("locate", "t.tar.gz", "@join/all.txt", "5"); got != env.Path("t.tar.gz")+"/in/b.txt.gz\t2\n" {
		t.Errorf("in an archive, got %q", got)
	}
}

func TestLocateWhereRowsAreNotLines(t *testing.T) {
	env := dsfstest.New(t)
	for _, name := range []string{"a.csv", "b.csv"} {
		table := "n,at,note\r\n1,<@#2>,\"x\r\n\r\ny\"\r\n\r\n2,<@#4>,\"x\ny\"\r\n3,<@#5>,z\r\n"
		env.Write("blank/"+name, []byte(strings.ReplaceAll(table, "@", "blank/"+name)))
		env.Write("cr/"+name, []byte(strings.ReplaceAll("n,at\r1,<@#2>\r\r2,<@#4>\r", "@", "cr/"+name)))
		table = "n,at,\"a\nnote\"\n1,<@#2>,\"x\n\ny\"\n2,<@#3>,z\n"
		env.Write("in/"+name, []byte(strings.ReplaceAll(table, "@", "t.tar/in/"+name)))
		env.Write("in/"+name+".txt", []byte("<t.tar/in/"+name+".txt#1>\nmore\n"))
	}
	checkLocate(t, env, "blank", "@clean/@join/all.csv")
	checkLocate(t, env, "blank", "@join/@clean/@jsonl=at/all.jsonl")
	checkLocate(t, env, "cr", "@clean/@join/all.csv")
	env.Shell("tar cf t.tar in")
	env.Write("data.yaml", []byte(`version: 1
files:
  members.csv: {concat_members: t.tar, match: "*.csv"}
  records.jsonl: {records: t.tar, match: "*.txt"}
`))
	for _, path := range strings.Fields("members.csv @shuffle=1/members.csv @jsonl=at/members.jsonl records.jsonl") {
		checkLocate(t, env, "data.yaml", path)
	}
}

func TestLocateSeesThroughManifests(t *testing.T) {
	env := dsfstest.New(t)
	writeSelfLocatingShards(env)
	env.Write("rows.txt", []byte("900\n2\n301\n302\n"))
	env.Write("data.yaml", []byte(`version: 1
files:
  mix.jsonl: {mix: [{concat: json/}, json/b.jsonl.zst], rows: 1500}
  mix.csv: {mix: [csv/a.csv, csv/d.csv], rows: 500}
  keep.jsonl: {concat: json/, keep: rows.txt}
  drop.csv: {concat: csv/, drop: rows.txt}
  filter.jsonl: {filter: {concat: json/}, field: n, equals: 2}
  rows.jsonl: {csv: csv/a.csv}
`))
	for _, path := range strings.Fields("mix.jsonl @shuffle=1/mix.csv keep.jsonl @part=1of2/drop.csv filter.jsonl rows.jsonl") {
		checkLocate(t, env, "data.yaml", path)
	}
}
