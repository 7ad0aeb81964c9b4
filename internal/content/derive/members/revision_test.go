package members

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
	. "dsfs/internal/testkit/archivetest"
	"dsfs/internal/testkit/enginetest"
	"dsfs/readers"
)

func TestIndexesOfTheFirstRevision(t *testing.T) {
	text := strings.Repeat("1\n", 100_000)
	first := Tar(t, File("a", text))
	for name, c := range map[string]struct {
		after    []byte
		lines    int64
		revision string
	}{"sound": {nil, 100_000, "/1 "}, "appended": {Tar(t, File("b", "2\n")), 100_001, "/2 "}} {
		rig := enginetest.New(t, func(o *engine.Options) { o.CacheSize = 0 })
		data := slices.Concat(first, c.after)
		contents, err := put(rig, "a.tar", data).Pin(t.Context(), tree.Wait)
		if err != nil {
			t.Fatal(err)
		}
		old := rig.Produce(engine.Producer{
			ID: contents.ID().Then(`member-concat/1 glob "" hidden false lines`),
			Run: func(_ context.Context, job readers.Job) error {
				_, err := io.WriteString(job.Out, text)
				return err
			},
		})
		if _, err := io.Copy(io.Discard, tree.NewReader(t.Context(), old, 0, tree.End)); err != nil {
			t.Fatal(err)
		}
		rig.Restart()
		file, err := Concat(rig.Engine, put(rig, "a.tar", data), ConcatOptions{})(t.Context(), tree.Wait)
		if err != nil {
			t.Fatal(err)
		}
		if lines, err := tree.Lines(t.Context(), file); err != nil || lines != c.lines {
			t.Errorf("%s: %d lines, %v", name, lines, err)
		}
		usesRevision := slices.ContainsFunc(slices.Collect(tree.Closure(file)), func(input tree.Bytes) bool {
			return strings.Contains(input.ID().Name, "member-concat"+c.revision)
		})
		if !usesRevision || !strings.Contains(file.ID().Name, "member-concat/2 ") {
			t.Errorf("%s: the ID is %s; it uses revision%s: %t", name, file.ID().Name, c.revision, usesRevision)
		}
	}
}

// The first revision decoded a member once, however often it was compressed.
// That must be found however much of the archive follows the member.
func TestAnEarlyMemberOutdatesAnIndex(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.CacheSize = 0 })
	text, once := strings.Repeat("1\n", 17<<20), Gzip(t, "a\nb\nc\n")
	data := Tar(t, File("a.gz", Gzip(t, once)), File("b", text), File("c", text))
	contents, err := put(rig, "a.tar", data).Pin(t.Context(), tree.Wait)
	if err != nil {
		t.Fatal(err)
	}
	// The same members at the same places, with the first as it used to be read.
	misread, err := put(rig, "b.tar", Tar(t, File("a", "noise\n"), File("b", text), File("c", text))).Pin(t.Context(), tree.Wait)
	if err != nil {
		t.Fatal(err)
	}
	old := rig.Produce(engine.Producer{
		ID:  contents.ID().Then(`member-concat/1 glob "" hidden false lines`),
		Run: func(ctx context.Context, job readers.Job) error { return ConcatOptions{}.run(ctx, misread, job) },
	})
	if _, err := tree.Lines(t.Context(), old); err != nil {
		t.Fatal(err)
	}
	rig.Restart()
	file, err := Concat(rig.Engine, put(rig, "a.tar", data), ConcatOptions{})(t.Context(), tree.Wait)
	if err != nil {
		t.Fatal(err)
	}
	if lines, err := tree.Lines(t.Context(), file); err != nil || lines != 3+34<<20 {
		t.Errorf("%d lines, %v", lines, err)
	}
}

func TestConcatTakesOnlyText(t *testing.T) {
	rig := enginetest.New(t)
	members := []Member{File("./a.txt", "1"), File("_committed_7", "{}"), File(".git/index", "\x00"), File("b.txt", "2")}
	if got, err := read(t.Context(), Concat(rig.Engine, put(rig, "a.tar", Tar(t, members...)), ConcatOptions{}), 0, tree.End); got != "1\n2" {
		t.Errorf("%q, %v", got, err)
	}
	members = append(members, File("photo", "\xff\xd8\xff\xe0"))
	if _, err := read(t.Context(), Concat(rig.Engine, put(rig, "b.tar", Tar(t, members...)), ConcatOptions{}), 0, tree.End); !errors.Is(err, format.ErrBinary) {
		t.Error(err)
	}
}
