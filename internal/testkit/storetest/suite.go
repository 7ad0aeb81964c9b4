package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/testkit/webtest"
)

// Objects changes what a store holds, behind its back.
type Objects interface {
	Set(name string, content []byte) (url string)
	Delete(name string)
}

// Backend is one kind of store, empty, with a server of its own.
type Backend struct {
	Objects
	Root string // the URL of the folder that Set writes to
	// Connect returns the store as a new process would have it.
	Connect func(outage time.Duration) store.Store
	Fronts  []*webtest.Front // none for local files
	Lists   bool
	Writes  bool
	Flat    bool // names are plain strings, and folders only their prefixes
}

// Run runs the suite, with a new Backend for each test.
func Run(t *testing.T, start func(*testing.T) Backend) {
	for _, test := range []struct {
		name string
		run  func(Backend, *testing.T)
	}{
		{"Ranges", Backend.testRanges},
		{"StatOpen", Backend.testStatOpen},
		{"Missing", Backend.testMissing},
		{"OddNames", Backend.testOddNames},
		{"Paging", Backend.testPaging},
		{"Replaced", Backend.testReplaced},
		{"Put", Backend.testPut},
		{"Cancel", Backend.testCancel},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(start(t), t) })
	}
}

const patient = time.Minute

func (b Backend) testRanges(t *testing.T) {
	content := Content(1, 300_000)
	large := b.Set("large", content)
	small := b.Set("small", content[:1])
	empty := b.Set("empty", nil)
	s := b.Connect(patient)
	WantObject(t, s, small, content[:1])
	WantObject(t, s, empty, nil)
	object := WantObject(t, s, large, content)
	for _, r := range [][2]int64{{0, 1}, {1, 1}, {299_999, 1}, {70_000, 100_001}, {5, 299_995}} {
		WantRange(t, s, object, content, r[0], r[1])
	}
	if object.Version == "" || object.Local != (b.Fronts == nil) || s.Key(large) == s.Key(small) {
		t.Errorf("object %+v, keys %q and %q", object, s.Key(large), s.Key(small))
	}
}

func (b Backend) testStatOpen(t *testing.T) {
	for _, size := range []int{0, 1, 4999, 5000, 5001, 100_000} {
		content := Content(1, size)
		WantStatOpen(t, b.Connect(patient), b.Set("folder/object", content), content, 5000)
	}
	s := b.Connect(patient)
	for _, name := range []string{"missing", "folder", "folder/"} {
		_, _, err := store.StatOpen(t.Context(), s, b.Root+name, 10)
		WantError(t, err, fs.ErrNotExist, s.Key(b.Root+name))
	}
}

func (b Backend) testMissing(t *testing.T) {
	b.Set("folder/object", []byte("x"))
	s := b.Connect(patient)
	for _, name := range []string{"missing", "folder", "folder/", "folder/object/below", ""} {
		WantStatError(t, s, b.Root+name, fs.ErrNotExist, s.Key(b.Root+name))
	}
	for _, name := range []string{"missing/", "fold/", "folder/object/"} {
		if _, err := List(t, s, b.Root+name); b.Lists {
			WantError(t, err, fs.ErrNotExist, name)
		} else {
			WantError(t, err, store.ErrNoListing)
		}
	}
}

