package text

import (
	"strconv"
	"strings"

	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/records/jsonscan"
)

// value is value i of an array, or with no array a part of a JSON column. The
// zero value is null.
type value struct {
	array *column.Array
	i     int
	json  []byte // compact
}

func valueAt(a *column.Array, slot int) value {
	a, i := a.Value(slot)
	return value{array: a, i: i}
}

// The fields of the parts of a JSON column.
var stringField, jsonField = &column.Field{Kind: column.String}, &column.Field{Kind: column.JSON}

// inArray gives v as Writer's methods take it.
func (v value) inArray() (*column.Array, int) {
	if v.json == nil || typeOf(v.json) == Null {
		return v.array, v.i
	}
	field := jsonField
	text := v.json
	if typeOf(text) == String {
		field = stringField
		text = unquote(text)
	}
	return &column.Array{Field: field, Data: text, Starts: []int32{0}, Ends: []int32{int32(len(text))}}, 0
}

// find gives a row's value at a path. The array is nil if that is null or not found.
func (w *Writer) find(b *column.Batch, row int, path *column.Path) (a *column.Array, i int, found bool) {
	a, i, found = b.At(row, path)
	if path.Rest == "" {
		return a, i, found
	}
	inner, found := w.follow(value{array: a, i: i}, path.Rest, nil)
	a, i = inner.inArray()
	return a, i, found
}

// Has reports whether any row of b has the Rest of path. It calls met with the
// full name of each member that it meets on the way.
func Has(b *column.Batch, path column.Path, met func(name string)) bool {
	note := func(rest, member string) { met(strings.TrimSuffix(path.Name, rest) + "." + member) }
	w := new(Writer)
	for row := range b.Rows {
		a, i, _ := b.At(row, &path)
		if _, found := w.follow(value{array: a, i: i}, path.Rest, note); found {
			return true
		}
	}
	return false
}

// follow finds rest, such as ".tags.0", in v. Of two equal keys, the last counts.
func (w *Writer) follow(v value, rest string, note func(rest, member string)) (result value, found bool) {
	if rest == "" {
		return v, true
	}
	w.members(v, func(name string, member value) {
		if note != nil {
			note(rest, name)
		}
		if after, ok := strings.CutPrefix(rest[1:], name); ok && (after == "" || after[0] == '.') {
			if inner, ok := w.follow(member, after, note); ok {
				result = inner
				found = true
			}
		}
	})
	return result, found
}

// members visits what v holds, as its JSON form names it. Items go by their numbers.
func (w *Writer) members(v value, visit func(name string, member value)) {
	a := v.array
	switch {
	case v.json != nil:
		jsonMembers(v.json, visit)
	case a == nil:
	case a.Field.Kind == column.JSON:
		if text, ok := w.compact(a.Bytes(v.i)); ok {
			jsonMembers(text, visit)
		}
	case a.Field.Kind == column.Struct:
		for n, child := range a.Field.Children {
			visit(child.Name, valueAt(a.Children[n], v.i))
		}
	case a.Field.Kind == column.List || a.Field.Kind == column.Map:
		first := int(a.Starts[v.i])
		for slot := first; slot < int(a.Ends[v.i]); slot++ {
			if !hasStringKeys(a.Field) {
				visit(strconv.Itoa(slot-first), valueAt(a.Children[0], slot))
			} else if key, member := entry(a, slot); key.array != nil {
				visit(string(key.array.Bytes(key.i)), member)
			}
		}
	}
}

// jsonMembers is members for compact JSON.
func jsonMembers(text []byte, visit func(name string, member value)) {
	switch text[0] {
	case '{':
		for key, member := range jsonscan.Members(text) {
			visit(string(unquote(key)), value{json: member})
		}
	case '[':
		for n, item := range itemsOf(text) {
			visit(strconv.Itoa(n), value{json: item})
		}
	}
}

func hasStringKeys(f *column.Field) bool {
	return f.Kind == column.Map && f.Children[0].Children[0].Kind == column.String
}

// entry gives the key and the value in a slot of a map's entries.
func entry(a *column.Array, slot int) (key, member value) {
	pair, i := a.Children[0].Value(slot)
	if pair == nil {
		return value{}, value{}
	}
	return valueAt(pair.Children[0], i), valueAt(pair.Children[1], i)
}
