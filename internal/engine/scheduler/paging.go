package scheduler

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"dsfs/readers"
)

// window is the pageable part of a task. It is paged out on the job's own
// goroutine, while the job is inside a call to its Task, and has the very same
// bytes again when that call returns, unless the task has ended. Only that
// goroutine uses it, except that the scheduler may call interrupt.
type window struct {
	offer     func() readers.Offer // nil if nothing is pageable
	ctx       context.Context      // ends when the task is asked to page out
	interrupt context.CancelFunc

	file     *os.File // while paged out
	pages    [][]byte
	written  int64
	offered  int64
	checksum uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Pageable is readers.Job's Pageable.
func (t *Task) Pageable(keep int64, offer func() readers.Offer) {
	t.scheduler.update(func() {
		t.window.offer = offer
		t.window.ctx, t.window.interrupt = context.WithCancel(t.ctx)
		t.pool.alter(t, func() { t.maxFixed = keep })
	})
}

func (t *Task) askToPageOut() {
	t.askedToPage = true
	t.demandedAt = time.Now()
	t.window.interrupt()
}

// wanted is ready when the window should be paged out, or the job has ended.
func (w *window) wanted() <-chan struct{} {
	if w.offer == nil {
		return nil
	}
	return w.ctx.Done()
}

// Idle runs wait, during which the task's window is not used. If its memory is
// wanted, wait's context ends, and wait is called again with the window paged
// out. It must then leave the job's buffers alone.
func (t *Task) Idle(wait func(ctx context.Context, resident bool) error) error {
	w := &t.window
	if w.offer == nil {
		return wait(t.ctx, true)
	}
	if w.ctx.Err() == nil {
		err := wait(w.ctx, true)
		if w.file != nil {
			// wait may ask for memory, which can page the window out. It did not come back.
			t.cancel()
			return cmp.Or(err, t.ctx.Err())
		}
		interrupted := err != nil && w.ctx.Err() != nil
		if !interrupted {
			return err
		}
	}
	t.pageOut()
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	waitErr := wait(t.ctx, false)
	// Even after a failed wait, the job may use its window to finish what it has.
	pageInErr := t.acquire(t.ctx, new(request))
	return cmp.Or(pageInErr, t.ctx.Err(), waitErr)
}

// pageOut answers askToPageOut. If the disk fails, all the task's memory counts
// as fixed from then on.
func (t *Task) pageOut() {
	if t.ctx.Err() != nil {
		return
	}
	s := t.scheduler
	w := &t.window
	err := w.save(s.options.Scratch)
	if err != nil {
		w.offer = nil
		s.warning.Do(func() {
			s.options.Log.Warn("cannot page a decoder's window out, so some data may be decoded more than once", "error", err)
		})
	}
	s.update(func() {
		w.ctx, w.interrupt = context.WithCancel(t.ctx)
		t.askedToPage = false
		t.pool.alter(t, func() {
			if err != nil {
				t.maxFixed = 0
				return
			}
			t.pagedOut = true
			t.onDisk = w.written
			t.kept = max(t.size-w.offered, 0)
		})
	})
}

// save writes the window's pages to a file, and gives them to the kernel.
func (w *window) save(scratch func() (*os.File, error)) error {
	if w.file != nil {
		return nil // the task was asked again before it had read them back
	}
	file, err := scratch()
	if err != nil {
		return err
	}
	w.file = file
	offer := w.offer()
	w.offered = offer.Size()
	for _, buffer := range offer.Buffers {
		pages := wholePages(buffer)
		if _, err := file.Write(pages); err != nil {
			w.discard()
			return err
		}
		w.pages = append(w.pages, pages)
		w.written += int64(len(pages))
		w.checksum = crc32.Update(w.checksum, castagnoli, pages)
	}
	for _, pages := range w.pages {
		_ = unix.Madvise(pages, unix.MADV_DONTNEED) // only advice
	}
	return nil
}

// wholePages returns the part of a buffer that shares no page with other memory.
func wholePages(buffer []byte) []byte {
	size := os.Getpagesize()
	address := uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))
	toBoundary := int(-address % uintptr(size))
	buffer = buffer[min(toBoundary, len(buffer)):]
	return buffer[:len(buffer)/size*size]
}

// pageIn undoes pageOut. If the disk fails, it ends the job.
func (t *Task) pageIn() {
	if err := t.window.restore(); err != nil {
		t.scheduler.options.Log.Warn("cannot page a decoder's window in, so its data is decoded again", "error", err)
		t.cancel()
	}
}

// restore undoes save, if that was done. If it fails the pages are left clear,
// since a decoder trusts the lengths that it has checked and stored in them.
func (w *window) restore() error {
	if w.file == nil {
		return nil
	}
	defer w.discard()
	err := w.readBack()
	if err != nil {
		for _, pages := range w.pages {
			clear(pages)
		}
	}
	return err
}

func (w *window) readBack() error {
	in := io.NewSectionReader(w.file, 0, math.MaxInt64)
	var checksum uint32
	for _, pages := range w.pages {
		if _, err := io.ReadFull(in, pages); err != nil {
			return err
		}
		checksum = crc32.Update(checksum, castagnoli, pages)
	}
	if checksum != w.checksum {
		return errors.New("the scratch file is damaged")
	}
	return nil
}

func (w *window) discard() {
	if w.file != nil {
		w.file.Close()
	}
	w.file = nil
	w.pages = nil
	w.written = 0
	w.offered = 0
	w.checksum = 0
}
