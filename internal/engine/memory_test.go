package engine_test

import (
	"bytes"
	"io"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

func readWhole(t *testing.T, f tree.File, plan tree.Plan, want []byte) {
	t.Helper()
	got, err := io.ReadAll(io.NewSectionReader(tree.ReaderAt(t.Context(), f, plan), 0, tree.End))
	if err != nil || !bytes.Equal(got, want) {
		t.Fatalf("wrong bytes, %v", err)
	}
}

func TestFilesThatAreReadOnceLeaveTheCacheFree(t *testing.T) {
	plain := text(1, 1<<20+1000)
	object := zstded(plain)
	for name, cacheSize := range map[string]int64{"with a disk cache": 1 << 30, "without one": 0} {
		rig := enginetest.New(t, func(o *engine.Options) { o.CacheSize = cacheSize })
		var files []tree.File
		for i := range 48 {
			f := rig.File(url+string(rune('A'+i)), object)
			readWhole(t, f, tree.Plan{Once: true}, plain)
			files = append(files, f)
		}
		if used := rig.Stats().MemoryUsed; used > 32<<20 {
			t.Errorf("%s: %d MiB are in use", name, used>>20)
		}

		// A reader that comes back after all costs no download.
		fetched := rig.Objects.Fetched()
		for _, f := range files {
			readWhole(t, f, tree.Plan{}, plain)
		}
		if again := rig.Objects.Fetched() - fetched; again != 0 {
			t.Errorf("%s: %d bytes were fetched again", name, again)
		}
	}
}

func TestACountAfterAFirstLookLeavesOtherFilesCached(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.Memory = 96 << 20 })
	plain := text(1, 1<<20)
	small := rig.File(url+"-small", zstded(plain))
	readWhole(t, small, tree.Plan{}, plain)

	// Frames may follow one another, which makes an object larger than the cache cheaply.
	large := rig.File(url, bytes.Repeat(zstded(plain), 128))
	if _, err := large.ReadAt(t.Context(), make([]byte, 4096), 0, tree.Plan{}); err != nil {
		t.Fatal(err)
	}
	if _, err := tree.Size(t.Context(), large); err != nil {
		t.Fatal(err)
	}

	decoded := rig.Stats().Decoded
	readWhole(t, small, tree.Plan{}, plain)
	if again := rig.Stats().Decoded - decoded; again != 0 {
		t.Errorf("%d bytes were decoded again", again)
	}
}
