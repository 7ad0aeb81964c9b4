package views

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/testkit/enginetest"
)

func sampleTree(t *testing.T) (root tree.Dir, log *bytes.Buffer) {
	rig := enginetest.New(t)
	f := entryOf(rig.File("mem://b/f", []byte("1\n2\n3\n4\n")))
	log = new(bytes.Buffer)
	return Wrap(rig.Engine, testDir{
		"@lines=4": {Dir: testDir{"real": f}},
		"f":        f,
		"pack": {Archive: true, Dir: testDir{
			"member": f,
			"sub":    {Dir: testDir{"up": {Link: "../member"}, "near": {Link: "up"}}},
		}},
	}, slog.New(slog.NewTextHandler(log, nil))), log
}

func TestViewsApplyInAndBelowAnyFolder(t *testing.T) {
	root, _ := sampleTree(t)
	for path, want := range map[string]string{
		"f":                              "1\n2\n3\n4\n",
		"@lines=2-3/pack/member":         "2\n3\n",
		"pack/@lines=2-3/member":         "2\n3\n",
		"@lines=2-/pack/@lines=2/member": "3\n",
		"@lines=4/real":                  "1\n2\n3\n4\n",
		"@lines=9-/f":                    "",
	} {
		if got := readAll(t, openPath(t, root, path)); string(got) != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestListingMirrorsTheParent(t *testing.T) {
	root, _ := sampleTree(t)
	view, err := lookup(t.Context(), root, "@lines=2")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for entry, err := range view.Dir.List(t.Context()) {
		if err != nil || entry.Archive != (entry.Name == "pack") {
			t.Fatalf("%+v, %v", entry, err)
		}
		if names = append(names, entry.Name); entry.Open != nil {
			if f, err := entry.Open(t.Context(), tree.Wait); err != nil || string(readAll(t, f)) != "2\n" {
				t.Errorf("the listed %s is not the view: %v", entry.Name, err)
			}
		}
	}
	if want := []string{"@lines=4", "f", "pack"}; !slices.Equal(names, want) {
		t.Errorf("listed %q, want %q", names, want)
	}
}

func TestLinksKeepTheirTargetAndTheirViews(t *testing.T) {
	root, _ := sampleTree(t)
	for path, want := range map[string]string{
		"pack/sub/up":                        "../member",
		"pack/@clean/sub/up":                 "../member",
		"pack/sub/@clean/near":               "up",
		"pack/sub/@clean/up":                 "../../@clean/member",
		"@clean/pack/sub/@lines=1/@clean/up": "../../../@lines=1/@clean/member",
	} {
		if entry, err := lookup(t.Context(), root, path); err != nil || entry.Link != want {
			t.Errorf("%s points to %q, %v; want %q", path, entry.Link, err, want)
		}
	}
}

func TestMalformedViewSaysWhy(t *testing.T) {
	root, log := sampleTree(t)
	if _, err := lookup(t.Context(), root, "missing"); !errors.Is(err, fs.ErrNotExist) || log.Len() > 0 {
		t.Errorf("an ordinary missing name: %v, log %q", err, log)
	}
	_, err := lookup(t.Context(), root, "@lines=9-3")
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "reversed") || !strings.Contains(log.String(), "reversed") {
		t.Errorf("error %v, log %q", err, log)
	}
}

func TestDepthLimit(t *testing.T) {
	root, _ := sampleTree(t)
	deepest := strings.Repeat("@shuffle=1/", MaxDepth)
	if got := readAll(t, openPath(t, root, deepest+"f")); len(got) != 8 {
		t.Errorf("got %q", got)
	}
	for _, pair := range []string{"@shuffle=1,full,header/@sample=9/", "@skip=0,parts=2,header/@shuffle=1/", "@part=0of1,header/@sample=100%/"} {
		if got := readAll(t, openPath(t, root, strings.Repeat(pair, MaxDepth/2)+"f")); len(got) != 8 {
			t.Errorf("%s: got %q", pair, got)
		}
	}
	if _, err := lookup(t.Context(), root, deepest+"pack/@clean"); !errors.Is(err, fault.ErrLimit) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("one view too many: %v", err)
	}
}

type failingDir struct{ testDir }

func (failingDir) Lookup(context.Context, string) (tree.Entry, error) {
	return tree.Entry{}, fault.ErrUnavailable
}

func TestNoViewWhileARealEntryIsInDoubt(t *testing.T) {
	root := Wrap(nil, failingDir{}, slog.New(slog.DiscardHandler))
	if _, err := root.Lookup(t.Context(), "@clean"); !errors.Is(err, fault.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}
