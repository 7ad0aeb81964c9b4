package archive_test

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	. "dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/enginetest"
)

func deflated(plain string) string {
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write([]byte(plain))
	_ = w.Close()
	return out.String()
}

func TestAppendedTars(t *testing.T) {
	first, second, gap := Tar(t, File("a", "old"), File("b", "2")), Tar(t, File("a", "new"), File("c", "3")), make([]byte, 40<<10)
	for name, data := range map[string][]byte{
		"a.tar":      slices.Concat(first, gap, Tar(t), second),
		"a.tar.zst":  slices.Concat(Zstd(t, first), Zstd(t, second)),
		"signed.tar": slices.Concat(first, second, []byte("-----BEGIN SIGNATURE-----\n")),
	} {
		checkTree(t, put(enginetest.New(t), name, data), map[string]string{"a": "new", "b": "2", "c": "3"})
	}
	for name, data := range map[string][]byte{
		"cut-header.tar": slices.Concat(first, second[:200]),
		"cut-member.tar": slices.Concat(first, second[:513]),
		"hole.tar":       slices.Concat(first, codectest.Text(1, 1024)[:1024], second),
	} {
		if got, err := snapshot(t.Context(), put(enginetest.New(t), name, data)); !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestAnArchivesNameLies(t *testing.T) {
	text, pickle := string(codectest.Text(1, 2000)), "\x80\x02]q\x00"+string(codectest.Noise(1, 2000))
	plain, zipped := Tar(t, File("f", "1")), Zip(t, zip.Deflate, File("f", "1"))
	for name, c := range map[string]struct {
		stored     []byte
		path, want string
	}{
		"twice.tar.gz": {Gzip(t, Gzip(t, plain)), "f", "1"},
		"plain.tar.gz": {plain, "f", "1"},
		"a.tar.zz":     {[]byte(deflated(string(plain))), "f", "1"},
		"old.pth.tar":  {[]byte(pickle), "old.pth", pickle},
		"new.pth.tar":  {zipped, "new.pth", string(zipped)},
		"a.txt.tgz":    {Gzip(t, text), "a.txt", text},
		"a.csv.zip":    {Gzip(t, text), "a.csv", text},
		"zip.tar":      {zipped, "zip/f", "1"},
		"tar.zip":      {Gzip(t, plain), "tar/f", "1"},
	} {
		checkTree(t, put(enginetest.New(t), name, c.stored), map[string]string{c.path: c.want})
	}
}

func TestPointersAndPagesAmongMembers(t *testing.T) {
	const page = "<!doctype html><p>saved on purpose"
	lfs := fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 12345\n", 1)
	for name, data := range formats(t, File("t.csv", lfs), File("page.json", page)) {
		dir := put(enginetest.New(t), name, data)
		if _, err := read(t.Context(), dir, "t.csv"); err == nil || !strings.Contains(err.Error(), "Git LFS") {
			t.Errorf("%s: %v", name, err)
		}
		if got, err := read(t.Context(), dir, "page.json"); got != page {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestRareSuffixesAndStoredMembers(t *testing.T) {
	one, two, inner := deflated("1"), string(Gzip(t, "2")), string(Tar(t, File("f", "3")))
	members := []Member{File("d/a.zlib", one), File("d/b.gz", two), File("d/b.zlib", one), File("d/b-", "-"), File("in.tar", inner), Symlink("s", "d/b.gz")}
	for name, data := range formats(t, members...) {
		dir := put(enginetest.New(t), name, data)
		checkTree(t, dir, map[string]string{"d/a": "1", "d/b": "2", "d/b~zlib": "1", "d/b-": "-", "in/f": "3", "s": "-> d/b"})
		if got, err := read(t.Context(), dir, "d/a.zlib"); got != one {
			t.Errorf("%s: under its stored name: %q, %v", name, got, err)
		}
		checkTree(t, dir.Raw(), map[string]string{"d/a.zlib": one, "d/b.gz": two, "d/b.zlib": one, "d/b-": "-", "in.tar": inner, "s": "-> d/b.gz"})
	}
}

func TestInputsReachTheTable(t *testing.T) {
	rig := enginetest.New(t)
	dir := put(rig, "a.tgz", Gzip(t, Tar(t, File("f", "1"))))
	entry, err := dir.Lookup(t.Context(), "f")
	if err != nil {
		t.Fatal(err)
	}
	file, err := entry.Open(t.Context(), tree.Wait)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"members", "gzip"} {
		if !slices.ContainsFunc(slices.Collect(tree.Closure(file)), func(b tree.Bytes) bool { return b.Info().Codec == want }) {
			t.Errorf("a member does not lead to the %s file", want)
		}
	}
}
