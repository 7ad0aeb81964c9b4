package stream

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

// Hadoop and Spark frame Snappy and LZ4 alike. A file is a row of blocks. A block
// is its decoded size and then chunks, each with its packed size in front. The
// sizes are 32 bits, big-endian, and there is no magic and no checksum.

const (
	// maxHadoopChunk is far above Hadoop's default of 256 KiB.
	maxHadoopChunk = 64 << 20
	// emptyHadoopFile is what Hadoop writes when there is no data.
	emptyHadoopFile = "\x00\x00\x00\x00"
	// maxLZ4Ratio is the most that one byte of LZ4 can stand for.
	maxLZ4Ratio = 255
)

var errHadoopSize = errors.New("invalid block size")

// chunkCodec is a codec for the chunks of a Hadoop file.
type chunkCodec struct {
	// room gives enough space to decode a chunk that has packed bytes and starts
	// with head, in a block that has left bytes to go. It is 0 if the three disagree.
	room   func(head []byte, packed, left int64) int64
	decode func(dst, src []byte) ([]byte, error)
}

var (
	snappyChunks = chunkCodec{room: snappyRoom, decode: s2.Decode}
	lz4Chunks    = chunkCodec{room: lz4Room, decode: decodeLZ4}
)

func snappyRoom(head []byte, _, left int64) int64 {
	size, err := s2.DecodedLen(head)
	if err != nil || int64(size) > min(left, maxHadoopChunk) {
		return 0
	}
	return int64(size)
}

// lz4Room is an upper bound, since an LZ4 block does not state its size.
func lz4Room(_ []byte, packed, left int64) int64 {
	if packed > int64(lz4.CompressBlockBound(int(left))) {
		return 0
	}
	return min(left, packed*maxLZ4Ratio, maxHadoopChunk)
}

func decodeLZ4(dst, src []byte) ([]byte, error) {
	n, err := lz4.UncompressBlock(src, dst)
	return dst[:n], err
}

// match wants the sizes of a first block and of its first chunk to agree.
func (c chunkCodec) match(head []byte) bool {
	const sizes = 8
	if len(head) < sizes+2 {
		return string(head) == emptyHadoopFile
	}
	size := int64(be.Uint32(head))
	packed := int64(be.Uint32(head[4:]))
	return 0 < packed && packed <= maxHadoopChunk && c.room(head[sizes:], packed, size) > 0
}

// block decodes one block.
func (c chunkCodec) block(d *decoder) error {
	left, err := d.hadoopSize()
	if err != nil {
		return err
	}
	for left > 0 {
		plain, err := c.chunk(d, left)
		if err != nil {
			return err
		}
		if _, err := d.Write(plain); err != nil {
			return err
		}
		left -= int64(len(plain))
	}
	return nil
}

// chunk decodes the next chunk of a block that has left bytes to go.
func (c chunkCodec) chunk(d *decoder, left int64) ([]byte, error) {
	packed, err := d.hadoopSize()
	if err != nil {
		return nil, err
	}
	head, _ := d.in.Peek(binary.MaxVarintLen32)
	room := c.room(head, packed, left)
	if room == 0 || packed > maxHadoopChunk {
		return nil, errHadoopSize
	}
	need := packed + room
	if need > int64(len(d.buffer)) {
		if err := d.reserve(2 * need); err != nil {
			return nil, err
		}
		d.buffer = make([]byte, need*3/2)
	}
	if _, err := io.ReadFull(d.in, d.buffer[:packed]); err != nil {
		return nil, err
	}
	return c.decode(d.buffer[packed:need], d.buffer[:packed])
}

func (d *decoder) hadoopSize() (int64, error) {
	var size uint32
	err := binary.Read(d.in, be, &size)
	return int64(size), err
}
