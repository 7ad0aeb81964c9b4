package records

import (
	"fmt"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// Filter gives the JSON lines of input whose field equals a value, each ended
// with an LF. Unlike @where, it is no error if no line has the field.
func Filter(w engine.Workspace, input tree.File, field, equals string) tree.File {
	rules := jsonRules{filter: true, linesOnly: fmt.Errorf("%w: expected one JSON object on each line, but found an array", fault.ErrCorrupt)}
	c := &conversion{
		input: input, open: rules.open, fields: []string{field}, optional: true,
		passes: equalTo(equals).test, render: (*renderer).storedLine,
	}
	return c.produce(w, "filter", fmt.Sprintf("1 %q %q", field, equals))
}

// Table gives one JSON object of strings for each row of input.
func Table(w engine.Workspace, input tree.File, o TableOptions) tree.File {
	c := &conversion{input: input, open: tableRules{TableOptions: o, uniqueNames: true}.open, render: (*renderer).jsonLine}
	return c.produce(w, "csv", fmt.Sprintf("1 %q %t %t %t %q", o.Delimiter, o.Assumed, o.NoQuotes, o.Header, o.Columns))
}
