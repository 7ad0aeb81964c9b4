package column

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxStreamWindow is the largest zstd window with which a Stream saves memory.
const maxStreamWindow = 8 << 20

// Stream decompresses a large page a little at a time.
type Stream struct {
	codec  *Codec // nil if the page is not compressed
	memory *Memory
	taken  int64 // of memory, until Close

	stored  *watchedReader
	decoded io.Reader
	size    int64
	left    int64
	failure error // from the input or from memory, and so no fault of the data
}

// NewStream starts to read stored, which must come to size bytes. It gives nil if
// the codec can only decode the whole of it at once.
func NewStream(codec *Codec, memory *Memory, stored *io.SectionReader, size int64) (*Stream, error) {
	s := &Stream{codec: codec, memory: memory, size: size, left: size}
	s.stored = &watchedReader{stored, &s.failure}
	var err error
	switch codec {
	case nil:
		s.decoded = s.stored
	case Snappy:
		s.decoded, err = newSnappyStream(s)
	case Gzip:
		s.decoded, err = gzip.NewReader(s.stored)
	case Zstd:
		s.decoded, err = s.openZstd()
	}
	if err != nil || s.decoded == nil {
		s.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *Stream) openZstd() (io.Reader, error) {
	head := make([]byte, min(zstd.HeaderMaxSize, s.stored.Size()))
	if _, err := io.ReadFull(s.stored, head); err != nil {
		return nil, err
	}
	var header zstd.Header
	if err := header.Decode(head); err != nil {
		return nil, err
	}
	if header.Skippable || header.SingleSegment || header.WindowSize > maxStreamWindow {
		return nil, nil
	}
	if err := s.take(2*int64(header.WindowSize) + 1<<20); err != nil {
		return nil, err
	}
	// With no concurrency the decoder starts no goroutine, and so needs no Close.
	return zstd.NewReader(io.MultiReader(bytes.NewReader(head), s.stored),
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxStreamWindow))
}

// take counts memory as used until Close.
func (s *Stream) take(bytes int64) error {
	if err := s.memory.Take(bytes); err != nil {
		s.failure = err
		return err
	}
	s.taken += bytes
	return nil
}

// Left gives the number of bytes that have not been read.
func (s *Stream) Left() int64 { return s.left }

// Fill reads len(p) bytes, which is at most Left.
func (s *Stream) Fill(p []byte) error {
	_, err := io.ReadFull(s.decoded, p)
	s.left -= int64(len(p))
	return s.explain(err)
}

// Finish reads on to the end, where the size and any checksum are checked.
func (s *Stream) Finish() error {
	n, err := io.Copy(io.Discard, io.LimitReader(s.decoded, s.left+1))
	if err == nil && n != s.left {
		err = errors.New("it has another size")
	}
	return s.explain(err)
}

// Close gives the memory back.
func (s *Stream) Close() {
	s.memory.Free(s.taken)
	s.taken = 0
}

func (s *Stream) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case s.failure != nil:
		return s.failure
	case s.codec == nil:
		return Corrupt("a page does not have the %d bytes that are claimed", s.size)
	}
	return Corrupt("%s data that claims %d bytes is damaged: %v", s.codec.name, s.size, err)
}

// watchedReader notes the errors of its input, which a decoder may disguise.
type watchedReader struct {
	*io.SectionReader
	failure *error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.SectionReader.Read(p)
	if err != nil && err != io.EOF {
		*r.failure = err
	}
	return n, err
}
