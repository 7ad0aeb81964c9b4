// Package parquet reads Parquet files into batches.
//
// It walks a column's pages itself, so that it can check a page's size and
// reserve the memory before anything is allocated, resume at any page, and read
// only the ranges that it needs. A leaf is a column of primitive values, and a
// chunk is a leaf's part of one row group.
//
// For example, to read row 2,500 of a file whose groups have 1,000 rows, a
// scanner looks up the third group in the layout. A chunkReader for each wanted
// leaf finds the page that holds the group's row 500, and decodes levels and
// values from there into a vector. An assembler then nests the vectors as the
// schema says.
package parquet

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/content/columnar/column"
)

// A layout holds, in order:
//   - the number of groups, the offset of the footer, and the size of the schema;
//   - the schema, as a Thrift footer with no groups;
//   - for each leaf, 1 if it holds text without being declared so, or else 0;
//   - the first row of each group, and the total;
//   - for each group, a record of each chunk: its numbers, and its statistics.
const (
	headNumbers  = 3
	chunkNumbers = 8
	recordSize   = 8*chunkNumbers + statisticsSize
)

// chunk says where and how a column chunk is stored.
type chunk struct {
	column.Range
	index            column.Range // its offset index, if it has one
	decoded, values  int64
	codec            format.CompressionCodec
	alwaysCompressed bool // whatever its pages say
}

func (c chunk) appendTo(record []byte) []byte {
	return column.AppendNumbers(record,
		c.Start, c.End, c.index.Start, c.index.End, c.decoded, c.values, int64(c.codec), column.Flag(c.alwaysCompressed))
}

func chunkOf(record []byte) chunk {
	number := func(i int) int64 { return column.Signed(record[8*i : 8*i+8]) }
	return chunk{
		Range:            column.Range{Start: number(0), End: number(1)},
		index:            column.Range{Start: number(2), End: number(3)},
		decoded:          number(4),
		values:           number(5),
		codec:            format.CompressionCodec(number(6)),
		alwaysCompressed: number(7) != 0,
	}
}

// WriteLayout checks the footer of a file of this size, and writes what Open reads.
func WriteLayout(ctx context.Context, out io.Writer, in *column.Input, memory *column.Memory, size int64) error {
	place, err := findFooter(ctx, in, size)
	if err != nil {
		return err
	}
	meta, err := readFooter(ctx, in, memory, place)
	if err != nil {
		return err
	}
	_, leaves, err := parseSchema(meta.Schema)
	if err != nil {
		return err
	}
	firstRows, err := meta.firstRows(len(leaves))
	if err != nil {
		return err
	}
	schema, err := thrift.Marshal(protocol, &footer{Schema: meta.Schema, Groups: []rowGroup{}})
	if err != nil {
		return err
	}
	textFlags, err := textFinder{meta, place.Start, in, memory}.flags(ctx, leaves)
	if err != nil {
		return err
	}
	head := column.AppendNumbers(nil, int64(len(meta.Groups)), place.Start, int64(len(schema)))
	head = append(head, schema...)
	head = column.AppendNumbers(head, slices.Concat(textFlags, firstRows)...)
	if _, err := out.Write(head); err != nil {
		return err
	}
	return writeRecords(out, meta, leaves, place.Start)
}

func writeRecords(out io.Writer, meta *footer, leaves []*node, footerAt int64) error {
	var record []byte
	for group := range meta.Groups {
		for _, leaf := range leaves {
			c, err := meta.chunk(group, leaf, footerAt)
			if err != nil {
				return fmt.Errorf("row group %d, column %q: %w", group, leaf.path, err)
			}
			record = c.appendTo(record[:0])
			record = appendStatistics(record, meta.statistics(group, leaf))
			if _, err := out.Write(record); err != nil {
				return err
			}
		}
	}
	return nil
}

// File is an opened layout, for one scan.
type File struct {
	layout *column.Layout
	root   *node
	leaves []*node

	groups, rows, footerAt int64
	rowsAt, recordsAt      int64 // offsets in the layout
}

// Open reads what WriteLayout wrote at off.
func Open(ctx context.Context, layout *column.Layout, off int64) (*File, error) {
	head, err := layout.Numbers(ctx, off, headNumbers)
	if err != nil {
		return nil, err
	}
	f := &File{layout: layout, groups: head[0], footerAt: head[1]}
	schemaAt := off + 8*headNumbers
	schema, err := layout.Bytes(ctx, schemaAt, head[2])
	if err != nil {
		return nil, err
	}
	var meta footer
	if _, err := decode(&column.Memory{}, schema, &meta); err != nil {
		return nil, err
	}
	if f.root, f.leaves, err = parseSchema(meta.Schema); err != nil {
		return nil, err
	}

	flagsAt := schemaAt + int64(len(schema))
	textFlags, err := layout.Numbers(ctx, flagsAt, int64(len(f.leaves)))
	if err != nil {
		return nil, err
	}
	for i, leaf := range f.leaves {
		if textFlags[i] != 0 {
			leaf.field.Kind = column.String
			leaf.field.Undeclared = true
		}
	}

	f.rowsAt = flagsAt + 8*int64(len(f.leaves))
	f.recordsAt = f.rowsAt + 8*(f.groups+1)
	total, err := layout.Numbers(ctx, f.recordsAt-8, 1)
	if err != nil {
		return nil, err
	}
	f.rows = total[0]
	return f, nil
}

// Schema gives the root of the fields.
func (f *File) Schema() *column.Field { return f.root.field }

// Rows gives the number of rows.
func (f *File) Rows() int64 { return f.rows }

// groupRows gives the numbers of a group's rows.
func (f *File) groupRows(ctx context.Context, group int64) (column.Range, error) {
	bounds, err := f.layout.Numbers(ctx, f.rowsAt+8*group, 2)
	if err != nil {
		return column.Range{}, err
	}
	return column.Range{Start: bounds[0], End: bounds[1]}, nil
}

// records gives a group's record for each of some leaves, which are in order.
func (f *File) records(ctx context.Context, group int64, leaves []*node) ([][]byte, error) {
	if len(leaves) == 0 {
		return nil, nil
	}
	first := leaves[0].number
	count := leaves[len(leaves)-1].number + 1 - first
	off := f.recordsAt + recordSize*(group*int64(len(f.leaves))+int64(first))
	data, err := f.layout.Bytes(ctx, off, recordSize*int64(count))
	if err != nil {
		return nil, err
	}
	records := make([][]byte, len(leaves))
	for i, leaf := range leaves {
		records[i] = data[recordSize*(leaf.number-first):][:recordSize]
	}
	return records, nil
}
