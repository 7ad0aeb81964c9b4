// Package table holds sorted keys and values that are too many for memory.
//
// A Sorter puts records in order within a fixed amount of memory, a Writer
// lays them out as a tree of small blocks, and a Cursor searches that tree
// through io.ReaderAt, reading one block for each level. Tables are stored in
// indexes, so their layout is fixed by docs/formats/members.md, and what is
// read back is not trusted.
package table

import (
	"encoding/binary"
	"io"
)

const (
	magic      = "dsfstbl1"
	footerSize = 8 + 4 + 4 + len(magic)
	// blockSize is where a block is closed. At 4 KiB, millions of short
	// records need three or four levels, and a search copies little.
	blockSize = 4 << 10
	// maxBlock leaves room for the largest record that anything stores.
	maxBlock = 64 << 20
	// maxHeight is never reached, as an inner block has two children or more.
	maxHeight = 64
)

// Writer writes a table.
type Writer struct {
	out     io.Writer
	written int64
	levels  []*draft // the open block of each level, leaves first
}

// draft is a block that is still being filled.
type draft struct {
	data   []byte
	starts []byte
	last   []byte // the last key
}

func (d *draft) count() int { return len(d.starts) / 4 }

// NewWriter starts a table on out.
func NewWriter(out io.Writer) *Writer {
	return &Writer{out: out, levels: []*draft{{}}}
}

// Add appends a record. Keys must come in rising order.
func (w *Writer) Add(key, value []byte) error { return w.add(0, key, value) }

func (w *Writer) add(level int, key, value []byte) error {
	if level == len(w.levels) {
		w.levels = append(w.levels, &draft{})
	}
	d := w.levels[level]
	d.starts = binary.LittleEndian.AppendUint32(d.starts, uint32(len(d.data)))
	d.data = binary.AppendUvarint(d.data, uint64(len(key)))
	d.data = append(d.data, key...)
	d.last = d.data[len(d.data)-len(key):]
	d.data = append(d.data, value...)
	hasRoom := len(d.data)+len(d.starts) < blockSize
	needsChild := level > 0 && d.count() < 2
	if hasRoom || needsChild {
		return nil
	}
	return w.promote(level)
}

// promote writes the open block of a level and enters it in the level above.
func (w *Writer) promote(level int) error {
	d := w.levels[level]
	child := binary.AppendUvarint(make([]byte, 0, 2*binary.MaxVarintLen64), uint64(w.written))
	size, err := w.write(d)
	if err != nil {
		return err
	}
	return w.add(level+1, d.last, binary.AppendUvarint(child, uint64(size)))
}

func (w *Writer) write(d *draft) (size int, err error) {
	d.data = append(d.data, d.starts...)
	block := binary.LittleEndian.AppendUint32(d.data, uint32(d.count()))
	d.data = block[:0]
	d.starts = d.starts[:0]
	w.written += int64(len(block))
	return w.out.Write(block)
}

// Close writes what is left, and the footer.
func (w *Writer) Close() error {
	for level := 0; level+1 < len(w.levels); level++ { // promoting may add a level
		if w.levels[level].count() == 0 {
			continue
		}
		if err := w.promote(level); err != nil {
			return err
		}
	}
	footer := binary.LittleEndian.AppendUint64(nil, uint64(w.written))
	size, err := w.write(w.levels[len(w.levels)-1])
	if err != nil {
		return err
	}
	footer = binary.LittleEndian.AppendUint32(footer, uint32(size))
	footer = binary.LittleEndian.AppendUint32(footer, uint32(len(w.levels)))
	_, err = w.out.Write(append(footer, magic...))
	return err
}
