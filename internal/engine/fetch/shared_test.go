package fetch_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/engine/readahead"
	"dsfs/internal/store"
	"dsfs/internal/testkit/enginetest"
)

// process returns a Fetcher like that of one of several mounts with the same cache folder.
func process(t *testing.T, objects store.Store, dir string, limit int64) *fetch.Fetcher {
	t.Helper()
	memory, err := cache.NewMemory(16 << 20)
	if err != nil {
		t.Fatal(err)
	}
	fetcher := fetch.New(fetch.Options{
		Store: objects, Memory: memory, Disk: cache.NewDisk(dir, 1<<30, slog.New(slog.DiscardHandler)),
		Readahead: &readahead.Pool{Size: func() int64 { return 8 << 20 }}, Limit: limit,
	})
	t.Cleanup(fetcher.Close)
	return fetcher
}

func readAll(t *testing.T, fetcher *fetch.Fetcher, content []byte) {
	t.Helper()
	if object, err := fetcher.PinAndRead(t.Context(), url); err != nil {
		t.Error(err)
	} else {
		wantFrom(t, object, content, 0)
	}
}

// distant makes each request take a time of its own.
func distant(content []byte) *enginetest.Memory {
	objects := enginetest.NewMemory()
	objects.Set(url, content)
	var requests atomic.Int64
	objects.OnOpen(func(context.Context, string, int64) error {
		time.Sleep(30*time.Millisecond + time.Duration(requests.Add(1))*time.Microsecond)
		return nil
	})
	return objects
}

func TestProcessesFetchAnObjectOnceBetweenThem(t *testing.T) {
	for _, size := range []int{1000, 20 << 20} {
		synctest.Test(t, func(t *testing.T) {
			content, dir := noise(size), t.TempDir()
			objects := distant(content)
			var readers sync.WaitGroup
			for range 4 {
				fetcher := process(t, objects, dir, 0)
				readers.Go(func() { readAll(t, fetcher, content) })
			}
			readers.Wait()
			synctest.Wait()
			readAll(t, process(t, objects, dir, 0), content)
			// Two that claim a run at the very same moment both fetch it.
			if got := objects.Fetched(); got > int64(size)*3/2 {
				t.Errorf("fetched %d bytes of %d", got, size)
			}
		})
	}
}

func TestStoppedProcessDelaysOthersOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		content, dir := noise(10<<20), t.TempDir()
		fetcher := process(t, distant(content), dir, 0)
		object, err := fetcher.Pin(t.Context(), url)
		if err != nil {
			t.Fatal(err)
		}
		stopped := cache.NewDisk(dir, 1<<30, nil).Open(cache.NameOf("stored", object.ID().Name, object.ID().Version), nil)
		defer stopped.Close()
		stopped.Claim(0, 80)
		start := time.Now()
		wantFrom(t, object, content, 0)
		if took := time.Since(start); took < time.Second || took > 2*time.Second {
			t.Errorf("reading took %v", took)
		}
	})
}

func TestPinsShareOneRequestWithinTheLimit(t *testing.T) {
	for limit, want := range map[int64]int64{0: cache.BlockSize, 1000: 0} {
		synctest.Test(t, func(t *testing.T) {
			objects := distant(noise(1 << 20))
			fetcher := process(t, objects, t.TempDir(), limit)
			impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			var pins sync.WaitGroup
			for _, ctx := range []context.Context{t.Context(), impatient, t.Context(), t.Context()} {
				pins.Go(func() {
					if _, err := fetcher.PinAndRead(ctx, url); err != nil && ctx != impatient {
						t.Error(err)
					}
				})
			}
			pins.Wait()
			if limit == 0 {
				_, _ = fetcher.Known(url, nil).ReadAt(t.Context(), make([]byte, 10), 0, tree.Plan{})
			}
			synctest.Wait()
			if got := fetcher.Stats(); got.Fetched != want || limit == 0 && objects.Requests() != 2 {
				t.Errorf("limit %d: %+v, and %d calls", limit, got, objects.Requests())
			}
		})
	}
}

func TestAbandonedPinEndsItsRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		objects, ended := distant(noise(10)), make(chan struct{})
		objects.OnOpen(func(ctx context.Context, _ string, _ int64) error {
			<-ctx.Done()
			close(ended)
			return ctx.Err()
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := process(t, objects, t.TempDir(), 0).PinAndRead(ctx, url); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		<-ended
	})
}

func TestReadsOfADeadObjectDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const dead = url + "-dead"
		content := noise(1 << 20)
		objects := distant(content)
		objects.Set(dead, make([]byte, 64<<20))
		var waiting atomic.Int64
		objects.OnOpen(func(ctx context.Context, url string, _ int64) error {
			if url == dead {
				waiting.Add(1)
				<-ctx.Done()
				waiting.Add(-1)
			}
			return ctx.Err()
		})
		fetcher := process(t, objects, t.TempDir(), 0)
		object, err := fetcher.Pin(t.Context(), dead)
		if err != nil {
			t.Fatal(err)
		}
		for block := int64(500); block > 0; block-- {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			_, _ = object.ReadAt(ctx, make([]byte, 1), block*cache.BlockSize, tree.Plan{})
			cancel()
		}
		readAll(t, fetcher, content)
		if used, _ := fetcher.Memory.Usage(); waiting.Load() > 130 || used > 2<<20 {
			t.Errorf("%d requests are waiting, and %d bytes are in use", waiting.Load(), used)
		}
	})
}

// garbling gives wrong bytes, slowly, until it is mended.
type garbling struct {
	store.Store
	mended *atomic.Bool
}

func (g garbling) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	if g.mended.Load() {
		return g.Store.Open(ctx, object, off, n)
	}
	return io.NopCloser(slowReader{bytes.NewReader(make([]byte, n))}), nil
}

type slowReader struct{ io.Reader }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(time.Millisecond)
	return r.Reader.Read(p)
}

func TestNothingFetchedBeforeForgetIsServedAfterIt(t *testing.T) {
	content := noise(1 << 20)
	for moment := range 20 {
		synctest.Test(t, func(t *testing.T) {
			objects, dir := garbling{distant(content), new(atomic.Bool)}, t.TempDir()
			object, err := process(t, objects, dir, 0).Pin(t.Context(), url)
			if err != nil {
				t.Fatal(err)
			}
			_, _ = object.ReadAt(t.Context(), make([]byte, 1), 0, tree.Plan{Sure: 1 << 20})
			time.Sleep(time.Duration(moment) * time.Millisecond / 2)
			objects.mended.Store(true)
			object.Forget()
			wantFrom(t, object, content, 0)
			time.Sleep(time.Second)
			readAll(t, process(t, objects, dir, 0), content)
		})
	}
}
