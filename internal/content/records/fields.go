package records

import (
	"strings"

	"dsfs/internal/content/columnar"
	"dsfs/internal/content/records/jsonscan"
)

// ErrNoField means that a view names a field that the file does not have.
var ErrNoField = columnar.ErrNoField

// Field is a name that a view can select, and the type of its values.
type Field struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Bounds on what is collected for people to read.
const (
	maxListed     = 1000
	maxNameLength = 200
	maxNameDepth  = 4
)

// fieldList collects the fields of records, in the order that they are met.
type fieldList struct {
	fields []Field
	places map[string]int
}

func (l *fieldList) add(name, kind string) {
	if i, ok := l.places[name]; ok {
		if l.fields[i].Type == "null" {
			l.fields[i].Type = kind
		}
	} else if len(l.fields) < maxListed && len(name) <= maxNameLength {
		if l.places == nil {
			l.places = map[string]int{}
		}
		l.places[name] = len(l.fields)
		l.fields = append(l.fields, Field{name, kind})
	}
}

func (l *fieldList) addStrings(columns []column) {
	for _, c := range columns {
		l.add(c.name, "string")
	}
}

var jsonTypes = map[kind]string{jsonString: "string", jsonNull: "null", jsonBool: "bool", jsonNumber: "number", jsonNested: "list"}

// addObject adds the members of a JSON object, and theirs with dots.
func (l *fieldList) addObject(prefix string, object []byte) {
	var buffer [maxNameLength + jsonscan.MinRoom]byte
	for key, member := range jsonscan.Members(object) {
		n, _ := jsonscan.Unescape(buffer[:], key[1:len(key)-1], false)
		name := prefix + string(buffer[:n])
		if member[0] != '{' {
			l.add(name, jsonTypes[jsonValue(member).kind])
			continue
		}
		l.add(name, "object")
		if strings.Count(name, ".") < maxNameDepth {
			l.addObject(name+".", member)
		}
	}
}

// lacks is the error for a field that is not among l's.
func (l *fieldList) lacks(field string) error {
	var names []string
	for _, f := range l.fields {
		names = append(names, f.Name)
	}
	return columnar.NoField(field, names)
}
