// Package column is what the readers of columnar formats have in common: a
// schema, batches of decoded rows, and the means to fetch and allocate.
package column

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Kind says how a field's values are stored in an Array and what they mean.
type Kind uint8

// Numbers are little-endian, in Width bytes.
const (
	Null      Kind = iota
	Bool           // one byte
	Int            // also a duration
	Uint           //
	Float          //
	Decimal        // two's complement, times 10^-Scale
	Date           // days since 1970 in 4 bytes, or milliseconds in 8
	Time           // 10^-Scale seconds since midnight
	Timestamp      // 10^-Scale seconds since 1970; in 12 bytes, nanoseconds and a Julian day
	Interval       // months in 4 bytes; days and milliseconds in 8; all three in 12; with nanoseconds in 16
	String
	Binary
	UUID
	JSON
	List   // one child
	Map    // one child, a Struct of key and value
	Struct //
	Union  // each value is that of one of the children
	Unknown
)

var kindNames = [...]string{"null", "bool", "int", "uint", "float", "decimal", "date", "time", "timestamp", "interval",
	"string", "binary", "uuid", "json", "list", "map", "struct", "union", "unknown"}

// Field is a node of a schema. The root is a Struct of the columns.
type Field struct {
	Name      string
	Kind      Kind
	Width     int // bytes in a value; 0 if that varies
	Precision int // digits of a Decimal; bits of an integer that is stored wider
	Scale     int
	BigEndian bool // of a Decimal
	UTC       bool // of a Timestamp
	Children  []*Field
	// Undeclared marks a String that the file calls binary, but that looks like text.
	Undeclared bool
	// Wanted marks what a scan is to read. See Select.
	Wanted bool

	isCast bool // a name has chosen its Kind
}

// Type describes the field's type to people.
func (f *Field) Type() string {
	name := kindNames[f.Kind]
	switch f.Kind {
	case Int, Uint, Float:
		return name + strconv.Itoa(cmp.Or(f.Precision, 8*f.Width))
	case Decimal:
		return fmt.Sprintf("decimal(%d,%d)", f.Precision, f.Scale)
	case Time, Timestamp:
		unit := [...]string{"s", "ms", "us", "ns"}[f.Scale/3]
		if f.UTC {
			unit += ",UTC"
		}
		return name + "[" + unit + "]"
	case List:
		return "list<" + f.Children[0].Type() + ">"
	case Map:
		entry := f.Children[0].Children
		return "map<" + entry[0].Type() + "," + entry[1].Type() + ">"
	case Struct, Union:
		members := make([]string, len(f.Children))
		for i, child := range f.Children {
			members[i] = child.Name + ":" + child.Type()
		}
		return name + "<" + strings.Join(members, ",") + ">"
	}
	return name
}
