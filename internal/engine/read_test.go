package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/iotest"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

func TestSizesAroundABlock(t *testing.T) {
	const block = 128 << 10
	for name, encode := range encoders {
		rig := enginetest.New(t, spacing(1<<16))
		for _, size := range []int{0, 1, block - 1, block, block + 1, 2 * block} {
			plain := text(1, size)
			rig.Objects.Set(fmt.Sprint(url, size), encode(plain))
			for _, state := range []string{"cold", "indexed"} {
				f := rig.Open(fmt.Sprint(url, size))
				if err := iotest.TestReader(io.NewSectionReader(tree.NewReader(t.Context(), f, 0, tree.End), 0, int64(min(size, 3000))), plain[:min(size, 3000)]); err != nil {
					t.Error(err)
				}
				wantContent(t, f, plain)
				wantRange(t, f, plain, size, 1)
				wantNumber(t, name+" "+state+" size", size)(tree.Size(t.Context(), f))
				wantNumber(t, name+" "+state+" lines", len(slicesOfLines(plain)))(tree.Lines(t.Context(), f))
				rig.Restart()
			}
		}
	}
}

func slicesOfLines(plain []byte) (starts []int) {
	off := 0
	for line := range bytes.Lines(plain) {
		starts, off = append(starts, off), off+len(line)
	}
	return starts
}

func TestRandomReadsAndLineSeeks(t *testing.T) {
	plain := text(2, 9<<20)
	starts := slicesOfLines(plain)
	for name, encode := range encoders {
		stored := encode(plain)
		for i, settings := range [][]func(*engine.Options){
			{spacing(200 << 10), littleMemory, noDataCache},
			{spacing(1 << 20), littleMemory, func(o *engine.Options) { o.CacheSize = 1 << 20 }},
			{},
		} {
			t.Run(fmt.Sprint(name, i), func(t *testing.T) {
				rig := enginetest.New(t, settings...)
				rig.Objects.Set(url, stored)
				for round := range uint64(2) {
					f := rig.Open(url)
					var readers sync.WaitGroup
					for reader := range uint64(4) {
						readers.Go(func() {
							random := rand.New(rand.NewPCG(round, reader))
							for range 6 {
								off, line := random.IntN(len(plain)+1000), random.IntN(len(starts))
								wantRange(t, f, plain, off, 1+random.IntN(300<<10))
								wantNumber(t, "LineStart", starts[line])(f.LineStart(t.Context(), int64(line)))
								wantNumber(t, "Newlines", bytes.Count(plain[:min(off, len(plain))], []byte("\n")))(f.Newlines(t.Context(), int64(off)))
							}
						})
					}
					readers.Wait()
					wantNumber(t, "LineStart past the end", len(plain))(f.LineStart(t.Context(), tree.End))
					wantContent(t, f, plain)
					rig.Restart()
				}
			})
		}
	}
}

func TestOnlyWhatIsAskedForIsFetched(t *testing.T) {
	plain := text(3, 24<<20)
	stored := zstded(plain)
	rig := enginetest.New(t, spacing(1<<20), noDataCache)
	rig.Objects.Set(url, stored)
	for _, step := range []struct {
		name string
		most int
		do   func(tree.File)
	}{
		{"head", 1 << 20, func(f tree.File) { wantRange(t, f, plain, 0, 8192) }},
		{"an early line", 3 << 20, func(f tree.File) {
			wantNumber(t, "LineStart", slicesOfLines(plain)[30000])(f.LineStart(t.Context(), 30000))
		}},
		{"a scan", len(stored), func(f tree.File) { index(t, rig, f) }},
		{"size and count", 0, func(f tree.File) {
			wantNumber(t, "Size", len(plain))(tree.Size(t.Context(), f))
			wantNumber(t, "Newlines", bytes.Count(plain, []byte("\n")))(f.Newlines(t.Context(), tree.End))
		}},
		{"a seek", 1 << 20, func(f tree.File) { wantRange(t, f, plain, 17<<20+900<<10, 4096) }},
		{"a limited run", len(stored) / 4, func(f tree.File) {
			got, err := io.ReadAll(tree.NewReader(t.Context(), f, 8<<20, 12<<20))
			if err != nil || !bytes.Equal(got, plain[8<<20:12<<20]) {
				t.Errorf("wrong run: %v", err)
			}
		}},
	} {
		if got := fetchedBy(rig, func() { step.do(rig.Open(url)) }); got > int64(step.most) {
			t.Errorf("%s fetched %d bytes, want at most %d", step.name, got, step.most)
		}
	}
}

func TestReadaheadOutlastsWhatIsDecodedMeanwhile(t *testing.T) {
	plain := text(9, 30<<20)
	stored := zstded(plain)
	rig := enginetest.New(t, littleMemory, noDataCache)
	rig.Objects.Set(url, stored)
	if got := fetchedBy(rig, func() { index(t, rig, rig.Open(url)) }); got != int64(len(stored)) {
		t.Errorf("fetched %d bytes of an object of %d", got, len(stored))
	}
}

