package local

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/testkit/storetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRewrittenInPlaceWithItsTimeRestored(t *testing.T) {
	path := t.TempDir() + "/x"
	for range 10 {
		check(t, os.WriteFile(path, []byte("old old"), 0o666))
		object := storetest.Stat(t, Store{}, path)
		body, err := Store{}.Open(t.Context(), object, 0, 7)
		check(t, err)
		_, err = body.Read(make([]byte, 3))
		check(t, err)
		check(t, os.WriteFile(path, []byte("new new"), 0o666))
		check(t, os.Chtimes(path, object.ModTime, object.ModTime))
		rest, err := io.ReadAll(body)
		if storetest.WantError(t, err, fault.ErrChanged); len(rest) > 0 {
			t.Errorf("read %q", rest)
		}
		body.Close()
	}
}

func TestLinksAndSpecialFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.MkdirAll("a/sub", 0o777))
	check(t, os.WriteFile("data", []byte("data"), 0o666))
	check(t, syscall.Mkfifo("a/pipe", 0o666))
	for name, target := range map[string]string{"file": "../data", "folder": "sub", "broken": "gone", "up": "..", "self": ".", "device": os.DevNull} {
		check(t, os.Symlink(target, "a/"+name))
	}
	entries, err := storetest.List(t, Store{}, "./a/")
	check(t, err)
	if got, want := slices.Sorted(maps.Keys(entries)), []string{"broken", "file", "folder/", "sub/"}; !slices.Equal(got, want) {
		t.Fatalf("listed %q, want %q", got, want)
	}
	storetest.WantRange(t, Store{}, entries["file"].Object, []byte("data"), 0, 4)
	_, err = storetest.Read(t, Store{}, entries["broken"].Object, 0, entries["broken"].Object.Size)
	storetest.WantError(t, err, fs.ErrNotExist, "gone")
	storetest.WantStatError(t, Store{}, "a/pipe", fault.ErrUnsupported)
	storetest.WantStatError(t, Store{}, "a/device", fault.ErrUnsupported)
	_, err = storetest.List(t, Store{}, "a/pipe")
	storetest.WantError(t, err, fs.ErrNotExist)
}

func TestPutFollowsTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o007))
	folder := t.TempDir() + "/new"
	check(t, Store{}.Put(t.Context(), "file://localhost"+folder+"/x", storetest.Section([]byte("x"))))
	for path, want := range map[string]fs.FileMode{folder: 0o770, folder + "/x": 0o660} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	if err := (Store{}).Put(t.Context(), folder, storetest.Section(nil)); err == nil {
		t.Error("a folder was replaced")
	}
	if left, _ := os.ReadDir(folder + "/.."); len(left) != 1 {
		t.Errorf("a failed Put left %v", left)
	}
}
