// Package column is what the readers of columnar formats have in common: a
// schema, batches of decoded rows, and the means to fetch and allocate.
package column

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"dsfs/internal/base/fault"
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
	// Wanted marks what a scan is to read. See Select.
	Wanted bool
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

// Path leads from the root through structs to a field.
type Path struct {
	Name  string
	Steps []int // indexes of children
}

// Select marks the named fields as Wanted, or with no names all the columns.
// Dots in a name lead into structs.
func (f *Field) Select(names []string) ([]Path, error) {
	var paths []Path
	for _, name := range names {
		steps := f.find(name)
		if steps == nil {
			return nil, f.missing(name)
		}
		paths = append(paths, Path{name, steps})
	}
	if len(names) == 0 {
		for i, child := range f.Children {
			paths = append(paths, Path{child.Name, []int{i}})
		}
	}
	f.Wanted = true
	for _, path := range paths {
		field := f
		for _, step := range path.Steps {
			field = field.Children[step]
			field.Wanted = true
		}
		if err := field.want(); err != nil {
			return nil, fmt.Errorf("field %q: %w", path.Name, err)
		}
	}
	return paths, nil
}

// find prefers nested fields to one whose own name holds the dots.
func (f *Field) find(name string) []int {
	for i, child := range f.Children {
		if rest, ok := strings.CutPrefix(name, child.Name+"."); ok && child.Kind == Struct {
			if steps := child.find(rest); steps != nil {
				return slices.Insert(steps, 0, i)
			}
		}
	}
	if i := slices.IndexFunc(f.Children, func(child *Field) bool { return child.Name == name }); i >= 0 {
		return []int{i}
	}
	return nil
}

func (f *Field) want() error {
	f.Wanted = true
	if f.Kind == Unknown {
		return fmt.Errorf("%w: its type cannot be shown; name the other fields to read them", fault.ErrUnsupported)
	}
	if f.Kind == Decimal && (f.Scale > MaxDigits || f.Scale < -MaxDigits || f.Width > MaxDigits) {
		return fmt.Errorf("%w: a decimal may have at most %d digits", fault.ErrLimit, MaxDigits)
	}
	for _, child := range f.Children {
		if err := child.want(); err != nil {
			return err
		}
	}
	return nil
}

// missing lists the fields at the place where name goes wrong.
func (f *Field) missing(name string) error {
	const most = 200
	prefix := ""
	for {
		i := slices.IndexFunc(f.Children, func(child *Field) bool { return strings.HasPrefix(name, prefix+child.Name+".") })
		if i < 0 {
			break
		}
		child := f.Children[i]
		if child.Kind == List || child.Kind == Map || child.Kind == JSON {
			return fmt.Errorf("%w %q: %q is a %s value, whose contents are not columns; put @jsonl first",
				ErrNoField, name, prefix+child.Name, kindNames[child.Kind])
		} else if child.Kind != Struct {
			break
		}
		f, prefix = child, prefix+child.Name+"."
	}
	var names []string
	for _, child := range f.Children[:min(len(f.Children), most)] {
		names = append(names, strconv.Quote(prefix+child.Name))
	}
	if len(f.Children) > most {
		names = append(names, fmt.Sprintf("and %d more", len(f.Children)-most))
	}
	return fmt.Errorf("%w %q; the fields are %s", ErrNoField, name, strings.Join(names, ", "))
}
