package views

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
	"dsfs/readers"
)

func TestEveryLineIsTracedToItsSource(t *testing.T) {
	rig := enginetest.New(t)
	random := rand.New(rand.NewPCG(1, 0))
	for round := range 150 {
		total := []int{1, 40, 9000}[round%3]
		// Blank lines and CRs make @clean move the lines.
		var text []byte
		for line := range total {
			form := []string{"N\n", "N\r\n", "N\rN\n", "\n"}[random.IntN(4)]
			text = append(text, strings.ReplaceAll(form, "N", strconv.Itoa(line))...)
		}
		stack := stackOf(randomView(random, total), randomView(random, total/2))
		view := through(t, rig.Engine, rig.File(fmt.Sprint("mem://b/", round), text), stack.name)
		shown := slices.Collect(bytes.Lines(stack.apply(text)))
		for range min(len(shown), 5) {
			line := random.IntN(len(shown))
			numbers := strings.Fields(string(shown[line]))
			origin, err := view.Trace(t.Context(), int64(line))
			if err != nil || len(numbers) > 0 && numbers[0] != fmt.Sprint(origin.Line) {
				t.Fatalf("%s: line %d is %q, but was traced to %v, %v", stack.name, line, shown[line], origin, err)
			}
		}
	}
}

func TestAnyNumberOfRanksHasReadTheSameRowsAtACheckpoint(t *testing.T) {
	const total, lanes, checkpoint = 20_003, 12, 9996
	rig := enginetest.New(t)
	f := rig.File("mem://b/f", seq(total))
	rowsOf := func(k, n, from int) []string {
		return strings.Fields(string(readAll(t, through(t, rig.Engine, f, fmt.Sprintf("@shuffle=1/@rank=%dof%d,lanes=%d,from=%d", k, n, lanes, from)))))
	}
	global := rowsOf(0, 1, 0)
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(global)))); distinct != total/lanes*lanes {
		t.Fatalf("an epoch has %d distinct rows", distinct)
	}
	for _, n := range []int{2, 3, 4, 12} {
		resumed := make([]string, len(global)-checkpoint)
		for k := range n {
			for i, row := range rowsOf(k, n, checkpoint) {
				resumed[i*n+k] = row
			}
		}
		if !slices.Equal(resumed, global[checkpoint:]) {
			t.Errorf("%d ranks do not go on from the checkpoint", n)
		}
	}
}

// sliceOnly is a file that is cheap only to count and to slice, as a view of a
// table is. It counts the bytes that are read of it.
type sliceOnly struct {
	tree.File
	read *atomic.Int64
}

var errWouldScan = errors.New("that would scan the whole file")

func (f sliceOnly) Info() tree.Info { return tree.Info{State: tree.Cold} }

func (f sliceOnly) LineStart(context.Context, int64) (int64, error) { return 0, errWouldScan }

func (f sliceOnly) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if wanted.Size() && effort == tree.Wait {
		return tree.NoTotals, errWouldScan
	}
	lines, newlines, err := tree.LinesOf(ctx, f.File, effort)
	return tree.OnlyLines(lines, newlines), err
}

func (f sliceOnly) Slice(first, end int64) tree.File {
	return sliceOnly{concat.Slice(f.File, first, end), f.read}
}

func (f sliceOnly) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	n, err := f.File.ReadAt(ctx, p, off, plan)
	f.read.Add(int64(n))
	return n, err
}

func TestSelectionsNeedOnlyACountAndSlices(t *testing.T) {
	rig := enginetest.New(t)
	text := noisyText(131_072, 100)
	for i, c := range []struct {
		view modelView
		most float64 // of the file
	}{
		{stackOf(modelShuffle(1), modelPart(3, 8)), 1.1 / 8},
		{stackOf(modelShuffle(1), modelRank(1, 4, 8, 65_536)), 1.1 / 8},
		{stackOf(modelShuffle(1), modelRank(0, 1, 128, 0)), 1.2},
		{modelRank(1, 4, 8, 65_536), 1.1 / 8},
		{stackOf(modelPerMille(10, 1, true), modelPart(7, 8)), 1.1 / 8},
		{stackOf(modelPerMille(100, 1, false), modelPart(5, 8)), 1.1 / 8},
		{stackOf(modelEvery(1, 3), modelPart(5, 8)), 1.1 / 8},
	} {
		f := sliceOnly{rig.File(fmt.Sprint("mem://b/", i), text), new(atomic.Int64)}
		var view tree.File = f
		for name := range strings.SplitSeq(c.view.name, "/") {
			parsed, err := parse(name)
			if err != nil {
				t.Fatal(err)
			}
			view = parsed.(lineView).selection.of(rig.Engine, view)
		}
		if !bytes.Equal(readAll(t, view), c.view.apply(text)) {
			t.Errorf("%s: wrong bytes", c.view.name)
		}
		if share := float64(f.read.Load()) / float64(len(text)); share > c.most {
			t.Errorf("%s read %.3f of the file, want at most %.3f", c.view.name, share, c.most)
		}
	}
}

// oddWorkspace lets a test choose a workspace's scratch files, and end its jobs.
type oddWorkspace struct {
	*engine.Engine
	scratch func() (*os.File, error)
	// jobLife, if not zero, is how many bytes a job writes before it fails with errEnded.
	jobLife int
}

var errEnded = fmt.Errorf("the job was ended: %w", syscall.EAGAIN)

func (w oddWorkspace) Scratch() (*os.File, error) { return w.scratch() }

