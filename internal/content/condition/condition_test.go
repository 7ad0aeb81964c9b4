package condition

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func parse(t *testing.T, text string) *Condition {
	t.Helper()
	operator, operand, _ := strings.Cut(text, ",")
	c, err := Parse("field", operator, operand)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTypedValues(t *testing.T) {
	for i, c := range []struct{ got, want bool }{
		{parse(t, "gt,1000").Float(math.Inf(1)), true},
		{parse(t, "le,1000").Float(math.NaN()), false},
		{parse(t, "ne,1").Float(math.NaN()), true},
		{parse(t, "eq,3").Numeral([]byte("3.0")), true},
		{parse(t, "eq,3").String([]byte("3.0")), false},
		{parse(t, "ge,3").String([]byte(" 3.0")), true},
		{parse(t, "eq,9007199254740993").Int(9007199254740992), false},
		{parse(t, "lt,-9007199254740992").Int(-9007199254740993), true},
		{parse(t, "gt,18446744073709551614").Uint(math.MaxUint64), true},
		{parse(t, "eq,100000000000000000001").Numeral([]byte("100000000000000000002")), false},
		{parse(t, "has,1").Numeral([]byte("1")), false},
		{parse(t, "minlen,0").Int(0), false},
		{parse(t, "eq,TRUE").Bool(true), true},
		{parse(t, "ne,en").Null(), true},
		{parse(t, "ne,en").Nested(), true},
		{parse(t, "maxlen,2").String([]byte("äö")), true},
	} {
		if c.got != c.want {
			t.Errorf("case %d gave %t", i, c.got)
		}
	}
}

func TestPiecesAgreeWithTheWholeString(t *testing.T) {
	var pieces Pieces
	for _, text := range []string{"has,abcä", "has,", "eq,xabcäy", "ne,x", "minlen,6", "maxlen,5", "gt,12"} {
		c := parse(t, text)
		for _, value := range []string{"", "x", "xabcäy", "xabcä", "abxcä", "125", strings.Repeat("ab", 3000) + "cä"} {
			for _, size := range []int{1, 2, 3, 7, 5000} {
				pieces.Start(c)
				for piece := range slices.Chunk([]byte(value), size) {
					if !pieces.Add(piece) {
						break
					}
				}
				if pieces.Passes() != c.String([]byte(value)) {
					t.Errorf("%s of %.20q in pieces of %d gave %t", text, value, size, pieces.Passes())
				}
			}
		}
	}
}
