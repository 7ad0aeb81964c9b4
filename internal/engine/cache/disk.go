package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"
)

// restAfterFailure keeps a full disk from costing a failed write for every block.
const restAfterFailure = 5 * time.Second

// Name tells one file's blocks from another's on disk.
type Name string

// NameOf derives a Name from strings that together identify the content.
func NameOf(parts ...string) Name {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return Name(hex.EncodeToString(sum[:16]))
}

// Disk is a cache of blocks in a folder, which several processes may share. It
// never fails: what cannot be read is a miss, and what cannot be written is
// dropped. A nil Disk keeps nothing.
type Disk struct {
	dir      string
	size     int64
	quota    Quota
	log      *slog.Logger
	token    uint32       // tells its claims from those of other processes
	failedAt atomic.Int64 // Unix nanoseconds
}

// NewDisk keeps at most size bytes in dir, which must exist.
func NewDisk(dir string, size int64, log *slog.Logger) *Disk {
	d := &Disk{dir: dir, size: size, log: log, token: rand.Uint32() | 1}
	d.quota = Quota{
		Dir:   dir,
		Limit: func() int64 { return size },
		Evict: func(size int64) (int64, error) { return evict(dir, size) },
	}
	return d
}

// LeaveRoom makes the Disk yield up to half of its size to the files that
// others reports the bytes of. Call it before any other method.
func (d *Disk) LeaveRoom(others func() int64) {
	d.quota.Limit = func() int64 { return d.size - min(others(), d.size/2) }
}

// Trim evicts blocks if the room left for them has shrunk.
func (d *Disk) Trim() {
	if d != nil {
		d.quota.Trim()
	}
}

func (d *Disk) segment(name Name, block int64) string {
	return filepath.Join(d.dir, string(name[:2]), string(name)+"."+strconv.FormatInt(block/segmentBlocks, 10))
}

// Get reads a block into buf's capacity, and returns nil on a miss.
func (d *Disk) Get(name Name, block int64, buf []byte) []byte {
	h := d.Open(name, nil)
	defer h.Close()
	return h.Get(block, buf)
}

// Missing returns how many blocks in a row, from first up to end, are absent.
func (d *Disk) Missing(name Name, first, end int64) int64 {
	h := d.Open(name, nil)
	defer h.Close()
	return h.Missing(first, end)
}

// Put stores a block, unless it is there already.
func (d *Disk) Put(name Name, block int64, data []byte) {
	h := d.Open(name, nil)
	defer h.Close()
	h.Put(block, data)
}

// writable is false for a Disk that is nil, has no room for a block, or has
// just failed.
func (d *Disk) writable() bool {
	if d == nil || d.size < 2*BlockSize {
		return false
	}
	return time.Since(time.Unix(0, d.failedAt.Load())) >= restAfterFailure
}

// Outlasts reports whether a block is likely to stay on disk for at least as long
// as it would in memory.
func (d *Disk) Outlasts(memory *Memory) bool { return d.writable() && memory.Exceeds(d.size/2) }

func (d *Disk) noteFailure(err error) {
	if d.failedAt.Swap(time.Now().UnixNano()) == 0 {
		d.log.Warn("cannot write to the cache, so data may be fetched more than once", "error", err)
	}
}

// Remove deletes all the blocks of a name.
func (d *Disk) Remove(name Name) {
	if d == nil {
		return
	}
	folder := filepath.Dir(d.segment(name, 0))
	segments, _ := fs.Glob(os.DirFS(folder), string(name)+".*") // the pattern is well-formed
	for _, segment := range segments {
		_ = os.Remove(filepath.Join(folder, segment)) // what stays is evicted in time
	}
}

// Usage returns the bytes that all processes have claimed, and the limit.
func (d *Disk) Usage() (used, limit int64) {
	if d == nil {
		return 0, 0
	}
	return Claimed(d.dir), d.size
}

// Close gives back the room that this process claimed and did not use.
func (d *Disk) Close() {
	if d != nil {
		d.quota.Close()
	}
}
