// Package condition is the test that @where applies to a field, in every format.
//
// A reader parses the condition once, and then calls the method that fits the
// type of each value. So `ppl,gt,1000` passes the float +Inf of a Parquet column
// by Float, the JSON number 5e3 by Numeral, and the CSV cell "5000" by String.
package condition

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Operator says how a value is compared with the operand.
type Operator string

// The operators, as users write them.
const (
	Equal          Operator = "eq"
	NotEqual       Operator = "ne"
	Less           Operator = "lt"
	LessOrEqual    Operator = "le"
	Greater        Operator = "gt"
	GreaterOrEqual Operator = "ge"
	Has            Operator = "has"
	MinLength      Operator = "minlen"
	MaxLength      Operator = "maxlen"
)

// maxOperand bounds the text that Has looks for.
const maxOperand = 4096

// Condition tests the value of one field. A record that lacks the field passes
// no condition. It is safe for concurrent use.
type Condition struct {
	Field    string
	Operator Operator
	Operand  string

	operand   []byte
	number    number // the operand, if isNumber
	isNumber  bool
	length    int // for MinLength and MaxLength
	ofFolders bool
}

// Equals is the condition that a field is equal to the operand.
func Equals(field, operand string) *Condition {
	c := &Condition{Field: field, Operator: Equal, Operand: operand, operand: []byte(operand)}
	c.number, c.isNumber = parseNumber(c.operand)
	return c
}

// Parse checks the three arguments of @where.
func Parse(field, operator, operand string) (*Condition, error) {
	c := Equals(field, operand)
	c.Operator = Operator(operator)
	switch c.Operator {
	case Equal, NotEqual:
	case Less, LessOrEqual, Greater, GreaterOrEqual:
		if !c.isNumber {
			return nil, fmt.Errorf("%s needs a number, not %q", operator, operand)
		}
	case Has:
		if len(operand) > maxOperand {
			return nil, fmt.Errorf("has takes at most %d bytes", maxOperand)
		}
	case MinLength, MaxLength:
		length, err := strconv.ParseUint(operand, 10, 62)
		if err != nil {
			return nil, fmt.Errorf("%s needs a number of characters, not %q", operator, operand)
		}
		c.length = int(length)
	default:
		return nil, fmt.Errorf("unknown operator %q; use eq, ne, lt, le, gt, ge, has, minlen or maxlen", operator)
	}
	return c, nil
}

// OfFolders gives the condition for a field that folders named key=value give. A name
// has no types, so text that is a whole number is equal to that number, as in pyarrow
// and DuckDB: month=01 passes eq,1. Other text stays text, so version=1.10 is not 1.1.
func (c *Condition) OfFolders() *Condition {
	ofFolders := *c
	ofFolders.ofFolders = true
	return &ofFolders
}

// Key is the same for equal conditions only. It is for the identity of a file, and
// leaves out OfFolders.
func (c *Condition) Key() string { return fmt.Sprintf("%q %s %q", c.Field, c.Operator, c.Operand) }

// Orders reports whether the operator is lt, le, gt or ge.
func (c *Condition) Orders() bool {
	return c.Operator == Less || c.Operator == LessOrEqual || c.Operator == Greater || c.Operator == GreaterOrEqual
}

// HasHugeOperand reports whether the operand is a number that a float need not hold exactly.
func (c *Condition) HasHugeOperand() bool {
	return c.isNumber && math.Abs(c.number.float) >= firstInexact
}

// Null tests a null.
func (c *Condition) Null() bool { return c.equality(strings.EqualFold(c.Operand, "null")) }

// Bool tests true or false.
func (c *Condition) Bool(value bool) bool {
	return c.equality(strings.EqualFold(c.Operand, strconv.FormatBool(value)))
}

// Nested tests a list or an object, which is equal to no operand.
func (c *Condition) Nested() bool { return c.equality(false) }

// Int tests a whole number.
func (c *Condition) Int(value int64) bool { return c.compare(intNumber(value)) }

// Uint tests a whole number.
func (c *Condition) Uint(value uint64) bool { return c.compare(uintNumber(value)) }

// Float tests a number. NaN is neither less nor greater than any, and is equal to "NaN".
func (c *Condition) Float(value float64) bool {
	if math.IsNaN(value) {
		return c.equality(strings.EqualFold(c.Operand, "nan"))
	}
	return c.compare(number{float: value})
}

// Numeral tests a number that is written out, as in JSON.
func (c *Condition) Numeral(text []byte) bool {
	if bytes.Equal(text, c.operand) && !c.Orders() {
		return c.equality(true)
	}
	value, ok := parseNumber(text)
	if !ok {
		return c.equality(false)
	}
	if c.sameFloatOtherDigits(value, text) {
		return c.equality(false)
	}
	return c.compare(value)
}

// sameFloatOtherDigits reports whether eq or ne has met whole numbers that are too
// long for 64 bits. Those can round to one float, though their digits differ.
func (c *Condition) sameFloatOtherDigits(value number, text []byte) bool {
	if c.Orders() || math.Abs(value.float) < 1<<63 || math.IsInf(value.float, 0) {
		return false
	}
	return !bytes.ContainsAny(text, ".eE") && !strings.ContainsAny(c.Operand, ".eE")
}

// String tests UTF-8 text. For lt, le, gt and ge it must hold a number.
func (c *Condition) String(text []byte) bool {
	switch c.Operator {
	case Equal, NotEqual:
		if c.ofFolders && isWholeNumber(text) && isWholeNumber(c.operand) {
			return c.Numeral(text)
		}
		return c.equality(bytes.Equal(text, c.operand))
	case Has:
		return bytes.Contains(text, c.operand)
	case MinLength:
		return countUpTo(text, c.length) >= c.length
	case MaxLength:
		return countUpTo(text, c.length+1) <= c.length
	}
	value, ok := parseNumber(bytes.TrimSpace(text))
	return ok && c.compare(value)
}

// equality gives the result for a value that can only be equal to the operand or not.
func (c *Condition) equality(equal bool) bool {
	if equal {
		return c.Operator == Equal
	}
	return c.Operator == NotEqual
}

func (c *Condition) compare(value number) bool {
	if !c.isNumber {
		return c.equality(false)
	}
	order := value.compare(c.number)
	switch c.Operator {
	case Less:
		return order < 0
	case LessOrEqual:
		return order <= 0
	case Greater:
		return order > 0
	case GreaterOrEqual:
		return order >= 0
	}
	return c.equality(order == 0)
}
