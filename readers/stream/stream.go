// Package stream decodes the less common codecs. They have no checkpoints, so
// a seek decodes from the start.
package stream

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

const (
	bufferSize = 64 << 10
	// baseMemory covers the buffers here, and a decoder with a small window.
	baseMemory = 1 << 20
	// tableMemory is the most that LZMA or Brotli needs besides its window.
	tableMemory = 6 << 20
)

// Codec is one format. Streams of it may be put end to end, with NULs after the last.
type Codec struct {
	name  string
	match func(head []byte) bool
	// stream decodes one stream to its end, and reads no further.
	stream func(d *decoder) error
	// windowed says that stream sets the decoder's window.
	windowed bool
}

// Name implements readers.Codec.
func (c Codec) Name() string { return c.name }

// Match implements readers.Codec. Some of these formats have little or no
// magic, so it is evidence only where the file's name says that it is compressed.
func (c Codec) Match(head []byte) bool { return c.match(head) }

// Decode implements readers.Codec.
func (c Codec) Decode(in io.Reader, job readers.Job) (err error) {
	defer fault.Recover(&err)
	if job.From.In != 0 || job.From.Out != 0 {
		return fmt.Errorf("%w: %s has no checkpoints", fault.ErrCorrupt, c.name)
	}
	d := &decoder{job: job, source: in, window: func() []byte { return nil }}
	if job.Pageable != nil && c.windowed {
		job.Pageable(baseMemory+tableMemory, d.offer)
	}
	if err := d.reserve(0); err != nil {
		return err
	}
	d.in = bufio.NewReaderSize(d, bufferSize)
	d.buffer = make([]byte, bufferSize)
	for more := true; more && err == nil; {
		if err = c.stream(d); err == nil {
			more, err = d.more()
		}
	}
	switch {
	case d.failure != nil:
		return d.failure
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: %s data cut short", fault.ErrCorrupt, c.name)
	case err != nil:
		return fmt.Errorf("%w: %s: %w", fault.ErrCorrupt, c.name, err)
	}
	return nil
}

// decoder is one call of Decode. It remembers a failure of the input or of the
// job, which a library might report as bad data.
type decoder struct {
	job      readers.Job
	source   io.Reader
	in       *bufio.Reader
	buffer   []byte
	chunks   *s2.Reader
	window   func() []byte // the library's, if it is large
	reserved int64
	failure  error
}

// offer gives the memory that can be paged out, if the library's window is found.
func (d *decoder) offer() readers.Offer {
	var offer readers.Offer
	if window := d.window(); window != nil {
		offer.Add(d.reserved-baseMemory-tableMemory, window)
	}
	return offer
}

func (d *decoder) fail(err error) error {
	if d.failure == nil {
		d.failure = err
	}
	return d.failure
}

func (d *decoder) Read(p []byte) (int, error) {
	n, err := d.source.Read(p)
	if err != nil && err != io.EOF {
		err = d.fail(err)
	}
	return n, err
}

func (d *decoder) Write(p []byte) (int, error) {
	if d.failure != nil { // a library may have decoded zeros in place of the input
		return 0, d.failure
	}
	n, err := d.job.Out.Write(p)
	return n, d.fail(err)
}

func (d *decoder) reserve(window int64) error {
	if baseMemory+window <= d.reserved {
		return nil
	}
	d.reserved = baseMemory + window
	return d.fail(d.job.Reserve(d.reserved))
}

// copy writes all of from to out, which ends in d.
func (d *decoder) copy(out io.Writer, from io.Reader) (int64, error) {
	return io.CopyBuffer(out, struct{ io.Reader }{from}, d.buffer)
}

// more reports whether another stream follows.
func (d *decoder) more() (bool, error) {
	if head, _ := d.in.Peek(8); len(head) > 0 && string(head) != "\x00\x00\x00\x00\x00\x00\x00\x00"[:len(head)] {
		return true, nil
	}
	for {
		switch b, err := d.in.ReadByte(); {
		case err == io.EOF:
			return false, nil
		case err != nil:
			return false, err
		case b != 0:
			return false, errors.New("data follows the padding after the last stream")
		}
	}
}
