package arrow

import (
	"context"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/column"
)

// The members of the union MessageHeader, and the versions of the metadata.
const (
	schemaMessage     = 1
	dictionaryMessage = 2
	batchMessage      = 3

	version4 = 3 // Arrow 0.8
	version5 = 4 // Arrow 1.0
)

// headerField is the field of a Message table that holds its schema or batch.
const headerField = 2

// message is the metadata of one message.
type message struct {
	data    []byte
	offset  int64
	body    column.Range
	kind    byte
	version int16

	// Of a batch, or of a dictionary's values:
	rows                     int64
	nodes, buffers, variadic []byte
	codec                    *column.Codec

	// Of a dictionary:
	id    int64
	delta bool
}

// messageReader reads messages from a file or a stream.
type messageReader struct {
	input  *column.Input
	memory *column.Memory
	size   int64 // of the file, or tree.End if that is not known
	buffer []byte
}

func newMessageReader(in *column.Input, memory *column.Memory) *messageReader {
	r := &messageReader{input: in, memory: memory, size: tree.Known(in.File).Size}
	if r.size == tree.Unknown {
		r.size = tree.End
	}
	return r
}

var (
	errCut = column.Corrupt("the Arrow file is cut short, inside a message")
	// The format allows a stream to end with no marker. But writers add one when
	// they are closed, and nothing else shows that no batch has been lost.
	errNoMarker = column.Corrupt("the Arrow stream has no end marker: it is cut short, or its writer was not closed")
)

// read gives the message at off, which is valid until the next call, or nil at
// the end of a stream.
func (r *messageReader) read(ctx context.Context, off int64) (*message, error) {
	// The byte before shows that the last body was whole, and the byte after an
	// end marker that something follows it.
	before := min(off, 1)
	buffer := make([]byte, before+9)
	n, err := r.input.File.ReadAt(ctx, buffer, off-before, tree.Plan{Limit: off + 9})
	switch {
	case err != nil && err != io.EOF:
		return nil, err
	case int64(n) == before:
		return nil, errNoMarker
	case int64(n) < before+4:
		return nil, errCut
	}
	prefix := buffer[before:n]
	start := off + 4
	if column.Signed(prefix[:4]) == -1 { // absent before Arrow 0.15
		prefix = prefix[4:]
		start += 4
		if len(prefix) < 4 {
			return nil, errCut
		}
	}
	length := int64(column.Unsigned(prefix[:4]))
	switch {
	case length == 0 && len(prefix) > 4:
		return nil, column.Corrupt("more follows the end of the Arrow stream, at byte %d", start)
	case length == 0:
		return nil, nil
	case length > r.size-start:
		return nil, errCut
	case length > column.MaxMetadata:
		return nil, column.ErrMetadata
	}
	if err := column.Resize(r.memory, &r.buffer, int(length)); err != nil {
		return nil, err
	}
	if err := r.input.ReadExactly(ctx, r.buffer, start); err != nil {
		return nil, err
	}
	m := &message{data: r.buffer, offset: off, body: column.Range{Start: start + length}}
	if err := m.parse(); err != nil {
		return nil, fmt.Errorf("the message at %d: %w", off, err)
	}
	if m.body.End > r.size {
		return nil, errCut
	}
	return m, nil
}

func (m *message) parse() (err error) {
	defer column.RecoverBounds(&err, "its header")
	const version, kind, bodyLength = 0, 1, 3
	t := rootTable(m.data)
	m.version = t.int16(version, 0)
	m.kind = t.byte(kind)
	m.body.End = m.body.Start + t.int64(bodyLength)
	switch {
	case m.body.End < m.body.Start || m.body.End > tree.End/2 || m.kind < schemaMessage || m.kind > batchMessage || !t.has(headerField):
		return column.Corrupt("it is no schema, dictionary or record batch")
	case m.version != version4 && m.version != version5:
		return fmt.Errorf("%w: version %d of Arrow's metadata", fault.ErrUnsupported, m.version+1)
	case m.kind == schemaMessage:
		return nil
	}
	t = t.table(headerField)
	if m.kind == dictionaryMessage {
		const id, data, isDelta = 0, 1, 2
		m.id = t.int64(id)
		m.delta = t.byte(isDelta) != 0
		t = t.table(data)
	}
	const length, nodes, buffers, compression, variadic = 0, 1, 2, 3, 4
	m.rows = t.int64(length)
	m.nodes = t.vector(nodes, nodeSize)
	m.buffers = t.vector(buffers, bufferSize)
	m.variadic = t.vector(variadic, variadicSize)
	if m.rows < 0 || m.rows > column.MaxRows {
		return column.Corrupt("it claims %d rows", m.rows)
	}
	if t.has(compression) {
		codec := t.table(compression).byte(0)
		method := t.table(compression).byte(1)
		m.codec = map[byte]*column.Codec{0: column.LZ4Frame, 1: column.Zstd}[codec]
		if m.codec == nil || method != 0 {
			return fmt.Errorf("%w: Arrow compression %d, method %d", fault.ErrUnsupported, codec, method)
		}
	}
	// Early writers of Feather 2 named the codec in the message's own metadata.
	const metadata = 4
	for root, i := rootTable(m.data), 0; i < root.count(metadata); i++ {
		if string(root.element(metadata, i).vector(0, 1)) == "ARROW:experimental_compression" {
			return fmt.Errorf("%w: the experimental compression of Arrow 0.17", fault.ErrUnsupported)
		}
	}
	return nil
}
