// Package released checks today's dsfs against what the first release stored
// and showed. testdata/released describes the files.
package released

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/webtest"
)

var record = flag.String("record", "", "write the fixtures with this build of the first release")

const (
	fixtures = "../../testdata/released"
	// Identities hold URLs, so the host must not vary as a port does.
	origin   = "http://origin.test/"
	manifest = origin + "data.yaml"
	output   = "output.txt"
)

var (
	long = []string{"a.jsonl", "b.jsonl", "c.jsonl", "d.jsonl", "e.jsonl"}
	// counted are the files whose totals need nothing but their own index.
	counted = []string{"long", "small", "derived/only-news.jsonl", "derived/table.jsonl", "derived/records.jsonl"}
)

func paths() []string {
	all := []string{output, "crate/last.txt", "box/notes/3.txt", "box/notes/rows.jsonl", "bag/notes/4.txt", "bag/notes/rows.jsonl"}
	for _, name := range long {
		all = append(all, "long/@lines=5990-/"+name)
	}
	for _, name := range strings.Fields("joined.jsonl joined.csv table.jsonl only-news.jsonl only-blog.jsonl members.txt records.jsonl mixed.jsonl") {
		all = append(all, "derived/"+name, "derived/@shuffle=4/@part=1of3/"+name)
	}
	for _, view := range strings.Fields(`@lines=2-4 @lines=3- @lines=2,header @part=2of3 @part=0of2,header @every=1of3 @every=0of2,header
		@sample=3 @sample=900,seed=5,header @shuffle=1 @shuffle=18446744073709551615,header @clean @clean/@shuffle=2
		@shuffle=7/@part=3of8 @part=1of2/@shuffle=7 @shuffle=7/@lines=4- @every=1of2/@sample=2,seed=1`) {
		for _, name := range []string{"short.txt", "rough.txt", "rows1.jsonl"} {
			all = append(all, "small/"+view+"/"+name)
		}
	}
	return all
}

// server is the proxy through which the origin is reached.
type server struct {
	// spoiled damages the long objects a quarter of the way in, so that no scan ends.
	spoiled atomic.Bool

	mu      sync.Mutex
	fetched map[string]bool
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, ok := strings.CutPrefix(r.URL.String(), origin)
	content, err := fs.ReadFile(os.DirFS(fixtures+"/origin"), name)
	if !ok || err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(content)))
	if s.spoiled.Load() && strings.HasPrefix(name, "long/") {
		clear(content[len(content)/4:][:100])
	}
	// A request for the first byte only pins the object.
	asksForData := r.Method == http.MethodGet && r.Header.Get("Range") != "bytes=0-0"
	if asksForData && origin+name != manifest {
		s.mu.Lock()
		s.fetched[name] = true
		s.mu.Unlock()
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// wantNoFetch checks what was fetched since its last call, but for the objects named.
func (s *server) wantNoFetch(t *testing.T, what string, but ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range but {
		delete(s.fetched, name)
	}
	if len(s.fetched) > 0 {
		t.Errorf("%s fetched from %v", what, s.fetched)
	}
	clear(s.fetched)
}

// wantCounts runs dsfs count twice. The first release stored no facts, so the
// first run may look at the start of each object. It cannot scan the long ones.
func wantCounts(t *testing.T, env *dsfstest.Env, s *server) {
	t.Helper()
	for range 2 {
		clear(s.fetched)
		if got, want := env.Run(append([]string{"count", manifest}, counted...)...), fixture(t, "counts.txt"); got != want {
			t.Errorf("got counts\n%swant\n%s", got, want)
		}
	}
	s.wantNoFetch(t, "counting again")
}

func start(t *testing.T) (*dsfstest.Env, *server) {
	env, s := dsfstest.New(t), &server{fetched: map[string]bool{}}
	env.Setenv("HTTP_PROXY", webtest.NewFront(t, s).URL)
	env.Setenv("DSFS_ALLOW_COMMANDS", "true")
	return env, s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func describe(path string, content []byte) string {
	return fmt.Sprintf("%x %d %s\n", sha256.Sum256(content), bytes.Count(content, []byte("\n")), path)
}

func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("needs -record")
	}
	env, _ := start(t)
	run := func(args ...string) string {
		result := env.Finish(env.Command(*record, args...))
		if result.Code != 0 {
			t.Fatalf("%q: %s", args, result.Stderr)
		}
		return result.Stdout
	}
	run("index", "--index-store", env.Path("store"), manifest)
	run("cat", manifest, output)
	for name, from := range map[string]string{"store": env.Path("store"), "cache": filepath.Join(env.CacheDir, "dsfs-indexes")} {
		check(t, os.RemoveAll(filepath.Join(fixtures, name)))
		check(t, os.CopyFS(filepath.Join(fixtures, name), os.DirFS(from)))
	}
	var shown strings.Builder
	for _, path := range paths() {
		shown.WriteString(describe(path, []byte(run("cat", manifest, path))))
	}
	check(t, os.WriteFile(fixtures+"/shown.txt", []byte(shown.String()), 0o644))
	check(t, os.WriteFile(fixtures+"/counts.txt", []byte(run(append([]string{"count", manifest}, counted...)...)), 0o644))
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(fixtures, name))
	check(t, err)
	return string(content)
}

