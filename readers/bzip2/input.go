package bzip2

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"dsfs/internal/base/fault"
)

const (
	readSize = 64 << 10
	// slack is the capacity that a buffer has past its data. A group of symbols
	// is decoded first and checked against the end of the input afterwards.
	slack = groupSize*maxCodeBits/8 + 16
)

// input reads bits, highest first.
//
// It remembers a failure to get bits. Reads then return zeros, and corrupt
// returns that failure in place of whatever was wrong with the zeros.
type input struct {
	buf  []byte // followed by slack
	base int64  // the offset of buf[0]
	pos  int    // the next bit of buf
	err  error

	source    io.Reader
	sourceErr error // what source returned last; not nil means that it is spent
	chunk     []byte
	pending   chan arrival // not nil while a read runs in the background
}

// arrival is the result of a read into chunk.
type arrival struct {
	n   int
	err error
}

func newInput(source io.Reader, offset int64) *input {
	return &input{source: source, base: offset, chunk: make([]byte, readSize)}
}

// offset is that of the next bit.
func (in *input) offset() int64 { return 8*in.base + int64(in.pos) }

// end is the offset of the first byte that has not arrived.
func (in *input) end() int64 { return in.base + int64(len(in.buf)) }

func (in *input) corrupt(problem string) error {
	if in.err != nil {
		return in.err
	}
	return fmt.Errorf("%w: %s, near compressed byte %d", fault.ErrCorrupt, problem, in.offset()/8)
}

// load returns the 57 bits or more from bit pos of buf, at the top of a word.
func load(buf []byte, pos int) uint64 {
	return binary.BigEndian.Uint64(buf[pos>>3:pos>>3+8]) << (pos & 7)
}

// peek returns n bits that are buffered.
func (in *input) peek(n int) uint64 { return load(in.buf, in.pos) >> (64 - n) }

func (in *input) has(bits int) bool { return in.pos+bits <= 8*len(in.buf) }

// need buffers so many bits, or fails.
func (in *input) need(bits int) error {
	for !in.has(bits) && in.err == nil {
		if !in.read() {
			in.err = in.failure()
			if in.err == nil {
				in.err = in.corrupt("cut short")
			}
		}
	}
	return in.err
}

// bits reads a number of n bits.
func (in *input) bits(n int) int {
	if in.need(n) != nil {
		return 0
	}
	value := in.peek(n)
	in.pos += n
	return int(value)
}

// more reports whether another byte follows, where the input may rightly end.
func (in *input) more() (bool, error) {
	if in.has(8) || in.read() {
		return true, nil
	}
	return false, in.failure()
}

// failure returns the error that ended the source, if it did not simply end.
func (in *input) failure() error {
	if in.sourceErr == io.EOF { // A wrapped EOF is a broken connection, not the end.
		return nil
	}
	return in.sourceErr
}

// read reports whether it could buffer at least one more byte.
func (in *input) read() bool {
	for before := in.end(); in.end() == before; {
		switch {
		case in.sourceErr != nil:
			return false
		case in.pending != nil:
			in.accept(<-in.pending)
		default:
			in.accept(in.readChunk())
		}
	}
	return true
}

func (in *input) readChunk() (a arrival) {
	defer fault.Recover(&a.err)
	a.n, a.err = in.source.Read(in.chunk)
	return a
}

// readAhead starts a read unless one is running. What the channel gives must
// be passed to accept.
func (in *input) readAhead() <-chan arrival {
	if in.pending == nil {
		pending := make(chan arrival, 1)
		in.pending = pending
		go func() { pending <- in.readChunk() }()
	}
	return in.pending
}

func (in *input) accept(a arrival) {
	in.pending = nil
	in.sourceErr = a.err
	if len(in.buf)+a.n+slack > cap(in.buf) {
		used := min(in.pos/8, len(in.buf))
		in.buf = in.buf[:copy(in.buf, in.buf[used:])]
		in.base += int64(used)
		in.pos -= 8 * used
		in.buf = slices.Grow(in.buf, a.n+slack)
	}
	in.buf = append(in.buf, in.chunk[:a.n]...)
}

// close waits for a read that is still running.
func (in *input) close() {
	if in.pending != nil {
		<-in.pending
	}
}
