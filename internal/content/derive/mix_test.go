package derive

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/runs"
)

// These results are users' data: they must be the same in every release.
func TestMixIsStable(t *testing.T) {
	b := newBench(t)
	small := Mix(b.Engine, b.put("a\nb\nc\n", "1\n2\n3\n4\n5\n"), MixOptions{Weights: []float64{2, 1}, Rows: 16, Seed: 7})
	b.expect(small, strings.ReplaceAll("c b a 5 b c 1 a c 4 b 3 a 2 2 a ", " ", "\n"))

	inputs := b.put(numbered("a%09d\n", 20_011), numbered("b%09d\n", 3001))
	large := b.seekable(func() tree.Opener {
		return Mix(b.Engine, inputs, MixOptions{Weights: []float64{0.75, 0.25}, Rows: 40_000})
	})
	if digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(large))); digest != "0b04aeb7621f8aa7" {
		t.Errorf("the large mixture's digest is %s", digest)
	}
}

func TestMixCyclesEachInputByWeight(t *testing.T) {
	b := newBench(t)
	sizes := []int{5003, 7}
	inputs := b.put(numbered("0 %d\n", sizes[0]), "\uFEFF"+strings.TrimSpace(numbered("1 %d\n\n", sizes[1])))
	drawn := make([][]string, 2)
	for line := range strings.Lines(b.read(Mix(b.Engine, inputs, MixOptions{Weights: []float64{3, 1}, Rows: 16_000}))) {
		drawn[line[0]-'0'] = append(drawn[line[0]-'0'], line)
	}
	if len(drawn[0])+len(drawn[1]) != 16_000 || len(drawn[1]) < 3800 || len(drawn[1]) > 4200 {
		t.Fatalf("drew %d and %d lines", len(drawn[0]), len(drawn[1]))
	}
	for i, size := range sizes {
		all := slices.Collect(strings.Lines(numbered(fmt.Sprint(i, " %d\n"), size)))
		first, second := drawn[i][:size], drawn[i][size:2*size]
		if slices.Equal(first, all) || slices.Equal(first, second) {
			t.Errorf("input %d is not shuffled afresh", i)
		}
		slices.Sort(all)
		for round := range slices.Chunk(drawn[i], size) {
			if len(round) == size && !slices.Equal(slices.Sorted(slices.Values(round)), all) {
				t.Fatalf("a round of input %d does not hold each line once", i)
			}
		}
	}
}

func TestMixEdges(t *testing.T) {
	b := newBench(t)
	one, two := MixOptions{Weights: []float64{1}, Rows: 2}, MixOptions{Weights: []float64{1, 1}, Rows: 3}
	long := strings.Repeat("x", 2*chunkSize)
	b.expect(Mix(b.Engine, b.put(long), one), long+"\n"+long+"\n")
	b.refuse(Mix(b.Engine, b.put(""), one), "gs://b/2", "no lines")
	b.refuse(Mix(b.Engine, b.put("\n\r\n"), one), "gs://b/3", "no lines")

	two.Header = true
	b.expect(Mix(b.Engine, b.put("a,b\n1,2", "\uFEFFa,b\r\n1,2\n"), two), "a,b\n1,2\n1,2\n1,2\n")
	b.refuse(Mix(b.Engine, b.put("a,b\n1,2", "b,a\n1,2"), two), "gs://b/7", "differs")
	b.refuse(Mix(b.Engine, b.put("a,b\n1,2", "\na,b\n1,2"), two), "gs://b/9", "line 1 is blank")
	two.Weights = []float64{1e-9, 1}
	b.expect(Mix(b.Engine, b.put("a,b", "a,b\n1,2"), two), "a,b\n1,2\n1,2\n1,2\n")
}

func TestMixDrawsWholeRowsOfTextOnly(t *testing.T) {
	b := newBench(t)
	options := MixOptions{Weights: []float64{1}, Rows: 3, JoinOptions: runs.JoinOptions{Header: true}}
	b.expect(Mix(b.Engine, b.put("a,b\n1,\"x\ny\"\n"), options), "a,b\n"+strings.Repeat("1,\"x\ny\"\n", 3))
	b.refuse(Mix(b.Engine, b.put("\x89PNG\r\n\x1a\n"), MixOptions{Weights: []float64{1}, Rows: 3}), "gs://b/2", "an image")
	b.refuse(Mix(b.Engine, b.put("\xff\xfea\x00\n\x00"), options), "gs://b/3", "UTF-16")
}
