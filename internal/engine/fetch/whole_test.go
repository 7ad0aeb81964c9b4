package fetch_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/store"
	"dsfs/internal/testkit/enginetest"
)

var errBroken = errors.New("the connection broke")

// breaking gives replies that fail before their first byte, until it is mended.
type breaking struct {
	store.Store
	mended atomic.Bool
}

func (s *breaking) Open(ctx context.Context, object store.Object, off, n int64) (io.ReadCloser, error) {
	if s.mended.Load() {
		return s.Store.Open(ctx, object, off, n)
	}
	return io.NopCloser(iotest.ErrReader(errBroken)), nil
}

func TestFailedBlocksOfAWholeBodyLeaveTheFetchLimit(t *testing.T) {
	content := noise(2 * cache.BlockSize)
	objects := enginetest.NewMemory()
	objects.Set(url, content)
	server := &breaking{Store: objects}
	fetcher, object := pin(t, noRanges{server}, 0)
	fetcher.Limit = int64(len(content))
	got := make([]byte, 100)
	for range 3 {
		if _, err := object.ReadAt(t.Context(), got, cache.BlockSize, tree.Plan{}); !errors.Is(err, errBroken) {
			t.Fatalf("error is %v", err)
		}
	}
	server.mended.Store(true)
	_, err := object.ReadAt(t.Context(), got, cache.BlockSize, tree.Plan{})
	if err != nil || !bytes.Equal(got, content[cache.BlockSize:][:100]) {
		t.Errorf("wrong bytes, or error %v", err)
	}
}
