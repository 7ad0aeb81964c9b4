package xz

import (
	"encoding/binary"
	"io"

	"dsfs/readers/internal/framing"
)

// chunks buffers a block's LZMA2 data for the library, which reads a byte at a
// time. It follows the chunk headers, so that it never reads past the block.
type chunks struct {
	in      *framing.Input
	buffer  []byte
	unread  []byte
	left    int   // of the current chunk, beyond unread
	decoded int64 // what the chunks so far say that they decode to
	// announce is told of each new value of decoded, before the library sees the chunk.
	announce func(decoded int64) error
	ended    bool
	err      error // ours, which the library may disguise
}

func (c *chunks) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		if c.ended {
			return 0, io.EOF
		}
		if c.err == nil {
			c.err = c.refill()
		}
		if c.err != nil {
			return 0, c.err
		}
	}
	if len(p) == 1 { // nearly always, and much faster than copy
		p[0] = c.unread[0]
		c.unread = c.unread[1:]
		return 1, nil
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *chunks) refill() error {
	if c.left > 0 {
		n, err := c.in.Some(c.buffer[:min(c.left, len(c.buffer))])
		c.unread = c.buffer[:n]
		c.left -= n
		return err
	}
	if err := c.in.Fill(c.buffer[:1]); err != nil {
		return err
	}
	const end, stored, compressed, withProperties = 1, 3, 5, 6 // the sizes of headers
	size := stored
	switch control := c.buffer[0]; {
	case control == 0:
		size = end
	case control >= 0xc0:
		size = withProperties
	case control >= 0x80:
		size = compressed
	}
	header := c.buffer[:size]
	if err := c.in.Fill(header[1:]); err != nil {
		return err
	}
	// The library allows more context bits than LZMA2 does, at megabytes of tables for each chunk.
	if size == withProperties && header[5]%9+header[5]/9%5 > 4 {
		return c.in.Corrupt("bad LZMA2 properties")
	}
	switch size {
	case end:
		c.ended = true
	case stored:
		c.left = 1 + int(binary.BigEndian.Uint16(header[1:]))
		c.decoded += int64(c.left)
	default:
		c.left = 1 + int(binary.BigEndian.Uint16(header[3:]))
		c.decoded += 1 + int64(binary.BigEndian.Uint32(header)>>8&(1<<21-1))
	}
	if err := c.announce(c.decoded); err != nil {
		return err
	}
	c.unread = header
	return nil
}
