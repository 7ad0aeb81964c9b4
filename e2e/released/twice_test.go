package released

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
)

var recordTwice = flag.String("record-twice", "", "write the fixtures of files that are compressed twice with this build of the first release")

const (
	twice         = fixtures + "/twice"
	twiceManifest = origin + "twice.yaml"
)

// overTwice are views that the first release indexed with only one codec undone.
var overTwice = strings.Fields(`@clean/twice.txt @every=0of2/twice.txt @shuffle=1/twice.txt @sample=3/twice.txt
	@lines=2-/@clean/twice.txt @every=0of2/joined.txt @clean/long.txt`)

func TestRecordTwice(t *testing.T) {
	if *recordTwice == "" {
		t.Skip("needs -record-twice")
	}
	env, _ := start(t)
	args := append([]string{"index", "--index-store", env.Path("store"), twiceManifest}, overTwice...)
	if result := env.Finish(env.Command(*recordTwice, args...)); result.Code != 0 {
		t.Fatal(result.Stderr)
	}
	check(t, os.RemoveAll(twice))
	check(t, os.CopyFS(twice+"/store", os.DirFS(env.Path("store"))))
	check(t, os.CopyFS(twice+"/cache", os.DirFS(filepath.Join(env.CacheDir, "dsfs-indexes"))))
}

// startWithTwice puts what the first release stored into the cache folder or an index store.
func startWithTwice(t *testing.T, place string) (*dsfstest.Env, *server) {
	env, server := start(t)
	dir := filepath.Join(env.CacheDir, "dsfs-indexes")
	if place == "store" {
		dir = env.Path("store")
		env.Setenv("DSFS_INDEX_STORE", dir)
	}
	check(t, os.CopyFS(dir, os.DirFS(twice+"/"+place)))
	return env, server
}

func TestViewsOfAFileCompressedTwiceHaveNoStaleSize(t *testing.T) {
	fresh, _ := start(t)
	for _, place := range []string{"cache", "store"} {
		env, _ := startWithTwice(t, place)
		mount := env.Mount("--sizes=exact", twiceManifest)
		for _, path := range overTwice {
			want := fresh.Run("cat", twiceManifest, path)
			if got := mount.Shell("stat -c %s " + path); got != fmt.Sprintln(len(want)) {
				t.Errorf("%s, %s: got size %swant %d", place, path, got, len(want))
			} else if string(mount.Read(path)) != want {
				t.Errorf("%s, %s: got other bytes", place, path)
			}
		}
	}
}

func TestIndexingAgainMendsViewsOfAFileCompressedTwice(t *testing.T) {
	t.Parallel()
	fresh, _ := start(t)
	want := fresh.Run(append([]string{"count", twiceManifest}, overTwice...)...)

	env, server := startWithTwice(t, "store")
	env.Run(append([]string{"index", twiceManifest}, overTwice...)...)
	clear(server.fetched)
	if got := env.Run(append([]string{"count", "--cache-dir=empty", twiceManifest}, overTwice...)...); got != want {
		t.Errorf("got counts\n%swant\n%s", got, want)
	}
	server.wantNoFetch(t, "counting", "twice.yaml")
}
