package dataset

import (
	"bytes"
	"compress/zlib"
	"context"
	"io"
	"iter"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/store"
	"dsfs/internal/testkit/archivetest"
)

func TestAsAndParts(t *testing.T) {
	w := newWorld(t)
	packed := string(archivetest.Gzip(t, tarOf("f", "member")))
	w.put("https://h/content", packed)
	w.put("gs://b/d.tgz.8", packed[:20])
	w.put("gs://b/d.tgz.9", "")
	w.put("gs://b/d.tgz.10", packed[20:])
	w.fill("gs://b/d.tgz.md5 sum  t.aa one  t.ab two  gap.00 a  gap.02 c")
	w.fill("m9of10 nine  m10of10 ten  mid0.txt a  mid2.txt c  ok.az a  ok.ba b  carry.ay a  carry.ba c  ok89 a  ok9000 b  wide.88 a  wide.9000 c")
	w.fill("ex.aa.txt a  ex.ab.txt b  ex.ad.txt d  hex09 9  hex0a a  hex0b b  hex0c c  hex0d d  hex0e e  hex0f f  hex10 0")
	for files, want := range map[string]string{
		"d: {url: 'https://h/content', as: d.tar.gz}":          "d/f=member",
		"d: {concat_members: 'https://h/content', as: d.tgz}":  "d=member",
		"d: {parts: 'gs://b/d.tgz.*'}":                         "d/f=member",
		"d: {concat_members: {parts: 'gs://b/d.tgz.{8..10}'}}": "d=member",
		"t: {parts: 't.*'};u: {parts: [t.ab, t.aa]}":           "t=onetwo u=twoone",
		"m: {parts: 'm*of10'}":                                 "m=nineten",
		"a: {parts: 'ok.*'};b: {parts: 'ok[89]*'}":             "a=ab b=ab",
		"e: {parts: 'ex.a[ab].txt'};h: {parts: 'hex*'}":        "e=ab h=9abcdef0",
	} {
		w.manifest("data.yaml", strings.Split(files, ";")...)
		w.expect("data.yaml", want)
	}
	for files, want := range map[string]string{
		"d: {parts: 'gap.*'}":               "a volume is missing",
		"d: {parts: 'gs://b/d.tgz.{8..9}'}": "cut short",
		"d: {parts: 'mid*.txt'}":            "a volume is missing",
		"d: {parts: 'carry.*'}":             "a volume is missing",
		"d: {parts: 'wide.*'}":              "a volume is missing",
		"d: {parts: 'ex.*'}":                "a volume is missing",
		"d: {parts: 'hex0[9b]'}":            "a volume is missing",
		"d: {parts: 'hex[01][e0]'}":         "a volume is missing",
		"d: {parts: 'none.*'}":              "nothing here matches",
	} {
		w.manifest("data.yaml", files)
		w.refuse("data.yaml", want)
	}
}

func TestVolumesAreListedAgainOnceOneChanges(t *testing.T) {
	for _, volumes := range []string{"gs://b/t.0 n  gs://b/t.1 e  gs://b/t.2 w", "gs://b/t.0 new"} {
		w := newWorld(t)
		w.fill("gs://b/t.0 old  gs://b/t.1 text")
		w.manifest("data.yaml", "t: {parts: 'gs://b/t.*'}")
		entry, err := w.lookup(w.build("data.yaml"), "t")
		if err == nil {
			_, err = entry.Open(t.Context(), tree.Wait)
		}
		if err != nil {
			t.Fatal(err)
		}
		w.Objects.Delete("gs://b/t.1")
		w.fill(volumes)
		got, err := w.content(entry)
		for tries := 0; err != nil && tries < 3; tries++ {
			got, err = w.content(entry)
		}
		if got != "new" || err != nil {
			t.Errorf("%s gives %q, %v", volumes, got, err)
		}
	}
}

func TestCachedVolumesAreNotJoinedToNewOnes(t *testing.T) {
	for _, version := range []struct{ before, after string }{{"old", "new"}, {"old", ""}, {"", ""}} {
		w := newWorld(t)
		w.fill("gs://b/other.0 other")
		w.Objects.SetVersion("gs://b/t.0", []byte("old"), version.before)
		w.Objects.SetVersion("gs://b/t.1", []byte("text"), version.before)
		w.manifest("data.yaml", "t: {parts: 'gs://b/t.{0,1}'}", "other: {parts: 'gs://b/other.*'}")
		root := w.build("data.yaml")
		open := func(name string, effort tree.Effort) tree.File {
			entry, _ := w.lookup(root, name)
			file, err := entry.Open(t.Context(), effort)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			return file
		}
		read := func(n int64) (string, error) {
			got, err := io.ReadAll(tree.NewReader(t.Context(), open("t", tree.Wait), 0, n))
			return string(got), err
		}
		open("other", tree.Wait)
		first, err := w.Object(t.Context(), tree.Wait, "gs://b/t.0", nil)
		if err == nil {
			_, err = first.ReadAt(t.Context(), make([]byte, 3), 0, tree.Plan{})
		}
		if open("t", tree.Wait); err != nil {
			t.Fatal(err)
		}
		w.Objects.SetVersion("gs://b/t.0", []byte("new"), version.after)
		w.Objects.SetVersion("gs://b/t.1", []byte("words"), version.after)
		if got, err := read(tree.End); err == nil {
			t.Fatalf("the change was not noticed: %q", got)
		}
		if got, err := read(tree.End); got != "newwords" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		before := w.Objects.Requests()
		open("t", tree.Instant)
		if open("other", tree.Instant); w.Objects.Requests() > before {
			t.Error("volumes that have not changed were asked for again")
		}
	}
}