// wantShown compares the files of a mount, as far as they are chosen, with the record.
func wantShown(t *testing.T, mount *dsfstest.Mount, chosen func(path string) bool) {
	t.Helper()
	compared := 0
	for line := range strings.Lines(fixture(t, "shown.txt")) {
		if path := strings.Fields(line)[2]; chosen(path) {
			today := path
			if strings.HasSuffix(path, "@shuffle=4/@part=1of3/joined.csv") {
				// Line views now keep a header on top. This is the changelog's way to the old bytes.
				today = "derived/@shuffle=4,noheader/@part=1of3/joined.csv"
			}
			got := describe(path, mount.Read(today))
			if strings.HasSuffix(path, "/mixed.jsonl") {
				// A mixture has as many rows as it had, but in a new order.
				if got == line || strings.Fields(got)[1] != strings.Fields(line)[1] {
					t.Errorf("got %sand the old order was %s", got, line)
				}
			} else if got != line {
				t.Errorf("got  %swant %s", got, line)
			}
			compared++
		}
	}
	if compared == 0 {
		t.Error("no file was compared")
	}
}

func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(dir), "*/*")
	check(t, err)
	files := map[string]string{}
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		files[name] = string(content)
	}
	return files
}

func TestStoredIndexesAreUsed(t *testing.T) {
	for _, place := range []string{"cache", "store", "web store"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			env, server := start(t)
			dir := filepath.Join(env.CacheDir, "dsfs-indexes")
			switch place {
			case "cache":
				check(t, os.CopyFS(dir, os.DirFS(fixtures+"/cache")))
			case "store":
				dir = env.Path("store")
				check(t, os.CopyFS(dir, os.DirFS(fixtures+"/store")))
				env.Setenv("DSFS_INDEX_STORE", dir)
			default:
				dir = fixtures + "/store"
				env.Setenv("DSFS_INDEX_STORE", webtest.NewFront(t, http.FileServer(http.Dir(dir))).URL)
			}
			before := filesIn(t, dir)

			// Only a reader that resumes from a stored checkpoint gets past this.
			server.spoiled.Store(true)
			wantCounts(t, env, server)
			env.Fail("count", "--cache-dir=empty", "--index-store=", manifest, "crate")
			clear(server.fetched)
			mount := env.Mount("--scan-ahead=false", manifest)
			if got := mount.Shell("ls box/notes bag/notes crate | grep -c txt"); got != "11\n" {
				t.Errorf("the archives list %s texts", got)
			}
			server.wantNoFetch(t, "listing the archives", "box.tar.gz", "long/f.tar.bz2") // to check their first and last bytes
			wantShown(t, mount, func(path string) bool {
				return !strings.HasPrefix(path, "small/") && (path != output || place == "cache")
			})
			if log := mount.Log(); strings.Contains(log, "ignoring") {
				t.Errorf("the log says:\n%s", log)
			}
			mount.Unmount()

			env.Run("cache", "prune", "--cache-size=1KiB")
			after := filesIn(t, dir)
			maps.DeleteFunc(after, func(name, _ string) bool { return before[name] == "" })
			if !maps.Equal(before, after) {
				t.Error("a stored file was changed or deleted")
			}
		})
	}
}

func TestColdFilesAndViewsAreUnchanged(t *testing.T) {
	t.Parallel()
	env, _ := start(t)
	wantShown(t, env.Mount(manifest), func(path string) bool { return path != output && !strings.HasPrefix(path, "long/") })
}

// A fresh scan must agree with the stored indexes, and publishing must keep
// every row that the old summaries have.
func TestOldStoreIsVerifiedAndExtended(t *testing.T) {
	t.Parallel()
	env, server := start(t)
	check(t, os.CopyFS(env.Path("store"), os.DirFS(fixtures+"/store")))
	env.Setenv("DSFS_INDEX_STORE", env.Path("store"))
	env.Run("verify", manifest, "small", "derived", "box", "bag")
	env.Run("index", manifest, "small/@every=0of2/rows1.jsonl")

	indexes, err := filepath.Glob(env.Path("store/*/*.dsi"))
	check(t, err)
	for _, path := range indexes {
		check(t, os.Remove(path))
	}
	clear(server.fetched)
	env.Run("count", "--cache-dir=empty", manifest, "small/rows0.jsonl", "derived/only-news.jsonl", "small/rows1.jsonl")
	server.wantNoFetch(t, "counting from summaries", "small/rows0.jsonl.zst") // whose facts nobody has published
}