func (w oddWorkspace) Produce(p engine.Producer) tree.File {
	if run := p.Run; w.jobLife > 0 {
		p.Run = func(ctx context.Context, job readers.Job) error {
			out, left := job.Out, w.jobLife
			job.Out = concat.WriterFunc(func(p []byte) (int, error) {
				left -= len(p)
				if left < 0 {
					return 0, errEnded
				}
				return out.Write(p)
			})
			return run(ctx, job)
		}
	}
	return w.Engine.Produce(p)
}

func (w oddWorkspace) open(t *testing.T, f tree.File, stack string) tree.File {
	return openPath(t, Wrap(w, testDir{"f": entryOf(f)}, slog.New(slog.DiscardHandler)), stack+"/f")
}

// counting counts the bytes that are read of a file.
type counting struct {
	tree.File
	read atomic.Int64
}

func (f *counting) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	n, err := f.File.ReadAt(ctx, p, off, plan)
	f.read.Add(int64(n))
	return n, err
}

func TestAJobThatIsEndedLosesNothingThatItLoaded(t *testing.T) {
	text := noisyText(120_000, 200)
	for _, v := range []modelView{modelShuffle(1), modelRank(0, 1, 4, 0), modelFullShuffle(1)} {
		rig := enginetest.New(t, func(o *engine.Options) { o.Spacing = 100_000 })
		f := &counting{File: rig.File("mem://b/f", text)}
		view := oddWorkspace{rig.Engine, rig.Scratch, 700_000}.open(t, f, v.name)
		var got bytes.Buffer
		for ended := 0; ; ended++ {
			_, err := got.ReadFrom(tree.NewReader(t.Context(), view, int64(got.Len()), tree.End))
			if err == nil {
				break
			}
			if !errors.Is(err, errEnded) || ended > 1000 {
				t.Fatalf("%s: %v", v.name, err)
			}
		}
		if !bytes.Equal(got.Bytes(), v.apply(text)) {
			t.Errorf("%s: wrong bytes", v.name)
		}
		if times := float64(f.read.Load()) / float64(len(text)); times > 1.25 {
			t.Errorf("%s read its input %.2f times", v.name, times)
		}
	}
}

func TestShuffleWithNoScratchSpace(t *testing.T) {
	disks := map[string]func() (*os.File, error){
		"missing":   func() (*os.File, error) { return nil, syscall.ENOSPC },
		"read-only": func() (*os.File, error) { return os.OpenFile(filepath.Join(t.TempDir(), "f"), os.O_CREATE, 0o600) },
	}
	// One round of this is three times the memory that a shuffle may take.
	even := noisyText(6000, 2000)
	uneven := slices.Concat(noisyText(20_000, 20), noisyText(1, 5<<20), noisyText(30, 100_000), []byte("open"))
	for name, scratch := range disks {
		for i, text := range [][]byte{even, uneven} {
			for _, v := range []modelView{modelShuffle(1), modelRank(0, 1, 3, 7)} {
				rig := enginetest.New(t, func(o *engine.Options) { o.Memory = 16 << 20 })
				f := &counting{File: rig.File("mem://b/f", text)}
				got, err := io.ReadAll(tree.NewReader(t.Context(), oddWorkspace{Engine: rig.Engine, scratch: scratch}.open(t, f, v.name), 0, tree.End))
				if err != nil || !bytes.Equal(got, v.apply(text)) {
					t.Errorf("%s disk, %s: wrong bytes, %v", name, v.name, err)
				}
				times := float64(f.read.Load()) / float64(len(text))
				if most := []float64{5, 20}[i]; times > most {
					t.Errorf("%s disk, %s read input %d %.1f times, want at most %v", name, v.name, i, times, most)
				}
			}
		}
	}
}

func TestFullShuffleOfPilesThatAreDealtAgain(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.Memory = 16 << 20 })
	text := slices.Concat(seq(400_000), noisyText(2, 600_000), []byte("open"))
	for _, v := range []modelView{modelFullShuffle(1), stackOf(modelFullShuffle(1), modelPart(2, 3)), stackOf(modelFullShuffle(1), modelParts(1, 2, 3))} {
		if !bytes.Equal(readAll(t, through(t, rig.Engine, rig.File("mem://b/f", text), v.name)), v.apply(text)) {
			t.Errorf("%s: wrong bytes", v.name)
		}
	}
}

func TestLinesOfALargeSampleAreFoundWithoutListingThem(t *testing.T) {
	const total, count = 1 << 31, 100_000
	rest := sample{count: count, seed: 1, rest: true}.among(total)
	sampled := slices.Collect(chosen(total, count, 1, 0))
	for _, n := range []int64{0, total / 2, total - count - 1} {
		line, err := rest.Line(t.Context(), n)
		before, isSampled := slices.BinarySearch(sampled, line)
		if err != nil || isSampled || line-int64(before) != n {
			t.Errorf("line %d of the rest is %d, %v", n, line, err)
		}
	}
}

func FuzzClean(f *testing.F) {
	f.Add([]byte("one\r\n\r\ntwo\n\nthree is a longer line\rfour\n\x0b\x0c\x0e"), uint8(7))
	f.Fuzz(func(t *testing.T, text []byte, step uint8) {
		text = append([]byte("x"), text...) // so that there is no byte order mark
		var c cleaner
		var got []byte
		for chunk := range slices.Chunk(slices.Concat(text, lf), int(step)+1) {
			got = append(got, c.rewrite(chunk)...)
		}
		if want := modelClean.apply(text); !bytes.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
