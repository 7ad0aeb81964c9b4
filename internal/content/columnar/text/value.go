package text

import (
	"math"

	"dsfs/internal/content/columnar/column"
)

// Type is what JSON would call a value.
type Type uint8

// Nested is a list or an object. Missing is no value at all.
const (
	Missing Type = iota
	Null
	NaN
	Bool
	Number
	String
	Nested
)

// Value is a value as conditions see it. That is as JSON shows it, except that
// NaN is not null, and an infinity is the number "inf" or "-inf".
type Value struct {
	Type Type
	Text []byte // of a Bool, a Number or a String, with no quotes or escapes
}

// Inspector gives single values.
type Inspector struct {
	writer *Writer
	long   []byte // what has outgrown the writer's buffer
}

// NewInspector gives an Inspector. A Value's Text lasts until its next call.
func NewInspector() *Inspector {
	n := new(Inspector)
	n.writer = NewWriter(JSONL, nil, nil, func(full []byte) ([]byte, error) {
		n.long = append(n.long, full...)
		return full, nil
	})
	return n
}

// At gives a row's value at a path.
func (n *Inspector) At(b *column.Batch, row int, path *column.Path) (Value, error) {
	a, i, found := n.writer.find(b, row, path)
	switch {
	case !found:
		return Value{Type: Missing}, nil
	case a == nil:
		return Value{Type: Null}, nil
	case len(a.Field.Children) > 0 || a.Field.Kind == column.Struct:
		return Value{Type: Nested}, nil
	}
	return n.Scalar(a.Field, a.Bytes(i))
}

// Scalar gives the value that bytes stand for in a field with no children.
func (n *Inspector) Scalar(field *column.Field, stored []byte) (Value, error) {
	w := n.writer
	kind := String
	switch field.Kind {
	case column.String:
		return Value{String, w.stringOf(field, stored)}, w.err
	case column.JSON:
		return n.json(stored), nil
	case column.Interval:
		return Value{Type: Nested}, nil
	case column.Bool:
		kind = Bool
	case column.Int, column.Uint:
		kind = Number
	case column.Float:
		if math.IsNaN(float(stored)) {
			return Value{Type: NaN}, nil
		}
		kind = Number
	}
	n.long = n.long[:0]
	w.scalar(field, stored)
	err := w.Flush()
	return Value{kind, n.long}, err
}

func (n *Inspector) json(stored []byte) Value {
	text, ok := n.writer.compact(stored)
	if !ok {
		return Value{String, text}
	}
	switch kind := typeOf(text); kind {
	case String:
		return Value{String, unquote(text)}
	case Bool, Number:
		return Value{kind, text}
	default:
		return Value{Type: kind}
	}
}
