package dataset

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

func (w *world) manifest(url string, files ...string) {
	w.put(url, "version: 1\nfiles:\n  "+strings.Join(files, "\n  "))
}

func TestManifests(t *testing.T) {
	w := newWorld(t)
	w.fill(`m/2.gz two  m/10.gz ten  m/d/b B  m/d/a A  m/d/.c C  gs://b/m/0/x.gz zero  gs://b/m/1/x.gz one`)
	w.put("m/a.tar", tarOf("f", "member"))
	w.put("https://the-eye.eu/public/AI/pile_preliminary_components/github.tar", tarOf("f", "code"))
	for files, want := range map[string]string{
		"x: 2.gz;y/z: 10.gz":                     "x=two y/z=ten",
		".: d;d: 'gs://b/m/{0..1}/x.gz'":         ".c=C a=A b=B d/0/x=zero d/1/x=one",
		".: a.tar;t: a.tar":                      "f=member t/f=member",
		"s{n=2,10}/x: '{n}.gz';s2/y: d/a;s: d/b": "s=B s10/x=ten s2/x=two s2/y=A",
		"x: {concat: ['{2,10}.gz', d/]}":         "x=two|ten|A|B",
		"x: {concat: [catalog:pile/github/train.jsonl, {concat_members: a.tar}]}": "x=code|member",
	} {
		w.manifest("m/data.YML", strings.Split(files, ";")...)
		w.expect("m/data.YML", want)
	}
	for files, want := range map[string]string{
		"x: 2.gz;x/y: 2.gz":              "data.yaml:3 and " + w.abs("m/data.yaml") + ":4 both claim x;",
		"x2: 2.gz;x{n=2,10}: '{n}.gz'":   "both claim x2;",
		"x{n=2,2}: '{n}.gz'":             `data.yaml:3: the path spells "x2" twice`,
		".: 2.gz":                        "data.yaml:3: only a folder can be at the top",
		"x: {csv: d}":                    "data.yaml:3: one file is needed",
		"x: {concat: a.tar}":             "use `concat_members`",
		"x: catalog:pile/absent":         "data.yaml:3: \"pile/absent\" is not among",
		"x: catalog:pile/github/files/f": "is not among",
		"x: catalog:piles":               "not in a built-in dataset",
		"x: {command: [echo]}":           "--allow-commands",
	} {
		w.manifest("m/data.yaml", strings.Split(files, ";")...)
		w.refuse("m/data.yaml", want)
	}

	w.manifest("gs://b/m/data.yaml", "'{n=0..1}': '{n}/x.gz'")
	w.build("gs://b/m/data.yaml")
	w.expect("n=gs://b/m/data.yaml", "n/0=zero n/1=one")
	w.manifest("gs://b/m/local.yaml", "x: "+w.abs("m/2.gz"))
	w.refuse("gs://b/m/local.yaml", "local.yaml:3: a remote manifest or URL list cannot name local files")

	w.options.AllowCommands = true
	w.manifest("m/data.yaml", "'{n=a,b}': {command: [cat, 'd/{n}']}")
	w.expect("m/data.yaml", "a=A b=B")
}

func TestACatalogPathMakesNoRequest(t *testing.T) {
	w := newWorld(t)
	w.manifest("data.yaml", "x: catalog:dolma/books")
	if w.refuse("data.yaml", "is not among"); w.Objects.Requests() > 0 {
		t.Errorf("%d requests", w.Objects.Requests())
	}
}

func (w *world) abs(path string) string {
	path, err := filepath.Abs(path)
	if err != nil {
		w.t.Fatal(err)
	}
	return path
}

func TestUnlisted(t *testing.T) {
	w := newWorld(t)
	w.fill("d/a A")
	w.manifest("data.yaml", "x: d/a", "file: {url: d/a, unlisted: true}", "dir: {url: d/, unlisted: true}", "t{n=a}: {url: 'd/{n}', unlisted: true}")
	w.expect("data.yaml", "x=A")
	for _, path := range []string{"file", "dir/a", "ta"} {
		entry, err := w.lookup(w.build("data.yaml"), path)
		if err != nil {
			t.Fatal(path, err)
		}
		if got, err := w.content(entry); got != "A" {
			t.Errorf("%s holds %q, %v", path, got, err)
		}
	}
}

