package records

import (
	"fmt"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/condition"
	"dsfs/internal/engine"
)

// Filter gives the JSON lines of input whose field equals a value, each ended
// with an LF. Unlike @where, it is no error if no line has the field.
func Filter(w engine.Workspace, input tree.File, field, equals string) tree.File {
	c := &conversion{
		name: "filter", step: fmt.Sprintf("1 %q %q", field, equals),
		input: input, open: jsonRules{filter: true}.open, fields: []string{field},
		condition: condition.Equals(field, equals), render: (*renderer).storedLine,
	}
	return c.produce(w)
}

// Table gives one JSON object of strings for each row of input.
func Table(w engine.Workspace, input tree.File, o TableOptions) tree.File {
	// Revision 1 took any first row for the header, and any quote in TSV for a quote.
	revision := 1
	_, quotingIsChosen := o.quoting()
	headerIsGuessed := o.Header && !o.SureHeader && len(o.Columns) == 0
	if headerIsGuessed || (o.Delimiter == '\t' && !quotingIsChosen) {
		revision = 2
	}
	c := &conversion{
		name: "csv", step: fmt.Sprint(revision, " ", o.key()),
		input:  asUTF8(w, input, o.Encoding),
		open:   tableRules{TableOptions: o, inManifest: true, uniqueNames: true}.open,
		render: (*renderer).jsonLine,
	}
	return c.produce(w)
}
