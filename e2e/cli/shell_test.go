package cli

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/testenv"
)

// serveFolder gives the URL of a server with index pages. Before each reply it calls hook.
func serveFolder(t *testing.T, dir string, hook func(*http.Request)) string {
	files := http.FileServer(http.Dir(dir))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hook(r)
		w.Header().Set("Etag", `"1"`)
		files.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSourcesAsAShellGivesThem(t *testing.T) {
	t.Parallel()
	env := withShards(t)
	env.Write("year=2020/a.txt.gz", gz(t, "y1\n"))
	env.Write("mail.tar", archivetest.Tar(t, archivetest.File("d/m.txt", "m1\nm2\n")))
	env.Write("m.yaml", []byte("version: 1\nfiles:\n  x.txt: data/a.txt.gz\n"))
	env.Write("sub/other.txt", []byte("a namesake of data/sub\n"))
	env.Setenv("URL", serveFolder(t, env.Path("data"), func(*http.Request) {}))
	for script, want := range map[string]string{
		"dsfs count data/*.txt.*":                                                     "3 data/a.txt\n1 data/b.txt\n4 total\n",
		"cd data; dsfs count sub b.* a.*":                                             "1 sub/c.txt\n1 b.txt\n3 a.txt\n5 total\n",
		"dsfs count */a.txt.gz":                                                       "3 data/a.txt\n1 year_2020/a.txt\n4 total\n",
		"cd sub; dsfs cat ../data/{b*,a*}":                                            "b1\nb2\na1\na2\na3\n",
		"dsfs cat $PWD/data/{sub/c.txt,b*}":                                           "c1\nb1\nb2",
		"dsfs cat $URL/{sub/c.txt,b.txt.zst}":                                         "c1\nb1\nb2",
		"dsfs index data/*.txt.* | cut -d, -f1":                                       "2 files indexed\n",
		"dsfs count data/sub data/sub/c.txt":                                          "1 1/data/sub/c.txt\n1 2/data/sub/c.txt\n2 total\n",
		"dsfs count --mirror gs://a/=sub/ --mirror gs://b/=data/sub/ gs://a/ gs://b/": "1 1/other.txt\n1 2/c.txt\n2 total\n",
		"dsfs cat data sub":                                                           "c1\n",
		"cd data; dsfs count . sub":                                                   "1 sub/c.txt\n",
		"dsfs cat data/@lines=1/a.txt":                                                "a1\n",
		"dsfs cat ./data/@lines_2/{a,b}.txt":                                          "a2\nb2",
		"dsfs cat 'data/@lines=1/*.txt'":                                              "a1\nb1\n",
		"dsfs cat data/b.txt":                                                         "b1\nb2",
		"dsfs cat data/a.txt.gz/@lines=3":                                             "a3\n",
		"dsfs cat mail.tar/d/@lines=2/m.txt":                                          "m2\n",
		"dsfs cat m.yaml/@lines=2/x.txt":                                              "a2\n",
		"dsfs cat $URL/a.txt.gz/@lines=2":                                             "a2\n",
		"dsfs cat $URL/ @lines=1":                                                     "a1\nb1\nc1\n",
		`dsfs count "$URL/**/*.txt"`:                                                  "1 sub/c.txt\n",
		"dsfs cat --mirror gs://b/=data/ gs://b/sub/@lines=1/c.txt":                   "c1\n",
	} {
		if got := env.TryShell(script); got.Stdout != want {
			t.Errorf("%s: got %+v, want %q", script, got, want)
		}
	}
	mentions(t, env.Fail("cat", "data/absent.txt"), "data/absent.txt")
	mentions(t, env.TryShell("dsfs cat $URL/sub").Stderr, "end its name with a slash")
}

func TestADatasetByItsPathOrItsPage(t *testing.T) {
	t.Parallel()
	env := dsfstest.New(t)
	env.Write("hub/sample/10BT/a.parquet", []byte("PAR1 stored bytes PAR1"))
	mirror := "--mirror=hf://datasets/HuggingFaceFW/fineweb/=" + env.Path("hub") + "/"
	for _, source := range []string{"fineweb/sample", "https://huggingface.co/datasets/HuggingFaceFW/fineweb/tree/main/sample"} {
		equal(t, env.Run("cat", mirror, source), "PAR1 stored bytes PAR1")
	}
}

func TestDescribeRefusesAWebPage(t *testing.T) {
	t.Parallel()
	env := dsfstest.New(t)
	env.Write("site/page", []byte("<!doctype html>\n<html><body>Files</body></html>\n"))
	mentions(t, env.Fail("describe", serveFolder(t, env.Path("site"), func(*http.Request) {})+"/page"), "web page")
}

func TestHelpNamesEveryView(t *testing.T) {
	t.Parallel()
	env := withShards(t)
	help := env.Run("help", "views")
	// The parser lists the views that it knows when it meets another.
	known := regexp.MustCompile(`@[a-z]+`).FindAllString(strings.ReplaceAll(env.Fail("cat", "data", "@nonsense"), "@nonsense", ""), -1)
	if len(known) < 14 {
		t.Fatalf("the parser names only %q", known)
	}
	for _, view := range known {
		mentions(t, help, "\n  "+view)
	}
	for _, example := range regexp.MustCompile(`(?m)^  (@[^\s/]+)`).FindAllStringSubmatch(help, -1) {
		view := strings.Replace(example[1], "HEX", strings.Repeat("0", 32), 1)
		said := env.Try("ls", "data", view).Stderr
		if strings.Contains(said, "(write @") || strings.Contains(said, "nor one of the views") {
			t.Errorf("the example %s is refused: %s", view, said)
		}
	}
}

func TestCatShowsProgressOnlyWhileItWaits(t *testing.T) {
	t.Parallel()
	script := testenv.Program(t, "script")
	env := withShards(t)
	env.Setenv("TERM", "xterm")
	onTerminal := func(command string) string {
		return script + ` -qfc "stty cols 100 rows 24; ` + command + `" screen < /dev/null > /dev/null; cat screen`
	}
	// The server answers once the bars are on the screen.
	url := serveFolder(t, env.Path("data"), func(r *http.Request) {
		for r.Context().Err() == nil && env.TryShell("sleep 0.1; grep -q fetched screen").Code != 0 {
			continue
		}
	})
	mentions(t, env.Shell(onTerminal("dsfs cat "+url+"/a.txt.gz")), "0 B fetched", "a1\r\na2\r\na3\r\n")
}

func TestStatusNamesADeadMount(t *testing.T) {
	t.Parallel()
	env := withShards(t)
	m := env.Mount("./data")
	mentions(t, env.Run("status", m.Dir), "call-site rule")
	m.Kill()
	mentions(t, env.Run("status"), m.Dir+"  (dead)", "`dsfs mount`")
	mentions(t, env.Fail("status", m.Path("a.txt")), "dsfs unmount "+m.Dir)
	env.Run("unmount", m.Dir)
	if strings.Contains(env.Run("status"), m.Dir) {
		t.Error("the mount is still shown")
	}
}

func TestListingsOfServe(t *testing.T) {
	t.Parallel()
	curl := testenv.Program(t, "curl")
	env := withShards(t)
	env.Write("data/sub/cold.txt.zst", zst(t, noise(1, 50_000)))
	got := env.Run("serve", "./data", "--", "bash", "-c", curl+` -s "$DSFS_URL"/sub/; dsfs count "${DSFS_URL%/}/" sub/c.txt`)
	mentions(t, got, `<a href="../">`, ` 3  <a href="c.txt">`, ` -  <a href="cold.txt">`, "1 sub/c.txt\n")
}
