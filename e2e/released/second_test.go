package released

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var recordSecond = flag.String("record-second", "", "write the fixtures of the second release with this build of it")

const (
	second         = fixtures + "/0.2.0"
	secondManifest = origin + "second.yaml"
)

// unchanged are paths that show today what the second release showed.
var unchanged = strings.Fields(`twice.txt renamed.txt pieces.txt sampled.jsonl
	long/@join/@lines=5995-6000/all.jsonl long/@lines=5990-,header/g.csv long/@part=99of100,header/g.csv
	tables/@shuffle=1,header/quoted.csv tables/@jsonl/quoted.jsonl tables/@jsonl=text,bool/types.jsonl
	@shuffle=2/@skip=10,parts=3/twice.txt @sample=10%,rest/twice.txt @shuffle=1,full/twice.txt`)

// mended are paths that the second release indexed with the wrong bytes, and their right ones.
var mended = map[string]string{
	"excel/@join/@jsonl/all.jsonl":         `{"id":"1","name":"a"}` + "\n" + `{"id":"2","name":"b"}` + "\n" + `{"id":"3","name":"c"}` + "\n",
	"tables/@every=0of2,header/quoted.tsv": "id\ttext\n1\t\"two\nlines\"\n3\tlast\n",
}

func TestRecordSecond(t *testing.T) {
	if *recordSecond == "" {
		t.Skip("needs -record-second")
	}
	env, _ := start(t)
	env.Setenv("DSFS_INDEX_STORE", env.Path("store"))
	run := func(args ...string) string {
		result := env.Finish(env.Command(*recordSecond, args...))
		if result.Code != 0 {
			t.Fatalf("%q: %s", args, result.Stderr)
		}
		return result.Stdout
	}
	run("index", secondManifest)
	for path, right := range mended {
		run("index", secondManifest, path)
		if run("cat", secondManifest, path) == right {
			t.Errorf("%s was already right", path)
		}
	}
	var shown strings.Builder
	for _, path := range unchanged {
		shown.WriteString(describe(path, []byte(run("cat", secondManifest, path))))
	}
	check(t, os.RemoveAll(second))
	check(t, os.CopyFS(second+"/store", os.DirFS(env.Path("store"))))
	check(t, os.CopyFS(second+"/cache", os.DirFS(filepath.Join(env.CacheDir, "dsfs-indexes"))))
	check(t, os.WriteFile(second+"/shown.txt", []byte(shown.String()), 0o644))
}

func TestWhatTheSecondReleaseStoredIsUsed(t *testing.T) {
	for _, place := range []string{"cache", "store"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			env, server := start(t)
			dir := filepath.Join(env.CacheDir, "dsfs-indexes")
			if place == "store" {
				dir = env.Path("store")
				env.Setenv("DSFS_INDEX_STORE", dir)
			}
			check(t, os.CopyFS(dir, os.DirFS(second+"/"+place)))

			// Only a reader that resumes from a stored checkpoint gets past this.
			server.spoiled.Store(true)
			if got := env.Run("count", secondManifest, "long"); !strings.HasSuffix(got, "36001 total\n") {
				t.Errorf("got counts\n%s", got)
			}
			server.wantNoFetch(t, "counting", "second.yaml")

			mount := env.Mount("--scan-ahead=false", secondManifest)
			for line := range strings.Lines(fixture(t, "0.2.0/shown.txt")) {
				path := strings.Fields(line)[2]
				if got := describe(path, mount.Read(path)); got != line {
					t.Errorf("got  %swant %s", got, line)
				}
			}
			for path, right := range mended {
				if got := string(mount.Read(path)); got != right {
					t.Errorf("%s: got %q, want %q", path, got, right)
				}
			}
			if log := mount.Log(); strings.Contains(log, "ignoring") {
				t.Errorf("the log says:\n%s", log)
			}
		})
	}
}

// Indexing again adds today's facts to the old summaries, and loses none of their rows.
func TestTheSecondReleasesStoreIsExtended(t *testing.T) {
	t.Parallel()
	env, server := start(t)
	check(t, os.CopyFS(env.Path("store"), os.DirFS(second+"/store")))
	env.Setenv("DSFS_INDEX_STORE", env.Path("store"))
	// The second path stores only that the field exists, which a count checks.
	env.Run("index", secondManifest, "long/a.jsonl", "long/@field=text/@lines=1/a.txt")
	clear(server.fetched)
	got := env.Run("count", "--cache-dir=empty", secondManifest, "long/@field=text/a.txt", "long/b.jsonl")
	if !strings.HasSuffix(got, "12000 total\n") {
		t.Errorf("got counts\n%s", got)
	}
	server.wantNoFetch(t, "counting records", "second.yaml")
}
