package lines

import (
	"bytes"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
)

// Splitter reads a stream line by line, in one of four ways that can be mixed:
// in pieces, whole, copied to a writer, or skipped. Only Line ever holds more
// than one chunk. Bytes that a method returns are valid until the next call.
//
// A failed read is never taken for the end: the unfinished line before it is
// not reported as complete. Every later call returns the same error.
type Splitter struct {
	in     io.Reader
	chunk  []byte
	unread []byte // the part of chunk that has not been handed out
	err    error  // what in said after the bytes in chunk
	carry  []byte // for Line: a line that spans chunks
	inside bool   // a line has begun and not ended
	offset int64
	number int64
}

// NewSplitter returns a Splitter that reads at most chunkSize bytes at a time.
func NewSplitter(in io.Reader, chunkSize int) *Splitter {
	return &Splitter{in: in, chunk: make([]byte, chunkSize)}
}

// Reset starts afresh on another stream, keeping the buffers.
func (s *Splitter) Reset(in io.Reader) {
	*s = Splitter{in: in, chunk: s.chunk, carry: s.carry}
}

// Offset is how many bytes have been handed out or skipped.
func (s *Splitter) Offset() int64 { return s.offset }

// Number is how many lines have ended. After Line, that is the number of the
// line returned, counted from 1.
func (s *Splitter) Number() int64 { return s.number }

// Piece returns the next bytes of the current line, with its LF if they reach
// it, and whether they end the line. A last line with no LF ends with an empty
// piece. After the last line the error is io.EOF.
func (s *Splitter) Piece() (piece []byte, last bool, err error) {
	return s.next(1)
}

// Line returns the next line, with its LF if it has one, or io.EOF. A line of
// more than limit bytes, not counting the LF, is fault.ErrLimit; Skip(1) then
// passes over the rest of it.
func (s *Splitter) Line(limit int) ([]byte, error) {
	s.carry = s.carry[:0]
	for {
		if s.fill() {
			length := bytes.IndexByte(s.unread, '\n')
			whole := length >= 0
			if !whole {
				length = len(s.unread)
			}
			if length > limit-len(s.carry) {
				return nil, fmt.Errorf("%w: a line is longer than %d bytes", fault.ErrLimit, limit)
			}
			if whole && len(s.carry) == 0 {
				return s.take(length+1, 1), nil
			}
		}
		piece, last, err := s.Piece()
		if err != nil {
			return nil, err
		}
		s.carry = append(s.carry, piece...)
		if last {
			return s.carry, nil
		}
	}
}

// Skip passes over n lines at the speed of Count, and returns how many there
// were. If that is fewer than n, the error says why: io.EOF at the end.
func (s *Splitter) Skip(n int64) (int64, error) {
	return s.Copy(io.Discard, n)
}

// Copy is Skip that writes the lines to out, byte for byte.
func (s *Splitter) Copy(out io.Writer, n int64) (int64, error) {
	first := s.number
	for s.number-first < n {
		run, _, err := s.next(n - (s.number - first))
		if err == nil && len(run) > 0 {
			_, err = out.Write(run)
		}
		if err != nil {
			return s.number - first, err
		}
	}
	return s.number - first, nil
}

// next hands out up to n lines, or as much of them as the chunk holds.
func (s *Splitter) next(n int64) (run []byte, ended bool, err error) {
	if s.fill() {
		run = s.take(advance(s.unread, n))
		return run, !s.inside, nil
	}
	if s.inside && s.err == io.EOF { // a wrapped io.EOF is a failure
		s.inside = false
		s.number++
		return nil, true, nil
	}
	return nil, false, s.err
}

// take hands out size bytes, at least one, which hold the given number of LFs.
func (s *Splitter) take(size int, newlines int64) []byte {
	run := s.unread[:size:size]
	s.unread = s.unread[size:]
	s.inside = run[size-1] != '\n'
	s.offset += int64(size)
	s.number += newlines
	return run
}

// fill reports whether there are unread bytes, reading a chunk if need be.
func (s *Splitter) fill() bool {
	for len(s.unread) == 0 && s.err == nil {
		var n int
		n, s.err = s.in.Read(s.chunk)
		s.unread = s.chunk[:n]
	}
	return len(s.unread) > 0
}
