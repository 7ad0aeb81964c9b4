package arrow

import (
	"fmt"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/columnar/column"
)

// storage is how a field's values lie in buffers: one of Arrow's physical layouts.
type storage int

const (
	nulls storage = iota
	bits
	fixed
	binary
	binaryView
	list
	listView
	fixedList
	structure
	sparseUnion
	denseUnion
	runEnds
	indexes // into a dictionary
)

// node is a field and its storage.
type node struct {
	field    *column.Field
	storage  storage
	width    int // bytes in a value, an offset or an index; items in a fixed list
	children []*node

	members map[int64]int32 // of a union: the child that each type code means

	// Of indexes:
	signed     bool
	dictionary int64
	values     *node
}

// The members of the union Type in Schema.fbs.
const (
	typeNull = iota + 1
	typeInt
	typeFloat
	typeBinary
	typeUtf8
	typeBool
	typeDecimal
	typeDate
	typeTime
	typeTimestamp
	typeInterval
	typeList
	typeStruct
	typeUnion
	typeFixedBinary
	typeFixedList
	typeMap
	typeDuration
	typeLargeBinary
	typeLargeUtf8
	typeLargeList
	typeRunEnds
	typeBinaryView
	typeUtf8View
	typeListView
	typeLargeListView
)

var types = map[byte]struct {
	kind    column.Kind
	storage storage
	width   int
}{
	typeNull: {column.Null, nulls, 0}, typeBool: {column.Bool, bits, 1},
	typeInt: {column.Int, fixed, 0}, typeFloat: {column.Float, fixed, 0}, typeDecimal: {column.Decimal, fixed, 0},
	typeDate: {column.Date, fixed, 0}, typeTime: {column.Time, fixed, 0}, typeTimestamp: {column.Timestamp, fixed, 8},
	typeInterval: {column.Interval, fixed, 0}, typeDuration: {column.Int, fixed, 8}, typeFixedBinary: {column.Binary, fixed, 0},
	typeBinary: {column.Binary, binary, 4}, typeLargeBinary: {column.Binary, binary, 8}, typeBinaryView: {column.Binary, binaryView, 0},
	typeUtf8: {column.String, binary, 4}, typeLargeUtf8: {column.String, binary, 8}, typeUtf8View: {column.String, binaryView, 0},
	typeList: {column.List, list, 4}, typeLargeList: {column.List, list, 8}, typeFixedList: {column.List, fixedList, 0},
	typeListView: {column.List, listView, 4}, typeLargeListView: {column.List, listView, 8}, typeMap: {column.Map, list, 4},
	typeStruct: {column.Struct, structure, 0}, typeUnion: {column.Union, sparseUnion, 0}, typeRunEnds: {column.Null, runEnds, 0},
}

// schemaParser turns a Schema table into nodes.
type schemaParser struct {
	// credit bounds the work, since tables may refer to one another many times over.
	credit, fields int
	dictionaries   []*node // each after those inside its values
}

// parseSchema reads the schema that is a field of the root table of data.
func parseSchema(data []byte, field int) (root *node, dictionaries []*node, err error) {
	defer column.RecoverBounds(&err, "the schema")
	const endianness, fields = 0, 1
	holder := rootTable(data)
	schema := holder.table(field)
	if !holder.has(field) {
		return nil, nil, column.Corrupt("it has no schema")
	}
	if schema.int16(endianness, 0) != 0 {
		return nil, nil, fmt.Errorf("%w: the Arrow file is big-endian", fault.ErrUnsupported)
	}
	p := schemaParser{credit: 8 * len(data)}
	root = &node{field: &column.Field{Kind: column.Struct}, storage: structure}
	err = p.children(root, schema, fields, 0)
	return root, p.dictionaries, err
}

func (p *schemaParser) children(n *node, t table, field, depth int) error {
	for i := range t.count(field) {
		child, err := p.field(t.element(field, i), depth+1)
		if err != nil {
			return err
		}
		n.children = append(n.children, child)
		n.field.Children = append(n.field.Children, child.field)
	}
	return nil
}

func (p *schemaParser) field(t table, depth int) (*node, error) {
	const name, typeCode, typeTable, dictionary, children, metadata = 0, 2, 3, 4, 5, 6
	p.fields++
	p.credit -= 64 + len(t.vector(name, 1)) + t.count(metadata)
	if p.credit < 0 {
		return nil, column.Corrupt("the schema refers to itself")
	}
	if depth > column.MaxDepth {
		return nil, column.ErrDepth
	}
	if p.fields > column.MaxFields {
		return nil, column.ErrFields
	}
	code := t.byte(typeCode)
	base, known := types[code]
	f := &column.Field{Name: string(t.vector(name, 1)), Kind: base.kind}
	if !known {
		return nil, fmt.Errorf("%w: the field %q is of Arrow type %d", fault.ErrUnsupported, f.Name, code)
	}
	n := &node{field: f, storage: base.storage, width: base.width}
	if err := p.children(n, t, children, depth); err != nil {
		return nil, err
	}
	if !n.setParameters(code, t.table(typeTable)) || !n.checkChildren() {
		return nil, column.Corrupt("the field %q has no valid type", f.Name)
	}
	for i := range t.count(metadata) {
		if pair := t.element(metadata, i); string(pair.vector(0, 1)) == "ARROW:extension:name" {
			extend(n.field, pair.vector(1, 1))
		}
	}
	if !t.has(dictionary) {
		return n, nil
	}
	const id, indexType = 0, 1
	encoding := t.table(dictionary)
	n = &node{field: n.field, storage: indexes, width: 4, signed: true, dictionary: encoding.int64(id), values: n}
	if encoding.has(indexType) {
		n.width, n.signed = integerType(encoding.table(indexType))
		if n.width == 0 {
			return nil, column.Corrupt("the field %q has no valid type of index", f.Name)
		}
	}
	p.dictionaries = append(p.dictionaries, n)
	return n, nil
}

