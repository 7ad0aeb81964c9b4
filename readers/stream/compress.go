package stream

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"dsfs/internal/base/fault"
)

const (
	compressMagic = "\x1f\x9d"
	clearCode     = 256
	firstWidth    = 9
	lastWidth     = 16
)

// compress decodes the LZW of Unix compress. The standard library's LZW cannot,
// as its codes stop at 12 bits and are not written in groups. The format has no
// checksum and no end marker, so it lasts to the end of the input.
func (d *decoder) compress() error {
	header := make([]byte, 3)
	if _, err := io.ReadFull(d.in, header); err != nil {
		return err
	}
	widest := int(header[2] & 31)
	clears := header[2]&0x80 != 0
	if string(header[:2]) != compressMagic || widest < firstWidth || widest > lastWidth {
		return errors.New("invalid header")
	}
	if widest == firstWidth {
		return d.fail(fmt.Errorf("%w: `compress -b 9`, whose versions disagree on the format", fault.ErrUnsupported))
	}
	t := &lzwTable{next: clearCode, limit: 1 << widest, previous: -1}
	if clears {
		t.next++
	}
	// Codes come in groups of eight. When their width changes, the rest of the group is unused.
	var group [lastWidth + 2]byte
	for width, out := firstWidth, d.buffer[:0]; ; {
		n, err := io.ReadFull(d.in, group[:width])
		if n == 0 || d.failure != nil {
			if _, failed := d.Write(out); failed != nil || err == io.EOF {
				return failed
			}
			return err
		}
		for bit, was := 0, width; bit+was <= 8*n && width == was; bit += was {
			code := (int(group[bit/8]) | int(group[bit/8+1])<<8 | int(group[bit/8+2])<<16) >> (bit % 8) & (1<<width - 1)
			if clears && code == clearCode {
				width = firstWidth
				t.next = clearCode + 1
				t.previous = -1
				break
			}
			if out, err = t.expand(out, code); err != nil {
				return err
			}
			if t.next >= 1<<width && width < widest {
				width++
			} else if left := 8*n - bit - was; left < was && left >= 8 {
				return io.ErrUnexpectedEOF
			}
		}
		if len(out) >= bufferSize/2 {
			if _, err := d.Write(out); err != nil {
				return err
			}
			out = out[:0]
		}
	}
}

// lzwTable holds each string as an earlier string and one more byte.
type lzwTable struct {
	prefix      [1 << lastWidth]uint16
	suffix      [1 << lastWidth]byte
	next, limit int
	previous    int  // the last code, or -1 at the start
	first       byte // of the last string
}

// expand appends the string that code stands for, and learns a new one.
func (t *lzwTable) expand(out []byte, code int) ([]byte, error) {
	firstIsNoByte := t.previous < 0 && code >= clearCode
	if firstIsNoByte || code > t.next {
		return nil, errors.New("invalid code")
	}
	start := len(out)
	at := code
	if code == t.next { // the string that is about to be learnt
		out = append(out, t.first)
		at = t.previous
	}
	for ; at >= clearCode; at = int(t.prefix[at]) {
		out = append(out, t.suffix[at])
	}
	t.first = byte(at)
	out = append(out, t.first)
	slices.Reverse(out[start:])
	if t.previous >= 0 && t.next < t.limit {
		t.prefix[t.next] = uint16(t.previous)
		t.suffix[t.next] = t.first
		t.next++
	}
	t.previous = code
	return out, nil
}
