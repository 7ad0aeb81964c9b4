package subset

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// A sorted list holds distinct rows, counted from 0, in rising order. It is a row
// of pages. A page starts with the index of its first entry, in 8 little-endian
// bytes. Uvarints follow, each the step from one row to the next, where the first
// is the step from -1. No step is 0, and zeros fill the rest of the page.
const (
	listStep = "sorted rows/1"
	pageSize = 4 << 10
)

var errDamagedList = fmt.Errorf("%w: the sorted list of rows is malformed", fault.ErrCorrupt)

// pageWriter writes a sorted list.
type pageWriter struct {
	out     io.Writer
	page    []byte
	entries int64
	last    int64
}

func (w *pageWriter) add(row int64) error {
	if len(w.page) == 0 {
		w.page = binary.LittleEndian.AppendUint64(w.page, uint64(w.entries))
		w.last = -1
	}
	w.page = binary.AppendUvarint(w.page, uint64(row-w.last))
	w.last = row
	w.entries++
	if len(w.page)+binary.MaxVarintLen64 > pageSize {
		return w.flush()
	}
	return nil
}

func (w *pageWriter) flush() error {
	if len(w.page) == 0 {
		return nil
	}
	_, err := w.out.Write(append(w.page, make([]byte, pageSize-len(w.page))...))
	w.page = w.page[:0]
	return err
}

// entry is a row of a list, and how many come before it there.
type entry struct {
	index, row int64
}

// list reads a sorted list.
type list struct {
	file  tree.File
	pages int64
	count int64
	last  int64 // the highest row, or -1
}

func openList(ctx context.Context, file tree.File) (*list, error) {
	size, err := tree.Size(ctx, file)
	if err != nil {
		return nil, err
	}
	l := &list{file: file, pages: size / pageSize, last: -1}
	if l.pages == 0 {
		return l, nil
	}
	entries, err := l.page(ctx, l.pages-1)
	if err != nil {
		return nil, err
	}
	last := entries[len(entries)-1]
	l.count = last.index + 1
	l.last = last.row
	return l, nil
}

// page gives the entries of page n, of which there is at least one.
func (l *list) page(ctx context.Context, n int64) ([]entry, error) {
	page := make([]byte, pageSize)
	if _, err := io.ReadFull(tree.NewReader(ctx, l.file, n*pageSize, (n+1)*pageSize), page); err != nil {
		return nil, err
	}
	return parsePage(page)
}

func parsePage(page []byte) ([]entry, error) {
	first := int64(binary.LittleEndian.Uint64(page))
	row := int64(-1)
	var entries []entry
	for steps := page[8:]; len(steps) > 0 && steps[0] != 0; {
		step, n := binary.Uvarint(steps)
		if n <= 0 || step == 0 || step > uint64(tree.End-1-row) {
			return nil, errDamagedList
		}
		row += int64(step)
		entries = append(entries, entry{index: first + int64(len(entries)), row: row})
		steps = steps[n:]
	}
	if len(entries) == 0 || first < 0 || first > entries[0].row {
		return nil, errDamagedList
	}
	return entries, nil
}

// seek gives a cursor at the first entry that has reached a goal. Once an entry
// has, all later ones must have too.
func (l *list) seek(ctx context.Context, reached func(entry) bool) (*listCursor, error) {
	// The entry is in the first page whose last entry has reached the goal.
	low, high := int64(0), l.pages
	for low < high {
		middle := low + (high-low)/2
		entries, err := l.page(ctx, middle)
		if err != nil {
			return nil, err
		}
		if reached(entries[len(entries)-1]) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	c := &listCursor{list: l, nextPage: low}
	if err := c.load(ctx); err != nil {
		return nil, err
	}
	for len(c.entries) > 0 && !reached(c.entries[0]) {
		c.entries = c.entries[1:]
	}
	return c, nil
}

// listCursor goes through the entries of a list.
type listCursor struct {
	list     *list
	entries  []entry // those that are left of a page
	nextPage int64
}

// entry gives the current entry. Past the last, its row is tree.End.
func (c *listCursor) entry() entry {
	if len(c.entries) == 0 {
		return entry{index: c.list.count, row: tree.End}
	}
	return c.entries[0]
}

// passListed moves past the entries for row and the rows that directly follow it,
// up to end. It gives the first row that it did not pass.
func (c *listCursor) passListed(ctx context.Context, row, end int64) (int64, error) {
	for ; row < end && c.entry().row == row; row++ {
		c.entries = c.entries[1:]
		if len(c.entries) > 0 {
			continue
		}
		if err := c.load(ctx); err != nil {
			return 0, err
		}
	}
	return row, nil
}

func (c *listCursor) load(ctx context.Context) (err error) {
	if c.nextPage < c.list.pages {
		c.entries, err = c.list.page(ctx, c.nextPage)
		c.nextPage++
	}
	return err
}
