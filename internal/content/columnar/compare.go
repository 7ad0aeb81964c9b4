package columnar

import (
	"bytes"
	"math"
	"strings"

	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/text"
	"dsfs/internal/content/condition"
)

// test applies a clause to the values at a path.
type test struct {
	clause
	path      column.Path
	inspector *text.Inspector
	numbers   *numberTest // a quicker way, or nil
}

func newTest(c clause, path column.Path) *test {
	t := &test{clause: c, path: path, inspector: text.NewInspector()}
	if path.Rest == "" {
		t.numbers = newNumberTest(t)
	}
	return t
}

// keep filters some rows of a batch in place.
func (t *test) keep(b *column.Batch, rows []int32) ([]int32, error) {
	if a := b.Column(&t.path); t.numbers != nil && a != nil && len(a.Sources) == 0 {
		return t.numbers.keep(a, rows), nil
	}
	kept := rows[:0]
	for _, row := range rows {
		passes, err := t.passes(b, int(row))
		if err != nil {
			return nil, err
		}
		if passes {
			kept = append(kept, row)
		}
	}
	return kept, nil
}

func (t *test) passes(b *column.Batch, row int) (bool, error) {
	if t.numbers != nil {
		if a, i, _ := b.At(row, &t.path); a != nil {
			return t.numbers.count(column.Unsigned(a.Bytes(i))) == 1, nil
		}
	}
	value, err := t.inspector.At(b, row, &t.path)
	return t.passesValue(value), err
}

func (t *test) passesValue(value text.Value) bool {
	switch value.Type {
	case text.Missing:
		return t.missingIsNull && t.Null()
	case text.Null:
		return t.Null()
	case text.NaN:
		// JSON shows NaN as null, so it is equal to that too.
		if strings.EqualFold(t.Operand, "null") {
			return t.Null()
		}
		return t.Float(math.NaN())
	case text.Bool:
		return t.Bool(value.Text[0] == 't')
	case text.Number:
		return t.Numeral(value.Text)
	case text.String:
		return t.String(value.Text)
	}
	return t.Nested()
}

// mayPass reports whether a group with these statistics could have a passing row.
func (t *test) mayPass(s column.Statistics) bool {
	nullMayPass := !s.NoNulls && t.Null()
	switch {
	case !s.Bounded || nullMayPass || t.path.Rest != "":
		return true
	case t.numbers != nil:
		return t.numbers.mayPass(column.Unsigned(s.Min), column.Unsigned(s.Max))
	case t.path.Field.Kind == column.String && t.Operator == condition.Equal:
		if strings.Contains(t.Operand, "\uFFFD") {
			return true // it may stand for other bytes
		}
		operand := []byte(t.Operand[:min(len(t.Operand), column.BoundSize)])
		return bytes.Compare(s.Min, operand) <= 0 && bytes.Compare(operand, s.Max) <= 0
	}
	return true
}
