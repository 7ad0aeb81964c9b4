package mix

import (
	"crypto/sha256"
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

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i+1)
	}
	return text.String()
}

func url(input int) string { return fmt.Sprint("gs://b/", input) }

// store puts the inputs of a mixture, and gives a function that opens it.
func store(rig *enginetest.Rig, options Options, inputs ...string) func() tree.File {
	for i, input := range inputs {
		rig.Objects.Set(url(i), []byte(input))
	}
	return func() tree.File {
		var files []tree.File
		for i := range inputs {
			files = append(files, rig.Open(url(i)))
		}
		return Of(rig.Engine, files, options)
	}
}

func read(t *testing.T, f tree.File) string {
	t.Helper()
	content, err := io.ReadAll(tree.NewReader(t.Context(), f, 0, tree.End))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// These results are users' data: they must be the same in every release.
func TestTheOrderIsStable(t *testing.T) {
	small := store(enginetest.New(t), Options{Weights: []float64{2, 1}, Rows: 12, Seed: 7}, "a\nb\nc\n", "1\n2\n3\n4\n5\n")
	if got := strings.Join(strings.Fields(read(t, small())), " "); got != "a 3 c b a 5 c b c a 2 1" {
		t.Errorf("the small mixture is %s", got)
	}
	large := store(enginetest.New(t), Options{Epochs: []float64{1.5, 3, 400}}, numbered("a%d\n", 20_011), numbered("b%d\n", 3001), "c\nd")
	if digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(read(t, large())))); digest != "5b56c0bcb70350a1" {
		t.Errorf("the large mixture's digest is %s", digest)
	}
}

func TestRangesAreCountedMeasuredAndTracedLikeTheWhole(t *testing.T) {
	rig := enginetest.New(t)
	inputs := []string{numbered("0 %d\n", 9000), strings.TrimSpace(numbered("1 %d\n", 700)), "2 1\n2 2\n2 3"}
	open := store(rig, Options{Weights: []float64{6, 3, 1}, Rows: 20_000, Seed: 1}, inputs...)
	whole := slices.Collect(strings.Lines(read(t, open())))
	r := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		first := r.Int64N(20_100)
		places := concat.Range{First: first, End: first + r.Int64N(1<<r.IntN(15))}
		existing := places.UpTo(int64(len(whole)))
		want := strings.Join(whole[existing.First:existing.End], "")
		part := places.Of(open())
		totals, err := part.Totals(t.Context(), tree.Wait, tree.WantAll)
		if err != nil || totals != (tree.Totals{Size: int64(len(want)), Lines: existing.Len(), Newlines: existing.Len()}) {
			t.Fatalf("%v has the totals %+v, %v", places, totals, err)
		}
		if read(t, part) != want {
			t.Fatalf("%v differs from the whole", places)
		}
		if existing.Len() == 0 {
			continue
		}
		line := r.Int64N(existing.Len())
		origin, err := part.Trace(t.Context(), line)
		if got := fmt.Sprintln(strings.TrimPrefix(origin.Source, "gs://b/"), origin.Line+1); err != nil || got != whole[first+line] {
			t.Fatalf("%q is traced to %v, %v", whole[first+line], origin, err)
		}
	}
}

func TestReplaysGiveTheBytesOfTheScan(t *testing.T) {
	defer func(usual int64) { anchorSpacing = usual }(anchorSpacing)
	anchorSpacing = 300_000
	rig := enginetest.New(t, func(o *engine.Options) { o.CacheSize = 0 })
	padding := strings.Repeat("x", 300)
	open := store(rig, Options{Weights: []float64{5, 2, 1}, Rows: 20_000},
		numbered(padding+"%d\n", 10_000), numbered("%d"+padding+"\n", 2100), strings.Repeat("y", 200)+"\nz")
	whole := read(t, open())
	r := rand.New(rand.NewPCG(2, 2))
	for range 5 {
		rig.Restart()
		off := r.IntN(len(whole) - 1000)
		got := make([]byte, 1000)
		if _, err := open().ReadAt(t.Context(), got, int64(off), tree.Plan{}); err != nil || string(got) != whole[off:off+1000] {
			t.Fatalf("at %d: %v", off, err)
		}
	}
}

func TestTheEndOfAHugeMixtureIsReachedAtOnce(t *testing.T) {
	const rows = 1e15
	open := store(enginetest.New(t), Options{Weights: []float64{1, 1}, Rows: rows}, "a\n", "b")
	if size, err := tree.Size(t.Context(), open()); err != nil || size != 2*rows {
		t.Errorf("its size is %d, %v", size, err)
	}
	if last := read(t, concat.Slice(open(), rows-2*roundSize, tree.End)); strings.Count(last, "a\n") != roundSize {
		t.Errorf("it ends with %q", last)
	}
}

func TestManyInputsAndLongLines(t *testing.T) {
	inputs := []string{strings.Repeat("x", slotSize+1000)}
	for i := 1; i < 200; i++ {
		inputs = append(inputs, numbered(fmt.Sprint(i, " %d\n"), 3))
	}
	open := store(enginetest.New(t), Options{Epochs: slices.Repeat([]float64{2}, len(inputs))}, inputs...)
	once := inputs[0] + "\n" + strings.Join(inputs[1:], "")
	if !slices.Equal(slices.Sorted(strings.Lines(read(t, open()))), slices.Sorted(strings.Lines(once+once))) {
		t.Error("two epochs do not hold each line twice")
	}
}

func TestAnEmptyInputIsNamed(t *testing.T) {
	open := store(enginetest.New(t), Options{Weights: []float64{1, 1e-9}, Rows: 2}, "a\n", "")
	_, err := open().ReadAt(t.Context(), make([]byte, 1), 0, tree.Plan{})
	if err == nil || !strings.Contains(err.Error(), url(1)+": input 2 of the mix has no rows") {
		t.Error(err)
	}
}
