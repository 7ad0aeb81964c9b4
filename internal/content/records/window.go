package records

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"syscall"

	"dsfs/internal/base/fault"
)

const (
	// MaxRecord is the longest record of JSON or WARC.
	MaxRecord = 128 << 20
	// chunkSize is how much is read or written at once: one of the engine's blocks.
	chunkSize = 128 << 10
	// windowSize holds most records, and any WARC header.
	windowSize = 4 * chunkSize
)

var errLongRecord = fmt.Errorf("%w: a record may be at most %d MiB long", fault.ErrLimit, MaxRecord>>20)

// window holds the next bytes of an input, so that a record can be parsed where
// it lies. A record that does not fit is first measured, and then read again
// into a buffer of the right size. That buffer is mapped outside the Go heap, so
// it is gone as soon as its reservation is.
type window struct {
	input
	buffer []byte
	mapped bool
	// unread is the part of buffer that has been filled and not consumed.
	unread []byte
	offset int64 // of unread, in the input
	lines  int64 // LFs before offset
	atEnd  bool  // unread reaches the end of the input
}

// firstBuffers saves clearing a buffer for each of many small files and short replays.
var firstBuffers = sync.Pool{New: func() any { return new([windowSize]byte) }}

func newWindow(in input, at position) *window {
	return &window{input: in, buffer: firstBuffers.Get().(*[windowSize]byte)[:], offset: at.offset, lines: at.lines}
}

// close ends the life of every slice that the window has given.
func (w *window) close() {
	if w.mapped {
		_ = syscall.Munmap(w.buffer) // it fails only for what is not a mapping
	} else if w.buffer != nil {
		firstBuffers.Put((*[windowSize]byte)(w.buffer))
	}
	w.buffer = nil
	w.unread = nil
	w.mapped = false
}

// consume moves past n unread bytes.
func (w *window) consume(n int) {
	w.advance(n, int64(bytes.Count(w.unread[:n], []byte{'\n'})))
}

// advance is consume for a caller that knows how many LFs it passes.
func (w *window) advance(n int, lines int64) {
	w.unread = w.unread[n:]
	w.offset += int64(n)
	w.lines += lines
}

// fill reads on to the end of a chunk, since the next may cost a download.
func (w *window) fill() error {
	held := len(w.unread)
	if cap(w.unread) < cap(w.buffer) {
		copy(w.buffer, w.unread)
	}
	off := w.offset + int64(held)
	n, err := w.ReadAt(w.buffer[held:min(len(w.buffer), held+chunkSize-int(off%chunkSize))], off)
	w.unread = w.buffer[:held+n]
	w.atEnd = err == io.EOF
	if w.atEnd { // a wrapped io.EOF is a failure
		return nil
	}
	return err
}

// peek makes at least n bytes unread, or all that are left.
func (w *window) peek(n int) error {
	if n > len(w.buffer) {
		if err := w.grow(n); err != nil {
			return err
		}
	}
	for len(w.unread) < n && !w.atEnd {
		if err := w.fill(); err != nil {
			return err
		}
	}
	return nil
}

// grow replaces the buffer with an empty one of at least n bytes. It leaves
// spare room, because each further step may have to wait for memory.
func (w *window) grow(n int) (err error) {
	size := max(n, min(max(n+n/8, min(4*n, 8<<20)), MaxRecord))
	w.close()
	w.atEnd = false
	if err := w.reserve(int64(size)); err != nil {
		return err
	}
	w.buffer, err = syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	w.mapped = err == nil
	return err
}

// record gives the next record without consuming it. end is shown the input
// piece by piece, and gives the offset in a piece at which the record ends, or
// -1. The end of the input also ends a record.
func (w *window) record(end func(piece []byte) int) ([]byte, error) {
	for seen := 0; ; {
		if n := end(w.unread[seen:]); n >= 0 {
			return w.unread[:seen+n], nil
		}
		seen = len(w.unread)
		if w.atEnd {
			return w.unread, nil
		}
		if seen == len(w.buffer) {
			break
		}
		if err := w.fill(); err != nil {
			return nil, err
		}
	}
	length, err := w.measure(end)
	if err == nil {
		err = w.peek(length)
	}
	return w.unread[:min(length, len(w.unread))], err
}

// measure gives the length of the record that fills the buffer, which it empties.
func (w *window) measure(end func(piece []byte) int) (int, error) {
	length := len(w.unread)
	w.unread = w.buffer[:0]
	for done := false; !done; {
		n, err := w.ReadAt(w.buffer[:chunkSize], w.offset+int64(length))
		done = err == io.EOF
		if err != nil && !done {
			return 0, err
		}
		if last := end(w.buffer[:n]); last >= 0 {
			n = last
			done = true
		}
		length += n
		if length > MaxRecord {
			return 0, errLongRecord
		}
	}
	return length, nil
}

// skipWhile consumes what trim cuts from the start of the input. Afterwards
// something is unread, unless the input has ended.
func (w *window) skipWhile(trim func([]byte) []byte) error {
	for {
		w.consume(len(w.unread) - len(trim(w.unread)))
		if len(w.unread) > 0 || w.atEnd {
			return nil
		}
		if err := w.fill(); err != nil {
			return err
		}
	}
}
