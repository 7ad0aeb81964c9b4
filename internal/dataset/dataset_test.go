package dataset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/dataset/manifest"
	"dsfs/internal/engine"
	"dsfs/internal/store"
	"dsfs/internal/store/local"
	"dsfs/internal/testkit/enginetest"
)

// world is objects in memory, and real files in a working folder of its own.
type world struct {
	*enginetest.Rig
	t       *testing.T
	stores  *stores
	options Options
}

type stores struct {
	*enginetest.Memory
	list func(ctx context.Context, url string) iter.Seq2[store.Entry, error] // of objects
}

func (s *stores) Stat(ctx context.Context, url string) (store.Object, error) {
	if manifest.IsLocal(url) {
		return local.Store{}.Stat(ctx, url)
	}
	return s.Memory.Stat(ctx, url)
}

func (s *stores) List(ctx context.Context, url string) iter.Seq2[store.Entry, error] {
	if manifest.IsLocal(url) {
		return local.Store{}.List(ctx, url)
	}
	return s.list(ctx, url)
}

func (s *stores) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	if object.Local {
		return local.Store{}.Open(ctx, object, off, n)
	}
	return s.Memory.Open(ctx, object, off, n)
}

func newWorld(t *testing.T) *world {
	t.Chdir(t.TempDir())
	w := &world{t: t, stores: &stores{}}
	w.Rig = enginetest.New(t, func(o *engine.Options) { o.Store, o.Memory = w.stores, 64<<20 })
	w.stores.Memory, w.stores.list = w.Objects, w.Objects.List
	return w
}

// put stores content, compressed if the name says so.
func (w *world) put(url, content string) {
	data := []byte(content)
	if path, _ := store.CutQuery(url); strings.HasSuffix(path, ".gz") {
		var packed bytes.Buffer
		out, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		_, _ = out.Write(data)
		out.Close()
		data = packed.Bytes()
	}
	if store.Scheme(url) != "" {
		w.Objects.Set(url, data)
	} else if err := errors.Join(os.MkdirAll(filepath.Dir(url), 0o700), os.WriteFile(url, data, 0o600)); err != nil {
		w.t.Fatal(err)
	}
}

// fill takes pairs of a URL and its content.
func (w *world) fill(pairs string) {
	for fields := strings.Fields(pairs); len(fields) > 0; fields = fields[2:] {
		w.put(fields[0], fields[1])
	}
}

func tarOf(name, content string) string {
	var packed bytes.Buffer
	out := tar.NewWriter(&packed)
	_ = out.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
	_, _ = io.WriteString(out, content)
	out.Close()
	return packed.String()
}

// build also holds Build to making no request.
func (w *world) build(sources ...string) tree.Dir {
	w.t.Helper()
	before := w.Objects.Requests()
	root, err := Build(w.Engine, sources, w.options)
	if err != nil || w.Objects.Requests() != before {
		w.t.Fatalf("building %q made %d requests: %v", sources, w.Objects.Requests()-before, err)
	}
	return root
}

func (w *world) lookup(dir tree.Dir, path string) (entry tree.Entry, err error) {
	for name := range strings.SplitSeq(path, "/") {
		if entry, err = dir.Lookup(w.t.Context(), name); err != nil {
			break
		}
		dir = entry.Dir
	}
	return entry, err
}

func (w *world) content(entry tree.Entry) (string, error) {
	file, err := entry.Open(w.t.Context(), tree.Wait)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(tree.NewReader(w.t.Context(), file, 0, tree.End))
	return string(content), err
}

