package records

import (
	"strings"
	"testing"

	"dsfs/internal/testkit/enginetest"
)

// An index of revision 1 may have recorded a wrong result only where something was guessed.
func TestManifestTablesKeepTheirIndexesUnlessTheyGuess(t *testing.T) {
	rig := enginetest.New(t)
	input := rig.File("mem://b/t.csv", []byte("1,a\n2,b\n"))
	columns := []string{"id", "text"}
	for _, c := range []struct {
		options TableOptions
		step    string
	}{
		{TableOptions{Header: true}, "csv/2 "},
		{TableOptions{Delimiter: '\t', Columns: columns}, "csv/2 "},
		{TableOptions{Columns: columns}, "csv/1 "},
		{TableOptions{Delimiter: '\t', NoQuotes: true, Columns: columns}, "csv/1 "},
	} {
		if id := Table(rig.Engine, input, c.options).ID(); !strings.Contains(id.Name, c.step) {
			t.Errorf("%+v has the ID %q", c.options, id.Name)
		}
	}
}
