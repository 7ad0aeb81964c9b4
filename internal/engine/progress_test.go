package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
	"dsfs/readers"
)

// These tests hold the engine to its rule for progress. They run on synctest's
// clock, so a deadlock fails at once and waits take no time.

// windowed is a shard with a 4 MiB window, and no checkpoint after its start.
var windowed = sync.OnceValues(func() (plain, stored []byte) {
	plain = text(40, 6<<20)
	var out bytes.Buffer
	w, _ := zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(4<<20), zstd.WithEncoderConcurrency(1))
	_, _ = w.Write(plain)
	w.Close()
	return plain, out.Bytes()
})

// inBubble is synctest.Test for code that pools decoders, whose channels must not
// pass into or out of a bubble. Two collections empty a sync.Pool.
func inBubble(t *testing.T, test func(*testing.T)) {
	emptyPools := func() {
		runtime.GC()
		runtime.GC()
	}
	emptyPools()
	defer emptyPools()
	synctest.Test(t, test)
}

// withShards runs a test on so many such shards, in memory that holds a few windows.
func withShards(t *testing.T, count int, test func(*testing.T, *enginetest.Rig, []tree.File, []byte), tweaks ...func(*engine.Options)) {
	plain, stored := windowed()
	inBubble(t, func(t *testing.T) {
		rig := enginetest.New(t, append(tweaks, func(o *engine.Options) { o.Memory = 48 << 20 })...)
		var files []tree.File
		for i := range count {
			files = append(files, rig.File(fmt.Sprint(url, i), stored))
		}
		test(t, rig, files, plain)
	})
}

func wantDecodedAtMost(t *testing.T, rig *enginetest.Rig, times float64, served int) {
	t.Helper()
	if ratio := float64(rig.Stats().Decoded) / float64(served); ratio > times {
		t.Errorf("decoded %.2f times what was served", ratio)
	}
}

const turn = 256 << 10

func takeTurns(t *testing.T, files []tree.File, plain []byte) {
	for off := 0; off < len(plain); off += turn {
		for _, f := range files {
			wantRange(t, f, plain, off, turn)
		}
	}
}

func TestManyWorkersDecodeEachByteOnce(t *testing.T) {
	withShards(t, 16, func(t *testing.T, rig *enginetest.Rig, files []tree.File, plain []byte) {
		var workers sync.WaitGroup
		for i := range files {
			workers.Go(func() { takeTurns(t, files[i:i+1], plain) })
		}
		workers.Wait()
		wantDecodedAtMost(t, rig, 1.25, len(files)*len(plain))
	})
}

func TestReaderThatTakesTurnsKeepsItsPlaces(t *testing.T) {
	withShards(t, 10, func(t *testing.T, rig *enginetest.Rig, files []tree.File, plain []byte) {
		takeTurns(t, files, plain)
		wantDecodedAtMost(t, rig, 1.25, len(files)*len(plain))
		if _, stored := windowed(); rig.Objects.Fetched() > int64(len(files)*len(stored))*3/2 {
			t.Errorf("fetched %d bytes of %d objects of %d", rig.Objects.Fetched(), len(files), len(stored))
		}
	}, noDataCache)
}

func TestReaderOfMoreShardsThanFitPagedOutLosesLittle(t *testing.T) {
	withShards(t, 16, func(t *testing.T, rig *enginetest.Rig, files []tree.File, plain []byte) {
		takeTurns(t, files, plain)
		wantDecodedAtMost(t, rig, 2.5, len(files)*len(plain))
	})
}

func TestSilentStoreHoldsUpNoOtherFile(t *testing.T) {
	withShards(t, 16, func(t *testing.T, rig *enginetest.Rig, files []tree.File, plain []byte) {
		back := make(chan struct{})
		rig.Objects.OnOpen(func(_ context.Context, asked string, off int64) error {
			if off > 0 && !strings.HasSuffix(asked, "local") {
				<-back
			}
			return nil
		})
		var workers sync.WaitGroup
		for _, f := range files {
			workers.Go(func() { wantContent(t, f, plain) })
		}
		time.Sleep(time.Minute)
		began := time.Now()
		_, stored := windowed()
		if wantContent(t, rig.File(url+"local", stored), plain); time.Since(began) > 10*time.Second {
			t.Errorf("another file took %v", time.Since(began))
		}
		close(back)
		workers.Wait()
	})
}

func TestStacksOfProducersAllEnd(t *testing.T) {
	withShards(t, 6, func(t *testing.T, rig *enginetest.Rig, files []tree.File, plain []byte) {
		var workers sync.WaitGroup
		for _, f := range files {
			for range 2 {
				input := f
				f = rig.Produce(engine.Producer{ID: f.ID().Then("copy"), Inputs: tree.AsInputs(f), Run: func(ctx context.Context, job readers.Job) error {
					if err := job.Reserve(12 << 20); err != nil {
						return err
					}
					_, err := io.Copy(job.Out, tree.NewReader(ctx, input, job.From.Out, tree.End))
					return err
				}})
			}
			workers.Go(func() { takeTurns(t, []tree.File{f}, plain) })
		}
		workers.Wait()
		wantDecodedAtMost(t, rig, 1.5, 3*len(files)*len(plain))
	})
}

func TestMemoryForOneWindowIsEnough(t *testing.T) {
	plain := bytes.Repeat(text(41, 1<<20), 12)
	var stored bytes.Buffer
	w, _ := zstd.NewWriter(&stored, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(8<<20), zstd.WithEncoderConcurrency(1))
	_, _ = w.Write(plain)
	w.Close()
	inBubble(t, func(t *testing.T) {
		rig := enginetest.New(t, littleMemory, spacing(4<<20))
		var workers sync.WaitGroup
		for i := range 4 {
			f := rig.File(fmt.Sprint(url, i), stored.Bytes())
			workers.Go(func() { wantNumber(t, "Size", len(plain))(tree.Size(t.Context(), f)) })
		}
		workers.Wait()
		wantDecodedAtMost(t, rig, 1, 4*len(plain))
	})
}
