// Package index stores what a scan learns about a file: its size, a checksum
// and a count of newlines for each block, and the checkpoints.
//
// An index file is a log. A scan appends checkpoint states and pages of
// entries as it goes, so a killed scan resumes from its last page. A finished
// scan adds a directory of the pages and renames the file into place. Readers
// hold only that directory, and load pages and states when they need them.
//
// For example, the index of a file of 200 MiB, which is 1,600 blocks, might be:
//
//	header     the format's version, the file's Identity, the codec's name
//	state      what the codec needs to start again at 8 MiB
//	state      ... at 16 MiB, and so on
//	page       blocks 0 to 1023, and the checkpoints marked meanwhile
//	state      ...
//	last page  blocks 1024 to 1599, and their checkpoints
//	directory  the totals, and each page's place, blocks and newlines
//	trailer    where the directory starts
//
// To find the line after the millionth newline, Index.BlockOfNewline picks a page
// from the directory, loads it, and picks the block. Index.Span gives the last
// checkpoint before that block, and Index.State loads its state. The caller
// decodes from there, and compares what it gets with the checksum in Index.Block.
//
// A Row holds only a file's totals, or one fact about it. A Summary is the sorted
// rows of one folder, and a RowTable is a local hash table of rows.
//
// docs/formats/index.md gives the layout.
package index

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

const (
	// Version is the format that this release writes, and the newest it reads.
	Version = 1
	// BlockSize is how many decoded bytes one checksum covers.
	BlockSize = 128 << 10

	magic = "dsfsidx\n"

	// pageEntries keeps a page near 8 KiB, and a 45 GB shard's directory too.
	pageEntries = 1024

	maxCodecName = 32
	maxState     = 1 << 30
	maxPage      = 1 << 20
	maxDirectory = 64 << 20
	maxBlocks    = 1 << 40

	headerSize    = len(magic) + 4 + len(Identity{}) + maxCodecName + 4
	recordHead    = 1 + 4 + 4 // kind, length, checksum
	trailerSize   = 8 + len(magic)
	kindState     = 'S'
	kindPage      = 'P'
	kindLastPage  = 'L' // may hold a short block, so no scan resumes after it
	kindDirectory = 'D'
)

var (
	// ErrDamaged means that an index cannot be believed.
	ErrDamaged = errors.New("index is damaged")
	// ErrUnreadable is an ErrDamaged that says nothing against the stored
	// bytes: they could not be had.
	ErrUnreadable error = unreadable{}
	// ErrTooNew means that an index is in a later release's format.
	ErrTooNew = errors.New("index was written by a newer dsfs")
	// ErrStale means that an index describes other content.
	ErrStale = errors.New("index was made for another version of the object")
)

type unreadable struct{}

func (unreadable) Error() string { return "index cannot be read" }
func (unreadable) Unwrap() error { return ErrDamaged }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is the CRC-32C that guards blocks and records alike.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// Identity ties an index to one version of one file, without revealing either.
type Identity [sha256.Size]byte

// Identify returns the identity of a version of the named file.
func Identify(name, version string) Identity {
	data := binary.LittleEndian.AppendUint64(nil, uint64(len(name)))
	data = append(data, name...)
	data = append(data, version...)
	return sha256.Sum256(data)
}

func encodeHeader(id Identity, codec string) []byte {
	var name [maxCodecName]byte
	copy(name[:], codec)
	header := binary.LittleEndian.AppendUint32([]byte(magic), Version)
	header = append(header, id[:]...)
	header = append(header, name[:]...)
	return binary.LittleEndian.AppendUint32(header, Checksum(header))
}

func decodeHeader(header []byte, want Identity) (codec string, err error) {
	rest, ok := bytes.CutPrefix(header, []byte(magic))
	if !ok {
		return "", fmt.Errorf("%w: it does not start like one", ErrDamaged)
	}
	fields := decoder{data: rest}
	// The version comes before the checksum, whose place a later format may move.
	if version := fields.uint32(); version > Version {
		return "", fmt.Errorf("%w (format %d)", ErrTooNew, version)
	}
	id := fields.bytes(len(want))
	name := fields.bytes(maxCodecName)
	sum := fields.uint32()
	switch {
	case sum != Checksum(header[:headerSize-4]):
		return "", fmt.Errorf("%w: bad header", ErrDamaged)
	case Identity(id) != want:
		return "", ErrStale
	}
	return string(bytes.TrimRight(name, "\x00")), nil
}

// ref locates a record's payload. It repeats the checksum, so that a reference
// cannot be satisfied by a record of some other index.
type ref struct {
	offset, length int64
	sum            uint32
}

func (r ref) append(out []byte) []byte {
	out = binary.AppendUvarint(out, uint64(r.length))
	if r.length == 0 {
		return out
	}
	out = binary.AppendUvarint(out, uint64(r.offset))
	return binary.LittleEndian.AppendUint32(out, r.sum)
}

// decodeRecordHead reads the head of the record that starts at offset.
func decodeRecordHead(head []byte, offset int64) (kind byte, payload ref) {
	return head[0], ref{
		offset: offset + recordHead,
		length: int64(binary.LittleEndian.Uint32(head[1:])),
		sum:    binary.LittleEndian.Uint32(head[5:]),
	}
}

// decoder reads fields, and gives zeros once anything is wrong.
type decoder struct {
	data []byte
	bad  bool
}

// require marks the data as wrong unless ok.
func (d *decoder) require(ok bool) {
	if !ok {
		d.bad = true
	}
}

func (d *decoder) bytes(n int) []byte {
	if len(d.data) < n {
		d.bad = true
		return make([]byte, n)
	}
	field := d.data[:n]
	d.data = d.data[n:]
	return field
}

func (d *decoder) uint32() uint32 { return binary.LittleEndian.Uint32(d.bytes(4)) }

func (d *decoder) number(most int64) int64 {
	value, n := binary.Uvarint(d.data)
	if n <= 0 || value > uint64(most) {
		d.bad = true
		return 0
	}
	d.data = d.data[n:]
	return int64(value)
}

func (d *decoder) signed() int64 {
	value, n := binary.Varint(d.data)
	d.require(n > 0)
	d.data = d.data[max(n, 0):]
	return value
}

func (d *decoder) ref(longest int64) ref {
	r := ref{length: d.number(longest)}
	if r.length > 0 {
		r.offset = d.number(math.MaxInt64 / 2)
		r.sum = d.uint32()
	}
	return r
}

func (d *decoder) finish(what string) error {
	if d.bad || len(d.data) > 0 {
		return fmt.Errorf("%w: bad %s", ErrDamaged, what)
	}
	return nil
}
