package arrow

import (
	"slices"

	"dsfs/internal/content/columnar/column"
)

// A batch's header has three flat lists, which follow the schema depth first: a
// node for each field, the buffers of each field, and a count of extra buffers
// for each field of binary views. These are the sizes of their entries.
const (
	nodeSize     = 16 // the number of values, and of nulls
	bufferSize   = 16 // an offset in the body, and a size
	variadicSize = 8
)

// dataBuffers gives the buffers that a field has after its validity bitmap.
var dataBuffers = [...]int64{bits: 1, fixed: 1, binary: 2, binaryView: 1, list: 1, listView: 2, sparseUnion: 1, denseUnion: 2, indexes: 1}

var errBuffers = column.Corrupt("a batch's buffers do not fit the schema")

// storedArray is where one field of one message is stored.
type storedArray struct {
	*node
	length, nulls int64
	validity      *buffer
	buffers       []*buffer
	children      []*storedArray
	rises         bool // it holds the ends of runs, which have been checked
}

// locate finds the message's columns, and the ranges of those that are wanted.
// It uses up the message's lists.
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
	if len(m.nodes) > 0 || m.hasDataLeft() {
		return nil, nil, errBuffers
	}
	return arrays, ranges, nil
}

// hasDataLeft reports whether a buffer that no field has taken holds any bytes.
// The fields may then have taken one another's.
func (m *message) hasDataLeft() bool {
	for entry := range slices.Chunk(m.buffers, bufferSize) {
		if size := column.Signed(entry[8:]); size != 0 {
			return true
		}
	}
	return false
}

// take consumes the nodes and the buffers of a field, and adds the ranges of the wanted ones.
func (m *message) take(n *node, wanted bool, ranges *[]column.Range) (*storedArray, error) {
	if len(m.nodes) == 0 {
		return nil, errBuffers
	}
	a := &storedArray{node: n, length: column.Signed(m.nodes[:8]), nulls: column.Signed(m.nodes[8:nodeSize])}
	m.nodes = m.nodes[nodeSize:]
	if a.length < 0 || a.length > column.MaxRows {
		return nil, errBuffers
	}
	count, err := m.takeBufferCount(n.storage)
	if err != nil {
		return nil, err
	}
	for range count {
		place, err := m.takeBuffer()
		if err != nil {
			return nil, err
		}
		if wanted {
			a.buffers = append(a.buffers, &buffer{Range: place, codec: m.codec})
			*ranges = append(*ranges, place)
		}
	}
	if wanted && m.hasValidity(n.storage) {
		a.validity = a.buffers[0]
		a.buffers = a.buffers[1:]
	}
	for _, child := range n.children {
		// The ends of runs are no field of their own, so nothing marks them.
		needed := child.field.Wanted || n.storage == runEnds
		stored, err := m.take(child, wanted && needed, ranges)
		if err != nil {
			return nil, err
		}
		a.children = append(a.children, stored)
	}
	return a, nil
}

// hasValidity reports whether a field's first buffer is a bitmap of the slots that are not null.
func (m *message) hasValidity(s storage) bool {
	switch s {
	case nulls:
		return false
	case sparseUnion, denseUnion, runEnds:
		return m.version == version4
	}
	return true
}

// takeBufferCount gives the number of buffers that the next field has.
func (m *message) takeBufferCount(s storage) (int64, error) {
	count := dataBuffers[s]
	if m.hasValidity(s) {
		count++
	}
	if s != binaryView {
		return count, nil
	}
	if len(m.variadic) == 0 {
		return 0, errBuffers
	}
	extra := column.Unsigned(m.variadic[:variadicSize])
	m.variadic = m.variadic[variadicSize:]
	if extra > column.MaxMetadata {
		return 0, errBuffers
	}
	return count + int64(extra), nil
}

// takeBuffer gives the next buffer's place in the file.
func (m *message) takeBuffer() (column.Range, error) {
	if len(m.buffers) == 0 {
		return column.Range{}, errBuffers
	}
	start := column.Signed(m.buffers[:8])
	size := column.Signed(m.buffers[8:bufferSize])
	m.buffers = m.buffers[bufferSize:]
	if start < 0 || size < 0 || size > m.body.Size()-start {
		return column.Range{}, column.Corrupt("a buffer lies outside its batch")
	}
	start += m.body.Start
	return column.Range{Start: start, End: start + size}, nil
}