func (b Backend) testOddNames(t *testing.T) {
	names := []string{"a b", "a+b", "a%20b", "100%", "q?x=1#y", "é日本", "new\nline", "a&<b>\"'", "dot.", ".hidden", `back\slash`, "*[a]{b}", "at@colon:;,", " lead", "sub/deep", "s p+a%ce/x"}
	want := map[string]bool{}
	if b.Flat {
		names = append(names, "sub")
		b.Set("odd/", nil) // placeholders
		b.Set("odd/hollow/", nil)
		want["hollow/"] = true
	}
	for _, name := range names {
		b.Set("odd/"+name, []byte(name))
		want[strings.SplitAfter(name, "/")[0]] = true
	}
	s := b.Connect(patient)
	for _, name := range names {
		WantObject(t, s, store.Join(b.Root, "odd/"+name), []byte(name))
	}
	if !b.Lists {
		return
	}
	entries, err := List(t, s, b.Root+"odd/")
	if got, want := slices.Sorted(maps.Keys(entries)), slices.Sorted(maps.Keys(want)); err != nil || !slices.Equal(got, want) {
		t.Fatalf("listed %q, error %v\nwant   %q", got, err, want)
	}
	for name, entry := range entries {
		if entry.Folder {
			if children, err := List(t, s, b.Root+"odd/"+name); err != nil || (len(children) == 0) != (name == "hollow/") {
				t.Errorf("%q holds %v, error %v", name, children, err)
			}
			continue
		}
		if stated := Stat(t, s, b.Root+"odd/"+name); stated.Version != entry.Object.Version || stated.Size != entry.Object.Size {
			t.Errorf("Stat says %+v, List says %+v", stated, entry.Object)
		}
		WantRange(t, s, entry.Object, []byte(name), 0, entry.Object.Size)
	}
}

// fill makes a folder of three pages.
func (b Backend) fill() (url string, entries int) {
	for i := range 210 {
		b.Set(fmt.Sprintf("many/%04d", i), nil)
	}
	b.Set("many/0050-folder/x", nil)
	b.Set("many/z/x", nil)
	return b.Root + "many/", 212
}

func (b Backend) testPaging(t *testing.T) {
	if !b.Lists {
		return // testMissing covers the refusal
	}
	url, want := b.fill()
	s := b.Connect(patient)
	if entries, err := List(t, s, url); err != nil || len(entries) != want {
		t.Errorf("listed %d of %d, error %v", len(entries), want, err)
	}
	for _, err := range s.List(t.Context(), url) {
		if err != nil {
			t.Error(err)
		}
		break // must not panic
	}
}

func (b Backend) testReplaced(t *testing.T) {
	old := Content(1, 100_000)
	fresh := Content(2, 100_000)
	url := b.Set("object", old)
	s := b.Connect(patient)
	pinned := WantObject(t, s, url, old)
	body, err := s.Open(t.Context(), pinned, 0, pinned.Size)
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	wantOld := func(got []byte, err error) {
		t.Helper()
		silentlyShort := len(got) < len(old) && !errors.Is(err, fault.ErrChanged)
		if !bytes.HasPrefix(old, got) || silentlyShort {
			t.Errorf("got %d bytes, old %v, error %v", len(got), bytes.HasPrefix(old, got), err)
		}
	}
	b.Set("object", fresh)
	wantOld(io.ReadAll(body))
	wantOld(Read(t, s, pinned, 0, pinned.Size))
	next := b.Connect(patient)
	if WantObject(t, next, url, fresh).Version == pinned.Version {
		t.Error("the version has not changed")
	}
	_, err = Read(t, next, pinned, 1, 1)
	WantError(t, err, fault.ErrChanged, next.Key(url))
	b.Delete("object")
	wantOld(Read(t, s, pinned, 0, pinned.Size))
}

func (b Backend) testPut(t *testing.T) {
	s := b.Connect(patient)
	url := b.Root + "new/deep/object"
	if !b.Writes {
		WantError(t, s.Put(t.Context(), url, Section(nil)), store.ErrReadOnly)
		return
	}
	for _, content := range [][]byte{nil, Content(1, 3<<20), Content(2, 10)} {
		if err := s.Put(t.Context(), url, Section(content)); err != nil {
			t.Fatal(err)
		}
		WantObject(t, s, url, content)
	}
	short := io.NewSectionReader(bytes.NewReader(Content(3, 50)), 0, 100)
	WantError(t, s.Put(t.Context(), url, short), nil, "unexpected EOF")
	WantObject(t, s, url, Content(2, 10))
}

func (b Backend) testCancel(t *testing.T) {
	url := b.Set("object", Content(1, 8<<20))
	s := b.Connect(patient)
	object := Stat(t, s, url)
	ctx, cancel := context.WithCancel(t.Context())
	body, err := s.Open(ctx, object, 0, object.Size)
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	_, err = io.ReadAll(body)
	WantError(t, err, context.Canceled)
}
