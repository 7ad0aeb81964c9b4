package parquet

import (
	"context"
	"fmt"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/columnar/column"
)

// A file starts and ends with Magic, or with EncryptedMagic.
const (
	Magic          = "PAR1"
	EncryptedMagic = "PARE"
)

var errEncrypted = fmt.Errorf("%w: the Parquet file is encrypted", fault.ErrUnsupported)

// findFooter gives the place of the footer in a file of this size.
func findFooter(ctx context.Context, in *column.Input, size int64) (column.Range, error) {
	tail := make([]byte, 8)
	if size >= 12 {
		if err := in.ReadExactly(ctx, tail, size-8); err != nil {
			return column.Range{}, err
		}
	}
	length := int64(column.Unsigned(tail[:4]))
	place := column.Range{Start: size - 8 - length, End: size - 8}
	switch {
	case string(tail[4:]) == EncryptedMagic:
		return place, errEncrypted
	case string(tail[4:]) != Magic:
		return place, column.Corrupt("the Parquet file is cut short: it has no footer")
	case place.Start < 4:
		return place, column.Corrupt("the footer claims %d bytes, in a file of %d", length, size)
	case length > column.MaxMetadata:
		return place, column.ErrMetadata
	}
	return place, nil
}

func readFooter(ctx context.Context, in *column.Input, memory *column.Memory, place column.Range) (*footer, error) {
	// A decoded chunk takes up to three times the room of a stored one.
	if err := memory.Expect(4 * place.Size()); err != nil {
		return nil, err
	}
	var data []byte
	if err := column.Resize(memory, &data, int(place.Size())); err != nil {
		return nil, err
	}
	if err := in.ReadExactly(ctx, data, place.Start); err != nil {
		return nil, err
	}
	meta := new(footer)
	if _, err := decode(memory, data, meta); err != nil {
		return nil, fmt.Errorf("the footer: %w", err)
	}
	if meta.Encryption.Valid {
		return nil, errEncrypted
	}
	return meta, nil
}

// firstRows gives the number of each group's first row, and then the total.
func (f *footer) firstRows(leaves int) ([]int64, error) {
	firstRows := []int64{0}
	var total int64
	for i, group := range f.Groups {
		if group.Rows < 0 || group.Rows > column.MaxRows-total || len(group.Columns) != leaves {
			return nil, column.Corrupt("row group %d claims %d rows in %d columns", i, group.Rows, len(group.Columns))
		}
		total += group.Rows
		firstRows = append(firstRows, total)
	}
	// Some writers leave the total at zero.
	if f.Rows != total && f.Rows != 0 {
		return nil, column.Corrupt("the footer claims %d rows, but its row groups have %d", f.Rows, total)
	}
	return firstRows, nil
}

// compressesEveryPage reports whether the writer is parquet-cpp from before Arrow 4.
// Until Arrow 3, that marked its compressed version 2 pages as uncompressed.
func (f *footer) compressesEveryPage() bool {
	return strings.HasPrefix(f.CreatedBy, "parquet-cpp version 1.")
}

// chunk checks what the footer says of one leaf in one group.
func (f *footer) chunk(group int, leaf *node, footerAt int64) (chunk, error) {
	rows := f.Groups[group].Rows
	stored := &f.Groups[group].Columns[leaf.number]
	meta := &stored.Meta
	c := chunk{
		decoded:          min(max(meta.Decoded, meta.Stored), 1<<40),
		values:           meta.Values,
		codec:            meta.Codec,
		alwaysCompressed: f.compressesEveryPage(),
	}
	c.Start = meta.DataAt
	if meta.DictionaryAt > 0 && meta.DictionaryAt < meta.DataAt {
		c.Start = meta.DictionaryAt
	}
	c.End = c.Start + meta.Stored
	if stored.IndexAt > 0 && stored.IndexSize > 0 && stored.IndexAt <= footerAt-int64(stored.IndexSize) {
		c.index = column.Range{Start: stored.IndexAt, End: stored.IndexAt + int64(stored.IndexSize)}
	}
	tooManyValues := leaf.rep == 0 && meta.Values > rows
	switch {
	case stored.Path != "":
		return c, fmt.Errorf("%w: its data is in another file, %q", fault.ErrUnsupported, stored.Path)
	case rows == 0 && meta.Values == 0:
		return chunk{}, nil
	case rows == 0 || meta.Values < rows || tooManyValues:
		return c, column.Corrupt("it claims %d values for %d rows", meta.Values, rows)
	case c.Start < 4 || meta.Stored <= 0 || meta.Stored > footerAt-c.Start:
		return c, column.Corrupt("it lies outside the file's data, which may be cut short")
	case meta.Type != leaf.physical:
		return c, column.Corrupt("it holds %v, but the schema says %v", meta.Type, leaf.physical)
	}
	return c, nil
}
