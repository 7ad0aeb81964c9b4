package views

import (
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"dsfs/internal/content/datafiles"
	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/hubtest"
	"dsfs/internal/testkit/s3test"
	"dsfs/internal/testkit/webtest"
)

func TestATableIsRefusedWhereItsLogIsNotShown(t *testing.T) {
	env := dsfstest.New(t)
	server := s3test.New(t)
	for _, variable := range server.Env() {
		name, value, _ := strings.Cut(variable, "=")
		env.Setenv(name, value)
	}
	for _, name := range []string{
		"delta/_delta_log/00000000000000000000.json", "delta/day=1/hour=2/a.jsonl", "delta/day=2/hour=2/a.jsonl",
		"hudi/.hoodie/hoodie.properties", "hudi/day=1/a.jsonl",
		"iceberg/metadata/v1.metadata.json", "iceberg/data/day=1/a.jsonl",
		"plain/metadata/notes.json", "plain/data/day=1/a.jsonl",
	} {
		env.Write(name, []byte("{}\n"))
		server.Set(name, []byte("{}\n"))
	}
	for _, root := range []string{"./", "s3://bucket/"} {
		for source, want := range map[string]string{
			"delta/day=1/": "Delta", "delta/day=1/hour=2/*.jsonl": "Delta", "delta/day={1,2}/": "Delta", "delta/**/*.jsonl": "Delta",
			"hudi/day=1": "Hudi", "iceberg/data": "Iceberg", "iceberg/data/day=1/": "Iceberg", "iceberg/**/*.jsonl": "Iceberg",
		} {
			source = root + source
			for _, args := range [][]string{{"cat", source, "@jsonl/@join/all.jsonl"}, {"count", source}, {"lock", source}} {
				if message := env.Fail(args...); !strings.Contains(message, want+" table") {
					t.Errorf("%q: %s", args, message)
				}
			}
		}
		for _, source := range []string{"plain/data/", "plain/data/day=1/", "plain/**/*.jsonl", "delta/day=1/hour=2/a.jsonl"} {
			if got := env.Run("cat", root+source, "@join/all.jsonl"); got != "{}\n" {
				t.Errorf("%s: got %q", root+source, got)
			}
		}
	}
	env.Run("ls", "./delta/day=1/")
}

// tableServers serves the same files from disk, from HTTP with index pages, and from the Hub.
// It gives the URL of each top, and counts the requests for folders that could hold logs.
func tableServers(t *testing.T, env *dsfstest.Env, names ...string) (roots []string, looks *atomic.Int64) {
	hub := hubtest.New(t)
	for _, variable := range hub.Env() {
		name, value, _ := strings.Cut(variable, "=")
		env.Setenv(name, value)
	}
	var hubRoot string
	for _, name := range names {
		env.Write("top/"+name, []byte("{}\n"))
		hubRoot = strings.TrimSuffix(hub.Set(name, []byte("{}\n")), name)
	}
	looks = new(atomic.Int64)
	count := func(_ http.ResponseWriter, r *http.Request) bool {
		if datafiles.MayHoldLog(path.Base(r.URL.Path)) {
			looks.Add(1)
		}
		return false
	}
	web := webtest.NewFront(t, http.FileServer(http.Dir(env.Path("top"))))
	web.SetHook(count)
	hub.SetHook(count)
	withLogin := strings.Replace(web.URL, "://", "://me:secret@", 1)
	return []string{"./top/", web.URL + "/", withLogin + "/", hubRoot}, looks
}

const uuid = "0a1b2c3d-1111-2222-3333-0123456789ab"

