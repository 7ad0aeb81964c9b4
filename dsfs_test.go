package dsfs_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"dsfs"
	"dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/codectest"
	"dsfs/internal/testkit/webtest"
)

func gz(plain string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(plain))
	_ = w.Close()
	return out.Bytes()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func open(t *testing.T, sources ...string) *dsfs.Tree {
	t.Helper()
	tree, err := dsfs.Open(t.Context(), dsfs.Options{CacheDir: t.TempDir()}, sources...)
	check(t, err)
	t.Cleanup(func() { check(t, tree.Close()) })
	return tree
}

func openFile(t *testing.T, tree *dsfs.Tree, name string) *dsfs.File {
	t.Helper()
	file, err := tree.OpenContext(t.Context(), name)
	check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func TestAgainstTheStandardCheckers(t *testing.T) {
	const text = "one\ntwo\nthree\nfour"
	dir := t.TempDir()
	check(t, os.CopyFS(dir, fstest.MapFS{
		"a.txt.gz":      {Data: gz(text)},
		"empty.gz":      {Data: gz("")},
		"sub/b.txt.zst": {Data: archivetest.Zstd(t, text)},
		"sub/名 前":       {Data: []byte(text)},
		"mail.tar":      {Data: archivetest.Tar(t, archivetest.File("in/1", text), archivetest.Symlink("latest", "in/1"))},
	}))
	tree := open(t, dir)
	check(t, fstest.TestFS(tree, "a.txt", "empty", "sub/b.txt", "sub/名 前", "mail/in/1", "mail/latest"))
	view, err := fs.Sub(tree, "sub/@lines=2-3")
	check(t, err)
	check(t, fstest.TestFS(view, "b.txt"))
	for name, want := range map[string]string{"a.txt": text, "mail/latest": text, "@lines=2-3/sub/b.txt": "two\nthree\n"} {
		check(t, iotest.TestReader(openFile(t, tree, name), []byte(want)))
	}
	for name, want := range map[string]error{"none": fs.ErrNotExist, "@lines=x/a.txt": fs.ErrNotExist, "../a.txt": fs.ErrInvalid} {
		_, err := tree.Open(name)
		failsWith(t, name, err, want)
	}
}

// large is too big to be decoded whole without being asked.
var (
	large  = codectest.Text(1, 12<<20)
	stored = zstd.EncodeTo(nil, large)
)

func TestAColdFileStreamsAndNeverHasAFalseSize(t *testing.T) {
	url := webtest.New(t).Set("a.zst", stored)
	for name, sizeOf := range map[string]func(*dsfs.File) (int64, error){
		"seek": func(f *dsfs.File) (int64, error) { return f.Seek(0, io.SeekEnd) },
		"stat": func(f *dsfs.File) (int64, error) {
			info, err := f.Stat()
			check(t, err)
			return info.Size(), nil
		},
	} {
		file, head := openFile(t, open(t, url), "a"), make([]byte, 100)
		_, err := io.ReadFull(file, head)
		check(t, err)
		if about, err := file.Describe(); err != nil || about.Size != -1 || !bytes.Equal(head, large[:100]) {
			t.Errorf("after a first read: %+v, %v, %q", about, err, head)
		}
		if size, err := sizeOf(file); err != nil || size != int64(len(large)) {
			t.Errorf("%s gave %d, %v", name, size, err)
		}
	}
}

func TestDamageIsAnErrorUntilItIsMended(t *testing.T) {
	origin := webtest.New(t)
	tree := open(t, origin.Set("a.zst", stored[:len(stored)-100]))
	_, err := tree.ReadFile("a")
	failsWith(t, "read", err, dsfs.ErrCorrupt)
	_, err = fs.Stat(tree, "a")
	failsWith(t, "stat", err, dsfs.ErrCorrupt)
	origin.Set("a.zst", stored)
	if got, err := tree.ReadFile("a"); err != nil || !bytes.Equal(got, large) {
		t.Errorf("once mended: %d bytes, %v", len(got), err)
	}
}

// stalling serves small shards, but answers no request for one of them.
func stalling(t *testing.T, name string) (url string, asked <-chan struct{}) {
	origin, requests := webtest.New(t), make(chan struct{}, 100)
	for i := range 3 {
		origin.Set(fmt.Sprint(i, ".gz"), gz("text\n"))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/"+name {
			origin.ServeHTTP(w, r)
			return
		}
		requests <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	return server.URL + "/{0..2}.gz", requests
}

func TestTheNextFilesAreReadAhead(t *testing.T) {
	url, asked := stalling(t, "2.gz")
	_, err := open(t, url).ReadFile("0")
	check(t, err)
	<-asked
}

func TestWaitsEnd(t *testing.T) {
	for _, want := range []error{fs.ErrClosed, context.Canceled} {
		url, asked := stalling(t, "0.gz")
		ctx, cancel := context.WithCancel(t.Context())
		tree, err := dsfs.Open(ctx, dsfs.Options{CacheDir: t.TempDir()}, url)
		check(t, err)
		other := openFile(t, tree, "1")
		go func() {
			if <-asked; want == fs.ErrClosed {
				_ = tree.Close()
			}
			cancel()
		}()
		_, err = tree.ReadFile("0")
		failsWith(t, "the waiting call", err, want)
		_, err = other.Read(make([]byte, 1))
		failsWith(t, "a later call", err, want)
		check(t, tree.Close())
	}
}

func TestZeroOptionsUseTheCommandsCacheAndLeaveTheRuntimeAlone(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	settings := func() [2]int64 { return [2]int64{int64(runtime.GOMAXPROCS(0)), debug.SetMemoryLimit(-1)} }
	before, url := settings(), webtest.New(t).Set("a.zst", stored)
	tree, err := dsfs.Open(t.Context(), dsfs.Options{}, url)
	check(t, err)
	_, err = fs.Stat(tree, "a")
	check(t, errors.Join(err, tree.Close()))
	if after := settings(); after != before {
		t.Errorf("the runtime went from %v to %v", before, after)
	}
	base, err := os.UserCacheDir()
	check(t, err)
	again, err := dsfs.Open(t.Context(), dsfs.Options{CacheDir: filepath.Join(base, "dsfs")}, url)
	check(t, err)
	defer again.Close()
	if about, err := openFile(t, again, "a").Describe(); err != nil || about.Size != int64(len(large)) {
		t.Errorf("the index was not found again: %+v, %v", about, err)
	}

	_, err = dsfs.Open(t.Context(), dsfs.Options{Mirrors: []string{"no sign"}})
	failsWith(t, "a bad mirror", err, dsfs.ErrOptions)
}

func TestAReplacedFileIsDeadUntilItIsOpenedAgain(t *testing.T) {
	for _, name := range []string{"a", "@lines=1-/a", "@join/all"} {
		origin := webtest.New(t)
		tree := open(t, origin.Set("a.zst", stored))
		old := openFile(t, tree, name)
		want := []byte("new\n")
		origin.Set("a.zst", zstd.EncodeTo(nil, want))
		_, err := io.Copy(io.Discard, old)
		failsWith(t, name, err, dsfs.ErrChanged)
		_, err = old.ReadAt(make([]byte, 1), 0)
		failsWith(t, name+", later", err, dsfs.ErrChanged)
		if got, err := tree.ReadFile(name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s, opened again: %d bytes, %v", name, len(got), err)
		}
	}
}
