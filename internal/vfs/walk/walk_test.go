package walk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"dsfs/internal/base/tree"
)

// folder is a tree.Dir with one view, "@v", which mirrors it.
type folder struct {
	entries map[string]tree.Entry
	listErr error
}

func (f *folder) Lookup(_ context.Context, name string) (tree.Entry, error) {
	switch entry, ok := f.entries[name]; {
	case ok:
		return entry, nil
	case name == "@v", name == "@v=a,[b]*+%2C":
		return tree.Entry{Name: name, Dir: f}, nil
	case strings.HasPrefix(name, "@"):
		return tree.Entry{}, fmt.Errorf("bad view: %w", fs.ErrNotExist)
	}
	return tree.Entry{}, fs.ErrNotExist
}

func (f *folder) List(context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		for _, name := range slices.Sorted(maps.Keys(f.entries)) {
			if !yield(f.entries[name], nil) {
				return
			}
		}
		if f.listErr != nil {
			yield(tree.Entry{}, f.listErr)
		}
	}
}

func noFile(context.Context, tree.Effort) (tree.File, error) { return nil, errors.ErrUnsupported }

// build makes a tree from paths. "a>b" is a link, a folder named *.tar is an
// archive, and one named broken* fails at the end of its listing.
func build(paths ...string) *folder {
	root := &folder{entries: map[string]tree.Entry{}}
	for _, spec := range paths {
		spec, target, _ := strings.Cut(spec, ">")
		at, names := root, strings.Split(spec, "/")
		for _, name := range names[:len(names)-1] {
			if _, ok := at.entries[name]; !ok {
				dir := &folder{entries: map[string]tree.Entry{}}
				if strings.HasPrefix(name, "broken") {
					dir.listErr = errors.New("boom")
				}
				at.entries[name] = tree.Entry{Name: name, Dir: dir, Archive: strings.HasSuffix(name, ".tar")}
			}
			at = at.entries[name].Dir.(*folder)
		}
		switch name := names[len(names)-1]; {
		case target != "":
			at.entries[name] = tree.Entry{Name: name, Link: target}
		case name != "":
			at.entries[name] = tree.Entry{Name: name, Open: noFile}
		}
	}
	return root
}

func found(t *testing.T, w Walk) string {
	var all []string
	for item := range w.Items(t.Context()) {
		if item.Err != nil {
			item.Path += "(" + item.Err.Error() + ")"
		}
		all = append(all, item.Path)
	}
	return strings.Join(all, " ")
}

func TestPaths(t *testing.T) {
	root := build("a/.hidden", "a/_SUCCESS", "__MACOSX/a/05.txt", "a/01.txt", "a/02.txt", "a/b/03.txt", "a/b/c/04.csv", "odd[1].txt", "odd1.txt", "z.txt")
	for paths, want := range map[string]string{
		"":                      "a/01.txt a/02.txt a/b/03.txt a/b/c/04.csv odd1.txt odd[1].txt z.txt",
		"z.txt a/b":             "z.txt a/b/03.txt a/b/c/04.csv",
		"/z.txt ./a//b/c/":      "z.txt a/b/c/04.csv",
		"../../a/b/../01.txt":   "a/01.txt",
		"a/*.txt":               "a/01.txt a/02.txt",
		"a/*":                   "a/01.txt a/02.txt a/b/03.txt a/b/c/04.csv",
		"a/*/":                  "a/b/03.txt a/b/c/04.csv",
		"a/_S* __MACOSX":        "a/_SUCCESS __MACOSX/a/05.txt",
		"a/.h*":                 "a/.hidden",
		"**/0?.txt":             "a/01.txt a/02.txt a/b/03.txt",
		"**/**/b/**/*":          "a/b/03.txt a/b/c/04.csv",
		"a/{02..01}.txt":        "a/01.txt a/02.txt",
		"{z.txt,a/b/c}":         "a/b/c/04.csv z.txt",
		"a/{b,b/03.txt}":        "a/b/03.txt a/b/c/04.csv",
		"a/b/{c,c/@v}":          "a/b/c/04.csv a/b/c/@v/04.csv",
		"a/b/{c,c/none}":        "a/b/c/04.csv a/b/c/none(file does not exist)",
		"{a,a/.h*}":             "a/01.txt a/02.txt a/b/03.txt a/b/c/04.csv a/.hidden",
		"odd[1].txt":            "odd[1].txt",
		"odd[12].txt":           "odd1.txt",
		"@v/a/@v/b/c":           "@v/a/@v/b/c/04.csv",
		"**/@v/*.csv":           "a/b/c/@v/04.csv",
		"*/@bad/*":              "*/@bad/*(bad view: file does not exist)",
		"*/@v=a,[b]*+%2C/01.*":  "a/@v=a,[b]*+%2C/01.txt",
		"a/@bad/01.txt":         "a/@bad(bad view: file does not exist)",
		"a/{02..03}.txt":        "a/02.txt a/03.txt(file does not exist)",
		"nope/*.txt z.txt":      "nope(file does not exist) z.txt",
		"a/*.gz z.txt":          "a/*.gz(nothing matches) z.txt",
		"z.txt/x":               "z.txt/x(not a directory)",
		"{a,z.txt}/01.txt":      "a/01.txt z.txt(not a directory)",
		"a/01.txt a/0[1-2].tx?": "a/01.txt a/01.txt a/02.txt",
	} {
		if got := found(t, Walk{Root: root, Paths: strings.Fields(paths)}); got != want {
			t.Errorf("%q:\n got %s\nwant %s", paths, got, want)
		}
	}
}