// walk visits every file, holding listings to their order and to Lookup.
func (w *world) walk(dir tree.Dir, prefix string, visit func(path string, entry tree.Entry) error) error {
	last := ""
	for listed, err := range dir.List(w.t.Context()) {
		if err != nil {
			return err
		}
		entry, err := dir.Lookup(w.t.Context(), listed.Name)
		if err != nil || listed.Name <= last || entry.Name != listed.Name || (entry.Dir == nil) != (listed.Dir == nil) {
			w.t.Fatalf("%q is listed after %q, and looks up as %+v, %v", listed.Name, last, entry, err)
		}
		if last = entry.Name; entry.Dir != nil {
			err = w.walk(entry.Dir, prefix+entry.Name+"/", visit)
		} else {
			err = visit(prefix+entry.Name, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// show gives PATH=CONTENT for every file of sources, which spaces separate.
func (w *world) show(sources string) (string, error) {
	root, err := Build(w.Engine, strings.Fields(sources), w.options)
	if err != nil {
		return "", err
	}
	var files []string
	err = w.walk(root, "", func(path string, entry tree.Entry) error {
		content, err := w.content(entry)
		files = append(files, path+"="+strings.ReplaceAll(content, "\n", "|"))
		return err
	})
	return strings.Join(files, " "), err
}

func (w *world) expect(sources, want string) {
	w.t.Helper()
	if got, err := w.show(sources); got != want || err != nil {
		w.t.Errorf("%s shows %q, %v; want %q", sources, got, err, want)
	}
}

func (w *world) refuse(sources, want string) {
	w.t.Helper()
	if got, err := w.show(sources); err == nil || !strings.Contains(err.Error(), want) {
		w.t.Errorf("%s shows %q, %v; want an error with %q", sources, got, err, want)
	}
}

func TestSources(t *testing.T) {
	w := newWorld(t)
	w.fill(`gs://b/a/x.jsonl 1  gs://b/a/x.jsonl.gz 2  gs://b/a/.hidden.gz 3  gs://b/a/d/y.gz 4  gs://b/a/d/e/z.gz 5  gs://b/a/f/z.gz 6
		gs://b/o/d/w 7  hf://datasets/org/name/h.gz 8
		https://h/00/x.gz?k=a=b 9  https://h/01/x.gz?k=a=b 10  https://h/a%20b0.gz 11  https://h/t/0 12  https://h/v 13
		l/x.csv.gz 14  l/year=2020/p.gz 15  l/[1].txt 16  k=v.gz 17`)
	w.put("gs://b/mail.tar.gz", tarOf("in/1.", "18"))
	const everything = ".hidden=3 d/e/z=5 d/y=4 f/z=6 x.jsonl=1 x.jsonl~gz=2"
	for sources, want := range map[string]string{
		"gs://b/a/x.jsonl.gz":              "x.jsonl=2",
		"gs://b/a/x.jsonl gs://b/o/d/w":    "w=7 x.jsonl=1",
		"gs://b/mail.tar.gz":               "mail/in/1.=18",
		"gs://b/a/":                        everything,
		"gs://b/a":                         everything,
		"hf://datasets/org/name":           "h=8",
		"gs://b/a/*.gz":                    "x.jsonl=2",
		"gs://b/a/*/z.gz":                  "f/z=6",
		"gs://b/a/**/z.gz":                 "d/e/z=5 f/z=6",
		"gs://b/a/**/**/{y,z}.gz":          "d/e/z=5 d/y=4 f/z=6",
		"gs://b/a/[d-e]*":                  "d/e/z=5 d/y=4",
		"gs://b/{a/f,o}/":                  "a/f/z=6 o/d/w=7",
		"gs://b/a/x.jsonl{,.gz,}":          "x.jsonl=1 x.jsonl~gz=2",
		"https://h/00/x.gz?k=a=b":          "x=9",
		"https://h/{00..01}/x.gz?k=a=b":    "00/x=9 01/x=10",
		"n=https://h/00/x.gz?k=a=b":        "n/x=9",
		"https://h/a%20b{0..0}.gz":         "a b0=11",
		"https://h/{t/{0..0},v}":           "t/0=12 v=13",
		"./l/x.csv.gz":                     "x.csv=14",
		"l":                                "[1].txt=16 x.csv=14 year=2020/p=15",
		"l/year=2020 k=v.gz l/[1].txt":     "[1].txt=16 k=v=17 p=15",
		"l/year=*/*.gz":                    "year=2020/p=15",
		"l/{x.csv.gz,year=2020}":           "x.csv=14 year=2020/p=15",
		"n/m=gs://b/a/f n=./l/x.csv.gz":    "n/m/z=6 n/x.csv=14",
		"gs://b/a/d/ gs://b/o/ e=gs://b/o": "d/w=7 e/d/w=7 e/z=5 y=4",
	} {
		w.expect(sources, want)
	}
	for sources, want := range map[string]string{
		"gs://b/a/d/e/z.gz gs://b/a/f/z.gz": "gs://b/a/d/e/z.gz and gs://b/a/f/z.gz both claim z;",
		"gs://b/a/d/e/ gs://b/a/f/":         "both claim z;",
		"y=gs://b/o/ gs://b/a/d/":           "both claim y;",
		"mail=gs://b/o/ gs://b/mail.tar.gz": "both claim mail;",
		"pile pile":                         "given twice",
		"piles":                             "not a built-in dataset (c4, c5,",
		"./absent":                          "./absent: no such file",
		"gs://b/absent":                     "gs://b/absent",
		"gs://b/a/*.zst":                    "nothing here matches",
		"gs://b/a/{0..1}.gz":                "gs://b/a/0.gz",
		"gs://b/a/{..,d}/x":                 "not a name",
		"https://h/{0..9999999}":            "at most 1000000 names",
		"ftp://h/x":                         "unknown scheme",
		"n=":                                "the source is empty",
		"..=l":                              "cannot be the name of a folder",
	} {
		w.refuse(sources, want)
	}
}

func TestMistakesShowNoPassword(t *testing.T) {
	for _, url := range []string{"https://me:SECRET/1@h/x", "https://me:SECRET?1@h/x", "https://me:SECRET#1@h/x", "sftp://me:SECRET@h/x"} {
		w := newWorld(t)
		w.put("urls.txt", url)
		w.manifest("data.yaml", "x: '"+url+"'")
		w.manifest("list.yaml", "x: {list: urls.txt}")
		for _, source := range []string{url, "data.yaml", "list.yaml"} {
			if _, err := w.show(source); err == nil || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("%s in %s gives %v", url, source, err)
			}
		}
	}
}

func TestClaimedPathCannotBeLookedUp(t *testing.T) {
	w := newWorld(t)
	w.fill("gs://b/a/d/x 1  gs://b/o/d/x.gz 2")
	if _, err := w.lookup(w.build("gs://b/a/", "gs://b/o/"), "d/x"); err == nil || !strings.Contains(err.Error(), "both claim d/x") {
		t.Errorf("got %v", err)
	}
}

func TestTemplatesMakeNoRequest(t *testing.T) {
	w := newWorld(t)
	counts := map[string]int{}
	root := w.build("c5", "pile", "odinsynth", "program_synthesis", "pile_uncopyrighted", "p=https://h/{0..9}/{0..9}.gz")
	err := w.walk(root, "", func(path string, entry tree.Entry) error {
		counts[path[:strings.Index(path, "/")]]++
		_, err := entry.Open(t.Context(), tree.MetadataOnly)
		if errors.Is(err, fault.ErrWouldWait) || errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return fmt.Errorf("opening %s with metadata only gives %w", path, err)
	})
	const want = "map[c5:5120 odinsynth:3 p:100 pile:42 pile_uncopyrighted:542 program_synthesis:6]"
	if err != nil || fmt.Sprint(counts) != want || w.Objects.Requests() != 0 {
		t.Errorf("%v files, %d requests, %v", counts, w.Objects.Requests(), err)
	}
}

func TestHintGoesWithErrors(t *testing.T) {
	w := newWorld(t)
	entry, err := w.lookup(w.build(), "c5/other/shard_7.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.content(entry)
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "c5_train/shard_7.jsonl") || !strings.Contains(err.Error(), "--mirror") {
		t.Errorf("got %v", err)
	}
}

func TestLocalFolders(t *testing.T) {
	w := newWorld(t)
	w.fill("l/d/x 1  l/mnt/hidden 2")
	link := func(target, name string) {
		if err := os.Symlink(target, name); err != nil {
			t.Fatal(err)
		}
	}
	link("..", "l/d/loop")
	link("../mnt", "l/d/alias")
	w.options.MountPoint = "l/mnt"
	w.expect("l", "d/x=1")
	w.refuse("l/mnt", "leads into the mount point")
	w.refuse("l/d/alias/hidden", "leads into the mount point")
	link("alias/hidden", "l/d/inside")
	w.refuse("l", "l/d/inside leads into the mount point")

	w.put("grows/a", "1")
	root := w.build("grows")
	if _, err := w.lookup(root, "b"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	w.put("grows/b", "2")
	if err := os.Chtimes("grows", time.Time{}, time.Unix(1, 0)); err != nil { // the clock may not have ticked
		t.Fatal(err)
	}
	if _, err := w.lookup(root, "b"); err != nil {
		t.Errorf("a new file gives %v", err)
	}
}
