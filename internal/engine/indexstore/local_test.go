package indexstore_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/indexstore"
	"dsfs/readers"
)

func (m *machine) path(f indexstore.File) string {
	return filepath.Join(m.dir, "dsfs-indexes", index.KeyOf(f.ID.Folder).String(), index.KeyOf(f.ID.Name).FileName())
}

// usage checks Inspect against what du would say.
func (m *machine) usage() indexstore.Usage {
	m.t.Helper()
	var du int64
	check(m.t, filepath.Walk(m.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != m.dir {
			du += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return err
	}))
	usage, err := indexstore.Inspect(m.dir)
	if err != nil || usage.TotalBytes != du {
		m.t.Errorf("got %+v, %v, where the folder takes %d bytes", usage, err, du)
	}
	return usage
}

func (m *machine) age(f indexstore.File, by time.Duration) {
	check(m.t, os.Chtimes(m.path(f), time.Time{}, time.Now().Add(-by)))
}

func TestTinyFilesCostARowEach(t *testing.T) {
	const files = 3000
	m := newMachine(t, nil, t.TempDir(), 1<<20)
	alone := func(n int) indexstore.File {
		f := file(n)
		f.ID.Folder = f.ID.Name
		return f
	}
	for n := range files {
		// A few grow a partial file on the way.
		check(t, m.scan(alone(n), n, max(20_000-n*2000, 0), true).Check(t.Context()))
	}
	if usage := m.usage(); usage.TotalBytes > files*200 || usage.IndexFiles != 1 {
		t.Errorf("%d rows take %+v", files, usage)
	}

	later, changed := newMachine(t, nil, m.dir, 1<<20), file(7)
	later.wantTotals(tree.Instant, 0, files)
	changed.ID.Version = "2"
	if _, ok := later.Totals(t.Context(), tree.Wait, changed); ok || later.has(alone(7)) {
		t.Error("a row passed for another version, or for an index")
	}
	if !later.MayHave(t.Context(), changed.ID) || later.MayHave(t.Context(), file(files).ID) {
		t.Error("MayHave disagrees with the rows")
	}
}

func TestOnlySideEffectsAreEvicted(t *testing.T) {
	const cacheSize, permanent, private, released, last = 32 << 20, 0, 1, 2, 40
	m := newMachine(t, nil, t.TempDir(), cacheSize)
	for n := range int64(cacheSize / cache.BlockSize) {
		m.disk.Put(cache.NameOf("data"), n, make([]byte, cache.BlockSize))
	}
	for n := range last + 1 {
		f := file(n)
		f.Private = n == private
		saved := m.scan(f, n, 1<<20, f.Private)
		switch n {
		case permanent:
			check(t, m.MakePermanent(f, totalsOf(n), saved))
			m.scan(f, n, 1<<20, false) // as when a mount finishes the same scan later
		case released:
			check(t, os.Chmod(m.path(f), 0o600))
		}
		m.age(f, time.Duration(100-n)*time.Hour)
		if n == 8 && (!m.has(file(3)) || m.usage().DataBytes > cacheSize-5<<20) {
			t.Errorf("data must make way for indexes, but the cache holds %+v", m.usage())
		}
	}
	if usage := m.usage(); usage.EvictableBytes > cacheSize/2 || usage.EvictableBytes < cacheSize/4 || usage.EvictableBytes+usage.DataBytes > cacheSize {
		t.Errorf("the cache holds %+v", usage)
	}
	for n, want := range map[int]bool{permanent: true, private: true, released: true, 3: true, 4: false, last: true} {
		if m.has(file(n)) != want {
			t.Errorf("index %d is there: %v", n, !want)
		}
	}

	check(t, indexstore.Prune(m.dir, 0, false))
	if usage := m.usage(); usage.DataBytes != 0 || !m.has(file(last)) {
		t.Errorf("clearing the data left %+v", usage)
	}
	m.scan(file(100), 100, 0, true)
	check(t, indexstore.Prune(m.dir, 0, true))
	if usage := m.usage(); usage.IndexBytes != 0 {
		t.Errorf("clearing the indexes left %+v", usage)
	}
}

func TestAbandonedScansAreEvictedButNotRunningOnes(t *testing.T) {
	m := newMachine(t, nil, t.TempDir(), 1<<20)
	begin := func(n int) *index.Writer {
		w := m.Begin(file(n), "test", true)
		check(t, w.AddCheckpoint(readers.Checkpoint{Out: 1, State: make([]byte, 4<<20)}))
		return w
	}
	running := begin(0)
	defer running.Close()
	for n := range 8 {
		begin(n + 1).Close()
	}
	m.Close()
	if _, err := os.Stat(m.path(file(0)) + index.PartialSuffix); err != nil || m.usage().IndexBytes > 16<<20 {
		t.Errorf("the cache holds %+v; the running scan: %v", m.usage(), err)
	}
}

