package records

import (
	"bytes"
	"fmt"
	"regexp"

	"dsfs/internal/base/fault"
	"dsfs/internal/content/condition"
)

// tester applies a condition to the values of one pass.
type tester struct {
	*condition.Condition
	// cells says that the values are those of a table, which people type.
	cells   bool
	pieces  condition.Pieces
	scratch []byte
}

var commaNumber = regexp.MustCompile(`^\s*[-+]?[\d.,' ]*\d,\d[\d.]*\s*$`)

func (t *tester) passes(v value) (bool, error) {
	switch v.kind {
	case missing:
		return false, nil
	case jsonNull:
		return t.Null(), nil
	case jsonBool:
		return t.Bool(v.raw[0] == 't'), nil
	case jsonNumber:
		return t.Numeral(v.raw), nil
	case jsonNested:
		return t.Nested(), nil
	case plainString:
		// 1,234 is a number to whoever saved it, but not the same one everywhere.
		if t.cells && t.Orders() && bytes.IndexByte(v.raw, ',') >= 0 && commaNumber.Match(v.raw) {
			return false, fmt.Errorf("%w: %.40q has a decimal comma or a thousands separator; save numbers as 1234.5", fault.ErrUnsupported, v.raw)
		}
		return t.String(v.raw), nil
	}
	t.pieces.Start(t.Condition)
	text := v.text(t.scratch)
	for undecided := true; undecided && text.more(); {
		undecided = t.pieces.Add(text.next())
	}
	return t.pieces.Passes(), nil
}