func TestManyReadersFetchOnce(t *testing.T) {
	plain := text(4, 10<<20)
	stored := gzipped(plain)
	rig := enginetest.New(t, littleMemory)
	f := rig.File(url, stored)
	var readers sync.WaitGroup
	for range 16 {
		readers.Go(func() {
			for off := 0; off < len(plain); off += 1 << 20 {
				wantRange(t, f, plain, off, 1<<20)
			}
		})
	}
	readers.Wait()
	rig.Restart()
	wantContent(t, rig.Open(url), plain)
	if got := rig.Objects.Fetched(); got != int64(len(stored)) {
		t.Errorf("fetched %d bytes of an object of %d", got, len(stored))
	}
}

func TestSpansThatAreHitOftenAreRepacked(t *testing.T) {
	plain := text(5, 24<<20)
	rig := enginetest.New(t, spacing(2<<20), littleMemory)
	f := rig.File(url, gzipped(plain))
	index(t, rig, f)
	random := rand.New(rand.NewPCG(5, 5))
	decodedBy := func(reads int) int64 {
		before := rig.Stats().Decoded
		for range reads {
			wantRange(t, f, plain, random.IntN(len(plain)), 100)
		}
		return rig.Stats().Decoded - before
	}
	decodedBy(300)
	if got := decodedBy(300); got > 8<<20 {
		t.Errorf("300 warm reads decoded %d bytes", got)
	}
}

func TestEffort(t *testing.T) {
	plain := text(6, 6<<20)
	rig := enginetest.New(t)
	rig.Objects.Set(url, gzipped(plain))
	rig.Objects.Set(url+"-small", gzipped(plain[:1000]))

	if _, err := rig.Object(t.Context(), tree.MetadataOnly, url, nil); !errors.Is(err, fault.ErrWouldWait) || rig.Objects.Requests() > 0 {
		t.Errorf("the metadata of an unknown object: %v after %d requests", err, rig.Objects.Requests())
	}
	if _, err := tree.SizeOf(t.Context(), rig.Open(url), tree.MetadataOnly); !errors.Is(err, fault.ErrWouldWait) {
		t.Errorf("the metadata of a large cold file: %v", err)
	}
	if _, err := tree.SizeOf(t.Context(), rig.Open(url+"-small"), tree.Instant); !errors.Is(err, fault.ErrWouldWait) || rig.Objects.Fetched() > 0 {
		t.Errorf("an instant size: %v after %d bytes", err, rig.Objects.Fetched())
	}
	wantNumber(t, "the metadata of a small file", 1000)(tree.SizeOf(t.Context(), rig.Open(url+"-small"), tree.Listing))

	index(t, rig, rig.Open(url))
	rig.Restart()
	raw, err := rig.Object(t.Context(), tree.MetadataOnly, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	wantNumber(t, "an instant size once indexed", len(plain))(tree.SizeOf(t.Context(), rig.Decode(raw), tree.Instant))
}

func TestFetchLimit(t *testing.T) {
	plain := text(7, 6<<20)
	rig := enginetest.New(t, func(o *engine.Options) { o.FetchLimit = 1 << 20 })
	f := rig.File(url, gzipped(plain))
	if _, err := readAll(t.Context(), f); !errors.Is(err, fault.ErrLimit) || rig.Objects.Fetched() > 1<<20 {
		t.Errorf("got %v after %d bytes", err, rig.Objects.Fetched())
	}
	wantRange(t, f, plain, 0, 1000)
}

func TestManyShardsShareLittleMemory(t *testing.T) {
	plain := text(8, 5<<20)
	stored := zstded(plain)
	rig := enginetest.New(t, littleMemory, spacing(1<<20))
	var readers sync.WaitGroup
	for i := range 24 {
		f := rig.File(fmt.Sprint(url, i), stored)
		readers.Go(func() {
			for off := 0; off < len(plain); off += 1 << 20 {
				wantRange(t, f, plain, off, 1<<20)
				if stats := rig.Stats(); stats.MemoryUsed > stats.MemoryLimit {
					t.Errorf("%d bytes in use", stats.MemoryUsed)
				}
			}
		})
	}
	readers.Wait()
}

func TestTinyShardCostsNoIndexFile(t *testing.T) {
	plain := text(25, 300<<10)
	rig := enginetest.New(t)
	wantContent(t, rig.File(url, gzipped(plain)), plain)
	rig.Restart()
	wantNumber(t, "an instant size", len(plain))(tree.SizeOf(t.Context(), rig.Open(url), tree.Instant))
	if files := cacheFiles(t, rig, indexFiles); len(files) > 0 {
		t.Errorf("left %v", files)
	}
	wantContent(t, rig.Open(url), plain)
}

func TestIndexedPlainFileIsCachedOnce(t *testing.T) {
	plain := text(26, 8<<20)
	rig := enginetest.New(t)
	index(t, rig, rig.File(url, plain))
	rig.Restart()
	f := rig.Open(url)
	for off := 0; off < len(plain); off += 128 << 10 {
		wantRange(t, f, plain, off, 128<<10)
	}
	if used := rig.Stats().MemoryUsed; used > 9<<20 {
		t.Errorf("%d bytes in use", used)
	}
}
