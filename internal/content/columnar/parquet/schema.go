package parquet

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"dsfs/internal/content/columnar/column"
)

// element is a node of the schema as it is stored.
type element struct {
	*format.SchemaElement
	path     string
	children []*element
}

func (e *element) repeated() bool { return e.RepetitionType.V == format.Repeated }

// wrapsItemOf reports whether e, the repeated child of a list, only holds the item.
// Older writers made it the item itself, and some marked that by its name.
func (e *element) wrapsItemOf(list *element) bool {
	if e.Name == "array" || e.Name == list.Name+"_tuple" {
		return false
	}
	return len(e.children) == 1 && !e.children[0].repeated()
}

func (e *element) hasValidType() bool {
	if uint32(e.RepetitionType.V) > uint32(format.Repeated) || uint32(e.Type.V) > uint32(format.FixedLenByteArray) {
		return false
	}
	return e.Type.V != format.FixedLenByteArray || e.TypeLength.V > 0
}

// levels place a field among a leaf's repetition and definition levels. A pair
// of them starts a slot of the field if the first is at most rep and the second
// at least slot. The slot is not null if the second is at least def.
type levels struct{ rep, slot, def byte }

// item gives the levels of the items of a list that has levels l.
func (l levels) item() levels { return levels{l.rep + 1, l.def + 1, l.def + 1} }

// node is a field as it is shown, without the groups that only wrap a list's items.
type node struct {
	field *column.Field
	levels
	children []*node

	// Of a leaf:
	number   int
	path     string
	physical format.Type
	width    int // of a stored value; 0 for a byte array, 1 for a boolean
	// plainBytes marks a byte array with no annotation.
	plainBytes bool
}

func (n *node) add(child *node) *node {
	n.children = append(n.children, child)
	n.field.Children = append(n.field.Children, child.field)
	return n
}

// schemaParser turns the flat list of a footer into a tree.
type schemaParser struct {
	rest   []format.SchemaElement
	leaves []*node
}

func parseSchema(stored []format.SchemaElement) (root *node, leaves []*node, err error) {
	if len(stored) > column.MaxFields {
		return nil, nil, column.ErrFields
	}
	p := schemaParser{rest: stored}
	top, err := p.element("", 0)
	if err != nil {
		return nil, nil, err
	}
	if len(p.rest) > 0 {
		return nil, nil, column.Corrupt("the schema has fields outside its root")
	}
	return p.structure(top, levels{}), p.leaves, nil
}

func (p *schemaParser) element(prefix string, depth int) (*element, error) {
	if depth > column.MaxDepth {
		return nil, column.ErrDepth
	}
	if len(p.rest) == 0 {
		return nil, column.Corrupt("the schema ends too soon")
	}
	e := &element{SchemaElement: &p.rest[0]}
	p.rest = p.rest[1:]
	// The path is only for messages, and kept short so that it costs little.
	e.path = prefix + e.Name[:min(len(e.Name), 100)]
	if depth > 0 && len(prefix) < 100 {
		prefix = e.path + "."
	}
	if depth > 0 && !e.hasValidType() {
		return nil, column.Corrupt("the column %q has no valid type", e.path)
	}
	for range e.NumChildren.V {
		child, err := p.element(prefix, depth+1)
		if err != nil {
			return nil, err
		}
		e.children = append(e.children, child)
	}
	return e, nil
}

func newNode(name string, kind column.Kind, l levels) *node {
	return &node{field: &column.Field{Name: name, Kind: kind}, levels: l}
}

// member converts e, which is inside a field that has the levels of parent.
func (p *schemaParser) member(e *element, parent levels) *node {
	l := levels{parent.rep, parent.def, parent.def}
	if e.repeated() {
		return newNode(e.Name, column.List, l).add(p.value(e, l.item()))
	}
	if e.RepetitionType.V == format.Optional {
		l.def++
	}
	return p.value(e, l)
}

// value converts e apart from its own repetition, by the format's rules for the
// lists and maps of older writers too.
func (p *schemaParser) value(e *element, l levels) *node {
	if len(e.children) == 0 {
		return p.leaf(e, l)
	}
	inner := e.children[0]
	if len(e.children) > 1 || !inner.repeated() {
		return p.structure(e, l)
	}
	switch logicalType(e.SchemaElement).(type) {
	case *format.MapType:
		if len(inner.children) == 2 {
			entry := p.structure(inner, l.item())
			entry.field.Children[0].Name = "key"
			entry.field.Children[1].Name = "value"
			return newNode(e.Name, column.Map, l).add(entry)
		}
	case *format.ListType:
	default:
		return p.structure(e, l)
	}
	list := newNode(e.Name, column.List, l)
	if inner.wrapsItemOf(e) {
		return list.add(p.member(inner.children[0], l.item()))
	}
	return list.add(p.value(inner, l.item()))
}

