package cache

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"dsfs/internal/base/regular"
)

// A segment is one file that holds up to segmentBlocks neighbouring blocks, and
// is the unit of eviction. It starts with a table of (offset, length, CRC-32C)
// as little-endian uint32s, and the blocks follow in the order that they came.
//
// Processes share it with no lock. A block is appended, which the kernel keeps
// apart from other appends, before its entry is written, and it is checked
// whenever it is read. So a race, a crash or a damaged disk costs only a miss.
const (
	segmentBlocks = 64
	entrySize     = 12
	tableSize     = segmentBlocks * entrySize

	// touchAfter is how stale a segment's time may get while it is in use.
	touchAfter = 2 * time.Second
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errStale   = errors.New("the blocks were removed")
)

// entry describes one block. With a length of 0 it is empty, or a claim.
type entry struct{ offset, length, checksum uint32 }

// checksum covers the block's place too, so that a misplaced block is a miss.
func checksum(name Name, block int64, data []byte) uint32 {
	place := strconv.AppendInt([]byte(name), block, 10)
	return crc32.Update(crc32.Checksum(place, castagnoli), castagnoli, data)
}

// Handle reads and writes the blocks of one name, and keeps their segment open
// from one to the next. It is not safe for concurrent use.
type Handle struct {
	disk  *Disk
	name  Name
	stale func() bool

	file     *os.File // nil if no segment is open
	number   int64
	writable bool
	touched  bool
	table    [tableSize]byte
}

// Open returns a Handle, which must be closed. stale may be nil. Otherwise it
// must turn true before a Remove that the Handle's writes are not to outlive.
func (d *Disk) Open(name Name, stale func() bool) *Handle {
	return &Handle{disk: d, name: name, stale: stale}
}

// Close closes the open segment. The Handle may still be used.
func (h *Handle) Close() {
	if h.file != nil {
		h.file.Close()
	}
	h.file = nil
	h.writable = false
	h.touched = false
	clear(h.table[:])
}

func (h *Handle) holds(block int64) bool { return h.file != nil && h.number == block/segmentBlocks }

// load reads the table of a block's segment, which is empty if there is none.
func (h *Handle) load(block int64) (whole bool) {
	if !h.holds(block) {
		h.Close()
		if h.disk == nil {
			return false
		}
		h.file, _ = regular.Open(h.disk.segment(h.name, block), unix.O_RDONLY, 0)
		h.number = block / segmentBlocks
	}
	n, _ := h.file.ReadAt(h.table[:], 0) // what is missing or unreadable is absent
	clear(h.table[n:])
	return n == tableSize
}

// loadToWrite is load, but creates the segment.
func (h *Handle) loadToWrite(block int64) error {
	if !h.holds(block) || !h.writable {
		h.Close()
		file, err := h.disk.create(h.disk.segment(h.name, block), unix.O_RDWR, 0o600)
		if err != nil {
			return err
		}
		h.file = file
		h.number = block / segmentBlocks
		h.writable = true
	}
	// This comes after the open, so that a later Remove deletes this very file.
	if h.stale != nil && h.stale() {
		return errStale
	}
	if h.load(block) {
		return nil
	}
	if err := h.disk.quota.Take(pageSize); err != nil {
		return err
	}
	_, err := h.append(make([]byte, tableSize))
	h.load(block) // another process may have been quicker
	return err
}

func (d *Disk) create(path string, flags int, mode uint32) (*os.File, error) {
	file, madeFolder, err := create(path, flags, mode)
	if madeFolder {
		_ = d.quota.Take(pageSize) // the next write meets the same failure
	}
	return file, err
}

// append returns the offset at which the parts ended.
func (h *Handle) append(parts ...[]byte) (end int64, err error) {
	// With O_APPEND always on, Linux would append the entries too.
	fd := h.file.Fd()
	if _, err := unix.FcntlInt(fd, unix.F_SETFL, unix.O_APPEND); err != nil {
		return 0, err
	}
	n, err := unix.Writev(int(fd), parts)
	_, restoreErr := unix.FcntlInt(fd, unix.F_SETFL, 0)
	if err != nil || restoreErr != nil {
		return 0, errors.Join(err, restoreErr)
	}
	if int64(n) < totalLength(parts) {
		return 0, io.ErrShortWrite
	}
	return h.file.Seek(0, io.SeekCurrent)
}

func totalLength(parts [][]byte) (length int64) {
	for _, part := range parts {
		length += int64(len(part))
	}
	return length
}

