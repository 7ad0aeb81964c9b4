package views

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/base/order"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// modelView is a view's name and what it does to plain text.
type modelView struct {
	name  string
	apply func(text []byte) []byte
}

// keeping is the view that shows the lines that choose picks, out of so many.
func keeping(name string, choose func(total int) []int) modelView {
	return modelView{name, func(text []byte) []byte {
		all := slices.Collect(bytes.Lines(text))
		return joinLines(all, choose(len(all)))
	}}
}

func joinLines(all [][]byte, chosen []int) []byte {
	var out []byte
	for _, i := range chosen {
		if len(out) > 0 && out[len(out)-1] != '\n' {
			out = append(out, '\n')
		}
		out = append(out, all[i]...)
	}
	return out
}

func where(name string, keep func(line, total int) bool) modelView {
	return keeping(name, func(total int) (chosen []int) {
		for line := range total {
			if keep(line, total) {
				chosen = append(chosen, line)
			}
		}
		return chosen
	})
}

func modelLines(a, b int) modelView {
	return where(fmt.Sprintf("@lines=%d-%d", a, b), func(i, _ int) bool { return a <= i+1 && i+1 <= b })
}

func modelLinesFrom(a int) modelView {
	return where(fmt.Sprintf("@lines=%d-", a), func(i, _ int) bool { return a <= i+1 })
}

func modelPart(k, n int) modelView {
	return where(fmt.Sprintf("@part=%dof%d", k, n), func(i, total int) bool { return k*total/n <= i && i < (k+1)*total/n })
}

func modelEvery(k, n int) modelView {
	return where(fmt.Sprintf("@every=%dof%d", k, n), func(i, _ int) bool { return i%n == k })
}

func modelSample(count int, seed uint64) modelView {
	return keeping(fmt.Sprintf("@sample=%d,seed=%d", count, seed), func(total int) (chosen []int) {
		permutation := order.NewPermutation(int64(total), seed)
		for place := range min(count, total) {
			chosen = append(chosen, int(permutation.At(int64(place))))
		}
		slices.Sort(chosen)
		return chosen
	})
}

func modelParts(a, b, n int) modelView {
	return where(fmt.Sprintf("@part_%d-%dof%d", a, b, n), func(i, total int) bool { return a*total/n <= i && i < (b+1)*total/n })
}

func modelEvenPart(k, n int) modelView {
	return where(fmt.Sprintf("@part=%dof%d+even", k, n), func(i, total int) bool { return k*total/n <= i && i < k*total/n+total/n })
}

func modelSkip(count, parts int) modelView {
	return keeping(fmt.Sprintf("@skip=%d,parts=%d", count, parts), func(total int) (chosen []int) {
		for k := range parts {
			for line := k*total/parts + count; line < (k+1)*total/parts; line++ {
				chosen = append(chosen, line)
			}
		}
		return chosen
	})
}

func modelPerMille(perMille int, seed uint64, rest bool) modelView {
	name := fmt.Sprintf("@sample=%d.%d%%,seed=%d", perMille/10, perMille%10, seed)
	if rest {
		name += ",rest"
	}
	return keeping(name, func(total int) []int {
		placed := permuted(total, seed)
		if rest {
			return slices.Sorted(slices.Values(placed[total*perMille/1000:]))
		}
		return slices.Sorted(slices.Values(placed[:total*perMille/1000]))
	})
}

func permuted(total int, seed uint64) (placed []int) {
	permutation := order.NewPermutation(int64(total), seed)
	for place := range total {
		placed = append(placed, int(permutation.At(int64(place))))
	}
	return placed
}

func modelFullShuffle(seed uint64) modelView {
	return keeping(fmt.Sprintf("@shuffle=%d,full", seed), func(total int) []int { return permuted(total, seed) })
}