func TestPermanentRowsOutliveOthers(t *testing.T) {
	m := newMachine(t, nil, t.TempDir(), 1<<20)
	check(t, m.MakePermanent(file(0), totalsOf(0), m.scan(file(0), 0, 0, true)))
	check(t, m.MakePermanent(file(1), totalsOf(1), nil))
	check(t, os.Remove(filepath.Join(m.dir, "dsfs-indexes", "rows.1")))
	m.wantTotals(tree.Instant, 0, 2)
}

func TestRefuseDeletesOnlyWhatIsDamaged(t *testing.T) {
	m, f := newMachine(t, nil, t.TempDir(), 1<<20), file(1)
	exists := func() bool { _, err := os.Stat(m.path(f)); return err == nil }

	m.scan(f, 1, 100, false).Refuse(t.Context(), fmt.Errorf("%w: too many open files", index.ErrUnreadable))
	if !exists() || m.has(f) {
		t.Error("an index that could not be read must stay, but not be offered at once")
	}
	replaced := m.scan(f, 1, 100, false)
	m.scan(f, 1, 200, false)
	if replaced.Refuse(t.Context(), replaced.Recheck(t.Context())); !m.has(f) {
		t.Error("a sound index was dropped for the one that it replaced")
	}

	content, err := os.ReadFile(m.path(f))
	check(t, err)
	content[150] ^= 1
	check(t, os.WriteFile(m.path(f), content, 0o600))
	saved, err := m.Find(t.Context(), tree.Instant, f)
	check(t, err)
	if saved.Refuse(t.Context(), saved.Recheck(t.Context())); exists() {
		t.Error("a damaged index stayed")
	}
}

func TestNothingIsSavedOfVolatileOrUnsavedFiles(t *testing.T) {
	m, f := newMachine(t, nil, t.TempDir(), 1<<20), file(1)
	m.Finish(f, m.BeginUnsaved(f, "test"), nil, 0, true)
	f.ID.Volatile = true
	for _, rowOnly := range []bool{false, true} {
		check(t, m.MakePermanent(f, totalsOf(1), m.scan(f, 1, 1<<20, rowOnly)))
	}
	if usage := m.usage(); usage.IndexBytes != 0 {
		t.Errorf("the cache holds %+v", usage)
	}
}

func TestVerifyComparesIndexesAndRows(t *testing.T) {
	m := newMachine(t, nil, t.TempDir(), 1<<20)
	for n, rowOnly := range []bool{false, true} {
		f := file(n)
		m.scan(f, 0, 0, rowOnly)
		for content, want := range map[string]error{"\n": nil, "x": fault.ErrCorrupt} {
			fresh := m.Finish(f, m.BeginUnsaved(f, "test"), []byte(content), map[string]int{"\n": 1}[content], false)
			if err := m.Verify(t.Context(), f, fresh.Index); !errors.Is(err, want) {
				t.Errorf("row only %v, content %q: %v", rowOnly, content, err)
			}
		}
	}
}

func TestPrivateIndexThatCannotBeReadIsNotMadeAgain(t *testing.T) {
	m, f := newMachine(t, nil, t.TempDir(), 1<<20), file(1)
	f.Private = true
	m.scan(f, 1, 100, false).Refuse(t.Context(), fmt.Errorf("%w: too many open files", index.ErrUnreadable))
	if !m.has(f) {
		t.Error("it was given up after one failed read")
	}
	check(t, os.Remove(m.path(f)))
	check(t, os.Symlink(m.path(f), m.path(f))) // fails to open, even for root
	if _, err := m.Find(t.Context(), tree.Wait, f); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a failure to open it gave %v", err)
	}
}

func TestRepeatedScansTakeNoRoomFromData(t *testing.T) {
	m := newMachine(t, nil, t.TempDir(), 1<<20)
	for range 20 {
		m.scan(file(0), 0, 100_000, false)
		for range 100 {
			m.scan(file(1), 1, 0, true)
		}
	}
	m.Close()
	if claimed, usage := cache.Claimed(filepath.Join(m.dir, "dsfs-indexes")), m.usage(); claimed > 2*usage.EvictableBytes {
		t.Errorf("%d bytes are claimed for %+v", claimed, usage)
	}
}

func TestRowsOfALargerCacheMakeWayForIndexes(t *testing.T) {
	m := newMachine(t, nil, t.TempDir(), 1<<30)
	for n := range 3 {
		m.scan(file(n), n, 100, false)
	}
	check(t, os.WriteFile(filepath.Join(m.dir, "dsfs-indexes", "rows.1"), bytes.Repeat([]byte{1}, 17<<20), 0o600))
	check(t, indexstore.Prune(m.dir, 32<<20, false))
	if usage := m.usage(); usage.EvictableBytes > 16<<20 || usage.IndexFiles != 3 {
		t.Errorf("the cache holds %+v", usage)
	}
}
