package cache

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestMemoryEvictsOnlyWhatNobodyHolds(t *testing.T) {
	m, err := NewMemory(3 * BlockSize)
	if err != nil {
		t.Fatal(err)
	}
	put := func(n int64) *Block {
		b := m.Take()
		b.Data = append(b.Data, byte(n))
		m.Put(Key{Block: n}, b)
		return b
	}
	held := put(0)
	for n := range int64(9) {
		put(n + 1).Release()
	}
	if held.Data[0] != 0 || !m.Expect(Key{Block: 9}) || m.Expect(Key{Block: 7}) {
		t.Error("the wrong blocks were evicted")
	}
	m.Resize(BlockSize)
	if used, _ := m.Usage(); used != BlockSize || held.Data[0] != 0 {
		t.Errorf("%d bytes in use after shrinking", used)
	}
	if spare := put(10); spare.Data[0] != 10 || m.Expect(Key{Block: 10}) {
		t.Error("a block beyond the limit must be lent but not cached")
	}
}

func newDisk(dir string, size int64) *Disk { return NewDisk(dir, size, slog.New(slog.DiscardHandler)) }

func filled(n int64) []byte { return bytes.Repeat([]byte{byte(n)}, BlockSize-int(n)) }

// heldAtOnce returns room that dir's segments and their folders took at one moment,
// while others write and evict. A plain listing can add a segment that has since been
// evicted to the blocks that took its place. Segments only grow, so the sum is
// of those that are still there once all have been measured.
func heldAtOnce(dir string) (size int64, err error) {
	segments, err := Segments(dir)
	measured := map[*os.File]int64{}
	for _, segment := range segments.Files {
		if file, err := os.Open(segment.Path); err == nil {
			defer file.Close()
			measured[file] = linkedSize(file)
		}
	}
	size = Listing{Folders: segments.Folders}.Size()
	for file, before := range measured {
		size += min(before, linkedSize(file))
	}
	return size, err
}

// linkedSize returns the room that an open file takes, or 0 if it was deleted.
func linkedSize(file *os.File) int64 {
	info, err := file.Stat()
	if err != nil || info.Sys().(*syscall.Stat_t).Nlink == 0 {
		return 0
	}
	return allocated(info)
}

func TestProcessesShareOneLimit(t *testing.T) {
	const limit = 24 << 20
	dir := t.TempDir()
	var processes sync.WaitGroup
	for _, name := range []Name{NameOf("a"), NameOf("b"), NameOf("b")} {
		processes.Go(func() {
			d := newDisk(dir, limit)
			defer d.Close()
			for n := range int64(200) {
				d.Put(name, n, filled(n))
				if got := d.Get(name, n/2, make([]byte, BlockSize)); got != nil && !bytes.Equal(got, filled(n/2)) {
					t.Errorf("block %d is wrong", n/2)
				}
				if size, err := heldAtOnce(dir); size > limit || err != nil {
					t.Errorf("%d bytes on disk, %v", size, err)
				}
			}
		})
	}
	processes.Wait()
}

func TestDiskEvictsTheLeastRecentlyUsed(t *testing.T) {
	dir := t.TempDir()
	d, used, unused := newDisk(dir, 1<<30), NameOf("used"), NameOf("unused")
	for age, name := range []Name{unused, used} {
		d.Put(name, 70, filled(1))
		if err := os.Chtimes(d.segment(name, 70), time.Time{}, time.Now().Add(-time.Duration(age+1)*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	d.Get(used, 70, make([]byte, BlockSize))
	if err := Prune(dir, BlockSize*3/2); err != nil {
		t.Fatal(err)
	}
	if a, b := d.Missing(used, 60, 80), d.Missing(unused, 60, 80); a != 10 || b != 20 {
		t.Errorf("%d and %d blocks are missing, want 10 and 20", a, b)
	}
}

func TestMakePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "open")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := MakePrivate(dir); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info.Mode(), err)
	}
	// Only root can make a folder of someone else's.
	if os.Chown(dir, os.Geteuid()+1, -1) == nil && MakePrivate(dir) == nil {
		t.Error("another user's folder was accepted")
	}
}

func TestRegistryKeepsWhatIsHeldOrRecent(t *testing.T) {
	r := NewRegistry[int, [64]byte](2)
	create := func() *[64]byte { return new([64]byte) }
	held := r.Get(0, create)
	for key := range 10 {
		r.Get(key+1, create)
	}
	runtime.GC()
	if alive := len(r.Values()); alive != 3 || r.Get(0, create) != held {
		t.Errorf("%d values are alive, want the held one and two more", alive)
	}
	if r.Remove(0, held); r.Get(0, create) == held {
		t.Error("a removed value came back")
	}
}
