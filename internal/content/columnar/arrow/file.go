// Package arrow reads Arrow IPC files and streams into batches.
//
// A stream is a schema and then messages, each a header and a body of buffers. A
// message holds a record batch, or a dictionary's values. A file adds a footer that
// lists its messages. A walker goes from header to header, locate matches a header's
// buffers with the schema's fields, and a loader copies rows out of those buffers.
//
// It reads only the wanted rows of the wanted buffers, so a record batch may be
// larger than memory unless it is compressed. A message's position is its
// offset in a stream, and its place in the footer of a file, dictionaries first.
package arrow

import (
	"cmp"
	"context"
	"io"
	"slices"

	"dsfs/internal/content/columnar/column"
)

// Magic starts and ends a file, as opposed to a stream.
const Magic = "ARROW1"

// footerSchema is the field of a Footer table that holds the schema.
const footerSchema = 1

// A layout holds, in order: the position of the first message, the number of
// messages or -1 for a stream, the size of the footer or of the schema's message,
// and then that. A file's layout ends with the offset of each message.
const headNumbers = 3

// MayBeStream reports whether a stream could start with these 8 bytes.
func MayBeStream(head []byte) bool {
	length := column.Signed(head[:4])
	if length == continuation {
		return true
	}
	// Before Arrow 0.15, a stream started with the length of its first message.
	return length > 0 && length < column.MaxMetadata && length%8 == 4 && column.Signed(head[4:8]) < length
}

// WriteStreamLayout checks the schema of a stream, and writes what Open reads.
func WriteStreamLayout(ctx context.Context, out io.Writer, in *column.Input, memory *column.Memory) error {
	m, err := newMessageReader(in, memory).read(ctx, 0)
	if err != nil {
		return err
	}
	if m == nil || m.kind != schemaMessage {
		return column.Corrupt("the Arrow stream does not start with a schema")
	}
	return writeLayout(out, m.body.End, -1, m.data, headerField)
}

// WriteFileLayout checks the footer of a file of this size, and writes what Open reads.
func WriteFileLayout(ctx context.Context, out io.Writer, in *column.Input, memory *column.Memory, size int64) error {
	// A file starts with Magic, padded. It ends with the footer's length, and Magic.
	const headSize, tailSize = 8, 10
	tail := make([]byte, tailSize)
	if size >= headSize+tailSize {
		if err := in.ReadExactly(ctx, tail, size-tailSize); err != nil {
			return err
		}
	}
	length := int64(column.Unsigned(tail[:4]))
	switch {
	case string(tail[4:]) != Magic:
		return column.Corrupt("the Arrow file is cut short: it has no footer")
	case length > size-headSize-tailSize:
		return column.Corrupt("the footer claims %d bytes, in a file of %d", length, size)
	case length > column.MaxMetadata:
		return column.ErrMetadata
	}
	var footer []byte
	if err := column.Resize(memory, &footer, int(length)); err != nil {
		return err
	}
	if err := in.ReadExactly(ctx, footer, size-tailSize-length); err != nil {
		return err
	}
	offsets, err := messageOffsets(footer, size)
	if err != nil {
		return err
	}
	if err := writeLayout(out, 0, int64(len(offsets)), footer, footerSchema); err != nil {
		return err
	}
	return column.WriteNumbers(out, offsets...)
}

func messageOffsets(footer []byte, size int64) (offsets []int64, err error) {
	defer column.RecoverBounds(&err, "the footer")
	const dictionaries, batches, blockSize = 2, 3, 24
	t := rootTable(footer)
	for _, field := range []int{dictionaries, batches} {
		for block := range slices.Chunk(t.vector(field, blockSize), blockSize) {
			offset := column.Signed(block[:8])
			if offset < int64(len(Magic)) || offset >= size {
				return nil, column.Corrupt("the footer lists a batch outside the file, which may be cut short")
			}
			offsets = append(offsets, offset)
		}
	}
	return offsets, nil
}

func writeLayout(out io.Writer, first, messages int64, metadata []byte, schemaField int) error {
	if _, _, err := parseSchema(metadata, schemaField); err != nil {
		return err
	}
	headErr := column.WriteNumbers(out, first, messages, int64(len(metadata)))
	_, err := out.Write(metadata)
	return cmp.Or(headErr, err)
}

// File is an opened layout, for one scan.
type File struct {
	layout       *column.Layout
	root         *node
	dictionaries []*node

	first, messages int64
	offsetsAt       int64 // in the layout
}

// Open reads a layout that was written at off.
func Open(ctx context.Context, layout *column.Layout, off int64) (*File, error) {
	head, err := layout.Numbers(ctx, off, headNumbers)
	if err != nil {
		return nil, err
	}
	off += 8 * headNumbers
	metadata, err := layout.Bytes(ctx, off, head[2])
	if err != nil {
		return nil, err
	}
	f := &File{layout: layout, first: head[0], messages: head[1], offsetsAt: off + head[2]}
	field := footerSchema
	if f.isStream() {
		field = headerField
	}
	f.root, f.dictionaries, err = parseSchema(metadata, field)
	return f, err
}

func (f *File) isStream() bool { return f.messages < 0 }

// Schema gives the root of the fields.
func (f *File) Schema() *column.Field { return f.root.field }

// QuickToCount reports whether WriteMessages takes only a few requests.
func (f *File) QuickToCount() bool { return !f.isStream() && f.messages <= column.Requests }
