package datasets

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dsfs/internal/testkit/dsfstest"
)

// TestManual runs the examples in docs/datasets.md. A yaml block is saved under
// the name in its first line, and a console block must print what it shows.
func TestManual(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(dsfstest.Root(t), "docs", "datasets.md"))
	if err != nil {
		t.Fatal(err)
	}
	env := dsfstest.New(t)
	var manifests []string
	for _, block := range regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$").FindAllStringSubmatch(string(page), -1) {
		if language, text := block[1], block[2]; language == "yaml" {
			name := strings.Fields(text)[1]
			env.Write(name, []byte(text))
			manifests = append(manifests, name+"="+name)
		} else {
			for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, want, _ := strings.Cut(strings.TrimSuffix(step, "\n")+"\n", "\n")
				if got := env.Shell("set -o pipefail; " + command); got != want {
					t.Errorf("$ %s\n%sbut the page shows\n%s", command, got, want)
				}
			}
		}
	}
	if len(manifests) < 9 {
		t.Fatalf("found only %q", manifests)
	}

	t.Run("mounted", func(t *testing.T) {
		host := newHost(t)
		host.Set(components+"EuroParliamentProceedings_1996_2011.jsonl.zst", zstdOf(`{"text":"parliament"}`))
		host.Set(components+"FreeLaw_Opinions.jsonl.zst", zstdOf(`{"text":"court"}`+"\n"))
		flags := append(host.mirrors(), "--allow-commands")
		mounter := dsfstest.New(t)
		mounter.Dir = env.Dir
		mount := mounter.Mount(append(manifests, flags...)...)
		if got := string(mount.Read("joined.yaml/europarl+free_law.jsonl")); got != `{"text":"parliament"}`+"\n"+`{"text":"court"}`+"\n" {
			t.Errorf("the two subsets joined are %q", got)
		}
		err := fs.WalkDir(os.DirFS(mount.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			manifest, below, _ := strings.Cut(path, "/")
			if got, want := string(mount.Read(path)), env.Run(append([]string{"cat", manifest, below}, flags...)...); got != want || got == "" {
				t.Errorf("%s is %q when mounted, and %q from cat", path, got, want)
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})
}
