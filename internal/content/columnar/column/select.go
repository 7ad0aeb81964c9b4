package column

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"dsfs/internal/base/fault"
)

// Path leads from the root through structs to a field.
type Path struct {
	Name  string
	Field *Field // where Steps lead
	Steps []int  // indexes of children
	Rest  string // the end of Name, from a dot, that leads on into that field's values
	// Constant, if not nil, holds the one value that every row has, and there are no Steps.
	Constant *Array
	absent   bool
}

// Absent gives the path of a field that no row has.
func Absent(name string) Path {
	field := &Field{Name: name, Kind: Null}
	return Path{Name: name, Field: field, Constant: &Array{Field: field}, absent: true}
}

// casts are the endings of a name that say how to show its bytes.
var casts = map[string]Kind{":string": String, ":binary": Binary}

// Columns gives a path to each child of the root, and marks them all as Wanted.
func (f *Field) Columns() ([]Path, error) {
	var paths []Path
	for i, child := range f.Children {
		path := Path{Name: child.Name, Steps: []int{i}}
		if err := f.wantPath(&path); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// Select gives the path to the named field, and marks that as Wanted.
func (f *Field) Select(name string) (Path, error) {
	path := Path{Name: name}
	path.Steps, path.Rest = f.find(name)
	bare, cast, isCast := CutCast(name)
	isCast = isCast && (path.Steps == nil || path.Rest != "") // unless a field has that very name
	if isCast {
		path.Name = bare
		path.Steps, path.Rest = f.find(bare)
	}
	if path.Steps == nil {
		return path, f.missing(path.Name)
	}
	if err := f.wantPath(&path); err != nil {
		return path, err
	}
	if isCast {
		return path, path.Field.cast(cast)
	}
	return path, nil
}

// CutCast splits a name such as "body:string".
func CutCast(name string) (bare string, kind Kind, ok bool) {
	colon := strings.LastIndexByte(name, ':')
	if colon < 0 {
		return name, kind, false
	}
	kind, ok = casts[name[colon:]]
	if !ok {
		return name, kind, false
	}
	return name[:colon], kind, true
}

// cast gives all strings and binary values in f one kind.
func (f *Field) cast(kind Kind) error {
	if f.Kind == String || f.Kind == Binary {
		if f.isCast && f.Kind != kind {
			return fmt.Errorf("%w: %q is asked for both as string and as binary", fault.ErrUnsupported, f.Name)
		}
		f.Kind = kind
		f.isCast = true
		f.Undeclared = false
	}
	for _, child := range f.Children {
		if err := child.cast(kind); err != nil {
			return err
		}
	}
	return nil
}

// wantPath marks the fields on the way to a path's end and beneath it, and sets its Field.
func (f *Field) wantPath(path *Path) error {
	path.Field = f
	for _, step := range path.Steps {
		path.Field.Wanted = true
		path.Field = path.Field.Children[step]
	}
	if err := path.Field.want(); err != nil {
		return fmt.Errorf("field %q: %w", path.Name, err)
	}
	return nil
}

// find prefers a member of a struct to a field whose own name holds the dots,
// and that to what only the rows can tell.
func (f *Field) find(name string) (steps []int, rest string) {
	for i, child := range f.Children {
		inner, ok := strings.CutPrefix(name, child.Name+".")
		if !ok {
			continue
		}
		switch child.Kind {
		case Struct:
			below, after := child.find(inner)
			if below == nil {
				continue
			}
			steps = slices.Insert(below, 0, i)
			rest = after
			if rest == "" {
				return steps, ""
			}
		case List, Map, JSON, Union:
			steps = []int{i}
			rest = "." + inner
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
	tooLong := f.Scale > MaxDigits || f.Scale < -MaxDigits || f.Width > MaxDigits
	if f.Kind == Decimal && tooLong {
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
		f = f.Children[i]
		prefix += f.Name + "."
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
