// Package gzip decodes gzip (RFC 1952) and raw deflate data (RFC 1951), and
// resumes either from the middle.
//
// A gzip object is one or more members, each a deflate stream between a header
// and a checksum. Nothing carries over from one member to the next, so the
// start of one is a checkpoint with no State. Inside a member, a checkpoint may
// fall between any two symbols, which makes the encoder's block size
// irrelevant. Its State holds the block's Huffman codes, the running checksum,
// and those bytes of the 32 KiB window that later matches copy.
//
// Symbols are decoded by two loops. The fast one (tables.go) handles the common
// cases with almost no branches, and stops at anything else without consuming
// it. The careful one (decoder.symbol) then decodes one symbol with every
// check, and so is the only place that meets the end of a block, the end of the
// input or an error.
//
// docs/formats/gzip.md describes State.
package gzip

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"

	"dsfs/readers"
)

// magic starts every member: two fixed bytes, then the only method there is.
const magic = "\x1f\x8b\x08"

// The flags of a member's header.
const (
	hasHeaderCRC  = 1 << 1
	hasExtra      = 1 << 2
	hasName       = 1 << 3
	hasComment    = 1 << 4
	reservedFlags = 7 << 5
)

// Codec is the gzip format.
type Codec struct{}

// Name implements readers.Codec.
func (Codec) Name() string { return "gzip" }

// Match implements readers.Codec.
func (Codec) Match(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// Decode implements readers.Codec.
func (Codec) Decode(in io.Reader, job readers.Job) error {
	return decode(in, job, (*decoder).members)
}

// members decodes to the end of a gzip object.
func (d *decoder) members() error {
	if len(d.job.From.State) == 0 {
		if err := d.header(); err != nil {
			return err
		}
	}
	for {
		if err := d.inflate(); err != nil {
			return err
		}
		if err := d.trailer(); err != nil {
			return err
		}
		if more, err := d.more(); !more {
			return err
		}
		if d.buffered()[0] == 0 {
			return d.padding()
		}
		if err := d.markMember(); err != nil {
			return err
		}
		if err := d.header(); err != nil {
			return err
		}
	}
}

// header checks and skips a member's header. Its name and time describe the
// file that was compressed, not the object, and are of no use.
func (d *decoder) header() error {
	for i := range len(magic) {
		if err := d.need(8 * (i + 1)); err != nil {
			return err
		}
		if d.buffered()[i] != magic[i] {
			return d.corrupt("not the start of a gzip member")
		}
	}
	fixed, err := d.take(10)
	if err != nil {
		return err
	}
	flags := fixed[3]
	if flags&reservedFlags != 0 {
		return d.corrupt("reserved header flags are set")
	}
	var sum uint32
	add := func(p []byte) {
		if flags&hasHeaderCRC != 0 {
			sum = crc32.Update(sum, crc32.IEEETable, p)
		}
	}
	add(fixed)
	if flags&hasExtra != 0 {
		length, err := d.take(2)
		if err != nil {
			return err
		}
		add(length)
		extra, err := d.take(int(binary.LittleEndian.Uint16(length)))
		if err != nil {
			return err
		}
		add(extra)
	}
	for _, text := range [...]byte{hasName, hasComment} {
		for open := flags&text != 0; open; {
			b, err := d.take(1)
			if err != nil {
				return err
			}
			add(b)
			open = b[0] != 0
		}
	}
	if flags&hasHeaderCRC != 0 {
		stored, err := d.take(2)
		if err != nil {
			return err
		}
		if binary.LittleEndian.Uint16(stored) != uint16(sum) {
			return d.corrupt("header checksum does not match")
		}
	}
	d.block = block{}
	d.crc = 0
	d.memberStart = d.decoded()
	return nil
}

func (d *decoder) trailer() error {
	stored, err := d.take(8)
	if err != nil || !d.scanning() {
		return err
	}
	if binary.LittleEndian.Uint32(stored) != d.checksum() {
		return d.corrupt("checksum does not match")
	}
	// The format keeps the length modulo 4 GiB.
	if binary.LittleEndian.Uint32(stored[4:]) != uint32(d.decoded()-d.memberStart) {
		return d.corrupt("length does not match")
	}
	return nil
}

// padding skips the NULs that tapes and block devices leave after the last
// member. As in the gzip program, no member may follow them: they could as well
// be a hole where members once were.
func (d *decoder) padding() error {
	for {
		rest := bytes.TrimLeft(d.buffered(), "\x00")
		d.pos = 8 * (d.end - len(rest))
		if len(rest) > 0 {
			return d.corrupt("data follows the padding after the last member")
		}
		if more, err := d.more(); !more {
			return err
		}
	}
}
