package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const url = "https://example.test/data/shard"

// text is about size bytes of lines that compress some threefold.
func text(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	var out []byte
	for len(out) < size {
		out = fmt.Appendf(out, "word%x%c", random.Uint32N(1<<14), "      \n"[random.IntN(7)])
	}
	return out[:size]
}

var encoders = map[string]func([]byte) []byte{
	"plain": func(plain []byte) []byte { return plain },
	"gzip":  gzipped,
	"zstd":  zstded,
}

func gzipped(plain []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, 2)
	_, _ = w.Write(plain)
	w.Close()
	return out.Bytes()
}

// zstded has no checksum, like the Pile's shards.
func zstded(plain []byte) []byte {
	var out bytes.Buffer
	w, _ := zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<18), zstd.WithEncoderCRC(false))
	_, _ = w.Write(plain)
	w.Close()
	return out.Bytes()
}

func spacing(bytes int64) func(*engine.Options) {
	return func(o *engine.Options) { o.Spacing = bytes }
}

func noDataCache(o *engine.Options)  { o.CacheSize = 0 }
func littleMemory(o *engine.Options) { o.Memory = engine.MinMemory }

func readAll(ctx context.Context, f tree.Bytes) ([]byte, error) {
	return io.ReadAll(tree.NewReader(ctx, f, 0, tree.End))
}

func wantContent(t *testing.T, f tree.Bytes, want []byte) {
	t.Helper()
	if got, err := readAll(t.Context(), f); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("read %d bytes, %v; want the %d plain ones", len(got), err, len(want))
	}
}

func wantRange(t *testing.T, f tree.Bytes, plain []byte, off, n int) {
	t.Helper()
	got := make([]byte, n)
	want := plain[min(off, len(plain)):min(off+n, len(plain))]
	read, err := f.ReadAt(t.Context(), got, int64(off), tree.Plan{})
	if !bytes.Equal(got[:read], want) || (err == io.EOF) != (read < n) || err != nil && err != io.EOF {
		t.Errorf("ReadAt(%d bytes at %d) = %d, %v; want %d right bytes", n, off, read, err, len(want))
	}
}

func wantNumber(t *testing.T, what string, want int) func(int64, error) {
	return func(got int64, err error) {
		t.Helper()
		if got != int64(want) || err != nil {
			t.Errorf("%s = %d, %v; want %d", what, got, err, want)
		}
	}
}

func index(t *testing.T, rig *enginetest.Rig, f tree.File) {
	t.Helper()
	if err := rig.Index(t.Context(), f); err != nil {
		t.Fatal(err)
	}
}

// fetchedBy returns how many bytes the store gave while do ran.
func fetchedBy(rig *enginetest.Rig, do func()) int64 {
	before := rig.Objects.Fetched()
	do()
	rig.Restart() // so that readahead has ended
	return rig.Objects.Fetched() - before
}

// cacheFiles lists the files in the cache folder that match, and are not empty.
func cacheFiles(t *testing.T, rig *enginetest.Rig, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(rig.Options.CacheDir, pattern))
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(files, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Size() == 0
	})
}
