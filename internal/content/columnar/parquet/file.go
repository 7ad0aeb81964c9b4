// Package parquet reads Parquet files into batches.
//
// It walks a column's pages itself, so that it can check a page's size and
// reserve the memory before anything is allocated, resume at any page, and read
// only the ranges that it needs. A leaf is a column of primitive values, and a
// chunk is a leaf's part of one row group.
package parquet

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/columnar/column"
)

// A file starts and ends with Magic, or with EncryptedMagic.
const (
	Magic          = "PAR1"
	EncryptedMagic = "PARE"
)

var errEncrypted = fmt.Errorf("%w: the Parquet file is encrypted", fault.ErrUnsupported)

// A layout holds, in order: the number of groups, the offset of the footer, the
// size of the schema, the schema as a Thrift footer with no groups, the first
// row of each group and the total, and the chunks of each group.
const (
	headNumbers  = 3
	chunkNumbers = 7
)

// chunk says where a column chunk is stored.
type chunk struct {
	column.Range
	index           column.Range // its offset index, if it has one
	decoded, values int64
	codec           format.CompressionCodec
}

func (c chunk) numbers() []int64 {
	return []int64{c.Start, c.End, c.index.Start, c.index.End, c.decoded, c.values, int64(c.codec)}
}

func chunkOf(n []int64) chunk {
	return chunk{column.Range{Start: n[0], End: n[1]}, column.Range{Start: n[2], End: n[3]}, n[4], n[5], format.CompressionCodec(n[6])}
}

// readFooter gives the footer and its offset.
func readFooter(ctx context.Context, in *column.Input, memory *column.Memory, size int64) (meta footer, start int64, err error) {
	tail := make([]byte, 8)
	if size >= 12 {
		if err := in.ReadExactly(ctx, tail, size-8); err != nil {
			return meta, 0, err
		}
	}
	length := int64(column.Unsigned(tail[:4]))
	switch start = size - 8 - length; {
	case string(tail[4:]) == EncryptedMagic:
		return meta, 0, errEncrypted
	case string(tail[4:]) != Magic:
		return meta, 0, column.Corrupt("the Parquet file is cut short: it has no footer")
	case start < 4:
		return meta, 0, column.Corrupt("the footer claims %d bytes, in a file of %d", length, size)
	case length > column.MaxMetadata:
		return meta, 0, column.ErrMetadata
	}
	// A decoded chunk takes up to twice the room of a stored one.
	var data []byte
	if err := memory.Expect(3 * length); err != nil {
		return meta, 0, err
	} else if err := column.Resize(memory, &data, int(length)); err != nil {
		return meta, 0, err
	} else if err := in.ReadExactly(ctx, data, start); err != nil {
		return meta, 0, err
	} else if _, err := decode(memory, data, &meta); err != nil {
		return meta, 0, fmt.Errorf("the footer: %w", err)
	} else if meta.Encryption.Valid {
		return meta, 0, errEncrypted
	}
	return meta, start, nil
}

