package fetch_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/engine/readahead"
	"dsfs/internal/store/local"
)

// A table is read column by column, so its reads are in no order.
func TestLocalFileReusesAFewBlocksInAnyOrder(t *testing.T) {
	const piece, pieces = 4 * cache.BlockSize, 64
	content := noise(piece * pieces)
	path := filepath.Join(t.TempDir(), "table")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	memory, err := cache.NewMemory(2 * piece * pieces)
	if err != nil {
		t.Fatal(err)
	}
	fetcher := fetch.New(fetch.Options{Store: local.Store{}, Memory: memory, Readahead: &readahead.Pool{Size: func() int64 { return piece }}})
	defer fetcher.Close()
	object, err := fetcher.Pin(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	got := make([]byte, piece)
	for i := range 2 * pieces {
		off := int64(i*27%pieces) * piece
		_, err := object.ReadAt(t.Context(), got, off, tree.Plan{Sure: off + piece, Limit: off + piece})
		if err != nil || !bytes.Equal(got, content[off:][:piece]) {
			t.Fatalf("wrong bytes at %d, or error %v", off, err)
		}
	}
	if used, _ := memory.Usage(); used > int64(len(content))/2 {
		t.Errorf("%d bytes of the cache are used for a file of %d", used, len(content))
	}
}
