// Package columnar shows Parquet and Arrow IPC files as JSON Lines, as CSV or
// TSV, or as one field on each line.
//
// What reading needs of a file's metadata, its layout, is extracted once and
// stored like an index. A view is an engine.Producer whose checkpoints are row
// numbers. The packages parquet and arrow decode rows into the batches of package
// column, and package text writes those.
//
// A table with conditions is read by two scans. For
//
//	Open(w, f).Where(scoreIsHigh).Field("text")
//
// one scan reads only the scores, and leaves out the row groups whose statistics
// rule the condition out. It tells the other which rows pass, and that one reads
// the text of only the groups that have such rows. To count or slice the result,
// the first scan runs alone, and its answer is stored as one bit for each row.
package columnar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/condition"
	"dsfs/internal/engine"
)

// ErrNoField is the error for a field that a table lacks.
var ErrNoField = column.ErrNoField

// NoField gives an ErrNoField that lists the fields there are.
func NoField(name string, fields []string) error { return column.NoField(name, fields) }

// ShownName gives the name under which a named field is shown: without a cast such as ":string".
func ShownName(field string) string {
	name, _, _ := column.CutCast(field)
	return name
}

// Table is the rows of a Parquet file, an Arrow file or an Arrow stream, or those
// of them that pass some conditions. Making one from another costs nothing.
type Table struct {
	*source
	shown  []string // the fields of a view that names none; nil for all
	extras []Extra
	filter *filter // nil if every row passes
}

// Field is a top-level column.
type Field struct {
	Name string
	Type string // for people, such as "list<int64>"
}

// Extra is a field that has the same value in every row. A column of the file
// that has its name comes first.
type Extra struct {
	Name  string
	Value string
	Null  bool // in place of Value
}

// Open costs nothing. The format is told by the content, when that is first needed.
//
// A file may lack some of its corpus's fields. Views show those as null, and no
// condition passes them, so the caller has to look for misspelt names with Lacks.
func Open(w engine.Workspace, f tree.File) *Table {
	return &Table{source: newSource(w, f)}
}

// Lacks gives an ErrNoField unless the table has the named field. That takes the
// schema, and for a field inside a list, a map or a JSON value a search of the
// rows, which needs tree.Wait. With too little effort it gives fault.ErrWouldWait.
func (t *Table) Lacks(ctx context.Context, effort tree.Effort, name string) error {
	file, err := t.open(ctx, effort)
	if err != nil {
		return t.blame(err)
	}
	path, err := selectPath(file.Schema(), name, t.extras)
	if err != nil || path.Rest == "" {
		return t.blame(err)
	}
	if effort != tree.Wait {
		return fault.ErrWouldWait
	}
	return t.blame(t.findNested(ctx, path.Name))
}

// TableOf gives the table that f shows as JSON Lines, if it does and has the
// named fields. A view of that table fetches less than a view of f would.
func TableOf(f tree.File, fields []string) (*Table, bool) {
	jsonl, ok := unwrap(f)
	if !ok {
		return nil, false
	}
	table := *jsonl.view.table
	if jsonl.view.fields == nil {
		return &table, true
	}
	table.shown = jsonl.view.fields
	hidden := func(name string) bool { return !table.shows(name) }
	return &table, !slices.ContainsFunc(fields, hidden)
}

// unwrap looks through wrappers, each of which has the ID of its first input.
func unwrap(f tree.File) (jsonlFile, bool) {
	for b := range tree.Closure(f) {
		if b.ID() != f.ID() {
			break
		}
		if jsonl, ok := b.(jsonlFile); ok {
			return jsonl, true
		}
	}
	return jsonlFile{}, false
}

// shows reports whether the name leads to the same value in the table as in its shown fields.
func (t *Table) shows(name string) bool {
	top, _, _ := strings.Cut(name, ".")
	return slices.Contains(t.shown, name) || slices.Contains(t.shown, top)
}

// Where gives the rows that also pass c.
func (t *Table) Where(c *condition.Condition) *Table {
	next := *t
	// JSON Lines show a named field as null where a row lacks it.
	added := clause{Condition: c, missingIsNull: slices.Contains(t.shown, c.Field)}
	next.filter = &filter{source: t.source, extras: t.extras, clauses: []clause{added}}
	if t.filter != nil {
		next.filter.clauses = append(slices.Clone(t.filter.clauses), added)
	}
	return &next
}

// With gives the table with more fields, which follow the file's columns. Only
// the conditions that are added later see them.
func (t *Table) With(extras ...Extra) *Table {
	next := *t
	next.extras = slices.Concat(t.extras, extras)
	return &next
}

