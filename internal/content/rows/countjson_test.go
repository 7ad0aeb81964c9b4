package rows

import (
	"slices"
	"testing"
)

func TestObjectsThatShareALineAreFoundInAnyPieces(t *testing.T) {
	for text, want := range map[string]bool{
		`{"a":1}{"a":2}`:            true,
		"{\"a\":{}} \r\t{ \"a\":2}": true,
		`{"a":"\\frac{x}{\"y\"}"}`:  false,
		`{"a":[{"b":1},{"b":2}]}`:   false,
		"{\"a\":1}\n{\"a\":2}":      false,
	} {
		for size := 1; size <= len(text); size++ {
			c := jsonCounter{isOneObject: func(_, _ int64) bool { return false }} // every doubt counts
			for piece := range slices.Chunk([]byte(text+"\n"), size) {
				_, _ = c.Write(piece)
			}
			if c.census.Odd != want {
				t.Errorf("%q in pieces of %d: Odd is %t", text, size, c.census.Odd)
			}
		}
	}
}