// modelShuffle follows docs/formats/orders.md with plain lists.
func modelShuffle(seed uint64) modelView {
	return keeping(fmt.Sprintf("@shuffle=%d", seed), func(total int) (out []int) {
		rounds := 1
		if total > 8192 {
			rounds = (total + 65535) / 65536 * 8
		}
		var rings [16][]int
		next, turns := 0, order.New(seed, 0)
		for s := range rings {
			var ring []int
			for place := s; place < total; place += 16 {
				ring, next = append(ring, next), next+1
			}
			turn := turns.Below(int64(len(ring)))
			rings[s] = slices.Concat(ring[turn:], ring[:turn])
		}
		for r := range rounds {
			from, to := r*total/rounds, (r+1)*total/rounds
			var blocks [16][]int
			for place := from; place < to; place++ {
				blocks[place%16] = append(blocks[place%16], rings[place%16][place/16])
			}
			taken, table := slices.Concat(blocks[:]...), make([]int32, to-from)
			order.New(seed, 1, uint64(from)).Shuffle(table)
			for _, i := range table {
				out = append(out, taken[i])
			}
		}
		return out
	})
}

// modelRank follows docs/formats/orders.md place by place.
func modelRank(k, n, lanes, from int) modelView {
	return keeping(fmt.Sprintf("@rank=%dof%d,lanes=%d,from=%d", k, n, lanes, from), func(total int) (chosen []int) {
		for place := from; place < total/lanes*lanes; place++ {
			if place%n == k {
				chosen = append(chosen, place%lanes*total/lanes+place/lanes)
			}
		}
		return chosen
	})
}

var modelClean = modelView{"@clean", func(text []byte) (out []byte) {
	for _, line := range bytes.FieldsFunc(bytes.TrimPrefix(text, []byte("\ufeff")), func(r rune) bool { return r == '\r' || r == '\n' }) {
		out = append(append(out, line...), '\n')
	}
	return out
}}

func (v modelView) withHeader() modelView {
	return modelView{v.name + ",header", func(text []byte) []byte {
		for head := range bytes.Lines(text) {
			return slices.Concat(head, v.apply(text[len(head):]))
		}
		return nil
	}}
}

func stackOf(views ...modelView) modelView {
	var names []string
	for _, v := range views {
		names = append(names, v.name)
	}
	return modelView{strings.Join(names, "/"), func(text []byte) []byte {
		for _, v := range views {
			text = v.apply(text)
		}
		return text
	}}
}

func randomView(random *rand.Rand, total int) modelView {
	line := func() int { return 1 + random.IntN(total+2)>>random.IntN(4) }
	n := 1 + random.IntN([]int{2, 4, 9, total + 3}[random.IntN(4)])
	var v modelView
	switch a := line(); random.IntN(15) {
	case 0:
		return modelClean
	case 1:
		v = modelLines(a, a+line()-1)
	case 2:
		v = modelLinesFrom(a)
	case 3:
		v = modelPart(random.IntN(n), n)
	case 4:
		v = modelEvery(random.IntN(n), n)
	case 5:
		v = modelSample(line()-1, random.Uint64())
	case 6:
		v = modelParts(a%n/2, a%n, n)
	case 7:
		v = modelEvenPart(a%n, n)
	case 8:
		v = modelSkip(a/n/2, min(n, 50))
	case 9:
		v = modelPerMille(random.IntN(1001), random.Uint64(), a%2 == 0)
	case 10:
		v = modelFullShuffle(random.Uint64())
	case 11, 12:
		ranks := 1 + random.IntN(4)
		v = modelRank(a%ranks, ranks, ranks*(1+random.IntN(7)), random.IntN(2)*a/2/ranks*ranks)
	default:
		v = modelShuffle(random.Uint64())
	}
	if random.IntN(3) == 0 {
		return v.withHeader()
	}
	return v
}

// messyText has total lines that mostly differ, with every kind of line end.
func messyText(random *rand.Rand, total, meanLine int) []byte {
	var text []byte
	if random.IntN(3) == 0 {
		text = append(text, "\ufeff"...)
	}
	for i := range total {
		if random.IntN(10) > 0 {
			text = fmt.Appendf(text, "%d%s", i, strings.Repeat("x", int(random.ExpFloat64()*float64(meanLine))))
		}
		text = append(text, []string{"\n", "\n", "\n", "\r\n", "\rcr\n", "\u2028\u0085\n"}[random.IntN(6)]...)
	}
	if len(text) > 0 && random.IntN(2) == 0 {
		text = text[:len(text)-1]
	}
	return text
}

