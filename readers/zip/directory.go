// Package zip finds the members of a zip archive by offset.
//
// The standard library's reader makes a heap object of every member before it
// gives out the first. This one reads the central directory a record at a
// time, and can start at any of them.
package zip

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"

	"dsfs/internal/base/fault"
)

// The fixed part of each kind of record: how it starts, and its size.
const (
	localMagic, localSize     = "PK\x03\x04", 30
	memberMagic, memberSize   = "PK\x01\x02", 46
	end64Magic, end64Size     = "PK\x06\x06", 56
	locatorMagic, locatorSize = "PK\x06\x07", 20
	endMagic, endSize         = "PK\x05\x06", 22
)

var (
	le           = binary.LittleEndian
	errDirectory = fmt.Errorf("%w: invalid zip directory", fault.ErrCorrupt)
	errSplit     = fmt.Errorf("%w: a zip archive split across several files", fault.ErrUnsupported)
)

// Directory says where an archive's central directory is.
type Directory struct {
	Start, End int64
	count      uint64
	base       int64 // bytes put before the archive, which its offsets leave out
	wrapped    bool  // offsets are kept modulo 4 GiB, as Finder writes them
}

// Find reads the end of an archive of the given size.
func Find(in io.ReaderAt, size int64) (Directory, error) {
	// Few archives have a comment after the end record, so try a short read first.
	for _, reach := range []int64{1 << 10, endSize + math.MaxUint16} {
		tail := make([]byte, min(reach, size))
		start := size - int64(len(tail))
		if err := readAt(in, tail, start); err != nil {
			return Directory{}, err
		}
		for i := len(tail) - endSize; i >= 0; i-- {
			if record := tail[i:]; bytes.HasPrefix(record, []byte(endMagic)) && endsArchive(record) {
				return parseEnd(in, record, start+int64(i))
			}
		}
	}
	return Directory{}, fmt.Errorf("%w: not a zip archive, or one that is cut short", fault.ErrCorrupt)
}

// endsArchive reports whether only a comment and padding follow an end record.
// That tells it from the record of a zip that is stored in a truncated one.
func endsArchive(record []byte) bool {
	size := endSize + int(le.Uint16(record[20:]))
	return size <= len(record) && len(bytes.TrimLeft(record[size:], "\x00\r\n")) == 0
}

func parseEnd(in io.ReaderAt, record []byte, end int64) (Directory, error) {
	disk := uint32(le.Uint16(record[4:]))
	count := uint64(le.Uint16(record[10:]))
	size := uint64(le.Uint32(record[12:]))
	offset := uint64(le.Uint32(record[16:]))
	record64, at, err := findEnd64(in, end)
	if err != nil {
		return Directory{}, err
	}
	if record64 != nil {
		end = at
		disk = le.Uint32(record64[16:])
		count = le.Uint64(record64[32:])
		size = le.Uint64(record64[40:])
		offset = le.Uint64(record64[48:])
	}
	if disk != 0 {
		return Directory{}, errSplit
	}
	if size > uint64(end) || offset > uint64(end)-size || count > size/memberSize {
		return Directory{}, errDirectory
	}
	start := end - int64(size)
	d := Directory{Start: start, End: end, count: count, base: start - int64(offset)}
	if record64 == nil && d.base > 0 && d.base%wrapSize == 0 {
		d.base = 0
		d.wrapped = true
	}
	return d, nil
}

// findEnd64 gives the zip64 record that goes with the end record at end, if any.
func findEnd64(in io.ReaderAt, end int64) (record []byte, at int64, err error) {
	if end < end64Size+locatorSize {
		return nil, 0, nil
	}
	at = end - end64Size - locatorSize
	both := make([]byte, end64Size+locatorSize)
	if err := readAt(in, both, at); err != nil {
		return nil, 0, err
	}
	record = both[:end64Size]
	locator := both[end64Size:]
	if !bytes.HasPrefix(locator, []byte(locatorMagic)) {
		return nil, 0, nil
	}
	if !bytes.HasPrefix(record, []byte(end64Magic)) { // it has grown an extension
		if le.Uint64(locator[8:]) > uint64(at) {
			return nil, 0, errDirectory
		}
		at = int64(le.Uint64(locator[8:]))
		if err := readAt(in, record, at); err != nil {
			return nil, 0, err
		}
		if !bytes.HasPrefix(record, []byte(end64Magic)) {
			return nil, 0, errDirectory
		}
	}
	return record, at, nil
}

// Members yields the entries in order, from position 0 or a Member's At. An
// error ends the sequence.
func (d Directory) Members(in io.ReaderAt, from int64) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		if err := d.each(in, from, yield); err != nil {
			yield(Member{}, err)
		}
	}
}

func (d Directory) each(in io.ReaderAt, from int64, yield func(Member, error) bool) error {
	outside := from < d.Start || from > d.End
	if from != 0 && outside {
		return fmt.Errorf("%w: position %d is outside the zip directory", fault.ErrCorrupt, from)
	}
	if d.wrapped {
		return d.eachWrapped(in, from, yield)
	}
	var count int64
	for at := max(from, d.Start); at < d.End; count++ {
		m, err := d.read(in, at)
		if err != nil {
			return err
		}
		if !yield(m, nil) {
			return nil
		}
		at = m.next
	}
	if from > d.Start {
		return nil
	}
	return d.checkCount(count)
}

// checkCount compares the number of members read with the number announced.
// Writers that know no zip64 let that number wrap at 65,536.
func (d Directory) checkCount(read int64) error {
	if uint16(read) != uint16(d.count) || uint64(read) < d.count {
		return fmt.Errorf("%w: the zip directory has %d members but announces %d", fault.ErrCorrupt, read, d.count)
	}
	return nil
}

func readAt(in io.ReaderAt, p []byte, off int64) error {
	n, err := in.ReadAt(p, off)
	switch {
	case n == len(p):
		return nil
	case err == io.EOF:
		return fmt.Errorf("%w: zip archive cut short", fault.ErrCorrupt)
	default:
		return err
	}
}