// Fields gives the fields of a view that names none, or fault.ErrWouldWait.
func (t *Table) Fields(ctx context.Context, effort tree.Effort) ([]Field, error) {
	file, err := t.open(ctx, effort)
	if err != nil {
		return nil, t.blame(err)
	}
	var fields []Field
	if t.shown == nil {
		// These are listed even if their type cannot be shown.
		for _, field := range file.Schema().Children {
			fields = append(fields, Field{field.Name, field.Type()})
		}
		for _, path := range extraPaths(file.Schema(), t.extras) {
			fields = append(fields, Field{path.Name, path.Field.Type()})
		}
		return fields, nil
	}
	paths, err := selectPaths(file.Schema(), t.shown, t.extras)
	for _, path := range paths {
		field := Field{path.Name, path.Field.Type()}
		if path.Rest != "" {
			field.Type = "json"
		}
		fields = append(fields, field)
	}
	return fields, t.blame(err)
}

// Rows counts the rows, or gives fault.ErrWouldWait. That takes only metadata, and
// the columns that the conditions name.
func (t *Table) Rows(ctx context.Context, effort tree.Effort) (int64, error) {
	rows, err := t.rowsUpTo(ctx, effort, tree.End)
	return rows, t.blame(err)
}

// rowsUpTo is Rows, but may give most if there are more.
func (t *Table) rowsUpTo(ctx context.Context, effort tree.Effort, most int64) (int64, error) {
	if t.filter != nil {
		return t.filter.countUpTo(ctx, effort, most)
	}
	return t.countUpTo(ctx, effort, most)
}

// Metadata learns how many rows the file has, and gives the small files that hold
// what else reading needs. They are all that `dsfs index` has to store of a table.
func (t *Table) Metadata(ctx context.Context) ([]tree.File, error) {
	file, err := t.open(ctx, tree.Wait)
	if err == nil {
		_, err = t.count(ctx, tree.Wait, file)
	}
	return t.usedMetadata(), t.blame(err)
}

// origin says which row of the file is the table's n-th.
func (t *Table) origin(ctx context.Context, n int64) (tree.Origin, error) {
	origin := tree.Origin{Source: t.input.Info().Source, Line: n}
	if t.filter == nil {
		return origin, nil
	}
	passing, err := t.filter.stored(ctx, tree.Wait)
	if err == nil {
		origin.Line, err = passing.row(ctx, n)
	}
	return origin, t.blame(err)
}

// selectPaths marks the named fields as wanted, or with no names all of them.
func selectPaths(schema *column.Field, names []string, extras []Extra) ([]column.Path, error) {
	if len(names) == 0 {
		paths, err := schema.Columns()
		return append(paths, extraPaths(schema, extras)...), err
	}
	var paths []column.Path
	for _, name := range names {
		path, err := selectPath(schema, name, extras)
		if errors.Is(err, ErrNoField) {
			path = column.Absent(path.Name)
		} else if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func selectPath(schema *column.Field, name string, extras []Extra) (column.Path, error) {
	path, err := schema.Select(name)
	if extra, ok := findExtra(extras, name); ok && errors.Is(err, ErrNoField) {
		return extra.path(), nil
	}
	return path, err
}

// extraPaths gives the extras that a view of all fields shows.
func extraPaths(schema *column.Field, extras []Extra) (paths []column.Path) {
	for _, extra := range extras {
		inFile := slices.ContainsFunc(schema.Children, func(f *column.Field) bool { return f.Name == extra.Name })
		repeated := slices.ContainsFunc(paths, func(p column.Path) bool { return p.Name == extra.Name })
		if !inFile && !repeated {
			paths = append(paths, extra.path())
		}
	}
	return paths
}

func findExtra(extras []Extra, name string) (Extra, bool) {
	i := slices.IndexFunc(extras, func(extra Extra) bool { return extra.Name == name })
	if i < 0 {
		return Extra{}, false
	}
	return extras[i], true
}

func (e Extra) path() column.Path {
	field := &column.Field{Name: e.Name, Kind: column.String}
	if e.Null {
		field.Kind = column.Null
	}
	value := &column.Array{Field: field, Data: []byte(e.Value), Starts: []int32{0}, Ends: []int32{int32(len(e.Value))}}
	return column.Path{Name: e.Name, Field: field, Constant: value}
}

// step is the extra's part of an identity.
func (e Extra) step() string {
	if e.Null {
		return fmt.Sprintf(" with %q null", e.Name)
	}
	return fmt.Sprintf(" with %q %q", e.Name, e.Value)
}
