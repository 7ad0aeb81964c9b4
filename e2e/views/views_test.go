// Package views tests line views through real mounts, with ordinary programs.
package views

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
	"dsfs/internal/testkit/webtest"
)

// rows has total numbered lines, which compress to about half.
func rows(total, meanLine int) []byte {
	random := rand.New(rand.NewPCG(1, 0))
	var text []byte
	for i := range total {
		text = fmt.Appendf(text, "%d ", i+1)
		for range random.IntN(meanLine / 8) {
			text = fmt.Appendf(text, "%016x", random.Uint64())
		}
		text = append(text, '\n')
	}
	return text
}

func compress(text []byte) []byte {
	var out bytes.Buffer
	encoder, _ := zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<17))
	_, _ = encoder.Write(text)
	_ = encoder.Close()
	return out.Bytes()
}

// withShard makes data/x.txt.zst, too large to be measured unasked, and its
// content as $PLAIN.
func withShard(t *testing.T) *dsfstest.Env {
	env := dsfstest.New(t)
	text := rows(20_000, 200)
	env.Setenv("PLAIN", env.Write("plain", text))
	env.Write("data/x.txt.zst", compress(text))
	return env
}

func TestColdViewsAreOrdinaryFiles(t *testing.T) {
	env := withShard(t)
	for view, model := range map[string]string{
		"@lines=5000-15000":                   `sed -n 5000,15000p "$PLAIN"`,
		"@lines=19990-":                       `tail -n +19990 "$PLAIN"`,
		"@lines=30000-":                       `true`,
		"@part=1of4,header":                   `sed -n '1p;5001,10000p' "$PLAIN"`,
		"@every=2of3/@part=1of2":              `sed -n '10002~3p' "$PLAIN"`,
		"@clean":                              `cat "$PLAIN"`,
		"@sample=999,seed=1":                  `dsfs cat data @sample=999,seed=1/x.txt`,
		"@shuffle=1":                          `dsfs cat data @shuffle=1/x.txt`,
		"@shuffle=1,header/@part=2of3,header": `dsfs cat data @shuffle=1,header/x.txt | sed -n '1p;13334,$p'`,
	} {
		want := env.Shell(model)
		// Each use is the first on its mount.
		for _, use := range []string{`cat "$F"`, `stat -c %s "$F"`, `tail -n 2 "$F"`, `tac "$F"`, "mmap"} {
			mount := env.Mount("--cache-dir", t.TempDir(), "./data")
			path := mount.Path(view + "/x.txt")
			if use == "mmap" {
				if got := mapped(t, path); got != want {
					t.Errorf("%s: mmap gives other bytes", view)
				}
			} else if env.Shell("F="+path+"; "+use) != env.Shell("F="+env.Write("want", []byte(want))+"; "+use) {
				t.Errorf("%s: %s gives another answer than on a plain file", view, use)
			}
			mount.Unmount()
		}
	}
}

