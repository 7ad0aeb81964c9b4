package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A segment is one file that holds up to segmentBlocks neighbouring blocks, and
// is the unit of eviction. It starts with a table of (offset, length, CRC-32C)
// as little-endian uint32s, and the blocks follow in the order that they came.
// A block is written before its entry and checked whenever it is read, so a
// crash or a damaged disk costs only a miss.
const (
	segmentBlocks = 64
	entrySize     = 12
	tableSize     = segmentBlocks * entrySize

	// touchAfter is how stale a segment's time may get while it is in use.
	touchAfter = 10 * time.Second
	// restAfterFailure keeps a full disk from costing a failed write for every block.
	restAfterFailure = 5 * time.Second
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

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
	failedAt atomic.Int64 // Unix nanoseconds
}

// NewDisk keeps at most size bytes in dir, which must exist.
func NewDisk(dir string, size int64, log *slog.Logger) *Disk {
	d := &Disk{dir: dir, size: size, log: log}
	d.quota = Quota{Dir: dir, Limit: func() int64 { return size }, Evict: func(size int64) (int64, error) { return evict(dir, size) }}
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

func entryOffset(block int64) int64 { return block % segmentBlocks * entrySize }

// checksum covers the block's place too, so that a misplaced block is a miss.
func checksum(name Name, block int64, data []byte) uint32 {
	place := strconv.AppendInt([]byte(name), block, 10)
	return crc32.Update(crc32.Checksum(place, castagnoli), castagnoli, data)
}

// Get reads a block into buf's capacity, and returns nil on a miss.
func (d *Disk) Get(name Name, block int64, buf []byte) []byte {
	if d == nil {
		return nil
	}
	file, err := openPlain(d.segment(name, block), unix.O_RDONLY)
	if err != nil {
		return nil
	}
	defer file.Close()
	var entry [entrySize]byte
	if _, err := file.ReadAt(entry[:], entryOffset(block)); err != nil {
		return nil
	}
	offset, length := binary.LittleEndian.Uint32(entry[0:]), binary.LittleEndian.Uint32(entry[4:])
	if length == 0 {
		return nil
	}
	data := buf[:min(int(length), cap(buf))]
	if _, err := file.ReadAt(data, int64(offset)); err != nil || checksum(name, block, data) != binary.LittleEndian.Uint32(entry[8:]) {
		d.log.Warn("discarding a damaged part of the cache", "file", file.Name())
		_ = os.Remove(file.Name()) // if it stays, it is noticed again
		return nil
	}
	if info, err := file.Stat(); err == nil && time.Since(info.ModTime()) > touchAfter {
		_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // only steers eviction
	}
	return data
}

// Missing returns how many blocks in a row, from first up to end, are absent.
func (d *Disk) Missing(name Name, first, end int64) int64 {
	if d == nil {
		return end - first
	}
	var table [tableSize]byte
	for block := first; block < end; block++ {
		if block == first || block%segmentBlocks == 0 {
			clear(table[:])
			if file, err := openPlain(d.segment(name, block), unix.O_RDONLY); err == nil {
				_, _ = io.ReadFull(file, table[:]) // what is unreadable is absent
				file.Close()
			}
		}
		if binary.LittleEndian.Uint32(table[entryOffset(block)+4:]) != 0 {
			return block - first
		}
	}
	return end - first
}

// Put stores a block, unless it is there already.
func (d *Disk) Put(name Name, block int64, data []byte) {
	if d == nil || int64(len(data)) > d.size/4 || time.Since(time.Unix(0, d.failedAt.Load())) < restAfterFailure {
		return
	}
	err := d.put(name, block, data)
	if err != nil && d.failedAt.Swap(time.Now().UnixNano()) == 0 {
		d.log.Warn("cannot write to the cache, so data may be fetched more than once", "error", err)
	}
}

func (d *Disk) put(name Name, block int64, data []byte) error {
	if err := d.quota.Take(Footprint(int64(len(data)))); err != nil {
		return err
	}
	path := d.segment(name, block)
	file, err := openPlain(path, unix.O_RDWR|unix.O_CREAT)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			file, err = openPlain(path, unix.O_RDWR|unix.O_CREAT)
		}
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	var entry [entrySize]byte
	if end < tableSize {
		end = tableSize
		if err := d.quota.Take(Footprint(tableSize)); err != nil {
			return err
		}
	} else if _, err := file.ReadAt(entry[:], entryOffset(block)); err != nil || entry != [entrySize]byte{} {
		return err
	}
	if _, err := file.WriteAt(data, end); err != nil {
		return err
	}
	binary.LittleEndian.PutUint32(entry[0:], uint32(end))
	binary.LittleEndian.PutUint32(entry[4:], uint32(len(data)))
	binary.LittleEndian.PutUint32(entry[8:], checksum(name, block, data))
	_, err = file.WriteAt(entry[:], entryOffset(block))
	return err
}

// openPlain is os.OpenFile without its five system calls that try to hand a
// regular file to the network poller. Segments are opened for every block.
func openPlain(path string, flags int) (*os.File, error) {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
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
