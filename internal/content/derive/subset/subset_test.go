package subset

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

func read(t *testing.T, f tree.File) (string, error) {
	content, err := io.ReadAll(tree.NewReader(t.Context(), f, 0, tree.End))
	return string(content), err
}

func TestSubsetsAgainstAPlainList(t *testing.T) {
	const total = 150_000 // more than two groups, and many pages
	r := rand.New(rand.NewPCG(1, 1))
	rig := enginetest.New(t)
	var data []byte
	for row := range total {
		data = fmt.Appendln(data, row)
	}
	parent := rig.File("gs://b/data", data)
	for _, count := range []int{0, 1, 50, 20_000, 600_000} {
		listed := make([]bool, total)
		var text []byte
		for range count {
			row := r.IntN(total)
			listed[row] = true
			text = fmt.Appendln(text, row+1)
		}
		list := rig.File(fmt.Sprint("gs://b/list", count), text)
		for _, mode := range []Mode{Keep, Drop} {
			var want []string
			for row := range total {
				if listed[row] == (mode == Keep) {
					want = append(want, fmt.Sprintln(row))
				}
			}
			f := Of(rig.Engine, parent, list, mode)
			ranges := []concat.Range{concat.All}
			for range 5 {
				first := r.Int64N(int64(len(want)) + 2)
				ranges = append(ranges, concat.Range{First: first, End: first + r.Int64N(9000)})
			}
			for _, lines := range ranges {
				compare(t, fmt.Sprint(mode, " ", count, " ", lines), lines.Of(f), want, lines.UpTo(int64(len(want))))
			}
		}
	}
}

func compare(t *testing.T, name string, f tree.File, all []string, lines concat.Range) {
	t.Helper()
	want := all[lines.First:lines.End]
	if count, err := tree.Lines(t.Context(), f); err != nil || count != lines.Len() {
		t.Fatalf("%s: %d lines, %v", name, count, err)
	}
	if got, err := read(t, f); err != nil || got != strings.Join(want, "") {
		t.Fatalf("%s: read %.40q, %v", name, got, err)
	}
	if len(want) > 0 {
		origin, err := f.Trace(t.Context(), int64(len(want)/2))
		if err != nil || fmt.Sprintln(origin.Line) != want[len(want)/2] {
			t.Fatalf("%s: %q is traced to %v, %v", name, want[len(want)/2], origin, err)
		}
	}
}

func TestAListThatOutgrowsMemoryIsSorted(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.Memory = 64 << 20 })
	r := rand.New(rand.NewPCG(2, 2))
	rows := []int64{0, tree.End - 1}
	var text []byte
	for range 60_000 {
		rows = append(rows, r.Int64N(1<<(1+r.IntN(62))))
	}
	for _, row := range rows {
		text = fmt.Appendln(text, row+1)
	}
	slices.Sort(rows)
	rows = slices.Compact(rows)
	f := &file{workspace: rig.Engine, text: rig.File("gs://b/list", text)}
	l, err := f.list(t.Context(), tree.Wait)
	if err != nil || l.count != int64(len(rows)) {
		t.Fatalf("%+v, %v", l, err)
	}
	for n := 0; n < len(rows); n += 1 + r.IntN(300) {
		if row, err := (kept{l}).Line(t.Context(), int64(n)); err != nil || row != rows[n] {
			t.Fatalf("entry %d is %d, want %d; %v", n, row, rows[n], err)
		}
	}
}

func TestBadListsNameTheCause(t *testing.T) {
	for list, want := range map[string]string{
		"1\n4\n":       "has row 4, which is past the end: the last row of gs://b/data is 3",
		"1\n\ntwo\n":   `line 3 of the list: "two"`,
		"0\n":          "counted from 1",
		"-1\n":         `"-1"`,
		"1,2\n":        `"1,2"`,
		"2\r\n1.5\r\n": `line 2 of the list: "1.5"`,
	} {
		for _, mode := range []Mode{Keep, Drop} {
			rig := enginetest.New(t)
			f := Of(rig.Engine, rig.File("gs://b/data", []byte("a\nb\nc")), rig.File("gs://b/list", []byte(list)), mode)
			_, countErr := tree.Lines(t.Context(), f)
			_, readErr := read(t, concat.Slice(f, 0, 1))
			for _, err := range []error{countErr, readErr} {
				if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "gs://b/list") {
					t.Errorf("%s %q: %v", mode, list, err)
				}
			}
		}
	}
}

func FuzzPage(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x01\x05\x80\x01"))
	f.Fuzz(func(t *testing.T, start []byte) {
		page := make([]byte, pageSize)
		copy(page, start)
		entries, _ := parsePage(page)
		last := int64(-1)
		for _, e := range entries {
			if e.row <= last || e.index < 0 || e.index > e.row {
				t.Fatalf("%+v follows row %d", e, last)
			}
			last = e.row
		}
	})
}
