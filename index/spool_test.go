package index_test

import (
	"os"
	"path/filepath"
	"testing"

	"dsfs/index"
	"dsfs/readers"
)

func TestIndexStaysPermanentIfAnotherScanEndsJustAfter(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a"+index.Suffix)
	begin := func() *index.Writer {
		w := index.Create(path, index.Identify("a", "1"), "test", func() (*os.File, error) { return os.CreateTemp(dir, "") })
		if err := w.AddCheckpoint(readers.Checkpoint{Out: 1, State: make([]byte, 1<<20)}); err != nil {
			t.Fatal(err)
		}
		return w
	}
	permanent, evictable := begin(), begin()
	// The second has no partial file, so it is charged once, as it starts to copy.
	evictable.MakeEvictable(func(int64) {
		if err := permanent.Finish([]byte("x"), 0); err != nil {
			t.Error(err)
		}
	})
	if err := evictable.Finish([]byte("x"), 0); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode()&index.Evictable != 0 {
		t.Errorf("got %v, %v", info, err)
	}
}
