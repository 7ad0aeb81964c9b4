package format_test

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
	. "dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/enginetest"
)

const (
	web   = "https://example.org/"
	moves = `{"move":"invalid"}` + "\n" + `{"move":"e4"}`
	page  = "\n<!DOCTYPE html>\n<html><body>Please sign in</body></html>\n"
)

var (
	text    = codectest.Text(1, 20_000)
	lfs     = fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 12345\n", 1)
	parquet = slices.Concat([]byte("PAR1\x15"), codectest.Noise(1, 5000), []byte("PAR1"))
)

func entry(rig *enginetest.Rig, url string) tree.Entry {
	return format.Entry(rig.Engine, format.Object{
		Name: url[strings.LastIndexByte(url, '/')+1:],
		Pin: func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
			return rig.Object(ctx, effort, url, nil)
		},
	}, nil)
}

func open(t *testing.T, rig *enginetest.Rig, url string) tree.File {
	t.Helper()
	file, err := entry(rig, url).Open(t.Context(), tree.Wait)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func read(t *testing.T, f tree.File) ([]byte, error) {
	return io.ReadAll(tree.NewReader(t.Context(), f, 0, tree.End))
}

func packed[W io.WriteCloser](writer func(io.Writer) W, plain []byte) []byte {
	var out bytes.Buffer
	w := writer(&out)
	_, _ = w.Write(plain)
	_ = w.Close()
	return out.Bytes()
}

func TestContentDecides(t *testing.T) {
	gzipped, latin1 := Gzip(t, text), bytes.Repeat([]byte("caf\xe9\n"), 100)
	// Zstandard frames that shrink again and end like text: each has one raw block.
	endsWithLF := bytes.Repeat([]byte("\x28\xb5\x2f\xfd\x20\x01\x09\x00\x00\n"), 3000)
	for name, c := range map[string]struct{ stored, want []byte }{
		"twice.txt.gz":     {Gzip(t, gzipped), text},
		"ends-with-lf.gz":  {Gzip(t, endsWithLF), bytes.Repeat([]byte("\n"), 3000)},
		"mixed":            {Zstd(t, Gzip(t, Zstd(t, gzipped))), text},
		"honest.gz.gz":     {Gzip(t, gzipped), gzipped},
		"plain.txt.gz":     {text, text},
		"legacy.csv.zst":   {latin1, latin1},
		"empty.gz":         {nil, nil},
		"x.parquet.gzip":   {parquet, parquet},
		"x.parquet.snappy": {parquet, parquet},
		"reads.BAM":        {gzipped, gzipped},
		"model.rds.gz":     {Gzip(t, gzipped), gzipped},
		"n.deflate":        {packed(zlib.NewWriter, text), text},
		"zlib.txt.gz":      {packed(zlib.NewWriter, text), text},
		"n.txt.br":         {packed(brotli.NewWriter, text), text},
		"gzip.txt.br":      {gzipped, text},
		"plain.txt.br":     {text, text},
		"real.html":        {[]byte(page), []byte(page)},
		"real.html.gz":     {Gzip(t, page), []byte(page)},
		"whole.txt.gz.1":   {gzipped, text},
		"backup.tar.2021":  {text, text},
		"vocabulary.csv":   {[]byte("<html>,5\n"), []byte("<html>,5\n")},
		"moves.jsonl.gz":   {[]byte(moves), []byte(moves)},
		"chat.jsonl":       {[]byte(`{"message":"hello"}`), []byte(`{"message":"hello"}`)},
		"whole.txt.gz.00":  {gzipped, text},
	} {
		rig := enginetest.New(t)
		rig.Objects.Set(web+name, c.stored)
		// Each way of asking comes first once, in a process of its own.
		size, err := tree.Size(t.Context(), open(t, rig, web+name))
		rig.Restart()
		got, readErr := read(t, open(t, rig, web+name))
		if err != nil || readErr != nil || size != int64(len(c.want)) || !bytes.Equal(got, c.want) {
			t.Errorf("%s: size %d, %v; read %d bytes, %v", name, size, err, len(got), readErr)
		}
	}
}

func TestWhatIsNotTheDataIsAnError(t *testing.T) {
	gzipped := Gzip(t, text)
	for name, c := range map[string]struct{ stored, want string }{
		"a.jsonl":        {page, "web page"},
		"no-suffix":      {"<html lang=en><head>", "web page"},
		"encoded.csv":    {string(Gzip(t, page)), "web page"},
		"a.bam":          {page, "web page"},
		"a.parquet":      {`<?xml version="1.0"?>` + "\n<Error><Code>NoSuchKey</Code></Error>", "web page"},
		"a.jsonl.zst":    {"404: Not Found", "error message"},
		"wiki.xml.bz2":   {page, "web page"},
		"wait.jsonl.gz":  {"<h1>Checking your browser</h1>", "web page"},
		"b.jsonl.gz":     {`{"detail":"Authentication required"}`, "error message"},
		"b.parquet":      {`{"message":"Bad credentials","status":"401"}`, "error message"},
		"b.jsonl":        {`{"error":"Invalid username or password."}`, "error message"},
		"signed.gz":      {"Expired: " + web + "signed.gz?sig=secret", `"Expired: ..."`},
		"b.csv":          {"404: Not Found", "error message"},
		"d.txt.gz.1":     {string(gzipped[3000:]), "`parts:`"},
		"t.csv":          {lfs, "Git LFS"},
		"crlf.json.gz":   {strings.ReplaceAll(lfs, "\n", "\r\n"), "Git LFS"},
		"a.nii.gz":       {"/annex/objects/MD5E-s1234--0123456789abcdef.nii.gz\n", "git-annex"},
		"damaged.txt.gz": {"\x1e" + string(gzipped[1:]), "no known format"},
		"zeros.txt.gz":   {strings.Repeat("\x00", 1000), "no known format"},
		"cut.txt.gz":     {"\x1f\x8b", "no known format"},
		"cut.txt.bz2":    {"BZh9", "no known format"},
		"inner.txt.gz":   {string(Gzip(t, gzipped[:3000])), "cut short"},
		"table.csv.gz":   {string(parquet), "Parquet"},
		"seven.gz":       {"7z\xbc\xaf\x27\x1c\x00\x04", "7-Zip"},
		"deep.gz":        {string(Gzip(t, Gzip(t, Gzip(t, Gzip(t, gzipped))))), "4 times over"},
		"d.txt.gz.00":    {string(gzipped[:3000]), "`parts:`"},
		"d.txt.gz.01":    {string(gzipped[3000:]), "`parts:`"},
		"d.tar.part-ab":  {string(text), "`parts:`"},
	} {
		rig := enginetest.New(t)
		rig.Objects.Set(web+name, []byte(c.stored))
		_, readErr := read(t, open(t, rig, web+name))
		_, linesErr := tree.Lines(t.Context(), open(t, rig, web+name))
		for _, err := range []error{readErr, linesErr} {
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), name) {
				t.Errorf("%s: %v, want %s", name, err, c.want)
			}
		}
	}
}

