package records

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"dsfs/internal/base/fault"
)

// condition tests a value that is present. It may use scratch.
type condition func(v value, scratch []byte) bool

func (c condition) test(v value, scratch []byte) (bool, error) { return c(v, scratch), nil }

// orderings says for which results of a comparison, -1 to 1, each operator holds.
var orderings = map[string][3]bool{
	"lt": {true, false, false}, "le": {true, true, false}, "gt": {false, false, true}, "ge": {false, true, true},
}

func parseCondition(operator, operand string) (condition, error) {
	switch operator {
	case "eq":
		return equalTo(operand), nil
	case "ne":
		equal := equalTo(operand)
		return func(v value, scratch []byte) bool { return !equal(v, scratch) }, nil
	case "lt", "le", "gt", "ge":
		bound, ok := parseNumber([]byte(operand))
		if !ok {
			return nil, fmt.Errorf("%s needs a number, not %q", operator, operand)
		}
		holds := orderings[operator]
		return func(v value, scratch []byte) bool {
			n, ok := v.number(scratch)
			return ok && holds[n.compare(bound)+1]
		}, nil
	case "has":
		if len(operand) > scratchSize/4 {
			return nil, fmt.Errorf("has takes at most %d bytes", scratchSize/4)
		}
		part := []byte(operand)
		return func(v value, scratch []byte) bool { return v.isString() && v.contains(part, scratch) }, nil
	case "minlen", "maxlen":
		bound, err := strconv.ParseUint(operand, 10, 62)
		if err != nil {
			return nil, fmt.Errorf("%s needs a number of characters, not %q", operator, operand)
		}
		if operator == "minlen" {
			return func(v value, scratch []byte) bool { return v.isString() && v.hasLength(int(bound), scratch) }, nil
		}
		return func(v value, scratch []byte) bool { return v.isString() && !v.hasLength(int(bound)+1, scratch) }, nil
	}
	return nil, fmt.Errorf("unknown operator %q; use eq, ne, lt, le, gt, ge, has, minlen or maxlen", operator)
}

// equalTo compares operand as text with a string, and by its meaning with a
// number, true, false or null.
func equalTo(operand string) condition {
	want, notNumber := strconv.ParseFloat(operand, 64)
	// Large whole numbers that differ can round to one float.
	exact := math.Abs(want) < 1<<53 || strings.ContainsAny(operand, ".eE")
	return func(v value, scratch []byte) bool {
		switch v.kind {
		case jsonNested:
			return false
		case jsonNull, jsonBool:
			return strings.EqualFold(string(v.raw), operand)
		case jsonNumber:
			if string(v.raw) == operand {
				return true
			}
			if notNumber != nil || len(v.raw) > maxNumberLength {
				return false
			}
			got, _ := strconv.ParseFloat(string(v.raw), 64)
			return got == want && (exact || bytes.ContainsAny(v.raw, ".eE"))
		}
		rest := operand
		for text := v.text(scratch); text.more(); {
			piece := text.next()
			if len(piece) > len(rest) || string(piece) != rest[:len(piece)] {
				return false
			}
			rest = rest[len(piece):]
		}
		return rest == ""
	}
}

// contains searches a string of CSV or JSON. part is at most a quarter of scratch.
func (v value) contains(part, scratch []byte) bool {
	text := v.text(scratch)
	// The end of each piece is carried to the start of scratch, for a match across two.
	for carried := 0; text.more(); {
		text.scratch = scratch[carried:]
		piece := text.next()
		if bytes.Contains(piece, part) {
			return true
		}
		if carried > 0 {
			across := scratch[:carried+copy(scratch[carried:], piece[:min(len(piece), len(part))])]
			if bytes.Contains(across, part) {
				return true
			}
			if len(piece) < len(part) {
				piece = across
			}
		}
		carried = copy(scratch, piece[max(len(piece)-len(part), 0):])
	}
	return len(part) == 0
}

// hasLength reports whether a string has at least n characters.
func (v value) hasLength(n int, scratch []byte) bool {
	const longest = len(`\ud83d\ude00`) // the most bytes that one character takes
	text := v.text(scratch)
	if size := len(text.rest); size < n || size/longest >= n {
		return size >= n
	}
	for text.more() && n > 0 {
		for _, c := range text.next() {
			if utf8.RuneStart(c) {
				n--
			}
		}
	}
	return n <= 0
}

// maxNumberLength is more than the exact form of any float takes.
const maxNumberLength = 4096

// number keeps whole numbers exact, as a float cannot past 2^53.
type number struct {
	float   float64
	whole   int64
	isWhole bool
}

func (n number) compare(other number) int {
	if n.isWhole && other.isWhole {
		return cmp.Compare(n.whole, other.whole)
	}
	return cmp.Compare(n.float, other.float)
}

// number reads a JSON number, or a string that holds one, as a cell of CSV or a
// decimal of Parquet does.
func (v value) number(scratch []byte) (number, bool) {
	text := v.text(scratch)
	if v.kind != jsonNumber && !v.isString() || len(text.rest) > maxNumberLength {
		return number{}, false
	}
	return parseNumber(bytes.TrimSpace(text.next()))
}

func parseNumber(text []byte) (n number, ok bool) {
	var err error
	n.float, err = strconv.ParseFloat(string(text), 64)
	if err != nil && !math.IsInf(n.float, 0) || math.IsNaN(n.float) {
		return n, false
	}
	if math.Abs(n.float) >= 1<<53 {
		n.whole, err = strconv.ParseInt(string(text), 10, 64)
		n.isWhole = err == nil
	}
	return n, true
}

var commaNumber = regexp.MustCompile(`^\s*[-+]?[\d.,' ]*\d,\d[\d.]*\s*$`)

// testCell is test for a numeric condition on CSV. It refuses a cell such as
// 1,234, which is a number to whoever saved it, but not the same one everywhere.
func (c condition) testCell(v value, scratch []byte) (bool, error) {
	if bytes.IndexByte(v.raw, ',') >= 0 && commaNumber.Match(v.raw) {
		return false, fmt.Errorf("%w: %.40q has a decimal comma or a thousands separator; save numbers as 1234.5", fault.ErrUnsupported, v.raw)
	}
	return c(v, scratch), nil
}
