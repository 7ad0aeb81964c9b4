package index

import (
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"sync"

	"dsfs/internal/base/regular"
)

const (
	bucketSize    = 4096
	bucketSlots   = bucketSize / rowSize
	firstBuckets  = 8
	maxTableLevel = 24
)

// RowTable is a hash table of rows in a local file, which processes share with
// no lock. It holds nothing in memory, and opens the file for each use, so that it
// notices at once when another process has deleted or made it.
//
// The file is a series of levels, each with twice the buckets of the one
// before. A row goes into the first level where its bucket has room, so the
// file grows with the rows and is never rewritten. A damaged row is a miss, and
// so is the loser when two processes fill one slot at the same moment.
type RowTable struct {
	Path string
	// MaxSize, unless 0, is the size at which new rows replace others at random.
	MaxSize int64

	writing sync.Mutex
}

// Get returns the row with the given key.
func (t *RowTable) Get(key Key) (Row, bool) {
	file, err := regular.Open(t.Path, os.O_RDONLY, 0)
	if err != nil {
		return Row{}, false
	}
	defer file.Close()
	_, data, err := t.locate(file, key)
	if err != nil || data == nil {
		return Row{}, false
	}
	row, err := decodeRow(data)
	return row, err == nil
}

// Put adds a row, or replaces the one with its key.
func (t *RowTable) Put(row Row) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	file, err := regular.Open(t.Path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	offset, _, err := t.locate(file, row.Key)
	if err == nil {
		_, err = file.WriteAt(row.append(nil), offset)
	}
	return errors.Join(err, file.Close())
}

// locate returns where key belongs, and the row's bytes if it is there.
func (t *RowTable) locate(file *os.File, key Key) (offset int64, data []byte, err error) {
	var bucket [bucketSize]byte
	hash := binary.LittleEndian.Uint64(key[:])
	firstSlot := int(binary.LittleEndian.Uint16(key[8:]))
	for level := 0; ; level++ {
		buckets := int64(firstBuckets) << level
		start := (buckets - firstBuckets + int64(hash%uint64(buckets))) * bucketSize
		n, err := file.ReadAt(bucket[:], start)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, nil, err
		}
		clear(bucket[n:])
		for i := range bucketSlots {
			at := (firstSlot + i) % bucketSlots * rowSize
			switch Key(bucket[at:]) {
			case key:
				return start + int64(at), slices.Clone(bucket[at : at+rowSize]), nil
			case Key{}:
				return start + int64(at), nil, nil
			}
		}
		nextLevelEnd := (4*buckets - firstBuckets) * bucketSize
		full := t.MaxSize > 0 && nextLevelEnd > t.MaxSize
		if full || level == maxTableLevel {
			return start + int64(rand.N(bucketSlots)*rowSize), nil, nil
		}
	}
}