func (p *schemaParser) structure(e *element, l levels) *node {
	n := newNode(e.Name, column.Struct, l)
	for _, child := range e.children {
		n.add(p.member(child, l))
	}
	return n
}

// physicalTypes says what each stored type means when nothing annotates it.
var physicalTypes = [...]struct {
	kind  column.Kind
	width int
}{
	format.Boolean:           {column.Bool, 1},
	format.Int32:             {column.Int, 4},
	format.Int64:             {column.Int, 8},
	format.Int96:             {column.Timestamp, 12},
	format.Float:             {column.Float, 4},
	format.Double:            {column.Float, 8},
	format.ByteArray:         {column.Binary, 0},
	format.FixedLenByteArray: {column.Binary, 0},
}

func (p *schemaParser) leaf(e *element, l levels) *node {
	n := newNode(e.Name, column.Unknown, l)
	if !e.Type.Valid {
		return n // a group with no columns
	}
	n.number = len(p.leaves)
	n.path = e.path
	n.physical = e.Type.V
	n.width = physicalTypes[n.physical].width
	if n.physical == format.FixedLenByteArray {
		n.width = int(e.TypeLength.V)
	}
	p.leaves = append(p.leaves, n)

	f := n.field
	f.Width = n.width
	f.Kind = physicalTypes[n.physical].kind
	if n.physical == format.Int96 {
		f.Scale = 9
	}
	n.plainBytes = n.physical == format.ByteArray && e.LogicalType.Value == nil && !e.ConvertedType.Valid
	annotate(f, logicalType(e.SchemaElement))
	if e.ConvertedType.V == deprecated.Interval && f.Kind == column.Binary && f.Width == 12 {
		f.Kind = column.Interval
	}
	return n
}

// annotate gives f the meaning of a logical type, if that is known and fits how f is stored.
func annotate(f *column.Field, logical format.LogicalTypeValue) {
	if _, isNull := logical.(*format.NullType); isNull {
		f.Kind = column.Null
	}
	switch f.Kind {
	case column.Int:
		annotateInteger(f, logical)
	case column.Binary:
		annotateBinary(f, logical)
	}
}

func annotateInteger(f *column.Field, logical format.LogicalTypeValue) {
	switch t := logical.(type) {
	case *format.DateType:
		if f.Width == 4 {
			f.Kind = column.Date
		}
	case *format.IntType:
		f.Precision = int(t.BitWidth)
		if !t.IsSigned {
			f.Kind = column.Uint
		}
	case *format.DecimalType:
		annotateDecimal(f, t)
	case *format.TimeType:
		if t.Unit.Value != nil {
			f.Kind = column.Time
			f.Scale = scales[t.Unit.Value.Duration()]
		}
	case *format.TimestampType:
		if f.Width == 8 && t.Unit.Value != nil {
			f.Kind = column.Timestamp
			f.Scale = scales[t.Unit.Value.Duration()]
			f.UTC = t.IsAdjustedToUTC
		}
	}
}

func annotateBinary(f *column.Field, logical format.LogicalTypeValue) {
	switch t := logical.(type) {
	case *format.StringType, *format.EnumType:
		f.Kind = column.String
	case *format.JsonType:
		f.Kind = column.JSON
	case *format.UUIDType:
		if f.Width == 16 {
			f.Kind = column.UUID
		}
	case *format.Float16Type:
		if f.Width == 2 {
			f.Kind = column.Float
		}
	case *format.DecimalType:
		annotateDecimal(f, t)
		f.BigEndian = true
	}
}

func annotateDecimal(f *column.Field, t *format.DecimalType) {
	f.Kind = column.Decimal
	f.Precision = int(t.Precision)
	f.Scale = int(t.Scale)
}

var scales = map[time.Duration]int{time.Millisecond: 3, time.Microsecond: 6, time.Nanosecond: 9}

// logicalType gives e's logical type, or the one that its older converted type stands for.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	unit := format.TimeUnit{Value: &format.MicroSeconds{}}
	converted := e.ConvertedType.V
	if converted == deprecated.TimeMillis || converted == deprecated.TimestampMillis {
		unit.Value = &format.MilliSeconds{}
	}
	switch converted {
	case deprecated.UTF8, deprecated.Enum:
		return &format.StringType{}
	case deprecated.Json:
		return &format.JsonType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Decimal:
		return &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis, deprecated.TimeMicros:
		return &format.TimeType{Unit: unit}
	case deprecated.TimestampMillis, deprecated.TimestampMicros:
		return &format.TimestampType{Unit: unit, IsAdjustedToUTC: true}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Int8), IsSigned: true}
	}
	return nil
}
