package table

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sort"

	"dsfs/internal/base/fault"
)

// ErrDamaged means that a table, or a value in it, is not as it was written.
var ErrDamaged = fmt.Errorf("%w: damaged table", fault.ErrCorrupt)

// Cursor is a place in a table, for one goroutine. It keeps the blocks above
// that place, so moving nearby reads nothing. After an error every move
// fails, and Err says why.
type Cursor struct {
	in   io.ReaderAt
	path []block // from the root to a leaf
	err  error
}

type block struct {
	offset int64
	data   []byte
	starts []byte // where each record starts; the end of data
	at     int    // the record that the cursor is at, or under
}

func (b *block) count() int { return len(b.starts) / 4 }

// Open reads the root of a table of the given size.
func Open(in io.ReaderAt, size int64) (*Cursor, error) {
	c := &Cursor{in: in}
	end := size - int64(footerSize)
	footer := make([]byte, footerSize)
	if end < 0 {
		return nil, ErrDamaged
	}
	if !c.read(footer, end) {
		return nil, c.err
	}
	height := binary.LittleEndian.Uint32(footer[12:])
	if string(footer[16:]) != magic || height == 0 || height > maxHeight {
		return nil, ErrDamaged
	}
	c.path = make([]block, height)
	rootOffset := binary.LittleEndian.Uint64(footer)
	rootSize := binary.LittleEndian.Uint32(footer[8:])
	if !c.load(&c.path[0], rootOffset, uint64(rootSize), end) {
		return nil, c.err
	}
	return c, nil
}

// Err is the error that stopped the cursor, if any.
func (c *Cursor) Err() error { return c.err }

// Seek moves to the first record whose key is not before key, and reports
// whether there is one.
func (c *Cursor) Seek(key []byte) bool {
	for level := range c.path {
		if level > 0 && !c.descend(level) {
			return false
		}
		b := &c.path[level]
		b.at = sort.Search(b.count(), func(i int) bool {
			found, _ := c.record(b, i)
			return bytes.Compare(found, key) >= 0
		})
		if b.at == b.count() {
			return false
		}
	}
	return c.err == nil
}

// Get moves to key and gives its value.
func (c *Cursor) Get(key []byte) (value []byte, ok bool) {
	if !c.Seek(key) {
		return nil, false
	}
	found, value := c.Record()
	return value, bytes.Equal(found, key)
}

// Next moves on from a record to the one after it, and reports whether there is one.
func (c *Cursor) Next() bool {
	leaf := len(c.path) - 1
	level := leaf
	for c.path[level].at+1 >= c.path[level].count() {
		level--
		if level < 0 {
			return false
		}
	}
	c.path[level].at++
	for level < leaf {
		level++
		before := c.path[level].offset
		if !c.descend(level) {
			return false
		}
		// Blocks with several parents could make a walk last for ever.
		if c.path[level].offset <= before {
			return c.fail(ErrDamaged)
		}
		c.path[level].at = 0
	}
	c.Record()
	return c.err == nil
}

// Record gives the record that a successful move led to. It is valid until the next move.
func (c *Cursor) Record() (key, value []byte) {
	leaf := &c.path[len(c.path)-1]
	return c.record(leaf, leaf.at)
}

func (c *Cursor) record(b *block, i int) (key, value []byte) {
	if c.err != nil || i >= b.count() {
		c.fail(ErrDamaged)
		return nil, nil
	}
	start := binary.LittleEndian.Uint32(b.starts[4*i:])
	limit := uint32(len(b.data) - len(b.starts) - 4)
	end := limit
	if i+1 < b.count() {
		end = binary.LittleEndian.Uint32(b.starts[4*i+4:])
	}
	if start < end && end <= limit {
		record := b.data[start:end:end]
		if size, n := binary.Uvarint(record); n > 0 && size <= uint64(len(record)-n) {
			return record[n:][:size:size], record[n:][size:]
		}
	}
	c.fail(ErrDamaged)
	return nil, nil
}

// descend loads the block of a level that the level above points to.
func (c *Cursor) descend(level int) bool {
	parent := &c.path[level-1]
	_, child := c.record(parent, parent.at)
	offset, n := binary.Uvarint(child)
	size, m := binary.Uvarint(child[max(n, 0):])
	if n <= 0 || m <= 0 {
		return c.fail(ErrDamaged)
	}
	return c.load(&c.path[level], offset, size, parent.offset)
}

// load reads a block, which must lie before end.
func (c *Cursor) load(b *block, offset, size uint64, end int64) bool {
	if size < 4 || size > maxBlock || offset > uint64(end) || size > uint64(end)-offset {
		return c.fail(ErrDamaged)
	}
	if b.offset == int64(offset) && len(b.data) == int(size) {
		return true
	}
	*b = block{offset: int64(offset), data: slices.Grow(b.data[:0], int(size))[:size]}
	if !c.read(b.data, b.offset) {
		return false
	}
	starts := 4 * uint64(binary.LittleEndian.Uint32(b.data[size-4:]))
	if starts > size-4 {
		return c.fail(ErrDamaged)
	}
	b.starts = b.data[size-4-starts : size-4]
	return true
}

func (c *Cursor) read(p []byte, offset int64) bool {
	n, err := c.in.ReadAt(p, offset)
	switch {
	case n == len(p):
		return true
	case err == io.EOF:
		return c.fail(ErrDamaged)
	default:
		return c.fail(err)
	}
}

// fail keeps the first error, and returns false for the caller to pass on.
func (c *Cursor) fail(err error) bool {
	if c.err == nil {
		c.err = err
	}
	return false
}
