package records

import (
	"io"
	"net/url"
	"slices"
	"strings"
)

// hiveNull is the value that Hive, Spark and pyarrow put in a folder's name for null.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// FolderField is a field that a folder named key=value gives to the records beneath it.
type FolderField struct {
	Name, Value string
	Null        bool
}

// FieldOfFolder gives the field that a folder's name stands for, if there is one.
func FieldOfFolder(folder string) (FolderField, bool) {
	key, text, found := strings.Cut(folder, "=")
	if !found || key == "" {
		return FolderField{}, false
	}
	return FolderField{Name: unescapeFolder(key), Value: unescapeFolder(text), Null: text == hiveNull}, true
}

// WithFolder gives the fields beneath a folder, from those above it. Of two folders
// with one key, the inner counts.
func WithFolder(above []FolderField, folder string) []FolderField {
	field, found := FieldOfFolder(folder)
	if !found {
		return above
	}
	others := slices.DeleteFunc(slices.Clone(above), func(other FolderField) bool { return other.Name == field.Name })
	return append(others, field)
}

// unescapeFolder undoes the escapes with which writers put any text into a name.
func unescapeFolder(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	return strings.ToValidUTF8(text, string(replacement))
}

func findFolderField(fields []FolderField, name string) (FolderField, bool) {
	i := slices.IndexFunc(fields, func(field FolderField) bool { return field.Name == name })
	if i < 0 {
		return FolderField{}, false
	}
	return fields[i], true
}

func (f FolderField) value() value {
	if f.Null {
		return jsonValue([]byte("null"))
	}
	return value{plainString, []byte(f.Value)}
}

// Excludes reports whether the view is a @where that no record with these fields can pass.
func (v View) Excludes(fields []FolderField) bool {
	if v.kind != whereView {
		return false
	}
	field, found := findFolderField(fields, v.condition.Field)
	switch {
	case !found:
		return false
	case field.Null:
		return !v.condition.Null()
	}
	return !v.condition.OfFolders().String([]byte(field.Value))
}

// withFolderFields makes a source give fields to the records that lack them.
func withFolderFields(open opener, fields []FolderField) opener {
	if len(fields) == 0 {
		return open
	}
	var constants record
	for _, field := range fields {
		constants.add(newColumn(field.Name), field.value())
	}
	return func(in input, at position, selected []string) source {
		return &folderSource{source: open(in, at, selected), constants: constants}
	}
}

type folderSource struct {
	source
	constants record
	current   record
}

func (s *folderSource) next() (*record, error) {
	rec, err := s.source.next()
	if err != nil {
		return nil, err
	}
	return s.extend(rec), nil
}

// extend gives a copy of rec that has the constants.
func (s *folderSource) extend(rec *record) *record {
	all := &s.current
	all.columns = append(all.columns[:0], rec.columns...)
	all.values = append(all.values[:0], rec.values...)
	for i, constant := range s.constants.columns {
		place := slices.IndexFunc(rec.columns, func(c column) bool { return c.name == constant.name })
		if place < 0 {
			all.add(constant, s.constants.values[i])
		} else if all.values[place].kind == missing {
			all.values[place] = s.constants.values[i]
		}
	}
	return all
}

func (s *folderSource) header() ([]column, []byte) {
	columns, stored := s.source.header()
	if columns == nil {
		return nil, stored
	}
	scratch := folderSource{constants: s.constants}
	return scratch.extend(&record{columns: columns, values: make([]value, len(columns))}).columns, stored
}

// firstRecord is for a caller that wants only what reading it teaches the source.
func firstRecord(s source) error {
	if _, err := s.next(); err != io.EOF {
		return err
	}
	return nil
}
