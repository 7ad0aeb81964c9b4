package index

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A summary holds the totals and facts of all the files of one folder, so that
// listing the folder needs one file. Its rows are of one size and sorted, and each has
// a checksum, so that it is searched without being loaded.
const (
	// SummaryName is the summary's name among the indexes that it covers.
	SummaryName = "summary"
	// Suffix ends the name of a complete index.
	Suffix = ".dsi"

	// summaryVersion is the format that this release writes, and the newest that it
	// reads. Version 1 is the same without facts.
	summaryVersion = 2

	summaryMagic      = "dsfssum\n"
	summaryHeaderSize = len(summaryMagic) + 4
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
func (k Key) FileName() string { return k.String() + Suffix }

// ParseFileName undoes Key.FileName.
func ParseFileName(name string) (Key, bool) { return ParseKey(name, Suffix) }

// ParseKey reads a name that is a key followed by suffix.
func ParseKey(name, suffix string) (Key, bool) {
	digits, ok := strings.CutSuffix(name, suffix)
	key, err := hex.DecodeString(digits)
	if !ok || err != nil || len(key) != len(Key{}) {
		return Key{}, false
	}
	return Key(key), true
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
	slices.SortFunc(rows, compareRows)
	out := binary.LittleEndian.AppendUint32([]byte(summaryMagic), summaryVersion)
	for _, row := range rows {
		out = row.append(out)
	}
	return out
}

// Summary reads a summary. The zero Summary has no rows. It is safe for
// concurrent use.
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
	rest, ok := bytes.CutPrefix(header, []byte(summaryMagic))
	switch {
	case ok && binary.LittleEndian.Uint32(rest) > summaryVersion:
		return nil, ErrTooNew
	case !ok || body%int64(rowSize) != 0:
		return nil, fmt.Errorf("%w: bad summary", ErrDamaged)
	}
	return &Summary{source, body / int64(rowSize)}, nil
}

func rowOffset(row int64) int64 { return int64(summaryHeaderSize) + row*int64(rowSize) }

// Find returns the row with the given key.
func (s *Summary) Find(ctx context.Context, key Key) (row Row, found bool, err error) {
	// Keys are hashes, so a key's value tells nearly where it is. Bisection
	// takes over if a few such guesses do not find it.
	const guesses = 8
	data := make([]byte, rowSize)
	low, high := int64(0), s.rows
	lowKey, highKey := 0.0, 1.0
	for try := 0; low < high; try++ {
		middle := low + (high-low)/2
		if try < guesses && lowKey < highKey {
			share := (key.fraction() - lowKey) / (highKey - lowKey)
			middle = min(low+int64(share*float64(high-low)), high-1)
		}
		if err := s.source(ctx, data, rowOffset(middle)); err != nil {
			return Row{}, false, err
		}
		row, err = decodeRow(data)
		if err != nil {
			return Row{}, false, err
		}
		switch bytes.Compare(row.Key[:], key[:]) {
		case 0:
			return row, true, nil
		case -1:
			low = middle + 1
			lowKey = row.Key.fraction()
		default:
			high = middle
			highKey = row.Key.fraction()
		}
	}
	return Row{}, false, nil
}

func (k Key) fraction() float64 { return float64(binary.BigEndian.Uint64(k[:])) / (1 << 64) }

// Each visits the rows in order, and checks that they are in order.
func (s *Summary) Each(ctx context.Context, visit func(Row)) error {
	const batch = 1024
	buffer := make([]byte, min(s.rows, batch)*int64(rowSize))
	var last *Row
	for first := int64(0); first < s.rows; first += batch {
		data := buffer[:min(s.rows-first, batch)*int64(rowSize)]
		if err := s.source(ctx, data, rowOffset(first)); err != nil {
			return err
		}
		for encoded := range slices.Chunk(data, rowSize) {
			row, err := decodeRow(encoded)
			if err != nil {
				return err
			}
			if last != nil && compareRows(*last, row) >= 0 {
				return fmt.Errorf("%w: a summary's rows are out of order", ErrDamaged)
			}
			visit(row)
			last = &row
		}
	}
	return nil
}

// Rows returns all the rows.
func (s *Summary) Rows(ctx context.Context) (rows []Row, err error) {
	err = s.Each(ctx, func(row Row) { rows = append(rows, row) })
	return rows, err
}

// Merge writes a summary of s's rows and of more, which it sorts. Of rows with
// one key, the last in more is taken.
func (s *Summary) Merge(ctx context.Context, out io.Writer, more []Row) error {
	slices.Reverse(more)
	slices.SortStableFunc(more, compareRows)
	more = slices.CompactFunc(more, func(a, b Row) bool { return a.Key == b.Key })
	buffered := bufio.NewWriterSize(out, 64<<10) // reports its first error at Flush
	write := func(row Row) { _, _ = buffered.Write(row.append(buffered.AvailableBuffer())) }
	_, _ = buffered.Write(EncodeSummary(nil))
	err := s.Each(ctx, func(row Row) {
		for ; len(more) > 0 && compareRows(more[0], row) < 0; more = more[1:] {
			write(more[0])
		}
		if len(more) == 0 || more[0].Key != row.Key {
			write(row)
		}
	})
	for _, row := range more {
		write(row)
	}
	return errors.Join(err, buffered.Flush())
}
