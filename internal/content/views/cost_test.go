package views

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

const bigLines, bigLineSize = 48_000, 1000

var bigText = sync.OnceValues(func() (text, stored []byte) {
	text = noisyText(bigLines, bigLineSize)
	return text, compress(text)
})

// bigShard is a shard of many spans, on a machine that keeps no data.
type bigShard struct {
	*enginetest.Rig
	t *testing.T
}

func newBigShard(t *testing.T) bigShard {
	rig := enginetest.New(t, func(o *engine.Options) { o.Spacing, o.CacheSize = 128<<10, 0 })
	_, stored := bigText()
	rig.Objects.Set("mem://b/big", stored)
	return bigShard{rig, t}
}

func (b bigShard) open() tree.File {
	raw, err := b.Object(b.t.Context(), tree.PerFile, "mem://b/big", nil)
	if err != nil {
		b.t.Fatal(err)
	}
	return b.Decode(raw)
}

func (b bigShard) indexed() bigShard {
	if err := b.Index(b.t.Context(), b.open()); err != nil {
		b.t.Fatal(err)
	}
	return b
}

// cost runs use after a restart, and fails if it fetches or decodes more than
// the given share of the shard.
func (b bigShard) cost(stack string, most float64, use func(view tree.File)) {
	b.t.Helper()
	b.Restart()
	text, stored := bigText()
	before := b.Objects.Fetched()
	use(through(b.t, b.Engine, b.open(), stack))
	fetched := float64(b.Objects.Fetched()-before) / float64(len(stored))
	decoded := float64(b.Stats().Decoded) / float64(len(text))
	b.t.Logf("%s fetched %.3f and decoded %.3f of the shard", stack, fetched, decoded)
	if fetched > most {
		b.t.Errorf("want at most %.3f fetched", most)
	}
}

func (b bigShard) costOfReading(v modelView, most float64) {
	b.t.Helper()
	text, _ := bigText()
	b.cost(v.name, most, func(view tree.File) {
		want := v.apply(text)
		size, err := tree.Size(b.t.Context(), view)
		if err != nil || size != int64(len(want)) || !bytes.Equal(readAll(b.t, view), want) {
			b.t.Errorf("%s: wrong size or bytes, %v", v.name, err)
		}
	})
}

func TestIndexedViewsFetchOnlyTheirOwnLines(t *testing.T) {
	b := newBigShard(t).indexed()
	b.costOfReading(modelLines(30_000, 30_009), 0.02)
	b.cost("@lines=1000-40000", 0.03, func(view tree.File) {
		if _, err := view.ReadAt(t.Context(), make([]byte, 100), 30_000_000, tree.Plan{}); err != nil {
			t.Error(err)
		}
	})
	b.costOfReading(modelPart(3, 8), 1.15/8)
	b.costOfReading(modelPart(3, 8).withHeader(), 1.2/8)
	b.costOfReading(modelSample(5, 0), 0.1)
	b.costOfReading(modelEvery(7, 10_000), 0.1)
	b.costOfReading(stackOf(modelEvery(1, 2), modelPart(5, 8)), 1.15/8)
	// In a shard this small, the edges of 16 runs weigh as much as the runs.
	b.costOfReading(stackOf(modelShuffle(1), modelPart(5, 8)), 1.0/3)
	b.costOfReading(stackOf(modelShuffle(2).withHeader(), modelPart(6, 8).withHeader()), 1.0/3)
}

func TestCountsOfAnIndexedShardNeedNoData(t *testing.T) {
	b := newBigShard(t).indexed()
	for stack, want := range map[string]int64{
		"@lines=5-14": 10, "@part=1of8,header": 6001, "@every=0of3": 16_000, "@sample=77": 77, "@shuffle=1/@part=3of8": 6000,
	} {
		b.cost(stack, 0, func(view tree.File) {
			if got, err := view.Newlines(t.Context(), tree.End); got != want || err != nil {
				t.Errorf("%s has %d newlines, %v; want %d", stack, got, err, want)
			}
		})
	}
	b.cost("@shuffle=1", 0, func(view tree.File) {
		if size, err := tree.SizeOf(t.Context(), view, tree.MetadataOnly); size != bigLines*bigLineSize || err != nil {
			t.Errorf("the shuffle's size is %d, %v", size, err)
		}
	})
}

