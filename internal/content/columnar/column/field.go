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
	Steps []int  // indexes of children
	Rest  string // the end of Name, from a dot, that leads on into that field's values
}

// Select marks the named fields as Wanted, or with no names all the columns.
func (f *Field) Select(names []string) ([]Path, error) {
	var paths []Path
	for _, name := range names {
		steps, rest := f.find(name)
		if steps == nil {
			return nil, f.missing(name)
		}
		paths = append(paths, Path{name, steps, rest})
	}
	if len(names) == 0 {
		for i, child := range f.Children {
			paths = append(paths, Path{Name: child.Name, Steps: []int{i}})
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

// find prefers a member of a struct to a field whose own name holds the dots,
// and that to what only the rows can tell.
func (f *Field) find(name string) (steps []int, rest string) {
	for i, child := range f.Children {
		inner, ok := strings.CutPrefix(name, child.Name+".")
		switch {
		case !ok:
		case child.Kind == Struct:
			if below, after := child.find(inner); below != nil {
				if steps, rest = slices.Insert(below, 0, i), after; rest == "" {
					return steps, ""
				}
			}
		case child.Kind == List || child.Kind == Map || child.Kind == JSON || child.Kind == Union:
			steps, rest = []int{i}, "."+inner
		}
	}
	if i := slices.IndexFunc(f.Children, func(child *Field) bool { return child.Name == name }); i >= 0 {
		return []int{i}, ""
	}
	return steps, rest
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
	prefix := ""
	for {
		i := slices.IndexFunc(f.Children, func(child *Field) bool {
			return child.Kind == Struct && strings.HasPrefix(name, prefix+child.Name+".")
		})
		if i < 0 {
			break
		}
		f, prefix = f.Children[i], prefix+f.Children[i].Name+"."
	}
	var names []string
	for _, child := range f.Children {
		names = append(names, prefix+child.Name)
	}
	return NoField(name, names)
}

// MaxListed is how many fields NoField lists.
const MaxListed = 200

// NoField gives an ErrNoField that lists the fields there are.
func NoField(name string, fields []string) error {
	var listed []string
	for _, field := range fields[:min(len(fields), MaxListed)] {
		listed = append(listed, strconv.Quote(field))
	}
	if len(fields) > MaxListed {
		listed = append(listed, "and more")
	}
	hint := ""
	if slices.ContainsFunc(fields, func(field string) bool { return strings.EqualFold(strings.TrimSpace(field), name) }) {
		hint = " (letter case and spaces count)"
	}
	return fmt.Errorf("%w: %q%s; the fields are %s", ErrNoField, name, hint, cmp.Or(strings.Join(listed, ", "), "none"))
}
