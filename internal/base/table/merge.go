package table

import (
	"bufio"
	"bytes"
	"container/heap"
	"context"
	"encoding/binary"
	"io"
	"slices"
)

// run is a stretch of a spool that holds sorted, framed records.
type run struct{ start, end int64 }

// runReader is at one record of a run.
type runReader struct {
	run    // what follows that record
	in     *bufio.Reader
	framed []byte
	key    []byte
}

func (r *runReader) advance() error {
	frame, err := r.in.Peek(frameSize)
	if err != nil {
		return err
	}
	size := frameSize + int(binary.LittleEndian.Uint32(frame)) + int(binary.LittleEndian.Uint32(frame[4:]))
	r.framed = slices.Grow(r.framed[:0], size)[:size]
	if _, err := io.ReadFull(r.in, r.framed); err != nil {
		return err
	}
	r.start += int64(size)
	r.key, _ = splitRecord(r.framed)
	return nil
}

// runHeap keeps the least key on top, and among equals the earliest run.
type runHeap []*runReader

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h runHeap) Less(i, j int) bool {
	order := bytes.Compare(h[i].key, h[j].key)
	if order != 0 {
		return order < 0
	}
	return h[i].end < h[j].end
}
func (h *runHeap) Push(r any) { *h = append(*h, r.(*runReader)) }
func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// merge passes the records of all the runs to visit, in order.
func merge(ctx context.Context, in io.ReaderAt, runs []run, visit func(framed []byte) error) error {
	var readers runHeap
	for _, run := range runs {
		if run.start == run.end {
			continue
		}
		r := &runReader{run: run, in: bufio.NewReaderSize(io.NewSectionReader(in, run.start, run.end-run.start), runBuffer)}
		if err := r.advance(); err != nil {
			return err
		}
		heap.Push(&readers, r)
	}
	for len(readers) > 0 && ctx.Err() == nil {
		r := readers[0]
		if err := visit(r.framed); err != nil {
			return err
		}
		if r.start == r.end {
			heap.Pop(&readers)
			continue
		}
		if err := r.advance(); err != nil {
			return err
		}
		heap.Fix(&readers, 0)
	}
	return ctx.Err()
}
