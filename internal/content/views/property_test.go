package views

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

func TestStacksMatchAListOfLines(t *testing.T) {
	shapes := []struct{ lines, meanLine int }{
		{0, 0}, {1, 3}, {2, 3}, {17, 3}, {40, 30_000}, {300, 10}, {2000, 200}, {8193, 2}, {20_000, 30}, {70_000, 0},
	}
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			rig := enginetest.New(t, func(o *engine.Options) {
				o.Spacing = []int64{0, 20_000, 200_000}[random.IntN(3)]
				o.Memory = []int64{32 << 20, 512 << 20}[random.IntN(2)]
				o.CacheSize = []int64{0, 1 << 30}[random.IntN(2)]
			})
			shape := shapes[int(seed)%len(shapes)]
			text := messyText(random, shape.lines, shape.meanLine)
			stored := text
			if random.IntN(3) > 0 {
				stored = compress(text)
			}
			for round := range 8 {
				views := make([]modelView, 1+random.IntN(4))
				for i := range views {
					views[i] = randomView(random, shape.lines>>i)
				}
				stack := stackOf(views...)
				want := stack.apply(text)
				url := fmt.Sprintf("mem://b/%d", round/2) // cold, then indexed
				rig.Objects.Set(url, stored)
				for range 2 {
					raw, err := rig.Object(t.Context(), tree.Wait, url, nil)
					if err != nil {
						t.Fatal(err)
					}
					if err := agree(t.Context(), random, through(t, rig.Engine, rig.Decode(raw), stack.name), want); err != nil {
						t.Fatalf("%s: %v", stack.name, err)
					}
					rig.Restart()
				}
			}
		})
	}
}

var oneOfEach = []modelView{
	modelLines(2, 3), modelLinesFrom(2), modelLinesFrom(1000), modelPart(0, 2), modelPart(1, 2), modelEvery(0, 2), modelEvery(1, 2),
	modelSample(2, 1), modelSample(0, 1), modelSample(1000, 1), modelShuffle(1), modelShuffle(2),
	modelParts(1, 2, 3), modelEvenPart(1, 2), modelSkip(1, 3), modelPerMille(300, 1, true), modelFullShuffle(1), modelRank(0, 1, 3, 1),
}

func TestEveryPairOfViewsOnAwkwardText(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.CacheSize = 0 })
	random := rand.New(rand.NewPCG(1, 0))
	views := []modelView{modelClean}
	for _, v := range oneOfEach {
		views = append(views, v, v.withHeader())
	}
	for i, text := range []string{
		"", "\n", "\r", "\ufeff", "\xef\xbb", "no line end", "\n\n\nx", "\ufeff\ufeffa\n\ufeffb\n", "a\r\nb\r\n\r\nc\r", "a\rb\rc",
		"a\u2028b\nc\u2029d\ne\u0085f\n", "1\n2\n3\n4\n5\n6\n7",
	} {
		f := rig.File(fmt.Sprintf("mem://b/%d", i), []byte(text))
		for _, v := range views {
			stacks := []modelView{v}
			if strings.HasSuffix(text, "7") {
				for _, outer := range views {
					stacks = append(stacks, stackOf(v, outer))
				}
			}
			for _, stack := range stacks {
				if err := agree(t.Context(), random, through(t, rig.Engine, f, stack.name), stack.apply([]byte(text))); err != nil {
					t.Errorf("%s of %q: %v", stack.name, text, err)
				}
			}
		}
	}
}

func TestViewsAreGoodReaders(t *testing.T) {
	rig := enginetest.New(t)
	text := messyText(rand.New(rand.NewPCG(2, 0)), 200, 10)
	f := rig.File("mem://b/f", compress(text))
	for _, v := range append(oneOfEach, modelClean, modelShuffle(1).withHeader(), stackOf(modelShuffle(1), modelPart(1, 3))) {
		want := v.apply(text)
		view := through(t, rig.Engine, f, v.name)
		if err := iotest.TestReader(tree.NewReader(t.Context(), view, 0, int64(len(want))), want); err != nil {
			t.Errorf("%s: %v", v.name, err)
		}
	}
}

func TestPartsConcatenateToTheFile(t *testing.T) {
	rig := enginetest.New(t)
	random := rand.New(rand.NewPCG(3, 0))
	for _, total := range []int{0, 1, 5, 1000, 70_001} {
		f := rig.File(fmt.Sprintf("mem://b/%d", total), compress(append(messyText(random, total, 1), "open"[:total%2*4]...)))
		for _, whole := range []string{"@lines=1-", "@shuffle=5", "@every=1of3"} {
			want := readAll(t, through(t, rig.Engine, f, whole))
			for _, n := range []int{1, 3, 8, 11} {
				var got []byte
				for k := range n {
					part := through(t, rig.Engine, f, fmt.Sprintf("%s/@part=%dof%d", whole, k, n))
					size, err := tree.Size(t.Context(), part)
					content := readAll(t, part)
					if err != nil || size != int64(len(content)) {
						t.Fatalf("%s, part %d of %d: size %d, %v; read %d", whole, k, n, size, err, len(content))
					}
					got = append(got, content...)
				}
				if !bytes.Equal(got, want) {
					t.Errorf("the %d parts of %s of %d lines differ from it", n, whole, total)
				}
			}
		}
	}
}

func TestConcurrentReadersOfOneColdView(t *testing.T) {
	rig := enginetest.New(t)
	text := noisyText(10_000, 100)
	for i, v := range []modelView{modelLines(10, 9000), stackOf(modelShuffle(1).withHeader(), modelPart(1, 3).withHeader())} {
		f, want := through(t, rig.Engine, rig.File(fmt.Sprintf("mem://b/%d", i), compress(text)), v.name), v.apply(text)
		var group errgroup.Group
		for seed := range uint64(8) {
			group.Go(func() error { return agree(t.Context(), rand.New(rand.NewPCG(seed, 0)), f, want) })
		}
		if err := group.Wait(); err != nil {
			t.Errorf("%s: %v", v.name, err)
		}
	}
}

func TestCleanAcrossChunks(t *testing.T) {
	rig := enginetest.New(t)
	for shift := range 3 {
		text := []byte(strings.Repeat("x", chunkSize-shift) + "\r\ny\r")
		got := readAll(t, through(t, rig.Engine, rig.File(fmt.Sprintf("mem://b/%d", shift), text), "@clean"))
		if !bytes.Equal(got, modelClean.apply(text)) {
			t.Errorf("CRLF %d bytes before the end of a chunk: got ...%q", shift, got[len(got)-6:])
		}
	}
}

func TestLineLargerThanMemory(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.Memory = 16 << 20 })
	text := []byte("first\n" + strings.Repeat("x", 20_000_000) + "\nthird\nlast")
	f := rig.File("mem://b/f", compress(text))
	for _, v := range []modelView{modelLines(2, 3), modelEvery(1, 2), modelSample(4, 0), modelShuffle(1), modelFullShuffle(1), modelClean} {
		want := v.apply(text)
		got := make([]byte, len(want)+1)
		if n, err := through(t, rig.Engine, f, v.name).ReadAt(t.Context(), got, 0, tree.Plan{}); err != io.EOF || !bytes.Equal(got[:n], want) {
			t.Errorf("%s: wrong bytes, %v", v.name, err)
		}
	}
}
