package views

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/internal/testkit/enginetest"
)

// smallDisk gives scratch files, and says that their disk has only so much space.
type smallDisk struct {
	size int64

	mu    sync.Mutex
	files []*os.File
	peak  int64
}

func newSmallDisk(t *testing.T, size int64) *smallDisk {
	d := &smallDisk{size: size}
	usual := freeSpace
	t.Cleanup(func() { freeSpace = usual })
	freeSpace = func(*os.File) (int64, error) { return max(d.size-d.used(), 0), nil }
	return d
}

func (d *smallDisk) workspace(rig *enginetest.Rig) oddWorkspace {
	return oddWorkspace{Engine: rig.Engine, scratch: func() (*os.File, error) {
		file, err := rig.Scratch()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.files = append(d.files, file)
		return file, err
	}}
}

// used adds up the files that are open, and notes the highest sum.
func (d *smallDisk) used() (size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, file := range d.files {
		if info, err := file.Stat(); err == nil {
			size += info.Size()
		}
	}
	d.peak = max(d.peak, size)
	return size
}

func TestShufflesLeaveHalfOfASmallDiskFree(t *testing.T) {
	const readers = 4
	text := slices.Concat(noisyText(12_000, 500), noisyText(20, 20_000))
	for _, size := range []int64{1 << 20, 8 << 20, 24 << 20} {
		disk := newSmallDisk(t, size)
		rig := enginetest.New(t, func(o *engine.Options) { o.Memory = 16 << 20 })
		f := rig.File("mem://b/f", text)
		var shares []io.Reader
		var wanted [][]byte
		for k := range readers {
			v := stackOf(modelShuffle(1), modelRank(k, readers, 2*readers, 0))
			shares = append(shares, tree.NewReader(t.Context(), disk.workspace(rig).open(t, f, v.name), 0, tree.End))
			wanted = append(wanted, v.apply(text))
		}
		got := make([]bytes.Buffer, readers)
		for more := true; more; {
			more = false
			for k, share := range shares {
				n, err := io.CopyN(&got[k], share, 200_000)
				if err != nil && !errors.Is(err, io.EOF) {
					t.Fatal(err)
				}
				more = more || n > 0
				disk.used()
			}
		}
		for k := range readers {
			if !bytes.Equal(got[k].Bytes(), wanted[k]) {
				t.Errorf("on a disk of %d, reader %d got wrong bytes", size, k)
			}
		}
		share := &rig.Shelf().Disk
		rig.Restart()
		if disk.used() > 0 || share.Left() < share.Limit() {
			t.Errorf("on a disk of %d, scratch space outlived the engine", size)
		}
		// A write that is under way counts as held while it is still free.
		if most := size/2 + size/16; disk.peak > most {
			t.Errorf("shuffles took %d of a disk of %d", disk.peak, size)
		}
	}
}

// Lanes that lie close together are read in one pass, but not in one for each of many batches.
func TestARankOfManyBatchesReadsItsLanesOnce(t *testing.T) {
	text := noisyText(64_000, 400)
	rig := enginetest.New(t, func(o *engine.Options) { o.Memory = 16 << 20 })
	f := sliceOnly{rig.File("mem://b/f", text), new(atomic.Int64)}
	view := rank{k: 0, n: 1, lanes: 4}.of(newSmallDisk(t, 16<<20).workspace(rig), f)
	if !bytes.Equal(readAll(t, view), modelRank(0, 1, 4, 0).apply(text)) {
		t.Error("wrong bytes")
	}
	if times := float64(f.read.Load()) / float64(len(text)); times > 1.25 {
		t.Errorf("it read its input %.2f times", times)
	}
}