// noisyText has total numbered lines that compress about as text does.
func noisyText(total, lineSize int) []byte {
	noise := make([]byte, total*lineSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for i := range noise {
		noise[i] = 'a' + noise[i]%16
	}
	for i := range total {
		line := noise[i*lineSize : (i+1)*lineSize]
		copy(line, fmt.Sprint(i, " "))
		line[lineSize-1] = '\n'
	}
	return noise
}

var encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<17), zstd.WithSingleSegment(false))

func compress(text []byte) []byte { return encoder.EncodeAll(text, nil) }

// testDir is a tree.Dir in a map.
type testDir map[string]tree.Entry

func (d testDir) Lookup(_ context.Context, name string) (tree.Entry, error) {
	entry, ok := d[name]
	if !ok {
		return entry, fs.ErrNotExist
	}
	entry.Name = name
	return entry, nil
}

func (d testDir) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		for _, name := range slices.Sorted(maps.Keys(d)) {
			if !yield(d.Lookup(ctx, name)) {
				return
			}
		}
	}
}

func entryOf(f tree.File) tree.Entry {
	return tree.Entry{Open: func(context.Context, tree.Effort) (tree.File, error) { return f, nil }}
}

func lookup(ctx context.Context, root tree.Dir, path string) (entry tree.Entry, err error) {
	entry.Dir = root
	for name := range strings.SplitSeq(path, "/") {
		if entry, err = entry.Dir.Lookup(ctx, name); err != nil {
			break
		}
	}
	return entry, err
}

func openPath(t testing.TB, root tree.Dir, path string) tree.File {
	t.Helper()
	entry, err := lookup(t.Context(), root, path)
	if err != nil {
		t.Fatal(err)
	}
	f, err := entry.Open(t.Context(), tree.Wait)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// through opens f under a stack of views.
func through(t testing.TB, e *engine.Engine, f tree.File, stack string) tree.File {
	t.Helper()
	return openPath(t, Wrap(e, testDir{"f": entryOf(f)}, slog.New(slog.DiscardHandler)), stack+"/f")
}

func readAll(t testing.TB, f tree.File) []byte {
	t.Helper()
	got, err := io.ReadAll(tree.NewReader(t.Context(), f, 0, tree.End))
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// agree asks f every kind of question, in a seeded order, and compares with want.
func agree(ctx context.Context, random *rand.Rand, f tree.File, want []byte) error {
	starts := []int64{0}
	for line := range bytes.Lines(want) {
		starts = append(starts, starts[len(starts)-1]+int64(len(line)))
	}
	size, total := int64(len(want)), int64(len(starts)-1)
	number := func(what string, want int64) func(int64, error) error {
		return func(got int64, err error) error {
			if got != want || err != nil {
				return errors.Join(fmt.Errorf("%s = %d, want %d", what, got, want), err)
			}
			return nil
		}
	}
	read := func(off, length int64) error {
		got := make([]byte, length)
		n, err := f.ReadAt(ctx, got, off, tree.Plan{})
		expected := want[min(off, size):min(off+length, size)]
		if !bytes.Equal(got[:n], expected) || n < len(got) && err != io.EOF || err != nil && (err != io.EOF || off+length < size) {
			return errors.Join(fmt.Errorf("%d bytes at %d: got %d %.60q, want %d %.60q", length, off, n, got[:n], len(expected), expected), err)
		}
		return nil
	}
	newlines := func(off int64) error {
		return number(fmt.Sprintf("Newlines(%d)", off), int64(bytes.Count(want[:min(off, size)], lf)))(f.Newlines(ctx, off))
	}
	lineStart := func(n int64) error {
		return number(fmt.Sprintf("LineStart(%d)", n), starts[min(n, total)])(f.LineStart(ctx, n))
	}
	questions := []func() error{
		func() error { return number("Size", size)(tree.Size(ctx, f)) },
		func() error { return number("Lines", total)(tree.Lines(ctx, f)) },
		func() error { return newlines(tree.End) },
		func() error { return lineStart(tree.End) },
		func() error { return read(0, size+1) },
		func() error { return read(1<<50, 10) },
	}
	for range 3 {
		questions = append(questions,
			func() error { return read(random.Int64N(size+2), 1+random.Int64N(5000)) },
			func() error { return newlines(random.Int64N(size + 2)) },
			func() error { return lineStart(random.Int64N(total + 2)) })
	}
	for _, i := range random.Perm(len(questions)) {
		if err := questions[i](); err != nil {
			return err
		}
	}
	return nil
}
