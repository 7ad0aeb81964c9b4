package cli

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
	"dsfs/internal/testkit/webtest"
)

func TestWrongUsageSaysWhatToDo(t *testing.T) {
	env := withShards(t)
	for command, want := range map[string]string{
		"":                                     "Available Commands",
		"mont x":                               "did you mean mount",
		"cache cleer":                          "did you mean clear",
		"mount":                                "mount [SOURCE...] DIR",
		"mount ./data mnt --":                  "no command after --",
		"mount gs://bucket/a/":                 "the folder to mount on",
		"unmount a b":                          "too many arguments",
		"count ''":                             "is a shell variable unset",
		"count --cachesize 1G ./data":          "did you mean --cache-size",
		"count --cache-size lots ./data":       "512MiB",
		"count --cache-size 1,5G ./data":       "comma",
		"count --jobs 0 ./data":                "from 1 to",
		"count --outage 5 ./data":              "missing unit",
		"count --outage=-5s ./data":            "negative",
		"count --mirror nothing ./data":        "FROM=TO",
		"mount --sizes big ./data mnt":         "auto, exact or stream",
		"index --part 2of2 ./data":             "count from 0",
		"index --part auto ./data":             "SLURM_ARRAY_TASK_ID",
		"cat --pick - ./data":                  "--pick reads one file",
		"completion tcsh":                      "tcsh",
		"mount --header bad ./data mnt -- ls":  "header",
		"mount --header bad ./data background": "header",
	} {
		result := env.TryShell("dsfs " + command)
		if result.Code != 2 || result.Stdout != "" || !strings.Contains(result.Stderr, want) || !strings.Contains(result.Stderr, "--help") {
			t.Errorf("dsfs %s: %+v; want status 2 and %q", command, result, want)
		}
	}
}

func TestCommonFailuresSayWhatToDo(t *testing.T) {
	env := withShards(t)
	mentions(t, env.Fail("ls", "piel"), "pile")
	mentions(t, env.Fail("catalog", "piel"), "pile")
	mentions(t, env.Fail("cat", "./data", "a.txt.gz"), "a.txt.gz", "dsfs ls")
	mentions(t, env.Fail("cat", "./data", "*.csv"), "nothing matches", "dsfs ls")
	mentions(t, env.Fail("cat", "./data", "@lines=9-2/a.txt"), "dsfs: @lines=9-2: the range is reversed")
	mentions(t, env.Fail("cat", "--pick", "none", "./data", "a.txt"), "--pick", "none")
	mentions(t, env.TryShell("unset HOME; dsfs count ./data").Stderr, "--cache-dir")
}

func TestVariablesStandForFlags(t *testing.T) {
	env := withShards(t)
	mentions(t, env.Shell("DSFS_CACHE_SIZE=512mb DSFS_JSON=Yes DSFS_CACHE_DIR=here dsfs cache info"), `"limit":512000000`, env.Path("here"))
	mentions(t, env.Shell("DSFS_CACHE_SIZE=nonsense dsfs cache info --json --cache_size 1KiB --cache-dir=~/c"), `"limit":1024`, env.Home+"/c")
	mentions(t, env.Shell("DSFS_VERSION=1.2 DSFS_MEMORY= dsfs version"), "dsfs ")
	equal(t, env.Shell(`DSFS_MIRROR="gs://a/=./data/sub/, gs://b/=./data/" dsfs cat gs://b/a.txt.gz`), "a1\na2\na3\n")

	result := env.TryShell("DSFS_MEMORY=plenty dsfs count ./data")
	exits(t, result, 2)
	mentions(t, result.Stderr, "DSFS_MEMORY")
}

func TestCatalog(t *testing.T) {
	env := dsfstest.New(t)
	mentions(t, env.Run("catalog"), "c5 ", "pile ", "c4 ")
	manifest := env.Run("catalog", "pile")
	mentions(t, manifest, "europarl")
	mentions(t, env.Run("__complete", "mount", "pi"), "pile\t")
}

func TestNamesStayText(t *testing.T) {
	env := dsfstest.New(t)
	env.Write("data/two\nlines.txt", []byte("1\n"))
	env.Write("data/red\x1b[31m.txt.gz", []byte("\x1f\x8b"))
	result := env.Try("count", "./data")
	exits(t, result, 1)
	equal(t, result.Stdout, `1 two\nlines.txt`+"\n")
	mentions(t, result.Stderr, `red\x1b[31m.txt`)
	if strings.Contains(result.Stderr, "\x1b") {
		t.Errorf("an escape reached standard error: %q", result.Stderr)
	}
}

func TestUnescapedPasswordsAreNeverShown(t *testing.T) {
	env, proxy := dsfstest.New(t), webtest.NewFront(t, http.NotFoundHandler())
	env.Setenv("HTTP_PROXY", proxy.URL)
	env.Write("a.txt", []byte("text\n"))
	for _, password := range []string{"SECRET SECRET", "/SECRET", "SECRET/a?b", "SECRET/*", "SECRET#x", "/SECRET{a,b}", "SECRET{", "SECRET://x"} {
		for _, scheme := range []string{"http", "s3", "ftp"} {
			url := scheme + "://me:" + password + "@host.test/x.txt"
			env.Write("data.yaml", []byte("version: 1\nfiles:\n  x.txt: '"+url+"'\n"))
			for _, args := range [][]string{
				{"ls", url},
				{"cat", env.Path("data.yaml")},
				{"cat", "--mirror", "gs://b/=" + url, "gs://b/x.txt"},
				{"cat", "--index-store", url, env.Path("a.txt")},
			} {
				if result := env.Try(args...); strings.Contains(result.Stdout+result.Stderr, "SECRET") {
					t.Errorf("%q shows %s%s", args, result.Stdout, result.Stderr)
				}
			}
		}
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	env, origin := dsfstest.New(t), webtest.New(t)
	origin.Set("good.txt.gz", gz(t, "fine\n"))
	origin.Set("bad.txt.gz", []byte("\x1f\x8b"))
	origin.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
		refused := r.URL.Query().Get("X-Amz-Signature") != "SECRET" || r.Header.Get("X-Token") != "SECRET"
		if refused {
			w.WriteHeader(http.StatusForbidden)
		}
		return refused
	})
	signed := func(name string) string {
		return origin.URL + "/" + name + "?X-Amz-Credential=me@example.org/1&X-Amz-Signature=SECRET"
	}
	env.Setenv("DSFS_HEADER", origin.URL+"/=X-Token: SECRET")
	equal(t, env.Run("cat", signed("good.txt.gz")), "fine\n")

	var shown string
	for _, args := range [][]string{
		{"ls", "--json", signed("good.txt.gz")},
		{"count", signed("bad.txt.gz")},
		{"cat", signed("missing.txt.gz")},
		{signed("good.txt.gz")},
		{"mount", signed("good.txt.gz")},
		{"ls", "--header", "Authorization: Bearer SECRET", signed("good.txt.gz")},
	} {
		result := env.Try(args...)
		shown += result.Stdout + result.Stderr
	}
	mount := env.Mount(signed("bad.txt.gz"))
	exits(t, mount.TryShell("cat bad.txt"), 1)
	table, _ := os.ReadFile("/proc/self/mountinfo")
	shown += mount.Log() + string(table) + env.Run("status") + env.Run("status", "--json")
	mentions(t, shown, "bad.txt.gz")
	for line := range strings.Lines(shown) {
		if strings.Contains(line, "SECRET") {
			t.Errorf("shown: %s", line)
		}
	}
}
