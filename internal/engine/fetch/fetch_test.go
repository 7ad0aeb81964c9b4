package fetch_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/engine/readahead"
	"dsfs/internal/store"
	"dsfs/internal/testkit/enginetest"
)

const url = "https://example.test/object"

type noRanges struct{ store.Store }

func (s noRanges) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	if off > 0 {
		return nil, store.ErrNoRanges
	}
	return s.Store.Open(ctx, object, off, n)
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func pin(t *testing.T, objects store.Store, diskSize int64) (*fetch.Fetcher, *fetch.Object) {
	t.Helper()
	memory, err := cache.NewMemory(4 << 20)
	if err != nil {
		t.Fatal(err)
	}
	options := fetch.Options{Store: objects, Memory: memory, Readahead: &readahead.Pool{Size: func() int64 { return 2 << 20 }}, Outage: time.Hour}
	if diskSize > 0 {
		options.Disk = cache.NewDisk(t.TempDir(), diskSize, slog.New(slog.DiscardHandler))
	}
	fetcher := fetch.New(options)
	t.Cleanup(fetcher.Close)
	object, err := fetcher.Pin(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	return fetcher, object
}

func wantFrom(t *testing.T, object *fetch.Object, content []byte, off int64) {
	t.Helper()
	// In small reads: one of io.ReadAll's would not fit the cache beside the readahead.
	var got bytes.Buffer
	_, err := io.Copy(struct{ io.Writer }{&got}, tree.NewReader(t.Context(), object, off, tree.End))
	if err != nil || !bytes.Equal(got.Bytes(), content[off:]) {
		t.Errorf("from %d: read %d bytes, %v", off, got.Len(), err)
	}
}

func TestServerThatIgnoresRange(t *testing.T) {
	content := noise(12<<20 + 5)
	for name, test := range map[string]struct {
		disk    int64
		readers int64
	}{"one reader, no disk": {0, 1}, "scattered readers": {1 << 30, 4}} {
		objects := enginetest.NewMemory()
		objects.Set(url, content)
		_, object := pin(t, noRanges{objects}, test.disk)
		var readers sync.WaitGroup
		for reader := range test.readers {
			readers.Go(func() { wantFrom(t, object, content, reader*3<<20) })
		}
		readers.Wait()
		if got := objects.Fetched(); got > int64(len(content))+1<<20 {
			t.Errorf("%s: fetched %d bytes of %d", name, got, len(content))
		}
	}
}

func TestOldListingIsNotBelieved(t *testing.T) {
	objects := enginetest.NewMemory()
	objects.Set(url, []byte("old"))
	listed, _ := objects.Stat(t.Context(), url)
	fetcher, object := pin(t, objects, 0)
	objects.Set(url, []byte("new"))
	if _, err := object.ReadAt(t.Context(), make([]byte, 3), 0, tree.Plan{}); !fault.Fatal(err) || fetcher.Known(url, &listed) != nil {
		t.Errorf("got %v, or the old version is still known", err)
	}
}

func TestReaderWhoMeetsTheEndOfAnOutageWaitsAgain(t *testing.T) {
	content, objects := noise(1000), enginetest.NewMemory()
	objects.Set(url, content)
	var failed atomic.Bool
	objects.OnOpen(func(context.Context, string, int64) error {
		if !failed.Swap(true) {
			return fault.ErrUnavailable
		}
		return nil
	})
	_, object := pin(t, objects, 0)
	wantFrom(t, object, content, 0)
}
