package views

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/order"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

func seq(total int) (text []byte) {
	for i := range total {
		text = fmt.Appendln(text, i+1)
	}
	return text
}

// These orders are promised to users for every release.
func TestGoldenOrders(t *testing.T) {
	rig := enginetest.New(t)
	for _, c := range []struct {
		view  string
		total int
		want  string
	}{
		{"@shuffle=0", 10, "6 8 10 1 3 2 4 5 7 9"},
		{"@shuffle=1", 20, "12 15 9 14 5 19 8 20 2 6 18 16 7 1 10 17 11 13 3 4"},
		{"@shuffle=42", 8192, "sha256 af74b20afd24b1f8"},
		{"@shuffle=42", 8193, "sha256 961c3eca3b96fd8e"},
		{"@shuffle=18446744073709551615", 200_003, "sha256 d3d711c8ee06c423"},
		{"@shuffle=1,full", 10, "3 9 1 7 10 5 6 8 4 2"},
		{"@shuffle=7,full", 9001, "sha256 b734fa73113bc9b3"},
		{"@sample=12.5%,seed=7,rest", 9001, "sha256 c1c6aabf3f139179"},
		{"@sample=2.5%,seed=3", 200, "30 41 48 75 104"},
		{"@skip=2,parts=3", 10, "3 6 9 10"},
		{"@part=2of3,even", 10, "7 8 9"},
		{"@rank=0of1,lanes=4", 14, "1 4 8 11 2 5 9 12 3 6 10 13"},
		{"@rank=1of2,lanes=4,from=6", 14, "12 6 13"},
		{"@rank=1of2,lanes=4", 14, "4 11 5 12 6 13"},
		{"@rank=0of1,lanes=4,from=6", 14, "9 12 3 6 10 13"},
		{"@shuffle=0/@rank=0of2,lanes=4", 10, "6 2 8 4"},
		{"@sample=5", 100, "9 39 56 83 93"},
		{"@sample=5,seed=7", 200_003, "8859 41789 66726 87265 129670"},
		{"@sample=100000,seed=7", 200_003, "sha256 a9716a751762ee25"},
	} {
		out := readAll(t, through(t, rig.Engine, rig.File(fmt.Sprintf("mem://b/%d", c.total), seq(c.total)), c.view))
		got := strings.Join(strings.Fields(string(out)), " ")
		if len(got) > 100 {
			got = fmt.Sprintf("sha256 %.8x", sha256.Sum256(out))
		}
		if got != c.want {
			t.Errorf("%s of %d lines: got %s, want %s", c.view, c.total, got, c.want)
		}
	}
}

func TestShuffleOfSeveralBatchesInLittleMemory(t *testing.T) {
	const total = 150_000
	text := noisyText(total, 16)
	// The long lines come together, so that no estimate fits every stratum.
	text = bytes.Replace(text, []byte(" "), bytes.Repeat([]byte(" "), 4000), total/15)
	rig := enginetest.New(t, func(o *engine.Options) { o.Memory = 32 << 20 })
	v := stackOf(modelShuffle(3), modelLines(100, total/4))
	if got := readAll(t, through(t, rig.Engine, rig.File("mem://b/f", text), v.name)); !bytes.Equal(got, v.apply(text)) {
		t.Error("wrong bytes")
	}
}

func chosen(total, count int64, seed uint64, first int64) iter.Seq[int64] {
	return linesAt(order.NewPermutation(total, seed), total, concat.Range{End: count}, concat.Range{First: first, End: total})
}

func TestSampleIsTheSameInEveryStretch(t *testing.T) {
	for _, c := range []struct{ count, total int64 }{{100_000, 300_000}, {70_000, 1 << 40}, {3, math.MaxInt64}} {
		all := slices.Collect(chosen(c.total, c.count, 1, 0))
		if int64(len(all)) != c.count || !slices.IsSorted(all) || len(slices.Compact(slices.Clone(all))) != len(all) {
			t.Fatalf("%+v: %d lines, or not in rising order", c, len(all))
		}
		if rest := all[len(all)/3:]; !slices.Equal(slices.Collect(chosen(c.total, c.count, 1, rest[0])), rest) {
			t.Errorf("%+v: resuming gives other lines", c)
		}
	}
}

func TestSampleIsUniform(t *testing.T) {
	const total, count, seeds = 300, 30, 3000
	var seen [total]float64
	neighbours := 0
	for seed := range uint64(seeds) {
		previous := int64(-2)
		for line := range chosen(total, count, seed, 0) {
			if seen[line]++; line == previous+1 {
				neighbours++
			}
			previous = line
		}
	}
	const expected = seeds * count / total
	var chiSquare float64
	for _, n := range seen {
		chiSquare += (n - expected) * (n - expected) / (expected * (1 - float64(count)/total))
	}
	if chiSquare > 380 { // exceeded once in a thousand, with 299 degrees of freedom
		t.Errorf("chi-square %.0f", chiSquare)
	}
	if ratio := float64(neighbours) / (seeds * count * (count - 1) / total); math.Abs(ratio-1) > 0.04 {
		t.Errorf("adjacent lines are chosen together %.2f times as often as they should be", ratio)
	}
}

// With -v, this prints how well it mixes.
func TestShuffleMixesASortedFile(t *testing.T) {
	const total, batch, seeds = 1_000_000, 256, 5
	var figures struct{ correlation, shareError, classes10, classes1000, adjacent float64 }
	for seed := range uint64(seeds) {
		placed := ShuffledLines(total, seed)
		var covariance, adjacent float64
		for place, line := range placed {
			covariance += (float64(place)/total - 0.5) * (float64(line)/total - 0.5)
			if place > 0 && line == placed[place-1]+1 {
				adjacent++
			}
		}
		figures.correlation = max(figures.correlation, math.Abs(12*covariance/total))
		figures.adjacent += adjacent / total / seeds
		const batches = total / batch
		for lines := range slices.Chunk(placed[:batches*batch], batch) {
			var positive float64
			var of10, of1000 []int64
			for _, line := range lines {
				if line < total*3/10 {
					positive++
				}
				of10, of1000 = append(of10, line*10/total), append(of1000, line*1000/total)
			}
			slices.Sort(of10)
			slices.Sort(of1000)
			figures.shareError += math.Abs(positive/batch-0.3) / (batches * seeds)
			figures.classes10 += float64(len(slices.Compact(of10))) / (batches * seeds)
			figures.classes1000 += float64(len(slices.Compact(of1000))) / (batches * seeds)
		}
	}
	t.Logf("%+.4v", figures)
	if figures.correlation > 0.02 || figures.shareError > 0.04 || figures.classes10 < 9.5 || figures.classes1000 < 16 || figures.adjacent > 0.001 {
		t.Errorf("poorly mixed: %+v", figures)
	}
}
