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
	m.nodes = t.vector(nodes, 16)
	m.buffers = t.vector(buffers, 16)
	m.variadic = t.vector(variadic, 8)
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

// storedArray is where one field of one message is stored.
type storedArray struct {
	*node
	length, nulls int64
	validity      *buffer
	buffers       []*buffer
	children      []*storedArray
	rises         bool // it holds the ends of runs, which have been checked
}

var errBuffers = column.Corrupt("a batch's buffers do not fit the schema")

// take consumes the nodes and the buffers of a field, and adds the ranges of the wanted ones.
func (m *message) take(n *node, wanted bool, ranges *[]column.Range) (*storedArray, error) {
	if len(m.nodes) == 0 {
		return nil, errBuffers
	}
	a := &storedArray{node: n, length: column.Signed(m.nodes[:8]), nulls: column.Signed(m.nodes[8:16])}
	m.nodes = m.nodes[16:]
	isUnion := n.storage == sparseUnion || n.storage == denseUnion
	hasValidity := n.storage != nulls && n.storage != runEnds && (!isUnion || m.version == version4)
	count := [...]int64{bits: 1, fixed: 1, binary: 2, binaryView: 1, list: 1, listView: 2, sparseUnion: 1, denseUnion: 2, indexes: 1}[n.storage]
	if hasValidity {
		count++
	}
	if n.storage == binaryView {
		if len(m.variadic) == 0 || column.Unsigned(m.variadic[:8]) > column.MaxMetadata {
			return nil, errBuffers
		}
		count += column.Signed(m.variadic[:8])
		m.variadic = m.variadic[8:]
	}
	if a.length < 0 || a.length > column.MaxRows || 16*count > int64(len(m.buffers)) {
		return nil, errBuffers
	}
	for range count {
		start := column.Signed(m.buffers[:8])
		size := column.Signed(m.buffers[8:16])
		m.buffers = m.buffers[16:]
		if start < 0 || size < 0 || size > m.body.Size()-start {
			return nil, column.Corrupt("a buffer lies outside its batch")
		}
		if wanted {
			b := &buffer{Range: column.Range{Start: m.body.Start + start, End: m.body.Start + start + size}, codec: m.codec}
			a.buffers = append(a.buffers, b)
			*ranges = append(*ranges, b.Range)
		}
	}
	if hasValidity && wanted {
		a.validity = a.buffers[0]
		a.buffers = a.buffers[1:]
	}
	for _, child := range n.children {
		stored, err := m.take(child, wanted && (child.field.Wanted || n.storage == runEnds), ranges)
		if err != nil {
			return nil, err
		}
		a.children = append(a.children, stored)
	}
	return a, nil
}

// locate finds the message's columns, and the ranges of those that are wanted.
func (m *message) locate(columns []*node) (arrays []*storedArray, ranges []column.Range, err error) {
	for _, n := range columns {
		a, err := m.take(n, n.field.Wanted, &ranges)
		if err != nil {
			return nil, nil, err
		}
		if a.length != m.rows {
			return nil, nil, column.Corrupt("the column %q has %d rows in a batch of %d", n.field.Name, a.length, m.rows)
		}
		arrays = append(arrays, a)
	}
	if len(m.nodes) > 0 {
		return nil, nil, errBuffers
	}
	return arrays, ranges, nil
}
