package column

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Codec decompresses a page or a buffer whose size is stored beside it.
type Codec struct {
	name string
	// ratio is more than the format can expand its input by.
	ratio int64
	// decode fills dst, and reports whether src holds exactly that much.
	decode func(dst, src []byte) (exact bool, err error)
}

// The codecs of Parquet and Arrow.
var (
	Snappy    = &Codec{"snappy", 32, decodeSnappy}
	Gzip      = &Codec{"gzip", 1100, decodeGzip}
	Brotli    = &Codec{"brotli", 1 << 24, decodeBrotli}
	Zstd      = &Codec{"zstd", 1 << 16, decodeZstd}
	LZ4Block  = &Codec{"LZ4", 256, decodeLZ4Block}
	LZ4Frame  = &Codec{"LZ4", 256, decodeLZ4Frame}
	LZ4Hadoop = &Codec{"LZ4", 256, decodeLZ4Hadoop}
)

// Check refuses a decompressed size before any memory is spent on it.
func (c *Codec) Check(stored, size int64) error {
	if size > MaxBuffer {
		return ErrBuffer
	}
	if size < 0 || size > stored*c.ratio {
		return Corrupt("%d bytes of %s data cannot hold the %d that are claimed", stored, c.name, size)
	}
	return nil
}

// Decode decompresses src into *dst, which must come to size bytes.
func (c *Codec) Decode(m *Memory, dst *[]byte, src []byte, size int64) error {
	if err := c.Check(int64(len(src)), size); err != nil {
		return err
	}
	if err := Resize(m, dst, int(size)); err != nil || size == 0 {
		return err
	}
	if exact, err := c.decode(*dst, src); err != nil {
		return Corrupt("%s data is damaged: %v", c.name, err)
	} else if !exact {
		return Corrupt("%s data does not have the %d bytes that are claimed", c.name, size)
	}
	return nil
}

func decodeSnappy(dst, src []byte) (bool, error) {
	if size, err := s2.DecodedLen(src); size != len(dst) {
		return false, err
	}
	_, err := s2.Decode(dst, src)
	return true, err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(2*MaxBuffer))
})

func decodeZstd(dst, src []byte) (bool, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return false, err
	}
	out, err := decoder.DecodeAll(src, dst[:0])
	if len(out) == len(dst) && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return len(out) == len(dst), err
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func decodeGzip(dst, src []byte) (bool, error) {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return false, err
	}
	return readAll(dst, r)
}

func decodeBrotli(dst, src []byte) (bool, error) {
	return readAll(dst, brotli.NewReader(bytes.NewReader(src)))
}

func decodeLZ4Frame(dst, src []byte) (bool, error) {
	return readAll(dst, lz4.NewReader(bytes.NewReader(src)))
}

// readAll reads on to the end, where a stream's checksum is checked.
func readAll(dst []byte, r io.Reader) (bool, error) {
	if _, err := io.ReadFull(r, dst); err != nil {
		return false, err
	}
	more, err := io.CopyN(io.Discard, r, 1)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return more == 0, err
}

func decodeLZ4Block(dst, src []byte) (bool, error) {
	n, err := lz4.UncompressBlock(src, dst)
	return n == len(dst), err
}

// decodeLZ4Hadoop reads Parquet's deprecated LZ4 codec. Hadoop gives that name
// to its own framing, while other writers gave it to one bare block.
func decodeLZ4Hadoop(dst, src []byte) (bool, error) {
	if decodeHadoopBlocks(dst, src) {
		return true, nil
	}
	return decodeLZ4Block(dst, src)
}

// decodeHadoopBlocks reports whether src is Hadoop's blocks, and exactly fills dst.
// A block is its decoded size and then as many LZ4 blocks as it takes to reach
// that, each after its stored size.
func decodeHadoopBlocks(dst, src []byte) bool {
	for len(src) > 0 {
		size, rest, ok := cutSize(src)
		if !ok || size > len(dst) {
			return false
		}
		block := dst[:size]
		dst = dst[size:]
		src = rest
		for len(block) > 0 {
			stored, rest, ok := cutSize(src)
			if !ok || stored > len(rest) {
				return false
			}
			n, err := lz4.UncompressBlock(rest[:stored], block)
			if err != nil {
				return false
			}
			block = block[n:]
			src = rest[stored:]
		}
	}
	return len(dst) == 0
}

func cutSize(data []byte) (size int, rest []byte, ok bool) {
	if len(data) < 4 {
		return 0, nil, false
	}
	return int(binary.BigEndian.Uint32(data)), data[4:], true
}
