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

// continuation comes before the length of each message, from Arrow 0.15 on.
const continuation = -1

// read gives the message at off, which is valid until the next call, or nil at
// the end of a stream.
func (r *messageReader) read(ctx context.Context, off int64) (*message, error) {
	header, err := r.findHeader(ctx, off)
	if err != nil || header.Size() == 0 {
		return nil, err
	}
	if err := column.Resize(r.memory, &r.buffer, int(header.Size())); err != nil {
		return nil, err
	}
	if err := r.input.ReadExactly(ctx, r.buffer, header.Start); err != nil {
		return nil, err
	}
	m := &message{data: r.buffer, offset: off, body: column.Range{Start: header.End}}
	if err := m.parse(); err != nil {
		return nil, fmt.Errorf("the message at %d: %w", off, err)
	}
	if m.body.End > r.size {
		return nil, errCut
	}
	return m, nil
}

// findHeader reads the length that a message starts with, and gives the place of
// its metadata. That is empty at the marker that ends a stream.
func (r *messageReader) findHeader(ctx context.Context, off int64) (header column.Range, err error) {
	// The byte before shows that the last body was whole, and the byte after an
	// end marker that something follows it.
	const markerAndByte = 9
	before := min(off, 1)
	buffer := make([]byte, before+markerAndByte)
	n, err := r.input.File.ReadAt(ctx, buffer, off-before, tree.Plan{Limit: off + markerAndByte})
	switch {
	case err != nil && err != io.EOF:
		return header, err
	case int64(n) == before:
		return header, errNoMarker
	case int64(n) < before+4:
		return header, errCut
	}
	prefix := buffer[before:n]
	start := off + 4
	if column.Signed(prefix[:4]) == continuation {
		prefix = prefix[4:]
		start += 4
		if len(prefix) < 4 {
			return header, errCut
		}
	}
	length := int64(column.Unsigned(prefix[:4]))
	switch {
	case length == 0 && len(prefix) > 4:
		return header, column.Corrupt("more follows the end of the Arrow stream, at byte %d", start)
	case length == 0:
		return header, nil
	case length > r.size-start:
		return header, errCut
	case length > column.MaxMetadata:
		return header, column.ErrMetadata
	}
	return column.Range{Start: start, End: start + length}, nil
}

// parse reads the Message table in m.data.
func (m *message) parse() (err error) {
	defer column.RecoverBounds(&err, "its header")
	const version, kind, bodyLength = 0, 1, 3
	root := rootTable(m.data)
	m.version = root.int16(version, 0)
	m.kind = root.byte(kind)
	m.body.End = m.body.Start + root.int64(bodyLength)
	possibleBody := m.body.Start <= m.body.End && m.body.End <= tree.End/2
	knownKind := schemaMessage <= m.kind && m.kind <= batchMessage
	switch {
	case !possibleBody || !knownKind || !root.has(headerField):
		return column.Corrupt("it is no schema, dictionary or record batch")
	case m.version != version4 && m.version != version5:
		return fmt.Errorf("%w: version %d of Arrow's metadata", fault.ErrUnsupported, m.version+1)
	case m.kind == schemaMessage:
		return nil
	}
	batch := root.table(headerField)
	if m.kind == dictionaryMessage {
		const id, data, isDelta = 0, 1, 2
		dictionary := batch
		m.id = dictionary.int64(id)
		m.delta = dictionary.byte(isDelta) != 0
		batch = dictionary.table(data)
	}
	if err := m.parseBatch(batch); err != nil {
		return err
	}
	if namesCodecInMetadata(root) {
		return fmt.Errorf("%w: the experimental compression of Arrow 0.17", fault.ErrUnsupported)
	}
	return nil
}

// codecs follows the enum CompressionType.
var codecs = map[byte]*column.Codec{0: column.LZ4Frame, 1: column.Zstd}

// parseBatch reads a RecordBatch table.
func (m *message) parseBatch(t table) error {
	const length, nodes, buffers, compression, variadic = 0, 1, 2, 3, 4
	m.rows = t.int64(length)
	m.nodes = t.vector(nodes, nodeSize)
	m.buffers = t.vector(buffers, bufferSize)
	m.variadic = t.vector(variadic, variadicSize)
	if m.rows < 0 || m.rows > column.MaxRows {
		return column.Corrupt("it claims %d rows", m.rows)
	}
	if !t.has(compression) {
		return nil
	}
	codec := t.table(compression).byte(0)
	method := t.table(compression).byte(1)
	m.codec = codecs[codec]
	if m.codec == nil || method != 0 {
		return fmt.Errorf("%w: Arrow compression %d, method %d", fault.ErrUnsupported, codec, method)
	}
	return nil
}

// namesCodecInMetadata reports whether a Message table comes from an early writer of Feather 2.
func namesCodecInMetadata(t table) bool {
	const metadata, key = 4, 0
	for i := range t.count(metadata) {
		if string(t.element(metadata, i).vector(key, 1)) == "ARROW:experimental_compression" {
			return true
		}
	}
	return false
}
