// Package records shows record files as text: the views @jsonl, @csv, @tsv,
// @field, @where, @each and @table, and a manifest's `csv` and `filter`.
//
// Parquet and Arrow are left to package columnar. For every other format, a
// source reads records and picks out the named fields, and a renderer writes
// them. A conversion joins the two as an engine.Producer, whose checkpoints are
// places between records. Values point into the source's buffer and are written
// in pieces, so a long record is in memory only once.
//
// A conversion takes a field that a record lacks for null, so its bytes depend on
// its own file alone. Whether a name is misspelt is a question about all the files
// that are read together, and a Corpus answers it before the first byte is shown.
// For example, @field=url/@join gives blank lines for a shard that has no url,
// as long as another shard has one. Read alone, that shard is an error.
package records

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"dsfs/internal/base/filetype"
	"dsfs/internal/content/condition"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/content/format"
)

// The kinds of view.
const (
	jsonlView = "jsonl"
	csvView   = "csv"
	tsvView   = "tsv"
	fieldView = "field"
	whereView = "where"
	eachView  = "each"
	tableView = "table"
)

// View is one of the record views, with its arguments.
type View struct {
	kind   string
	args   []string
	fields []string // nil means all

	condition *condition.Condition // of @where
	table     TableOptions         // of @table
}

// ParseView checks a view's arguments, which are already split and unescaped.
// kind is "jsonl", "csv", "tsv", "field", "where" or "each".
func ParseView(kind string, args []string) (View, error) {
	v := View{kind: kind, args: slices.Clone(args)}
	if len(args) > 0 {
		v.fields = v.args
	}
	switch kind {
	case jsonlView, csvView, tsvView:
	case fieldView:
		if len(args) != 1 {
			return View{}, errors.New("expected one field, as in @field=text; @jsonl and @csv take several")
		}
	case eachView:
		if len(args) != 1 {
			return View{}, errors.New("expected one field that holds a list, as in @each=data")
		}
	case whereView:
		if len(args) != 3 {
			return View{}, errors.New("expected FIELD,OP,VALUE, as in @where=lang,eq,en; write %2C for a comma in VALUE")
		}
		var err error
		if v.condition, err = condition.Parse(args[0], args[1], args[2]); err != nil {
			return View{}, err
		}
		v.fields = v.args[:1]
	default:
		return View{}, fmt.Errorf("%q is not a view of records", kind)
	}
	if slices.Contains(v.fields, "") {
		return View{}, errors.New("a field's name is empty")
	}
	if name, ok := repeated(v.fields); ok {
		return View{}, fmt.Errorf("the field %q is named twice", name)
	}
	return v, nil
}

// writesTable reports whether the view's result has a header and rows, whatever its input.
func (v View) writesTable() bool {
	return v.kind == csvView || v.kind == tsvView || v.kind == tableView
}

// TakesAnyText reports whether the view reads files whatever their suffix.
func (v View) TakesAnyText() bool { return v.kind == tableView }

// Name gives the name under which the view shows a file of its parent, and
// false if it does not show that file.
func (v View) Name(parent string) (shown string, ok bool) {
	if v.kind == tableView {
		return textStem(parent) + v.suffix(), format.TextByName(parent) == nil
	}
	from, ok := FormatOf(parent)
	if !ok || (v.kind == whereView && !from.Columnar()) {
		return parent, ok
	}
	return strings.TrimSuffix(parent, path.Ext(parent)) + v.suffix(), true
}

// wordSuffix matches a suffix that names a kind of file, and does not number a shard.
var wordSuffix = regexp.MustCompile(`.(\.[[:alpha:]]+\d?)$`)

// textStem is the name of any text file without its suffix. One that names a split,
// as in "cooking.valid", is kept, or @join would train on the file.
func textStem(name string) string {
	match := wordSuffix.FindStringSubmatch(name)
	if match == nil || datafiles.SplitOf(match[1]) != datafiles.NoSplit {
		return name
	}
	return strings.TrimSuffix(name, match[1])
}

// OtherName gives another name for a file of the parent, when shown is taken.
//
// Files that differ only in their format, such as "a.jsonl" and "a.parquet", usually
// hold the same records. So the second is "a.jsonl~parquet", which @join leaves out.
// But the suffix of text may be all that tells shards apart, as in "a.part1" and
// "a.part2". So under @table the second is "a.part2.csv", which is joined.
func (v View) OtherName(parent, shown string) string {
	whole := parent + v.suffix()
	if v.kind == tableView && !strings.HasPrefix(shown, whole) {
		return whole
	}
	return shown + "~" + strings.TrimPrefix(path.Ext(parent), ".")
}

// tableSuffixes are the likeliest suffixes of a file under @table, in byte order.
var tableSuffixes = []string{"", ".csv", ".dat", ".data", ".tsv", ".txt"}

// Parents gives names that Name turns into shown, with the best claim to it first.
// Other names, such as those with a suffix in upper case, are found only by
// listing. It gives none if the view can show no file of that name.
func (v View) Parents(shown string) []string {
	var names []string
	if own, ok := v.Name(shown); ok && own == shown {
		names = append(names, shown)
	}
	stem, ok := strings.CutSuffix(shown, v.suffix())
	if !ok || stem == "" {
		return names
	}
	suffixes := tableSuffixes
	if v.kind != tableView {
		suffixes = filetype.RecordSuffixes()
	}
	for _, suffix := range suffixes {
		name := stem + suffix
		if wanted, ok := v.Name(name); ok && wanted == shown && name != shown {
			names = append(names, name)
		}
	}
	return names
}

// suffix is that of the files that the view writes.
func (v View) suffix() string {
	switch v.kind {
	case fieldView:
		return ".txt"
	case csvView, tableView:
		return ".csv"
	case tsvView:
		return ".tsv"
	}
	return ".jsonl"
}