// integerType gives a width of 0 for an Int table that is not valid.
func integerType(t table) (width int, signed bool) {
	return map[int]int{8: 1, 16: 2, 32: 4, 64: 8}[t.int32(0, 0)], t.byte(1) != 0
}

// setParameters reads the table of a type, and reports whether it is valid. The
// numbers of its fields, their defaults and their enums are those of Schema.fbs.
func (n *node) setParameters(code byte, t table) bool {
	f := n.field
	switch code {
	case typeInt:
		var signed bool
		n.width, signed = integerType(t)
		if !signed {
			f.Kind = column.Uint
		}
	case typeFloat:
		n.width = map[int16]int{0: 2, 1: 4, 2: 8}[t.int16(0, 0)]
	case typeDecimal:
		f.Precision = t.int32(0, 0)
		f.Scale = t.int32(1, 0)
		n.width = map[int]int{32: 4, 64: 8, 128: 16, 256: 32}[t.int32(2, 128)]
	case typeDate:
		n.width = map[int16]int{0: 4, 1: 8}[t.int16(0, 1)]
	case typeInterval:
		n.width = map[int16]int{0: 4, 1: 8, 2: 16}[t.int16(0, 0)]
	case typeTime:
		f.Scale = 3 * int(t.int16(0, 1))
		n.width = map[int]int{32: 4, 64: 8}[t.int32(1, 32)]
	case typeTimestamp:
		f.Scale = 3 * int(t.int16(0, 0))
		f.UTC = len(t.vector(1, 1)) > 0
	case typeFixedBinary, typeFixedList:
		n.width = t.int32(0, 0)
	case typeUnion:
		return n.setMembers(t)
	}
	if n.storage == fixed || n.storage == bits {
		f.Width = n.width
	}
	hasUnit := f.Kind == column.Time || f.Kind == column.Timestamp
	knownUnit := 0 <= f.Scale && f.Scale <= 9
	if hasUnit && !knownUnit {
		return false
	}
	if needsWidth := n.storage == fixed && code != typeFixedBinary; needsWidth {
		return n.width > 0
	}
	return n.width >= 0
}

// setMembers reads a Union table, and reports whether each child has its own code.
func (n *node) setMembers(t table) bool {
	const mode, typeCodes, dense = 0, 1, 1
	if t.int16(mode, 0) == dense {
		n.storage = denseUnion
	}
	codes := t.vector(typeCodes, 4)
	n.members = map[int64]int32{}
	for i := range n.children {
		code := int64(i)
		if len(codes) > 0 {
			code = column.Signed(codes[4*i : 4*i+4])
		}
		n.members[code] = int32(i)
	}
	return len(n.members) == len(n.children)
}

// checkChildren reports whether n has the children that its type calls for, and
// shapes its field by them.
func (n *node) checkChildren() bool {
	f := n.field
	switch n.storage {
	case structure, sparseUnion, denseUnion:
		return true
	case list, listView, fixedList:
		if len(n.children) != 1 {
			return false
		}
		if f.Kind != column.Map {
			return true
		}
		entry := f.Children[0]
		if entry.Kind != column.Struct || len(entry.Children) != 2 {
			return false
		}
		entry.Children[0].Name = "key"
		entry.Children[1].Name = "value"
		return true
	case runEnds:
		if len(n.children) != 2 || n.children[0].storage != fixed || f.Children[0].Kind != column.Int {
			return false
		}
		// The runs are shown as their values, under the name of the whole.
		n.field = f.Children[1]
		n.field.Name = f.Name
		return true
	}
	return len(n.children) == 0
}

// extend applies the canonical extension types that change how a value is
// shown. Any other is shown as it is stored.
func extend(f *column.Field, extension []byte) {
	switch {
	case string(extension) == "arrow.uuid" && f.Kind == column.Binary && f.Width == 16:
		f.Kind = column.UUID
	case string(extension) == "arrow.json" && f.Kind == column.String:
		f.Kind = column.JSON
	case string(extension) == "arrow.bool8" && f.Kind == column.Int && f.Width == 1:
		f.Kind = column.Bool
	}
}