// A volume may have been pinned under its own name, or for a list that was since evicted.
func TestAVolumeReadEarlierIsNotJoinedToNewOnes(t *testing.T) {
	for _, volumes := range []string{"gs://b/t.{0,1}", "gs://b/t.*"} {
		w := newWorld(t)
		w.fill("gs://b/t.0 old  gs://b/t.1 text")
		w.manifest("data.yaml", "t: {parts: '"+volumes+"'}")
		root := w.build("data.yaml")
		first, err := w.Object(t.Context(), tree.Wait, "gs://b/t.0", nil)
		if err == nil {
			_, err = first.ReadAt(t.Context(), make([]byte, 3), 0, tree.Plan{})
		}
		if err != nil {
			t.Fatal(err)
		}
		w.fill("gs://b/t.0 new  gs://b/t.1 words")
		entry, err := w.lookup(root, "t")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := w.content(entry); got != "newwords" || err != nil {
			t.Errorf("%s gives %q, %v", volumes, got, err)
		}
	}
}

func TestFilesThatShareUnversionedVolumesKeepTheirPins(t *testing.T) {
	w := newWorld(t)
	w.manifest("data.yaml", "t: {parts: 'https://h/t.{0,1}'}", "u: {parts: ['https://h/t.0', 'https://h/t.1']}")
	root := w.build("data.yaml")
	openBoth := func() {
		for _, name := range []string{"t", "u"} {
			entry, err := w.lookup(root, name)
			if err == nil {
				_, err = entry.Open(t.Context(), tree.Wait)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	w.Objects.SetVersion("https://h/t.0", []byte("one"), "")
	for _, text := range []string{"old", "longer"} {
		w.Objects.SetVersion("https://h/t.1", []byte(text), "")
		openBoth()
		entry, _ := w.lookup(root, "t")
		got, err := w.content(entry)
		if err != nil { // the read that meets the change
			got, err = w.content(entry)
		}
		openBoth()
		before := w.Objects.Requests()
		if openBoth(); w.Objects.Requests() > before || err != nil || got != "one"+text {
			t.Errorf("got %q, %v, and %d more requests", got, err, w.Objects.Requests()-before)
		}
		volume, err := w.Object(t.Context(), tree.Wait, "https://h/t.1", nil)
		if err != nil {
			t.Fatal(err)
		}
		engine.Forget(volume) // as if it were evicted
	}
}

func TestAChangedVolumeOutdatesItsUnversionedNeighbours(t *testing.T) {
	w := newWorld(t)
	w.manifest("data.yaml", "t: {parts: 'https://h/t.{0,1}'}", "u: {parts: 'https://h/t.{0..1}'}")
	root := w.build("data.yaml")
	for _, step := range [][]string{{"t", "old", "text"}, {"u", "new", "words"}} {
		name, volumes := step[0], step[1:]
		w.Objects.SetVersion("https://h/t.0", []byte(volumes[0]), "")
		w.Objects.SetVersion("https://h/t.1", []byte(volumes[1]), "")
		entry, _ := w.lookup(root, name)
		var readers sync.WaitGroup
		for range 8 {
			readers.Go(func() {
				if got, err := w.content(entry); got != volumes[0]+volumes[1] || err != nil {
					t.Errorf("%s gives %q, %v", name, got, err)
				}
			})
		}
		readers.Wait()
	}
}

func TestOpenersShareOneListingOfVolumes(t *testing.T) {
	w := newWorld(t)
	w.fill("gs://b/t.0 old  gs://b/t.1 text")
	w.manifest("data.yaml", "t: {parts: 'gs://b/t.*'}")
	entry, _ := w.lookup(w.build("data.yaml"), "t")
	ctx, interrupt := context.WithCancel(t.Context())
	var listings atomic.Int64
	proceed := make(chan struct{})
	w.stores.list = func(ctx context.Context, url string) iter.Seq2[store.Entry, error] {
		listings.Add(1)
		interrupt()
		<-proceed
		return w.Objects.List(ctx, url)
	}
	if _, err := entry.Open(ctx, tree.Wait); err == nil {
		t.Error("the interrupted open succeeded")
	}
	w.fill("gs://b/t.0 n  gs://b/t.1 e  gs://b/t.2 w")
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			if got, err := w.content(entry); got != "new" || err != nil {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	close(proceed)
	if readers.Wait(); listings.Load() != 1 {
		t.Errorf("%d listings", listings.Load())
	}
}

func TestConcatSkipsIgnoredNames(t *testing.T) {
	w := newWorld(t)
	w.fill("d/_SUCCESS done  d/.a.crc crc  d/a A  d/_temporary/b B  d/_sent S")
	w.manifest("data.yaml", "all: {concat: d/}", "glob: {concat: 'd/*'}", "named: {concat: 'd/{a,_SUCCESS}'}")
	w.expect("data.yaml", "all=S|A glob=S|A named=A|done")
}

func TestRareSuffixIsDecoded(t *testing.T) {
	w := newWorld(t)
	var packed bytes.Buffer
	out := zlib.NewWriter(&packed)
	_, _ = io.WriteString(out, "text")
	out.Close()
	w.put("d/n.deflate", packed.String())
	w.manifest("data.yaml", "n: d/n.deflate", "n.deflate: {url: d/n.deflate, unlisted: true}")
	for _, source := range []string{"d", "d/n.deflate", "data.yaml"} {
		w.expect(source, "n=text")
		root := w.build(source)
		if source != "data.yaml" { // whose path asks for the stored bytes
			if _, err := w.lookup(root, "n.deflate"); err == nil {
				t.Errorf("%s has the stored name outside @raw", source)
			}
			root = rawOf(root)
		}
		entry, err := w.lookup(root, "n.deflate")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := w.content(entry); got != packed.String() {
			t.Errorf("%s: the stored name gives %q, %v", source, got, err)
		}
	}
}

func TestRaw(t *testing.T) {
	w := newWorld(t)
	w.fill("d/x.zst 1  d/x- 2  d/s/a.tar 3  gs://b/0/x.xz 4  gs://b/1/x.xz 5  gs://b/y0.xz 6  list gs://b/0/x.xz")
	w.manifest("data.yaml",
		"one: d/x.zst", "folder: d/s/", "archive: d/s/a.tar", "derived: {concat: d/x-}", "listed: {list: list}",
		"same/p{n=0..1}: 'gs://b/{n}/x.xz'", "t/p{n=0..0}: 'gs://b/y{n}.xz'",
		"two/a: gs://b/0/x.xz", "two/b: gs://b/1/x.xz")
	for sources, want := range map[string]string{
		"d":                      "s/a.tar=3 x-=2 x.zst=1",
		"d/x.zst n=d/s gs://b/0": "n/a.tar=3 x.xz=4 x.zst=1",
		"data.yaml":              "a.tar=3 folder/a.tar=3 listed/x.xz=4 same/p0~x.xz=4 same/p1~x.xz=5 t/y0.xz=6 two/a~x.xz=4 two/b~x.xz=5 x.zst=1",
	} {
		var files []string
		raw := w.build(strings.Fields(sources)...).(tree.RawDir).Raw()
		err := w.walk(raw.(tree.RawDir).Raw(), "", func(path string, entry tree.Entry) error {
			content, err := w.content(entry)
			files = append(files, path+"="+content)
			return err
		})
		if got := strings.Join(files, " "); got != want || err != nil {
			t.Errorf("%s shows %q, %v; want %q", sources, got, err, want)
		}
	}
}

func TestView(t *testing.T) {
	w := newWorld(t)
	w.put("d/a.txt.gz", "1\n2\n")
	w.fill("d/b.txt 3  stored.zst S  x.parquet PAR1")
	for files, want := range map[string]string{
		"val: {url: d/, view: '@join/@part=2of3'}":            "val/all.txt=3",
		"p{k=0..1}: {url: d/a.txt.gz, view: '@part_{k}of2'}":  "p0=1| p1=2|",
		"x: {concat: d/, view: '@lines=2-3'}":                 "x=2|3",
		"x: {concat: [{url: d/, view: '@lines=1'}, d/b.txt]}": "x=1|3|3",
		"x: {url: stored.zst, view: '@raw'}":                  "x=S",
		"x: {url: '*.zst', view: '@raw'}":                     "x/stored.zst=S",
	} {
		w.manifest("data.yaml", files)
		w.expect("data.yaml", want)
	}
	for files, want := range map[string]string{
		"x: {url: d/, view: '@part=3of3'}": "data.yaml:3: @part=3of3",
		"x: {concat: [x.parquet]}":         "@jsonl",
		"x: {mix: [x.parquet], rows: 1}":   "@jsonl",
	} {
		w.manifest("data.yaml", files)
		w.refuse("data.yaml", want)
	}
}

func TestAnErrorPageFailsWhatIsDerivedFromItAtOnce(t *testing.T) {
	w := newWorld(t)
	w.put("https://h/t.csv", "<html>\n<body>Sign in\n")
	w.manifest("data.yaml", "x: {csv: 'https://h/t.csv'}")
	entry, err := w.lookup(w.build("data.yaml"), "x")
	if err == nil {
		_, err = entry.Open(t.Context(), tree.PerFile)
	}
	if err == nil || !strings.Contains(err.Error(), "web page") {
		t.Error(err)
	}
}
