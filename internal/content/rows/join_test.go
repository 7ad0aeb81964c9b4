package rows_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/rows"
	"dsfs/internal/testkit/enginetest"
)

func TestSlicesOfAJoinMatchItsLines(t *testing.T) {
	rig, random := enginetest.New(t), rand.New(rand.NewPCG(1, 1))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	for round := range 150 {
		options := rows.JoinOptions{Header: []rows.Header{rows.NoHeader, rows.WithHeader}[round%2]}
		var entries []tree.Entry
		var joined string
		for i := range 1 + random.IntN(5) {
			header, body := "", pick("", "", "a", "b\n", "c\r\n\nd", "e\nf\ng\n")
			if options.Header == rows.WithHeader && body != "" {
				header = pick("h,i\n", "h,i\r\n", "\"h\",i\n")
			} else if options.Header == rows.WithHeader {
				header = pick("", "h,i", "h,i\n")
			}
			f := rig.File(fmt.Sprint("mem://b/", round, "/", i), []byte(pick("", "\uFEFF")+header+body))
			entries = append(entries, tree.Entry{Name: "part.txt", Open: func(context.Context, tree.Effort) (tree.File, error) { return f, nil }})
			if joined == "" {
				joined = header
			}
			if body != "" && joined != "" && !strings.HasSuffix(joined, "\n") {
				joined += "\n"
			}
			joined += body
		}
		f, err := rows.Join(rig.Engine, entries, options)(t.Context(), tree.Wait)
		if err != nil {
			t.Fatal(err)
		}
		files, wanted := []tree.File{f}, [][]string{slices.Collect(strings.Lines(joined))}
		for i := range 2 {
			first := random.Int64N(4)
			r := concat.Range{First: first, End: first + random.Int64N(9)}
			within := r.UpTo(int64(len(wanted[i])))
			files, wanted = append(files, r.Of(files[i])), append(wanted, wanted[i][within.First:within.End])
		}
		for _, i := range random.Perm(len(files)) {
			holdToLines(t, random, files[i], wanted[i])
		}
	}
}

// holdToLines asks its questions in a random order, since each leaves answers behind.
func holdToLines(t *testing.T, random *rand.Rand, f tree.File, lines []string) {
	t.Helper()
	ctx, text, n := t.Context(), strings.Join(lines, ""), random.IntN(len(lines)+1)
	start := len(strings.Join(lines[:n], ""))
	for _, question := range random.Perm(5) {
		var got int64
		var want int
		var err error
		switch question {
		case 0:
			got, err = tree.Size(ctx, f)
			want = len(text)
		case 1:
			got, err = tree.Lines(ctx, f)
			want = len(lines)
		case 2:
			got, err = f.LineStart(ctx, int64(n))
			want = start
		case 3:
			got, err = f.Newlines(ctx, int64(start))
			want = strings.Count(text[:start], "\n")
		case 4:
			var read []byte
			if read, err = io.ReadAll(tree.NewReader(ctx, f, int64(start), tree.End)); string(read) != text[start:] {
				t.Fatalf("read %q from line %d of %q", read, n, lines)
			}
		}
		if got != int64(want) || err != nil {
			t.Fatalf("question %d about line %d of %q: got %d, %v; want %d", question, n, lines, got, err, want)
		}
	}
}