// WriteLayout checks the footer of a file of this size, and writes what Open reads.
func WriteLayout(ctx context.Context, out io.Writer, in *column.Input, memory *column.Memory, size int64) error {
	meta, footerAt, err := readFooter(ctx, in, memory, size)
	if err != nil {
		return err
	}
	_, leaves, err := parseSchema(meta.Schema)
	if err != nil {
		return err
	}
	firstRows := []int64{0}
	for i, group := range meta.Groups {
		rows := firstRows[i]
		if group.Rows < 0 || group.Rows > column.MaxRows-rows || len(group.Columns) != len(leaves) {
			return column.Corrupt("row group %d claims %d rows in %d columns", i, group.Rows, len(group.Columns))
		}
		firstRows = append(firstRows, rows+group.Rows)
	}
	// Some writers leave the total at zero.
	if rows := firstRows[len(meta.Groups)]; meta.Rows != rows && meta.Rows != 0 {
		return column.Corrupt("the footer claims %d rows, but its row groups have %d", meta.Rows, rows)
	}
	schema, err := thrift.Marshal(protocol, &footer{Schema: meta.Schema, Groups: []rowGroup{}})
	if err != nil {
		return err
	}
	err = column.WriteNumbers(out, int64(len(meta.Groups)), footerAt, int64(len(schema)))
	_, schemaErr := out.Write(schema)
	if err = cmp.Or(err, schemaErr, column.WriteNumbers(out, firstRows...)); err != nil {
		return err
	}
	for i, group := range meta.Groups {
		var numbers []int64
		for j, stored := range group.Columns {
			c, err := stored.check(leaves[j], group.Rows, footerAt)
			if err != nil {
				return fmt.Errorf("row group %d, column %q: %w", i, leaves[j].path, err)
			}
			numbers = append(numbers, c.numbers()...)
		}
		if err := column.WriteNumbers(out, numbers...); err != nil {
			return err
		}
	}
	return nil
}

func (stored columnChunk) check(leaf *node, rows, footerAt int64) (chunk, error) {
	meta := stored.Meta
	c := chunk{decoded: min(max(meta.Decoded, meta.Stored), 1<<40), values: meta.Values, codec: meta.Codec}
	if c.Start = meta.DataAt; meta.DictionaryAt > 0 && meta.DictionaryAt < meta.DataAt {
		c.Start = meta.DictionaryAt
	}
	c.End = c.Start + meta.Stored
	if stored.IndexAt > 0 && stored.IndexSize > 0 && stored.IndexAt <= footerAt-int64(stored.IndexSize) {
		c.index = column.Range{Start: stored.IndexAt, End: stored.IndexAt + int64(stored.IndexSize)}
	}
	switch {
	case stored.Path != "":
		return c, fmt.Errorf("%w: its data is in another file, %q", fault.ErrUnsupported, stored.Path)
	case rows == 0 && meta.Values == 0:
		return chunk{}, nil
	case rows == 0 || meta.Values < rows || leaf.rep == 0 && meta.Values != rows:
		return c, column.Corrupt("it claims %d values for %d rows", meta.Values, rows)
	case c.Start < 4 || meta.Stored <= 0 || meta.Stored > footerAt-c.Start:
		return c, column.Corrupt("it lies outside the file's data, which may be cut short")
	case meta.Type != leaf.physical:
		return c, column.Corrupt("it holds %v, but the schema says %v", meta.Type, leaf.physical)
	}
	return c, nil
}

// File is an opened layout, for one scan.
type File struct {
	layout *column.Layout
	root   *node
	leaves []*node

	groups, rows, footerAt int64
	rowsAt, chunksAt       int64 // offsets in the layout
}

// Open reads what WriteLayout wrote at off.
func Open(ctx context.Context, layout *column.Layout, off int64) (*File, error) {
	head, err := layout.Numbers(ctx, off, headNumbers)
	if err != nil {
		return nil, err
	}
	off += 8 * headNumbers
	schema, err := layout.Bytes(ctx, off, head[2])
	if err != nil {
		return nil, err
	}
	var meta footer
	if _, err := decode(&column.Memory{}, schema, &meta); err != nil {
		return nil, err
	}
	f := &File{layout: layout, groups: head[0], footerAt: head[1], rowsAt: off + head[2]}
	f.chunksAt = f.rowsAt + 8*(f.groups+1)
	total, err := layout.Numbers(ctx, f.chunksAt-8, 1)
	if err != nil {
		return nil, err
	}
	f.rows = total[0]
	f.root, f.leaves, err = parseSchema(meta.Schema)
	return f, err
}

// Schema gives the root of the fields.
func (f *File) Schema() *column.Field { return f.root.field }

// Rows gives the number of rows.
func (f *File) Rows() int64 { return f.rows }
