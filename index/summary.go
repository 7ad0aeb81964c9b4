package index

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// A summary holds the totals of all the indexes of one folder, so that listing
// the folder needs one file. Its rows are of one size and sorted, and each has
// a checksum, so that it is searched without being loaded.
const (
	// SummaryName is the summary's name among the indexes that it covers.
	SummaryName = "summary"

	suffix            = ".dsi"
	summaryMagic      = "dsfssum\n"
	summaryHeaderSize = len(summaryMagic) + 4
	rowSize           = len(Key{}) + len(Identity{}) + 3*8 + 4
)

// Key stands for a file's or a folder's name in an index store.
type Key [16]byte

// KeyOf returns the key of a name.
func KeyOf(name string) Key {
	sum := sha256.Sum256([]byte(name))
	return Key(sum[:len(Key{})])
}

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// FileName is the name of the index of the file with this key.
func (k Key) FileName() string { return k.String() + suffix }

// ParseFileName undoes Key.FileName.
func ParseFileName(name string) (Key, bool) {
	digits, isIndex := strings.CutSuffix(name, suffix)
	key, err := hex.DecodeString(digits)
	if !isIndex || err != nil || len(key) != len(Key{}) {
		return Key{}, false
	}
	return Key(key), true
}

// Row is one index's entry in a summary.
type Row struct {
	Key      Key
	Identity Identity
	Totals
}

// ReadRow summarises a complete index, whatever file it is for.
func ReadRow(ctx context.Context, source Source, length int64, key Key) (Row, error) {
	row := Row{Key: key}
	if err := source(ctx, row.Identity[:], int64(len(magic)+4)); err != nil {
		return row, err
	}
	ix, err := Open(ctx, source, length, row.Identity)
	if err == nil {
		row.Totals = ix.totals
	}
	return row, err
}

// EncodeSummary sorts rows and returns them as a summary.
func EncodeSummary(rows []Row) []byte {
	slices.SortFunc(rows, func(a, b Row) int { return bytes.Compare(a.Key[:], b.Key[:]) })
	out := binary.LittleEndian.AppendUint32([]byte(summaryMagic), Version)
	for _, row := range rows {
		start := len(out)
		out = append(append(out, row.Key[:]...), row.Identity[:]...)
		for _, field := range []int64{row.Size, row.Newlines, row.Lines} {
			out = binary.LittleEndian.AppendUint64(out, uint64(field))
		}
		out = binary.LittleEndian.AppendUint32(out, Checksum(out[start:]))
	}
	return out
}

// Summary reads a summary. It is safe for concurrent use.
type Summary struct {
	source Source
	rows   int64
}

// OpenSummary checks the header of a summary of length bytes.
func OpenSummary(ctx context.Context, source Source, length int64) (*Summary, error) {
	header := make([]byte, summaryHeaderSize)
	if err := source(ctx, header, 0); err != nil {
		return nil, err
	}
	body := length - int64(summaryHeaderSize)
	switch rest, ok := bytes.CutPrefix(header, []byte(summaryMagic)); {
	case ok && binary.LittleEndian.Uint32(rest) > Version:
		return nil, ErrTooNew
	case !ok || body%int64(rowSize) != 0:
		return nil, fmt.Errorf("%w: bad summary", ErrDamaged)
	}
	return &Summary{source, body / int64(rowSize)}, nil
}

func (s *Summary) row(ctx context.Context, i int64) (Row, error) {
	data := make([]byte, rowSize)
	if err := s.source(ctx, data, int64(summaryHeaderSize)+i*int64(rowSize)); err != nil {
		return Row{}, err
	}
	d := decoder{data: data}
	row := Row{Key: Key(d.bytes(len(Key{}))), Identity: Identity(d.bytes(len(Identity{})))}
	for _, field := range []*int64{&row.Size, &row.Newlines, &row.Lines} {
		*field = int64(binary.LittleEndian.Uint64(d.bytes(8)))
	}
	d.bad = d.uint32() != Checksum(data[:rowSize-4]) || row.Newlines < 0 || row.Lines < row.Newlines || row.Size < row.Lines
	return row, d.finish("summary row")
}

// Find returns the row with the given key.
func (s *Summary) Find(ctx context.Context, key Key) (row Row, found bool, err error) {
	for low, high := int64(0), s.rows; low < high; {
		middle := low + (high-low)/2
		if row, err = s.row(ctx, middle); err != nil {
			return Row{}, false, err
		}
		switch bytes.Compare(row.Key[:], key[:]) {
		case 0:
			return row, true, nil
		case -1:
			low = middle + 1
		default:
			high = middle
		}
	}
	return Row{}, false, nil
}

// Rows returns all the rows.
func (s *Summary) Rows(ctx context.Context) ([]Row, error) {
	var rows []Row
	for i := range s.rows {
		row, err := s.row(ctx, i)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}
