package cache

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

func TestLocksOfAStoppedProcessHoldUpNothing(t *testing.T) {
	const limit = 4 << 20
	dir := t.TempDir()
	d, name := newDisk(dir, limit), NameOf("x")
	d.Put(name, 0, filled(0))
	for _, path := range []string{d.segment(name, 0), filepath.Join(dir, LedgerName)} {
		file, err := os.Open(path)
		if err != nil || unix.Flock(int(file.Fd()), unix.LOCK_EX) != nil {
			t.Fatal(path, err)
		}
		defer file.Close()
	}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		for n := range int64(100) {
			d.Put(name, n, filled(n))
			if segments, _ := Segments(dir); segments.Size() > limit {
				t.Fatalf("%d bytes on disk", segments.Size())
			}
		}
		if !bytes.Equal(d.Get(name, 99, make([]byte, BlockSize)), filled(99)) || time.Since(start) > time.Second {
			t.Errorf("after %v, the last block is not there", time.Since(start))
		}
	})
}

func TestEvictionSparesAllOfAFileThatIsBeingRead(t *testing.T) {
	dir := t.TempDir()
	d, current, finished := newDisk(dir, 1<<30), NameOf("current"), NameOf("finished")
	for age, name := range []Name{finished, current} {
		for _, block := range []int64{0, segmentBlocks} {
			d.Put(name, block, filled(1))
			if err := os.Chtimes(d.segment(name, block), time.Time{}, time.Now().Add(-time.Duration(age+1)*time.Minute)); err != nil {
				t.Fatal(err)
			}
		}
	}
	d.Get(current, 0, make([]byte, BlockSize))
	if err := Prune(dir, BlockSize*5/2); err != nil {
		t.Fatal(err)
	}
	if d.Get(current, segmentBlocks, make([]byte, BlockSize)) == nil || d.Missing(finished, 0, 100) != 100 {
		t.Error("the wrong segments were evicted")
	}
}

func TestClaims(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, name := t.TempDir(), NameOf("x")
		a, b := newDisk(dir, 1<<30).Open(name, nil), newDisk(dir, 1<<30).Open(name, nil)
		defer a.Close()
		defer b.Close()
		want := func(h *Handle, first, end, n int64, busy bool) {
			t.Helper()
			if gotN, gotBusy := h.Claim(first, end); gotN != n || gotBusy != busy {
				t.Errorf("claiming [%d, %d) gave %d, %v", first, end, gotN, gotBusy)
			}
		}
		want(a, 60, 70, 10, false)
		want(b, 50, 80, 10, false)
		want(b, 65, 80, 0, true)
		a.Put(60, filled(60), filled(61), filled(62), filled(63), filled(64))
		want(b, 64, 80, 0, false)
		a.Unclaim(60, 70)
		want(b, 65, 80, 15, false)
		time.Sleep(claimLife)
		want(a, 65, 80, 15, false)
		for n := int64(60); n < 65; n++ {
			if !bytes.Equal(b.Get(n, make([]byte, BlockSize)), filled(n)) {
				t.Errorf("block %d is wrong", n)
			}
		}
	})
}

func TestDamagedSegmentIsAMiss(t *testing.T) {
	d, name := newDisk(t.TempDir(), 1<<30), NameOf("x")
	d.Put(name, 1, []byte("content"))
	sound, err := os.ReadFile(d.segment(name, 1))
	if err != nil {
		t.Fatal(err)
	}
	for _, at := range []int{entrySize, entrySize + 4, entrySize + 7, entrySize + 8, tableSize, len(sound) - 1} {
		flipped := slices.Clone(sound)
		flipped[at] ^= 2
		for _, damaged := range [][]byte{flipped, sound[:at]} {
			if err := os.WriteFile(d.segment(name, 1), damaged, 0o600); err != nil {
				t.Fatal(err)
			}
			if got := d.Get(name, 1, make([]byte, BlockSize)); got != nil {
				t.Errorf("damage at %d gave %q", at, got)
			}
			if d.Put(name, 1, []byte("content")); string(d.Get(name, 1, make([]byte, BlockSize))) != "content" {
				t.Errorf("damage at %d is not mended", at)
			}
		}
	}
}

// FuzzDamage overwrites part of a segment, and all of the ledger. That may cost
// a miss, and never gives other bytes.
func FuzzDamage(f *testing.F) {
	f.Add(uint16(0), []byte{1}, []byte("5 5 1"))
	f.Add(uint16(entrySize+4), []byte{0xff, 0xff, 0xff, 0xff}, []byte("-9223372036854775808 -9223372036854775808"))
	f.Add(uint16(tableSize), []byte("x"), []byte("9223372036854775807 9223372036854775807 0"))
	blocks, name := [][]byte{[]byte("zero"), []byte("one"), []byte("two")}, NameOf("x")
	f.Fuzz(func(t *testing.T, offset uint16, damage, ledger []byte) {
		dir := t.TempDir()
		before, after := newDisk(dir, 1<<30), newDisk(dir, 1<<30)
		defer before.Close()
		defer after.Close()
		before.Put(name, 0, blocks[0])
		before.Put(name, 1, blocks[1])
		segment, err := os.OpenFile(before.segment(name, 0), os.O_WRONLY, 0)
		if err == nil {
			_, err = segment.WriteAt(damage, int64(offset%(2*tableSize)))
		}
		if err = errors.Join(err, segment.Close(), os.WriteFile(filepath.Join(dir, LedgerName), ledger, 0o600)); err != nil {
			t.Fatal(err)
		}
		after.Put(name, 2, blocks[2])
		for n, want := range blocks {
			if got := after.Get(name, int64(n), make([]byte, 64)); got != nil && !bytes.Equal(got, want) {
				t.Errorf("block %d is %q", n, got)
			}
		}
	})
}