func (h *Handle) entry(block int64) entry {
	data := h.table[block%segmentBlocks*entrySize:]
	return entry{
		offset:   binary.LittleEndian.Uint32(data),
		length:   binary.LittleEndian.Uint32(data[4:]),
		checksum: binary.LittleEndian.Uint32(data[8:]),
	}
}

// writeEntries sets the entries of blocks [first, end) of the open segment.
func (h *Handle) writeEntries(first, end int64, of func(block int64) entry) error {
	start := first % segmentBlocks * entrySize
	data := h.table[start:start]
	for block := first; block < end; block++ {
		e := of(block)
		for _, field := range []uint32{e.offset, e.length, e.checksum} {
			data = binary.LittleEndian.AppendUint32(data, field)
		}
	}
	_, err := h.file.WriteAt(data, start)
	return err
}

// run returns the end of the blocks from first whose entries match. It stops at
// end, and at the end of the open segment.
func (h *Handle) run(first, end int64, match func(entry) bool) int64 {
	end = min(end, (first/segmentBlocks+1)*segmentBlocks)
	for first < end && match(h.entry(first)) {
		first++
	}
	return first
}

func isAbsent(e entry) bool { return e.length == 0 }

// Has reports whether a block is there, without checking it.
func (h *Handle) Has(block int64) bool {
	if !h.holds(block) || isAbsent(h.entry(block)) {
		h.load(block)
	}
	return !isAbsent(h.entry(block))
}

// Get reads a block into buf's capacity, and returns nil on a miss.
func (h *Handle) Get(block int64, buf []byte) []byte {
	if !h.Has(block) {
		return nil
	}
	// A second try tells damage from an entry that was caught half written.
	for range 2 {
		e := h.entry(block)
		if isAbsent(e) {
			return nil
		}
		data := buf[:min(int(e.length), cap(buf))]
		_, err := h.file.ReadAt(data, int64(e.offset))
		if err == nil && checksum(h.name, block, data) == e.checksum {
			h.touch()
			return data
		}
		h.load(block)
	}
	h.disk.log.Warn("discarding a damaged part of the cache", "file", h.file.Name())
	_ = os.Remove(h.file.Name()) // if it stays, it is noticed again
	h.Close()
	return nil
}

func (h *Handle) touch() {
	if h.touched {
		return
	}
	h.touched = true
	if info, err := h.file.Stat(); err == nil && time.Since(info.ModTime()) > touchAfter {
		_ = os.Chtimes(h.file.Name(), time.Time{}, time.Now()) // only steers eviction
	}
}

// Missing returns how many blocks in a row, from first up to end, are absent.
func (h *Handle) Missing(first, end int64) int64 {
	next := first
	for next < end && (next == first || next%segmentBlocks == 0) {
		h.load(next)
		from := next
		next = h.run(from, end, isAbsent)
		if next == from {
			break
		}
	}
	return next - first
}

// Put stores consecutive blocks, but for those that are there already.
func (h *Handle) Put(first int64, blocks ...[]byte) {
	for len(blocks) > 0 && h.disk.writable() {
		n, err := h.putRun(first, blocks)
		if err != nil {
			h.noteError(err)
			return
		}
		first += n
		blocks = blocks[n:]
	}
}

// putRun deals with as many of the blocks as one write can, and says how many.
func (h *Handle) putRun(first int64, blocks [][]byte) (int64, error) {
	if err := h.loadToWrite(first); err != nil {
		return 0, err
	}
	// No write is so large that the quota could not make room for it.
	most := 1 + h.disk.size/32/BlockSize
	end := h.run(first, first+min(int64(len(blocks)), most), isAbsent)
	if end == first {
		return 1, nil
	}
	blocks = blocks[:end-first]
	if err := h.disk.quota.Take(totalLength(blocks)); err != nil {
		return 0, err
	}
	offset, err := h.append(blocks...)
	if err != nil {
		return 0, err
	}
	offset -= totalLength(blocks)
	return end - first, h.writeEntries(first, end, func(block int64) entry {
		data := blocks[block-first]
		e := entry{uint32(offset), uint32(len(data)), checksum(h.name, block, data)}
		offset += int64(len(data))
		return e
	})
}

// noteError rests the Disk after a write that failed. err may be nil.
func (h *Handle) noteError(err error) {
	if err != nil && !errors.Is(err, errStale) {
		h.disk.noteFailure(err)
		h.Close()
	}
}
