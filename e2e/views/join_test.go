package views

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"dsfs/internal/testkit/dsfstest"
)

func TestCorpusAsOneFile(t *testing.T) {
	env := dsfstest.New(t)
	text := rows(3000, 100)
	env.Setenv("PLAIN", env.Write("plain", text))
	all := strings.SplitAfter(string(text), "\n")
	for i := range 6 {
		shard := "\ufeff"[:i%2*3] + strings.Join(all[i*500:][:500], "")
		env.Write(fmt.Sprintf("data/%d.txt.zst", i), compress([]byte(shard[:len(shard)-min(i%3, 5-i, 1)])))
	}
	env.Write("data/t.csv", []byte("n;text\n1;\"a\nb\"\n2;c\n"))
	env.Write("data/image.dat", []byte("\x89PNG\r\n\x1a\n"))
	mount := env.Mount("./data")
	for script, want := range map[string]string{
		`head -c 2 @stream/@join/all.txt; cmp @join/all.txt "$PLAIN"`:                                                                           "1 ",
		`cat @join/@part={0-98,99}of100/all.txt | cmp - "$PLAIN"`:                                                                               "",
		`awk 1 @join,seed=1,files={0..3}of4/all.txt | sort -n | cmp - "$PLAIN"`:                                                                 "",
		`cat @join/@sample_1.5%{,+rest}/all.txt | sort -n | cmp - "$PLAIN"`:                                                                     "",
		`cat @join/@shuffle=1,full/@part={0..2}of3/all.txt | sort -n | cmp - "$PLAIN"`:                                                          "",
		`wc -l < @join/@shuffle=1/@part=6of7,even/all.txt`:                                                                                      "428\n",
		`s=@join/@shuffle=2; cat $s/@part={0..3}of4/@lines=1-99/all.txt $s/@skip=99,parts=4/@part={0..2}of3/all.txt | sort -n | cmp - "$PLAIN"`: "",
		`cat @lines=1,header/t.csv; ls @join; ls @raw | head -1; head -c 4 @raw/0.txt.zst`:                                                      "n;text\n1;\"a\nb\"\nall.csv\nall.dat\nall.txt\n0.txt.zst\n\x28\xb5\x2f\xfd",
		`cat @lines=1/image.dat 2> /dev/null || echo refused`:                                                                                   "refused\n",
	} {
		if got := mount.Shell(script); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestSplitsOfACorpus(t *testing.T) {
	env := dsfstest.New(t)
	for _, name := range []string{"train-0.jsonl", "train-1.json", "more.ndjson.7", "dev/0.jsonl", "test-0.jsonl", "index.json"} {
		env.Write("data/"+name, fmt.Appendf(nil, "{\"in\":%q}\n", name))
	}
	mount := env.Mount("./data")
	for script, want := range map[string]string{
		`ls @join`: "all.jsonl\n",
		`cat @field=in/@join/{train,validation,test}.txt`:         "more.ndjson.7\ntrain-0.jsonl\ntrain-1.json\ndev/0.jsonl\ntest-0.jsonl\n",
		`wc -l < @join/@part=0of1/all.jsonl`:                      "5\n",
		`wc -l < @join,seed=1/@shuffle=1/train.jsonl`:             "3\n",
		`wc -l < @join+seed_1+mixed/@shuffle=1/all.jsonl`:         "5\n",
		`wc -l < @join=t/@lines=1-/@jsonl/test.jsonl`:             "1\n",
		`wc -l < dev/@join/@shuffle=1/train.jsonl`:                "1\n",
		`test -e dev/@join/test.jsonl || cat @field=in/index.txt`: "index.json\n",
	} {
		if got := mount.Shell(script); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
	for _, stack := range []string{
		"@join,seed=1", "@join+files_0of2", "@join/@jsonl/@SHUFFLE=1", "@shuffle=1/@join", "@join/@part=0of2,even", "@join/@rank=0of1,lanes=1",
	} {
		if result := mount.TryShell("cat " + stack + "/all.jsonl"); result.Code == 0 || result.Stdout != "" {
			t.Errorf("%s mixes the splits: %+v", stack, result)
		}
		if message := env.Fail("cat", "./data", stack); !strings.Contains(message, "train.jsonl") {
			t.Errorf("%s: %s", stack, message)
		}
	}
}

func TestACorpusHasAnID(t *testing.T) {
	env := dsfstest.New(t)
	for _, name := range []string{"a.txt", "b.txt", "test.txt"} {
		env.Write("data/"+name, []byte(name+"\n"))
	}
	mount := env.Mount("./data")
	idOf := func(path string) string {
		value := make([]byte, 64)
		n, err := unix.Getxattr(mount.Path(path), "user.dsfs.id", value)
		if err != nil {
			t.Fatal(err)
		}
		return string(value[:n])
	}
	id := idOf("@join/train.txt")
	if idOf("@join,seed=5,files=1of2/@shuffle=1/train.txt") != id || idOf("@join/all.txt") == id {
		t.Error("the id must depend on the files, and on nothing else")
	}
	path := "@join,id=" + id + "/train.txt"
	env.Write("data/test.txt", []byte("another split\n"))
	if got := env.Run("cat", "./data", path); got != "a.txt\nb.txt\n" {
		t.Errorf("got %q", got)
	}
	env.Write("data/a.txt", []byte("A.txt\n"))
	for _, stale := range []string{path, "@join,files=1of2,id=" + id + "/train.txt"} {
		if message := env.Fail("cat", "./data", stale); !strings.Contains(message, "replaced") {
			t.Errorf("%s: %s", stale, message)
		}
	}
}

func TestATableIsRefusedAndItsLiveFilesAreRead(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("table/_delta_log/00000000000000000000.json", []byte("{}\n"))
	env.Write("table/day=1/dead.txt", []byte("dead\n"))
	live := env.Write("table/day=1/live.txt", []byte("live\n"))
	env.Write("concat.yaml", []byte("version: 1\nfiles:\n  all.txt: {concat: table/}\n"))
	for _, args := range [][]string{
		{"cat", "table", "@join/all.txt"}, {"cat", "table", "day=1/@join/all.txt"}, {"cat", "table/day*/*.txt", "@join/all.txt"},
		{"count", "table"}, {"count", "table", "day=1"}, {"count", "table", "*/*.txt"}, {"describe", "table"}, {"cat", "concat.yaml"},
	} {
		if message := env.Fail(args...); !strings.Contains(message, "Delta table") {
			t.Errorf("%q: %s", args, message)
		}
	}
	env.Run("ls", "table")
	env.Run("index", "table")
	env.Write("live.txt", []byte(live+"\n"))
	env.Write("live.yaml", []byte("version: 1\nfiles:\n  .: {list: live.txt}\n"))
	if got := env.Run("cat", "live.yaml", "@join/all.txt") + env.Run("cat", "table", "day=1/dead.txt"); got != "live\ndead\n" {
		t.Errorf("got %q", got)
	}
}

func TestParquetWithNoSuffix(t *testing.T) {
	env := dsfstest.New(t)
	table, err := os.ReadFile(filepath.Join(dsfstest.Root(t), "testdata/reviews/train.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	env.Write("one/a.parquet", table)
	var rows int
	if _, err := fmt.Sscan(env.Run("count", "one"), &rows); err != nil {
		t.Fatal(err)
	}
	// There are more files than are looked at.
	const files = 20
	for i := range files {
		env.Write(fmt.Sprintf("hive/%06d_0", i), table)
	}
	env.Write("hive/000099_0", nil)
	env.Write("hive/LICENSE", []byte("\x00"))
	for _, path := range []string{"@jsonl/@join/all.jsonl", "0*"} {
		counts := strings.Fields(env.Run("count", "hive", path))
		if got := counts[len(counts)-2]; got != fmt.Sprint(files*rows) {
			t.Errorf("%s has %s rows, want %d", path, got, files*rows)
		}
	}
}

func TestWhatAJoinIsToldAndLeavesOut(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("words/a.csv", []byte("cat,pet\nfox,wild\n"))
	env.Write("words/b.csv", []byte("dog,pet\n"))
	env.Write("same/a.txt", []byte("name\ncat\n"))
	env.Write("same/b.txt", []byte("name\ndog\n"))
	got := env.Run("cat", "words", "@join,noheader/all.csv") + env.Run("cat", "same", "@join,header/all.txt")
	if want := "cat,pet\nfox,wild\ndog,pet\nname\ncat\ndog\n"; got != want {
		t.Errorf("got %q", got)
	}

	env.Write("json/a.jsonl", []byte("{\"n\":1}\n"))
	env.Write("json/b.json", []byte("[\n {\"n\":2}\n]\n"))
	env.Write("json/_SUCCESS", nil)
	env.Write("json/index.json", []byte("{}\n"))
	env.Write("json/notes.txt", []byte("notes\n"))
	for _, path := range []string{"@join/all.jsonl", "@join/all.json"} {
		if message := env.Fail("cat", "json", path); !strings.Contains(message, "b.json") || !strings.Contains(message, "@jsonl") {
			t.Errorf("%s: %s", path, message)
		}
	}
	if got := env.Run("cat", "json", "@jsonl/@join/all.jsonl"); got != "{\"n\":1}\n{\"n\":2}\n" {
		t.Errorf("got %q", got)
	}
	for path, want := range map[string]string{
		".":             "2 files or folders are left out as not data, such as _SUCCESS, index.json.",
		"@join/all.txt": "4 files or folders are left out of the join",
	} {
		if report := env.Run("describe", "json", path); !strings.Contains(report, want) {
			t.Errorf("describe %s:\n%s", path, report)
		}
	}
}
