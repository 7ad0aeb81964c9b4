// Package tar finds the members of a tar archive by offset.
//
// The standard library parses all but the simplest headers. This package adds
// what seeking needs and that library keeps to itself: where a member's bytes
// lie, where the next header starts, and which parts of a sparse member are
// stored. It also refuses an archive that stops without its end marker, which
// is the only sign that one was cut between two members.
package tar

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"dsfs/internal/base/fault"
)

const (
	blockSize = 512
	// minMarked is the size from which an archive must have its end marker.
	// Some writers leave that out, and tar accepts the result. It looks just
	// like an interrupted copy, but those stop after whole pages.
	minMarked = 4096
)

// Kind is what a member is.
type Kind int

// The kinds of member.
const (
	Other Kind = iota // devices, pipes and headers that describe no file
	File
	Directory
	Symlink
	HardLink
)

// Member is one entry of an archive.
type Member struct {
	Kind    Kind
	Name    string // as stored; it holds no NUL
	Link    string // the target of either kind of link
	ModTime time.Time
	Size    int64 // of a File, holes included
	Data    int64 // offset of the stored bytes
	Next    int64 // offset of the next member
	// Sparse, if not nil, lists the parts of the file that are stored, end
	// to end from Data. The rest is zeros.
	Sparse []Fragment
}

// Read parses the member that starts at off, which is 0 or another's Next. It
// reads only headers. At an end marker it gives io.EOF; see Appended.
func Read(in io.ReaderAt, off int64) (Member, error) {
	block := make([]byte, blockSize)
	if n, err := in.ReadAt(block, off); n == blockSize {
		if m, ok := simple(block, off); ok {
			return m, nil
		}
	} else if err != io.EOF {
		return Member{}, err
	}
	src := &source{in: in, at: off}
	m, err := src.member()
	if errors.Is(err, io.EOF) && src.ended(off) {
		return Member{}, io.EOF
	}
	switch {
	case src.err != nil:
		return Member{}, src.err
	case err == nil:
		return m, nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Member{}, fmt.Errorf("%w: tar archive cut short: it has no whole header or end marker at byte %d", fault.ErrCorrupt, off)
	case errors.Is(err, tar.ErrFieldTooLong):
		return Member{}, fmt.Errorf("%w: the tar header at byte %d is longer than 1 MiB", fault.ErrLimit, off)
	case errors.Is(err, fault.ErrUnsupported):
		return Member{}, err
	case off == 0:
		return Member{}, fmt.Errorf("%w: not a tar archive (%w)", fault.ErrCorrupt, err)
	default:
		return Member{}, fmt.Errorf("%w: at byte %d: %w", fault.ErrCorrupt, off, err)
	}
}

// source feeds the standard library, and tells failures to get the bytes from
// faults in them.
type source struct {
	in    io.ReaderAt
	at    int64
	zeros int64 // bytes in reads that were all zero
	err   error
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.ReadAt(p, s.at)
	s.at += int64(n)
	if allZero(p[:n]) {
		s.zeros += int64(n)
	}
	return n, err
}

func (s *source) ReadAt(p []byte, off int64) (int, error) {
	n, err := s.in.ReadAt(p, off)
	if err != nil && err != io.EOF { // a wrapped EOF is a failure, not the end
		s.err = err
	}
	return n, err
}

// ended reports whether the archive ends properly at off, where no header was found.
func (s *source) ended(off int64) bool {
	if s.err != nil || s.zeros != s.at-off {
		return false
	}
	if s.zeros == 0 && 0 < off && off < minMarked {
		n, _ := s.ReadAt(make([]byte, 1), off-1)
		return n == 1
	}
	return s.zeros >= blockSize
}

func allZero(p []byte) bool {
	for _, b := range p {
		if b != 0 {
			return false
		}
	}
	return true
}

func (s *source) member() (Member, error) {
	start := s.at
	header, err := tar.NewReader(s).Next()
	if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // names are never used as paths on disk
		return Member{}, err
	}
	name, _, _ := strings.Cut(header.Name, "\x00") // as in C; only a sparse member's name can hold one
	m := Member{Name: name, ModTime: header.ModTime, Data: s.at}
	var stored int64
	switch header.Typeflag {
	case tar.TypeDir:
		m.Kind = Directory
	case tar.TypeSymlink:
		m.Kind = Symlink
		m.Link = header.Linkname
	case tar.TypeLink:
		m.Kind = HardLink
		m.Link = header.Linkname
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo, tar.TypeXGlobalHeader:
	case 'D': // a folder of an incremental dump, with its listing as data
		m.Kind = Directory
		stored = header.Size
	case 'V': // a volume label
		stored = header.Size
	case 'M':
		return Member{}, fmt.Errorf("%w: a later volume of a multi-volume tar archive", fault.ErrUnsupported)
	default: // POSIX has unknown types read as regular files
		m.Kind = File
		m.Size = header.Size
		stored = header.Size
		if m.Sparse, err = sparseMap(s, header, start, m.Data); err != nil {
			return Member{}, err
		}
		if m.Sparse != nil {
			stored = storedSize(m.Sparse)
		}
		if m.Size == 0 && strings.HasSuffix(m.Name, "/") {
			m.Kind = Directory
		}
	}
	if stored > math.MaxInt64/2-m.Data {
		return Member{}, tar.ErrHeader
	}
	m.Next = padded(m.Data + stored)
	return m, nil
}

func padded(n int64) int64 { return (n + blockSize - 1) &^ (blockSize - 1) }