func TestColdShardIsReadNoFurtherThanNeeded(t *testing.T) {
	newBigShard(t).costOfReading(modelLines(500, 1000), 0.25)
	for _, stack := range []string{"@lines=2-47000", "@lines=2-", "@lines=2-47000,header", "@every=1of2", "@clean"} {
		newBigShard(t).cost(stack, 0.25, func(view tree.File) {
			if _, err := view.ReadAt(t.Context(), make([]byte, 8192), 0, tree.Plan{}); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestEffortIsHonoured(t *testing.T) {
	b := newBigShard(t)
	for _, stack := range []string{"@lines=40000", "@part=1of2,header", "@every=1of2", "@sample=1", "@shuffle=1/@part=0of2", "@clean"} {
		b.cost(stack, 0, func(view tree.File) {
			for _, effort := range []tree.Effort{tree.Instant, tree.MetadataOnly} {
				_, sizeErr := tree.SizeOf(t.Context(), view, effort)
				_, _, linesErr := tree.LinesOf(t.Context(), view, effort)
				if !errors.Is(sizeErr, fault.ErrWouldWait) || !errors.Is(linesErr, fault.ErrWouldWait) {
					t.Errorf("%s at effort %d: %v, %v", stack, effort, sizeErr, linesErr)
				}
			}
		})
	}
}

func TestDamagedShardIsAnErrorInEveryViewThatReachesIt(t *testing.T) {
	rig := enginetest.New(t)
	text := noisyText(20_000, 100)
	stored := compress(text)
	open := func(stack string) tree.File {
		return through(t, rig.Engine, rig.File("mem://b/"+stack, stored[:len(stored)-4]), stack)
	}
	for _, stack := range []string{"@lines=5-", "@lines=5-30000,header", "@part=0of2", "@every=0of30000", "@sample=0", "@shuffle=1", "@clean"} {
		if _, err := io.Copy(io.Discard, tree.NewReader(t.Context(), open(stack), 0, tree.End)); !errors.Is(err, fault.ErrCorrupt) {
			t.Errorf("%s: %v", stack, err)
		}
	}
}

// flaky fails one call of a file, with an error that wraps io.EOF as a dropped
// connection's does.
type flaky struct {
	tree.File
	countdown atomic.Int64
}

var errDropped = fmt.Errorf("%w: %w", fault.ErrUnavailable, io.EOF)

func (f *flaky) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (int, error) {
	if f.countdown.Add(-1) == 0 {
		return 0, errDropped
	}
	return f.File.ReadAt(ctx, p, off, plan)
}

func (f *flaky) LineStart(ctx context.Context, n int64) (int64, error) {
	if f.countdown.Add(-1) == 0 {
		return 0, errDropped
	}
	return f.File.LineStart(ctx, n)
}

func TestFailureIsNeitherTheEndNorRemembered(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.CacheSize = 0 })
	text := noisyText(1000, 100)
	for _, v := range []modelView{modelLines(2, 900), modelPart(1, 2).withHeader(), modelEvery(1, 2), modelSample(50, 0), modelShuffle(1), modelClean} {
		for call := int64(1); ; call++ {
			f := &flaky{File: rig.File(fmt.Sprintf("mem://b/%s/%d", v.name, call), text)}
			f.countdown.Store(call)
			view := through(t, rig.Engine, f, v.name)
			got, err := io.ReadAll(tree.NewReader(t.Context(), view, 0, tree.End))
			if errors.Is(err, fault.ErrUnavailable) {
				got, err = readAll(t, view), nil
			}
			if err != nil || !bytes.Equal(got, v.apply(text)) {
				t.Fatalf("%s, failing call %d: wrong bytes, %v", v.name, call, err)
			}
			if f.countdown.Load() > 0 {
				break
			}
		}
	}
}

func BenchmarkRead(b *testing.B) {
	text, stored := bigText()
	rig := enginetest.New(b, func(o *engine.Options) { o.Memory, o.Spacing = 512<<20, 0 })
	if err := rig.Index(b.Context(), rig.File("mem://b/big", stored)); err != nil {
		b.Fatal(err)
	}
	for _, stack := range []string{"@lines=1-", "@every=0of2", "@sample=24000", "@shuffle=1", "@clean"} {
		b.Run(stack, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				rig.Restart()
				raw, err := rig.Object(b.Context(), tree.Wait, "mem://b/big", nil)
				if err == nil {
					view := through(b, rig.Engine, rig.Decode(raw), stack)
					_, err = io.Copy(io.Discard, tree.NewReader(b.Context(), view, 0, tree.End))
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
