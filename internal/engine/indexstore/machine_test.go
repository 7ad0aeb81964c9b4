package indexstore_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"dsfs/index"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/engine/indexstore"
	"dsfs/internal/engine/readahead"
	"dsfs/internal/store"
	"dsfs/readers"
)

const storeURL = "https://example.test/indexes"

// machine is one process's Chain, with an index store if it was given objects.
type machine struct {
	*indexstore.Chain
	t    *testing.T
	dir  string
	disk *cache.Disk
	log  *logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(phrase string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), phrase)
}

func newMachine(t *testing.T, objects store.Store, dir string, cacheSize int64) *machine {
	t.Helper()
	m := &machine{t: t, dir: dir, log: &logBuffer{}}
	log := slog.New(slog.NewTextHandler(m.log, nil))
	m.disk, _ = indexstore.OpenCache(dir, cacheSize, log)
	memory, err := cache.NewMemory(32 << 20)
	check(t, err)
	fetcher := fetch.New(fetch.Options{Store: objects, Memory: memory, Disk: m.disk, Readahead: &readahead.Pool{Size: func() int64 { return 16 << 20 }}})
	m.Chain = indexstore.New(indexstore.Options{CacheDir: dir, CacheSize: cacheSize, Fetcher: fetcher, Log: log})
	if objects != nil {
		m.Chain = m.With(storeURL)
	}
	t.Cleanup(func() {
		m.Close()
		fetcher.Close()
	})
	return m
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func file(n int) indexstore.File {
	name := fmt.Sprint("https://example.test/data/", n)
	return indexstore.File{ID: tree.ID{Folder: "https://example.test/data/", Name: name, Version: "1"}, Source: name}
}

func totalsOf(n int) index.Totals {
	return index.Totals{Size: int64(n%1000 + 1), Newlines: int64(n%1000 + 1), Lines: int64(n%1000 + 1)}
}

// scan indexes a file with totalsOf(n), and a checkpoint whose state has stateSize bytes.
func (m *machine) scan(f indexstore.File, n, stateSize int, rowOnly bool) *indexstore.Saved {
	m.t.Helper()
	w, size := m.Begin(f, "test", true), int(totalsOf(n).Size)
	if stateSize > 0 {
		check(m.t, w.AddCheckpoint(readers.Checkpoint{Out: 1, In: 1, State: make([]byte, stateSize)}))
	}
	return m.Finish(f, w, bytes.Repeat([]byte("\n"), size), size, rowOnly)
}

func (m *machine) wantTotals(effort tree.Effort, first, end int) {
	m.t.Helper()
	for n := first; n < end; n++ {
		if got, ok := m.Totals(m.t.Context(), effort, file(n)); !ok || got != totalsOf(n) {
			m.t.Errorf("file %d has the totals %v, %v", n, got, ok)
			return
		}
	}
}

func (m *machine) has(f indexstore.File) bool {
	_, err := m.Find(m.t.Context(), tree.Wait, f)
	return err == nil
}

// hookedStore lets a test step in before each Put.
type hookedStore struct {
	store.Store
	beforePut func(url string) error
}

func (s hookedStore) Put(ctx context.Context, url string, content *io.SectionReader) error {
	if err := s.beforePut(url); err != nil {
		return err
	}
	return s.Store.Put(ctx, url, content)
}