func TestLinks(t *testing.T) {
	root := build("d/file", "d/up>..", "d/same>./file", "d/chain>up/d/same", "e/loop>loop", "e/dangling>none", "e/out>../../x")
	for paths, want := range map[string]string{
		"":            "d/file",
		"**/file":     "d/file",
		"d/chain":     "d/chain",
		"d/s*":        "d/same",
		"d/up":        "d/up/d/file",
		"e/loop":      "e/loop(link to loop: too many levels of symbolic links)",
		"e/d*":        "e/dangling(link to none: file does not exist)",
		"e/d*/x":      "e/d*/x(nothing matches)",
		"e/out":       "e/out(link to ../../x: file does not exist)",
		"d/up/d/same": "d/up/d/same",
	} {
		if got := found(t, Walk{Root: root, Paths: strings.Fields(paths)}); got != want {
			t.Errorf("%q:\n got %s\nwant %s", paths, got, want)
		}
	}
	if got, want := found(t, Walk{Root: root, Paths: []string{"d"}, Links: true}), "d/chain d/file d/same d/up"; got != want {
		t.Errorf("with Links: got %s, want %s", got, want)
	}
}

func TestFailuresAreReportedAndTheRestGoesOn(t *testing.T) {
	root := build("broken/x", "broken.tar/", "good.tar/x", "z/x")
	for paths, want := range map[string]string{
		"":     "broken/x broken(cannot list: boom) broken.tar(cannot list: boom) good.tar/x z/x",
		"*/x*": "broken/x broken(cannot list: boom) broken.tar(cannot list: boom) good.tar/x z/x",
		"*/x":  "broken/x broken.tar/x(file does not exist) good.tar/x z/x",
	} {
		if got := found(t, Walk{Root: root, Paths: strings.Fields(paths)}); got != want {
			t.Errorf("%q:\n got %s\nwant %s", paths, got, want)
		}
	}
}

func TestArchivesAndShares(t *testing.T) {
	root := build("a", "m.tar/1", "m.tar/n.tar/2", "y", "z")
	odd := func(n int64) bool { return n%2 == 1 }
	for want, w := range map[string]Walk{
		"a m.tar/1 m.tar/n.tar/2 y z": {},
		"a m.tar y z":                 {Archives: EnterNamed},
		"m.tar/1 m.tar/n.tar":         {Archives: EnterNamed, Paths: []string{"m.tar"}},
		"m.tar":                       {Archives: EnterNone, Paths: []string{"m.tar"}},
		"m.tar z":                     {Archives: EnterNone, Keep: odd},
		"top/y":                       {Prefix: "top", Paths: []string{"y"}},
	} {
		if w.Root = root; found(t, w) != want {
			t.Errorf("got %s, want %s", found(t, w), want)
		}
	}
}

// endless lists files for ever, and counts them.
type endless struct {
	folder
	listed atomic.Int64
}

func (e *endless) List(context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		for yield(tree.Entry{Name: fmt.Sprintf("%09d", e.listed.Add(1)), Open: noFile}, nil) {
		}
	}
}

func TestMapKeepsOrderAndStaysNearTheReader(t *testing.T) {
	defer goleak.VerifyNone(t)
	root, pace := &endless{}, Pace{Jobs: 3, Ahead: 10}
	var busy atomic.Int64
	fourthBegun := make(chan struct{})
	work := func(_ context.Context, item Item) (string, error) {
		if busy.Add(1) > int64(pace.Jobs) {
			t.Error("too many jobs")
		}
		defer busy.Add(-1)
		switch item.Path {
		case "000000001":
			<-fourthBegun // so that later items finish first
		case "000000004":
			close(fourthBegun)
			return "", fs.ErrPermission
		}
		return item.Path, nil
	}
	var n int64
	for item, result := range Map(t.Context(), Walk{Root: root}, pace, work) {
		n++
		want := fmt.Sprintf("%09d", n)
		if failed := n == 4; item.Path != want || (item.Err != nil) != failed || !failed && result != want {
			t.Fatalf("item %d is %+v, with result %q", n, item, result)
		}
		if ahead := root.listed.Load() - n; ahead > int64(pace.Ahead)+1 {
			t.Fatalf("the walk is %d ahead", ahead)
		}
		if n == 5000 {
			break
		}
	}
}

func TestOnlyIgnoredNamesAreAnError(t *testing.T) {
	root := build("hidden/.a", "hidden/.b", "mixed/.a", "mixed/b", "mixed/sub/_SUCCESS", "empty/")
	if got := found(t, Walk{Root: root, Paths: []string{"mixed", "empty", "hidden/.a"}}); got != "mixed/b hidden/.a" {
		t.Error(got)
	}
	if got := found(t, Walk{Root: root, Paths: []string{"hidden"}}); !strings.HasPrefix(got, "hidden(it holds only hidden files") {
		t.Error(got)
	}
}