func mapped(t *testing.T, path string) string {
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		t.Fatal(err)
	}
	if info.Size() == 0 {
		return ""
	}
	data, err := syscall.Mmap(int(f.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Munmap(data) }()
	// The kernel takes the page faults. A Go thread stuck in one could stop the garbage collector.
	copied := filepath.Join(t.TempDir(), "copy")
	if err := os.WriteFile(copied, data, 0o600); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(copied)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestWalkersDoNotLoop(t *testing.T) {
	env := dsfstest.New(t)
	env.Shell(`mkdir -p data/sub pack/in; seq 5 | gzip >data/sub/a.gz; seq 11 15 | gzip >pack/m.gz; seq 21 25 >pack/n
		ln -s ../n pack/in/link; tar -C pack -czf data/pack.tgz .`)
	mount := env.Mount("./data")
	const files = "./pack/in/link\n./pack/m\n./pack/n\n./sub/a\n"
	for script, want := range map[string]string{
		`cat @lines=2/sub/a sub/@lines=3/a @lines=2-/pack/@lines=3/m`:                          "2\n3\n14\n",
		`cat pack/in/@lines=2/link @lines=4/pack/in/link`:                                      "22\n24\n",
		`ls @part=0of2 >/dev/null; find . ! -type d | sort`:                                    files,
		`cd @part=0of2; find . ! -type d | sort`:                                               files,
		`cp -r @part=0of2 "$TMPDIR/copy"; cd "$TMPDIR/copy"; cat sub/a pack/m; chmod -R u+w .`: "1\n2\n11\n12\n",
	} {
		if got := mount.Shell(script); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestMalformedViewIsMissingAndLogged(t *testing.T) {
	env := withShard(t)
	mount := env.Mount("./data")
	for view, reason := range map[string]string{
		"@lines=9-3":                  "reversed",
		"@part=8of8":                  "must be less than 8",
		strings.Repeat("@clean/", 17): "at most 16 views",
	} {
		path := filepath.Join(view, "x.txt")
		if result := mount.TryShell("cat " + path); !strings.Contains(result.Stderr, "No such file") || !strings.Contains(mount.Log(), reason) {
			t.Errorf("%s: %+v, and the log lacks %q", view, result, reason)
		}
		if stderr := env.Fail("cat", "./data", path); !strings.Contains(stderr, reason) {
			t.Errorf("dsfs cat %s says %q", path, stderr)
		}
	}
}

func TestHundredMegabyteLine(t *testing.T) {
	env := dsfstest.New(t)
	text := []byte("1\n" + strings.Repeat("x", 100_000_000) + "\n3")
	env.Write("data/x.zst", compress(text))
	mount := env.Mount("--memory=64MiB", "./data")
	for script, want := range map[string]string{
		`cat @lines=3/x @every=0of2/x`:      "31\n3",
		`cat @part=1of3/x | wc -c`:          "100000001\n",
		`tail -c 5 @clean/x`:                "xx\n3\n",
		`cat @shuffle=1/x | tr -s x | sort`: "1\n3\nx\n",
		`cat @sample=3/x | tr -s x`:         "1\nx\n3",
		`seq 3 -1 1 | dsfs cat --memory=64MiB --pick - ` + env.Path("data") + ` | tr -s x`: "3\nx\n1\n",
	} {
		if got := mount.Shell(script); got != want {
			t.Errorf("%s: got %.40q, want %q", script, got, want)
		}
	}
}

func TestRanksFetchOnlyTheirParts(t *testing.T) {
	env, origin := dsfstest.New(t), webtest.New(t)
	text := rows(128_000, 1000)
	stored := compress(text)
	url, store := origin.Set("x.zst", stored), t.TempDir()

	fetches := func(what string, most float64, do func()) {
		before := origin.Bytes()
		do()
		share := float64(origin.Bytes()-before) / float64(len(stored))
		if t.Logf("%s fetched %.3f of the object", what, share); share > most {
			t.Errorf("want at most %.3f", most)
		}
	}
	fresh := func() *dsfstest.Mount { return env.Mount("--cache-dir", t.TempDir(), "--index-store", store, url) }
	fetches("a cold @lines", 0.15, func() { fresh().Shell("wc -c @lines=100-200/x; head @lines=100-120000/x") })
	env.Run("index", "--index-store", store, url)
	fetches("an indexed @lines", 0.1, func() { fresh().Read("@lines=100000-100009/x") })

	// A rank's first and last span are shared, and this shard has few of them.
	fetches("eight ranks", 1.6, func() {
		var parts [8][]byte
		var group errgroup.Group
		for k := range parts {
			cat := env.Command("cat", fresh().Path(fmt.Sprintf("@part=%dof8/x", k)))
			group.Go(func() (err error) {
				parts[k], err = cat.Output()
				return err
			})
		}
		if err := group.Wait(); err != nil || !bytes.Equal(bytes.Join(parts[:], nil), text) {
			t.Errorf("the parts do not make up the file: %v", err)
		}
	})
}

// TestManual runs each `$ command` of the manual's examples, and expects the
// lines below it.
func TestManual(t *testing.T) {
	testenv.FUSE(t)
	env := dsfstest.New(t)
	page, err := os.ReadFile(filepath.Join(dsfstest.Root(t), "docs", "views.md"))
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?m)^\\$ (.*)\n((?:[^$`].*\n)*)").FindAllStringSubmatch(string(page), -1)
	if len(examples) == 0 {
		t.Fatal("no examples found")
	}
	for _, example := range examples {
		if got := env.Shell(example[1]); got != example[2] {
			t.Errorf("%s: got %q, but the manual says %q", example[1], got, example[2])
		}
	}
}
