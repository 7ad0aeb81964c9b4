package stream

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/ulikunitz/xz/lzma"

	"dsfs/readers/internal/framing"
)

const (
	lzipMagic   = "LZIP\x01"
	snappyMagic = "\xff\x06\x00\x00sNaPpY"
)

var le, be = binary.LittleEndian, binary.BigEndian

// The codecs.
var (
	Zlib         = Codec{"zlib", matchZlib, (*decoder).zlib, false}
	LZMA         = Codec{"lzma", matchLZMA, (*decoder).lzma, true}
	Lzip         = Codec{"lzip", startsWith(lzipMagic), (*decoder).lzip, true}
	Compress     = Codec{"compress", startsWith(compressMagic), (*decoder).compress, false}
	Snappy       = Codec{"snappy", startsWith(snappyMagic), (*decoder).snappy, false}
	HadoopSnappy = Codec{"hadoop-snappy", snappyChunks.match, snappyChunks.block, false}
	HadoopLZ4    = Codec{"hadoop-lz4", lz4Chunks.match, lz4Chunks.block, false}
	// Brotli has no magic, and matches nothing.
	Brotli = Codec{"brotli", func([]byte) bool { return false }, (*decoder).brotli, true}
)

func startsWith(magic string) func([]byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }
}

func matchZlib(head []byte) bool {
	return len(head) >= 2 && head[0]&0x8f == 8 && head[1]&0x20 == 0 && be.Uint16(head)%31 == 0
}

func (d *decoder) zlib() error {
	from, err := zlib.NewReader(d.in)
	if err == nil {
		_, err = d.copy(d, from)
	}
	return err
}

// matchLZMA wants valid properties, a size that is unknown or below 256 TiB,
// and the zero that starts all range-coded data.
func matchLZMA(head []byte) bool {
	if len(head) <= lzma.HeaderLen || head[0] >= 9*5*5 || head[lzma.HeaderLen] != 0 {
		return false
	}
	size := le.Uint64(head[5:])
	return le.Uint32(head[1:]) >= lzma.MinDictCap && (size == math.MaxUint64 || size < 1<<48)
}

func (d *decoder) lzma() error {
	if head, _ := d.in.Peek(lzma.HeaderLen + 1); !matchLZMA(head) {
		return errors.New("not the start of a stream")
	}
	header := make([]byte, lzma.HeaderLen)
	if _, err := io.ReadFull(d.in, header); err != nil {
		return err
	}
	_, err := d.rangeCoded(d, header)
	return err
}

// rangeCoded decodes the LZMA data that header describes.
func (d *decoder) rangeCoded(out io.Writer, header []byte) (int64, error) {
	dictionary := max(int64(min(uint64(le.Uint32(header[1:])), le.Uint64(header[5:]))), lzma.MinDictCap)
	// The library grows its dictionary by doubling.
	if err := d.reserve(dictionary*3/2 + tableMemory); err != nil {
		return 0, err
	}
	le.PutUint32(header[1:], uint32(dictionary))
	in := &prefixed{prefix: header, in: d.in}
	from, err := lzma.ReaderConfig{DictCap: int(dictionary)}.NewReader(in)
	if err != nil {
		return 0, err
	}
	d.window = func() []byte { return framing.PrivateBytes(from, "d", "Dict", "buf", "data") }
	size, err := d.copy(out, from)
	if err == nil && in.exhausted {
		err = io.ErrUnexpectedEOF
	}
	return size, err
}

// prefixed reads a header and then the input, a byte at a time so that the
// library takes no more than it needs.
type prefixed struct {
	prefix    []byte
	in        *bufio.Reader
	exhausted bool
}

func (p *prefixed) Read(to []byte) (int, error) {
	n := copy(to, p.prefix)
	p.prefix = p.prefix[n:]
	if n > 0 {
		return n, nil
	}
	return p.in.Read(to)
}

func (p *prefixed) ReadByte() (byte, error) {
	b, err := p.in.ReadByte()
	p.exhausted = err != nil
	return b, err
}

// lzip decodes one member: LZMA with fixed properties, between a header that
// gives the dictionary's size and a trailer with a CRC and two sizes.
func (d *decoder) lzip() error {
	fields := make([]byte, 20)
	if _, err := io.ReadFull(d.in, fields[:6]); err != nil {
		return err
	}
	bits := fields[5] & 31
	if !bytes.HasPrefix(fields, []byte(lzipMagic)) || bits < 12 || bits > 29 {
		return errors.New("not the start of a member")
	}
	sum := crc32.NewIEEE()
	size, err := d.rangeCoded(io.MultiWriter(d, sum), le.AppendUint64(le.AppendUint32([]byte{0x5d}, 1<<bits), math.MaxUint64))
	if err == nil {
		_, err = io.ReadFull(d.in, fields)
	}
	if err == nil && (le.Uint32(fields) != sum.Sum32() || le.Uint64(fields[4:]) != uint64(size)) {
		err = errors.New("checksum does not match")
	}
	return err
}

func (d *decoder) brotli() error {
	if err := d.reserve(24<<20 + tableMemory); err != nil { // the largest window, while it doubles
		return err
	}
	from := brotli.NewReader(d.in)
	d.window = func() []byte { return framing.PrivateBytes(from, "ringbuffer") }
	_, err := d.copy(d, from)
	return err
}

// snappy decodes one chunk of the framing format, which has no end marker.
func (d *decoder) snappy() error {
	header, err := d.in.Peek(4)
	if err != nil {
		return err
	}
	if d.chunks == nil {
		d.chunks = s2.NewReader(nil, s2.ReaderMaxBlockSize(64<<10), s2.ReaderIgnoreStreamIdentifier())
	}
	chunk := &io.LimitedReader{R: d.in, N: 4 + int64(le.Uint32(header)>>8)}
	d.chunks.Reset(chunk)
	if _, err = d.copy(d, d.chunks); err == nil && chunk.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return err
}
