package tar

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"sort"
	"strconv"
	"strings"

	"dsfs/internal/base/fault"
)

// Fields of a header block.
const (
	sizeField   = 124
	typeField   = 156
	gnuMapField = 386
	numberSize  = 12
	// GNU's own format has room for this many fragments in the header, and
	// in each block that extends it.
	gnuHeaderSlots    = 4
	gnuExtensionSlots = 21
)

var errSparse = errors.New("invalid map of a sparse member")

// Fragment is a stored part of a sparse file.
type Fragment struct {
	Offset int64 // in the file
	Size   int64
	Stored int64 // offset from Member.Data
}

// ReadSparse is io.ReaderAt over the content of a sparse member of in.
func (m *Member) ReadSparse(in io.ReaderAt, p []byte, off int64) (n int, err error) {
	if rest := max(m.Size-off, 0); int64(len(p)) > rest {
		p = p[:rest]
		err = io.EOF
	}
	clear(p)
	end := off + int64(len(p))
	first := sort.Search(len(m.Sparse), func(i int) bool { return m.Sparse[i].Offset+m.Sparse[i].Size > off })
	for _, f := range m.Sparse[first:] {
		if f.Offset >= end {
			break
		}
		from := max(off, f.Offset)
		to := min(end, f.Offset+f.Size)
		switch n, err := in.ReadAt(p[from-off:to-off], m.Data+f.Stored+from-f.Offset); {
		case int64(n) == to-from:
		case err == io.EOF:
			return 0, fmt.Errorf("%w: tar archive cut short in a sparse member", fault.ErrCorrupt)
		default:
			return 0, err
		}
	}
	return len(p), err
}

// sparseMap gives the fragments of a member whose headers lie from start to
// data, or nil if it is not sparse. The standard library has read and bounded
// them, but does not give them out.
func sparseMap(in io.ReaderAt, header *tar.Header, start, data int64) ([]Fragment, error) {
	major, minor := header.PAXRecords["GNU.sparse.major"], header.PAXRecords["GNU.sparse.minor"]
	list := header.PAXRecords["GNU.sparse.map"]
	if header.Typeflag != tar.TypeGNUSparse && major+minor+list == "" {
		return nil, nil
	}
	block, extra, err := mainHeader(in, start, data)
	if err != nil {
		return nil, err
	}
	stored := number(block[sizeField:])
	if size := header.PAXRecords["size"]; size != "" {
		stored = decimals([]string{size})[0]
	}
	var numbers []int64
	switch version := major + "." + minor; {
	case header.Typeflag == tar.TypeGNUSparse:
		numbers = gnuNumbers(nil, block[gnuMapField:], gnuHeaderSlots)
		for ; len(extra) >= blockSize; extra = extra[blockSize:] {
			numbers = gnuNumbers(numbers, extra, gnuExtensionSlots)
		}
	case version == "1.0": // a count and then the map, a number to a line, before the data
		numbers = decimals(strings.Split(string(extra), "\n"))
		if numbers[0] < 0 || numbers[0] > int64(len(numbers)-1)/2 {
			return nil, errSparse
		}
		numbers = numbers[1 : 1+2*numbers[0]]
		stored -= int64(len(extra))
	case version == "." || version == "0.0" || version == "0.1":
		numbers = decimals(strings.FieldsFunc(list, func(r rune) bool { return r == ',' }))
	default:
		return nil, fmt.Errorf("%w: tar's sparse format %.20q", fault.ErrUnsupported, version)
	}
	return fragments(numbers, header.Size, stored)
}

// mainHeader passes over the pax records and long names of a member, and gives
// its own header block and what lies between that and its data.
func mainHeader(in io.ReaderAt, at, data int64) (block, extra []byte, err error) {
	block = make([]byte, blockSize)
	for at += blockSize; at <= data; at += padded(max(number(block[sizeField:]), 0)) + blockSize {
		if n, err := in.ReadAt(block, at-blockSize); n < blockSize {
			return nil, nil, err
		}
		if flag := block[typeField]; flag != tar.TypeXHeader && flag != tar.TypeGNULongName && flag != tar.TypeGNULongLink {
			extra = make([]byte, data-at)
			_, err := io.ReadFull(io.NewSectionReader(in, at, data-at), extra)
			return block, extra, err
		}
	}
	return nil, nil, errSparse
}

// fragments pairs offsets with sizes, and checks them against the member's two sizes.
func fragments(numbers []int64, size, stored int64) ([]Fragment, error) {
	all := make([]Fragment, 0, len(numbers)/2)
	var end int64
	for ; len(numbers) >= 2; numbers = numbers[2:] {
		f := Fragment{Offset: numbers[0], Size: numbers[1], Stored: storedSize(all)}
		if f.Offset < end || f.Size < 0 || f.Size > size-f.Offset {
			return nil, errSparse
		}
		all = append(all, f)
		end = f.Offset + f.Size
	}
	if storedSize(all) != stored {
		return nil, errSparse
	}
	return all, nil
}

func storedSize(all []Fragment) int64 {
	if len(all) == 0 {
		return 0
	}
	last := all[len(all)-1]
	return last.Stored + last.Size
}

func gnuNumbers(numbers []int64, field []byte, slots int) []int64 {
	for ; slots > 0 && field[0] != 0; slots, field = slots-1, field[2*numberSize:] {
		numbers = append(numbers, number(field), number(field[numberSize:]))
	}
	return numbers
}

// number parses a header's octal or base-256 field, or gives -1.
func number(field []byte) int64 {
	field = field[:numberSize]
	if field[0]&0x80 != 0 {
		var n int64
		for _, b := range field[1:] {
			n = n<<8 | int64(b)
		}
		return n
	}
	return octal(field)
}

// decimals parses each text, with -1 for one that is not a number.
func decimals(texts []string) []int64 {
	numbers := make([]int64, len(texts))
	for i, text := range texts {
		var err error
		if numbers[i], err = strconv.ParseInt(text, 10, 64); err != nil {
			numbers[i] = -1
		}
	}
	return numbers
}