func TestAnErrorPageIsNotRemembered(t *testing.T) {
	rig := enginetest.New(t)
	rig.Objects.Set(web+"a.jsonl", []byte(page))
	if _, err := read(t, open(t, rig, web+"a.jsonl")); !errors.Is(err, fault.ErrCorrupt) {
		t.Fatal(err)
	}
	rig.Objects.Set(web+"a.jsonl", text)
	if got, err := read(t, open(t, rig, web+"a.jsonl")); err != nil || !bytes.Equal(got, text) {
		t.Errorf("%d bytes, %v", len(got), err)
	}
}

func TestCheckText(t *testing.T) {
	for name, c := range map[string]struct{ content, refusal string }{
		"stray.txt":   {"a\x00b\nc\x00\x00d\n" + string(text), ""},
		"latin1":      {strings.Repeat("\xc7a va, na\xefve \x85\n", 50), ""},
		"hive":        {strings.Repeat("1\x012\x013\x024\x03\n", 50), ""},
		"orc.txt":     {"ORC is how this text starts\n", ""},
		"empty":       {"", ""},
		"a.parquet":   {"", "@jsonl"},
		"a.7z":        {"", "its own tool"},
		"table.jsonl": {string(parquet), "Parquet"},
		"photo":       {"\xff\xd8\xff\xe0\x00\x10JFIF", "an image"},
		"tokens.bin":  {string(codectest.Noise(2, 3000)), "binary data"},
		"bundle":      {string(Tar(t, File("a", text))), "tar archive"},
		"wide.csv":    {"\xff\xfea\x00\n\x00", "UTF-16"},
	} {
		rig := enginetest.New(t)
		rig.Objects.Set("gs://b/"+name, []byte(c.content))
		err := format.CheckText(t.Context(), name, open(t, rig, "gs://b/"+name))
		if errors.Is(err, format.ErrBinary) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func uncached(o *engine.Options) { o.CacheSize = 0 }

func TestIndexedFilesNeedNoFetch(t *testing.T) {
	large := codectest.Text(2, 1200_000)
	for name, stored := range map[string][]byte{
		"a.jsonl.gz": Gzip(t, text), "small.csv": text, "large.txt": large, "unnamed": Zstd(t, large),
		"no-lf.txt.gz": Gzip(t, "a\nb"), "twice.txt.gz": Gzip(t, Gzip(t, slices.Repeat(large, 4))),
	} {
		rig := enginetest.New(t, uncached)
		rig.Objects.Set(web+name, stored)
		shown := strings.TrimSuffix(name, ".gz")
		want, err := tree.Lines(t.Context(), open(t, rig, web+name))
		if err != nil {
			t.Fatal(err)
		}
		_ = format.CheckText(t.Context(), shown, open(t, rig, web+name))
		rig.Restart()
		_, _ = rig.Object(t.Context(), tree.PerFile, web+name, nil)
		before, file := rig.Objects.Fetched(), open(t, rig, web+name)
		totals, err := file.Totals(t.Context(), tree.MetadataOnly, tree.WantAll)
		if err := errors.Join(err, format.CheckText(t.Context(), shown, file)); err != nil || totals.Lines != want || rig.Objects.Fetched() > before {
			t.Errorf("%s: %+v after fetching %d bytes, %v", name, totals, rig.Objects.Fetched()-before, err)
		}
	}
}

// The first release indexed what the engine alone makes of an object.
func TestIndexesOfTheOuterLayer(t *testing.T) {
	rig := enginetest.New(t, uncached)
	index := func(name string, stored []byte) tree.ID {
		outer := rig.File(web+name, stored)
		if _, err := tree.Lines(t.Context(), outer); err != nil {
			t.Fatal(err)
		}
		return outer.ID()
	}
	once := index("once.gz", Gzip(t, text))
	index("twice.gz", Gzip(t, Gzip(t, text)))
	index("t.csv", []byte(lfs))
	index("page.jsonl", []byte(page+strings.Repeat("<p>text</p>\n", 100_000)))
	// Zstandard frames of one raw block each shrink again, and end as text does.
	var frames []byte
	for i := range 5000 {
		frames = fmt.Appendf(frames, "\x28\xb5\x2f\xfd\x20\x64\x21\x03\x00%099d\n", i*i*i)
	}
	index("shrinks.gz", Gzip(t, frames))
	rig.Restart()
	if size, err := tree.Size(t.Context(), open(t, rig, web+"shrinks.gz")); err != nil || size != 5000*100 {
		t.Errorf("compressed twice, and like text: %d bytes, %v", size, err)
	}
	if lines, err := tree.Lines(t.Context(), open(t, rig, web+"page.jsonl")); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("a large page has %d lines, %v", lines, err)
	}
	if id := open(t, rig, web+"once.gz").ID(); id != once {
		t.Errorf("an ordinary file's ID is %v, not %v", id, once)
	}
	file := open(t, rig, web+"twice.gz")
	if size, err := tree.Size(t.Context(), file); err != nil || size != int64(len(text)) {
		t.Errorf("compressed twice: %d bytes with the ID %v, %v", size, file.ID(), err)
	}
	if totals, err := open(t, rig, web+"t.csv").Totals(t.Context(), tree.PerFile, tree.WantAll); !errors.Is(err, fault.ErrCorrupt) {
		t.Errorf("a pointer has the totals %+v, %v", totals, err)
	}
}

func TestAnIndexThatLacksTheLayoutCostsOneLook(t *testing.T) {
	rig := enginetest.New(t, uncached)
	stored := Gzip(t, codectest.Text(3, 8<<20))
	want, err := tree.Lines(t.Context(), rig.File(web+"a.jsonl.gz", stored))
	if err != nil {
		t.Fatal(err)
	}
	for _, most := range []int64{int64(len(stored)) / 2, 0} {
		rig.Restart()
		_, _ = rig.Object(t.Context(), tree.PerFile, web+"a.jsonl.gz", nil)
		before := rig.Objects.Fetched()
		lines, err := tree.Lines(t.Context(), open(t, rig, web+"a.jsonl.gz"))
		if fetched := rig.Objects.Fetched() - before; err != nil || lines != want || fetched > most {
			t.Errorf("%d lines after fetching %d bytes, %v", lines, fetched, err)
		}
	}
}

func TestIdentityDoesNotDependOnWhatIsCached(t *testing.T) {
	rig := enginetest.New(t)
	rig.Objects.Set(web+"twice.txt.gz", Gzip(t, Gzip(t, text)))
	cold := open(t, rig, web+"twice.txt.gz")
	want := cold.ID()
	if _, err := tree.Lines(t.Context(), cold); err != nil {
		t.Fatal(err)
	}
	for _, indexed := range []tree.File{cold, open(t, rig, web+"twice.txt.gz")} {
		if got := indexed.ID(); got != want {
			t.Errorf("the ID %v became %v", want, got)
		}
	}
}

// FuzzContent shows any bytes under a name. They give a typed error or a file that
// is as long as its size, and a name with no codec never changes text.
func FuzzContent(f *testing.F) {
	names := []string{"a.jsonl", "a.txt.gz", "a.txt.br", "a.zlib", "a.lzma", "a.snappy", "a.csv.gz.01", "a.parquet"}
	short := text[:200]
	for i, stored := range [][]byte{
		[]byte(page), Gzip(f, Zstd(f, short)), packed(brotli.NewWriter, short), packed(zlib.NewWriter, short),
		[]byte("\x5d\x00\x00\x01\x00\xff\xff\xff\xff\xff\xff\xff\xff\x00\x83\xff\xfb\xff\xff\xc0\x00\x00\x00"),
		packed(snappy.NewBufferedWriter, short), []byte(lfs), []byte("PAR1\x15PAR1"),
	} {
		f.Add(uint8(i), stored)
	}
	f.Add(uint8(0), []byte(`{"error":{"code":403,"message":"denied"}}`))
	f.Fuzz(func(t *testing.T, choice uint8, stored []byte) {
		const limit = 1 << 20
		rig, url := enginetest.New(t), web+names[int(choice)%len(names)]
		rig.Objects.Set(url, stored)
		var got []byte
		file, err := entry(rig, url).Open(t.Context(), tree.Wait)
		if err == nil {
			got, err = io.ReadAll(tree.NewReader(t.Context(), file, 0, limit))
		}
		if errors.Is(err, fault.ErrCorrupt) || errors.Is(err, fault.ErrUnsupported) || errors.Is(err, fault.ErrLimit) || len(got) == limit {
			return
		} else if err != nil {
			t.Fatalf("%s: untyped error %v", url, err)
		}
		if size, err := tree.Size(t.Context(), file); err != nil || size != int64(len(got)) {
			t.Errorf("%s: read %d bytes, but the size is %d, %v", url, len(got), size, err)
		}
		if url == web+"a.jsonl" && bytes.HasPrefix(stored, []byte("{")) && !bytes.Equal(got, stored) {
			t.Errorf("%s: read %q", url, got)
		}
	})
}