func TestATableIsKnownByItsFilesInEveryStore(t *testing.T) {
	env := dsfstest.New(t)
	roots, _ := tableServers(t, env,
		"delta/_delta_log/00000000000000000000.json", "delta/day=1/hour=2/part-0-"+uuid+".jsonl", "delta/Xy/part-0-"+uuid+".jsonl",
		"hudi/.hoodie/hoodie.properties", "hudi/2024/01/02/"+uuid+"-0_1-2-3_20240102030405678.jsonl",
		"iceberg/metadata/v1.metadata.json", "iceberg/data/0-0-"+uuid+".jsonl",
		"hashed/metadata/v1.metadata.json", "hashed/data/0101/1100/day=1/0-0-"+uuid+".jsonl",
		"spark/data/day=1/part-0-"+uuid+".jsonl",
	)
	for _, root := range roots {
		for source, want := range map[string]string{
			"delta/day=1/": "Delta", "delta/day=1/*/*.jsonl": "Delta", "delta/Xy/": "Delta", "hudi/2024/": "Hudi",
			"iceberg/data/": "Iceberg", "iceberg/data/*.jsonl": "Iceberg", "hashed/data/0101/": "Iceberg",
		} {
			source = root + source
			for _, args := range [][]string{{"cat", source, "@join/all.jsonl"}, {"count", source}, {"lock", source}} {
				if message := env.Fail(args...); !strings.Contains(message, want+" table") {
					t.Errorf("%q: %s", args, message)
				}
			}
		}
		for _, source := range []string{"spark/data/", "iceberg/data/0-0-" + uuid + ".jsonl"} {
			if got := env.Run("cat", root+source, "@join/all.jsonl"); got != "{}\n" {
				t.Errorf("%s: got %q", root+source, got)
			}
		}
	}
}

func TestAnOrdinaryFolderCostsNoLookForALog(t *testing.T) {
	env := dsfstest.New(t)
	roots, looks := tableServers(t, env, "data/train-0.jsonl", "data/lang=en/train-0.jsonl")
	for _, root := range roots {
		env.Run("cat", root+"data/", "@join/all.jsonl")
	}
	if looks.Load() != 0 {
		t.Errorf("got %d requests for logs", looks.Load())
	}
}

func TestAConcatOfAFolderIsNotShuffledAcrossSplits(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("data/train-0.txt", []byte("a\nb\n"))
	env.Write("data/test-0.txt", []byte("c\n"))
	env.Write("first.txt", []byte("1\n"))
	env.Write("data.yaml", []byte(`version: 1
files:
  all.txt: {concat: data/}
  viewed.txt: {concat: data/, view: "@shuffle=1"}
  dropped.txt: {concat: data/, drop: first.txt}
  nested.txt: {concat: [first.txt, {concat: data/}]}
  mix.txt: {mix: [{concat: data/}], rows: 3}
  train.txt: {concat: "data/train-*"}
  asked.txt: {concat: ["data/train-*", "data/test-*"]}
`))
	for _, path := range strings.Fields("@shuffle=1/all.txt @rank=0of2,lanes=2/all.txt viewed.txt @shuffle=1/dropped.txt @shuffle=1/nested.txt mix.txt") {
		if message := env.Fail("cat", "data.yaml", path); !strings.Contains(message, "test-0.txt") {
			t.Errorf("%s: %s", path, message)
		}
	}
	if message := env.Fail("cat", "data.yaml", "@join=all/@shuffle=1/train.txt"); !strings.Contains(message, "test-0.txt") {
		t.Errorf("in a join: %s", message)
	}
	for path, want := range map[string]int{"all.txt": 3, "nested.txt": 4, "@shuffle=1/train.txt": 2, "@shuffle=1/asked.txt": 3} {
		if got := env.Run("cat", "data.yaml", path); strings.Count(got, "\n") != want {
			t.Errorf("%s: got %q", path, got)
		}
	}
}

func TestParquetWithNoSuffixIsDescribed(t *testing.T) {
	env := dsfstest.New(t)
	table, err := os.ReadFile(filepath.Join(dsfstest.Root(t), "testdata/reviews/train.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	for i := range 3 {
		env.Write(fmt.Sprintf("hive/%06d_0", i), table)
		env.Write(fmt.Sprintf("named/%06d.parquet", i), table)
	}
	if got, want := env.Run("describe", "hive"), env.Run("describe", "named"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	env.Run("index", "hive")
	rows := strings.Fields(env.Run("count", "named"))[0]
	if got := env.Run("ls", "--json", "hive"); strings.Count(got, `"rows":`+rows) != 3 {
		t.Errorf("with %s rows in each file, got %s", rows, got)
	}
}