func TestURLLists(t *testing.T) {
	w := newWorld(t)
	w.fill("https://h/v1/b/1.gz?s=1 B  https://h/v1/a/x%20y.gz A  https://h/v1/a.gz a  https://user:secret@other/z Z  local L")
	w.put("https://h/lists/paths.gz", "v1/b/1.gz?s=1\r\nv1/a/x%20y.gz\r\nv1/a.gz\r\n")
	w.manifest("data.yaml", "d: &list {list: 'https://h/lists/paths.gz', base: 'https://h'}", "all: {concat: *list}")
	entry, err := w.lookup(w.build("data.yaml"), "all")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := entry.Open(t.Context(), tree.MetadataOnly); !errors.Is(err, fault.ErrWouldWait) || w.Objects.Requests() > 0 {
		t.Errorf("opening with metadata only gives %v, after %d requests", err, w.Objects.Requests())
	}
	w.expect("data.yaml", "all=B|A|a d/a/x y=A d/a~gz=a d/b/1=B")

	w.put("urls.txt", "https://user:secret@other/z\nhttps://h/v1/a.gz\nhttps://h/v1/a.gz\n")
	w.manifest("data.yaml", ".: {list: urls.txt}")
	w.expect("data.yaml", "h/v1/a=a other/z=Z")

	for name, c := range map[string]struct{ list, base, want string }{
		"twice":    {"https://h/x?1\nhttps://h/x?2", ".", "two different URLs both claim h/x"},
		"empty":    {"# none", ".", "the list has no URLs"},
		"absolute": {w.abs("local"), "https://h/", "line 1: a remote manifest or URL list cannot name local files"},
		"relative": {"local", ".", "cannot name local files"},
	} {
		w.put("https://h/"+name, c.list)
		w.manifest("data.yaml", ".: {list: 'https://h/"+name+"', base: '"+c.base+"'}")
		w.refuse("data.yaml", c.want)
	}
}

func TestAListedLoginIsNoPartOfAName(t *testing.T) {
	for url, want := range map[string]string{
		"https://user:se cret@h/a@b/x?sig=1": "h/a@b/x",
		"s3://KEY:SEC/RET@b/x":               "b/x",
		"gs://b/https://me@h/x?id=1":         "b/https://me@h/x?id=1",
		"s3://tenant:b/x":                    "tenant:b/x",
		"hf://datasets/o/n@rev/x":            "datasets/o/n@rev/x",
	} {
		if got := pathOf(url); got != want {
			t.Errorf("%s gives %q, want %q", url, got, want)
		}
	}
}

func TestManifestNamesAnIndexStore(t *testing.T) {
	w := newWorld(t)
	w.put("gs://b/x.gz", strings.Repeat("line\n", 300_000))
	w.put("gs://b/data.yaml", "version: 1\nindex_store: indexes\nfiles: {x: x.gz}")
	open := func() tree.File {
		entry, err := w.lookup(w.build("gs://b/data.yaml"), "x")
		if err != nil {
			t.Fatal(err)
		}
		file, err := entry.Open(t.Context(), tree.Wait)
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	w.Options.IndexStore = "gs://b/indexes/"
	w.Restart()
	w.KeepFacts()
	if err := errors.Join(w.Index(t.Context(), open()), w.Summarize(t.Context())); err != nil {
		t.Fatal(err)
	}
	w.Options.IndexStore, w.Options.CacheDir = "", t.TempDir()
	w.Restart()
	before := w.Objects.Fetched()
	if lines, err := tree.Lines(t.Context(), open()); lines != 300_000 || w.Objects.Fetched()-before > 100_000 {
		t.Errorf("%d lines, after fetching %d bytes: %v", lines, w.Objects.Fetched()-before, err)
	}
}
