package dataset

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/store"
	"dsfs/internal/testkit/enginetest"
)

// shards lists count objects, out of order, without holding them.
func shards(url string, count int) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		for i := range count {
			name := fmt.Sprintf("shard_%08d.jsonl.zst", i*7919%count)
			object := store.Object{URL: url + name, Version: fmt.Sprintf("%032x", i), Size: 1 << 30, ModTime: time.Unix(1e9, 5)}
			if !yield(store.Entry{Name: name, Object: object}, nil) {
				return
			}
		}
	}
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestLargePrefix(t *testing.T) {
	w := newWorld(t)
	const count = 100_000
	w.stores.list = func(_ context.Context, url string) iter.Seq2[store.Entry, error] { return shards(url, count) }
	root, before, seen := w.build("gs://b/"), heapInUse(), 0
	for entry, err := range root.List(t.Context()) {
		if want := fmt.Sprintf("shard_%08d.jsonl", seen); entry.Name != want {
			t.Fatalf("got %q, %v; want %s", entry.Name, err, want)
		}
		seen++
	}
	if held := heapInUse() - before; seen != count || held > w.Memory()/16 {
		t.Errorf("%d entries hold %d bytes", seen, held)
	}
	entry, err := root.Lookup(t.Context(), "shard_00054321.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	file, err := entry.Open(t.Context(), tree.Instant)
	if err != nil || w.Objects.Requests() != 0 {
		t.Fatalf("opening a listed object made %d requests: %v", w.Objects.Requests(), err)
	}
	if info := file.Info(); info.Stored != 1<<30 || !info.ModTime.Equal(time.Unix(1e9, 5)) {
		t.Errorf("%+v", info)
	}
}

func TestListingIsSharedAndFailureForgotten(t *testing.T) {
	w := newWorld(t)
	var listings atomic.Int32
	started, release := make(chan struct{}), make(chan struct{})
	w.stores.list = func(ctx context.Context, url string) iter.Seq2[store.Entry, error] {
		return func(yield func(store.Entry, error) bool) {
			shards(url, 3)(yield)
			switch listings.Add(1) {
			case 1:
				yield(store.Entry{}, fault.ErrUnavailable)
			case 2:
				close(started)
				if <-release; ctx.Err() != nil {
					yield(store.Entry{}, ctx.Err())
				}
			}
		}
	}
	root := w.build("gs://b/")
	for entry, err := range root.List(t.Context()) {
		if !errors.Is(err, fault.ErrUnavailable) {
			t.Fatalf("a failed listing gives %q, %v", entry.Name, err)
		}
	}
	impatient, cancel := context.WithCancel(t.Context())
	defer cancel()
	var others sync.WaitGroup
	for range 8 {
		others.Go(func() {
			<-started
			cancel()
			if _, err := root.Lookup(t.Context(), "shard_00000002.jsonl"); err != nil {
				t.Error(err)
			}
		})
	}
	if _, err := root.Lookup(impatient, "x"); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled lookup gives %v", err)
	}
	close(release)
	if others.Wait(); listings.Load() != 2 {
		t.Errorf("listed %d times", listings.Load())
	}
}

func BenchmarkListing(b *testing.B) {
	const count = 1_000_000
	source := &stores{Memory: enginetest.NewMemory()}
	source.list = func(_ context.Context, url string) iter.Seq2[store.Entry, error] { return shards(url, count) }
	rig := enginetest.New(b, func(o *engine.Options) { o.Store, o.Memory = source, 512<<20 })
	for b.Loop() {
		before := heapInUse()
		root, err := Build(rig.Engine, []string{"gs://b/"}, Options{})
		if err != nil {
			b.Fatal(err)
		}
		for _, err := range root.List(b.Context()) {
			if err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(heapInUse()-before), "B-held")
		runtime.KeepAlive(root)
	}
}
