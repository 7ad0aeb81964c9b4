// Package records shows record files as text: the views @jsonl, @csv, @field
// and @where, and a manifest's `csv` and `filter`.
//
// Parquet and Arrow are left to package columnar. For every other format, a
// source reads records and picks out the named fields, and a renderer writes
// them. A conversion joins the two as an engine.Producer, whose checkpoints are
// places between records. Values point into the source's buffer and are written
// in pieces, so a long record is in memory only once.
package records

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/filetype"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/engine"
)

// revision is part of the identity of every view of a text file. A change to
// their bytes, or to a checkpoint's State, needs a new one.
const revision = 1

// The kinds of view.
const (
	jsonlView = "jsonl"
	csvView   = "csv"
	fieldView = "field"
	whereView = "where"
)

// View is one of @jsonl, @csv, @field and @where, with its arguments.
type View struct {
	kind   string
	args   []string
	fields []string // nil means all
	// For @where.
	condition condition
	numeric   bool
}

// ParseView checks a view's arguments, which are already split and unescaped.
// kind is "jsonl", "csv", "field" or "where".
func ParseView(kind string, args []string) (v View, err error) {
	v = View{kind: kind, args: slices.Clone(args)}
	switch kind {
	case jsonlView, csvView:
		if len(args) > 0 {
			v.fields = v.args
		}
	case fieldView:
		if v.fields = v.args; len(args) != 1 {
			return View{}, errors.New("expected one field, as in @field=text; @jsonl and @csv take several")
		}
	case whereView:
		if len(args) != 3 {
			return View{}, errors.New("expected FIELD,OP,VALUE, as in @where=lang,eq,en; write %2C for a comma in VALUE")
		}
		if v.condition, err = parseCondition(args[1], args[2]); err != nil {
			return View{}, err
		}
		v.fields = v.args[:1]
		_, v.numeric = orderings[args[1]]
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

// Name gives the name under which the view shows a file of its parent, and
// false if that is no record file.
func (v View) Name(parent string) (shown string, ok bool) {
	if _, ok := FormatOf(parent); !ok || v.kind == whereView {
		return parent, ok
	}
	return strings.TrimSuffix(parent, path.Ext(parent)) + v.suffix(), true
}

// Parents gives the names, with suffixes in lower case, that Name turns into
// shown. A suffix in another letter case is found only by listing.
func (v View) Parents(shown string) []string {
	if v.kind == whereView {
		if _, ok := FormatOf(shown); ok {
			return []string{shown}
		}
		return nil
	}
	stem, ok := strings.CutSuffix(shown, v.suffix())
	if !ok || stem == "" {
		return nil
	}
	names := filetype.RecordSuffixes()
	for i, suffix := range names {
		names[i] = stem + suffix
	}
	return names
}

func (v View) suffix() string {
	if v.kind == fieldView {
		return ".txt"
	}
	return "." + v.kind
}

// Open gives the view of f, whose name in the view's parent is name. That may be
// f itself. Whether the fields exist is found out when the result is read.
func (v View) Open(ctx context.Context, effort tree.Effort, w engine.Workspace, name string, f tree.File) (tree.File, error) {
	format, ok := FormatOf(name)
	switch {
	case !ok:
		return nil, fmt.Errorf("%s: %w: @%s needs a record file", name, fault.ErrUnsupported, v.kind)
	case v.kind == whereView && (format.Columnar() || format == WARC):
		return nil, fmt.Errorf("%s: %w", name, needsJSONLines(string(format)))
	case format.Columnar():
		return v.ofTable(columnar.Open(w, f)), nil
	case v.kind == csvView && v.fields == nil && format != CSV && format != TSV:
		return nil, fmt.Errorf("%s: %w: %s has no schema, so name the fields, as in @csv=id,text", name, fault.ErrUnsupported, format)
	case v.kind == jsonlView && v.fields == nil && format == JSONLines:
		return f, nil
	case v.kind == jsonlView && v.fields == nil && format == JSON:
		head, err := peek(ctx, effort, f)
		if err != nil {
			return nil, err
		} else if isJSONLines(head) {
			return f, nil
		}
	}
	return v.convert(format, f).produce(w, "@"+v.kind, fmt.Sprintf("%d %s %q", revision, format, v.args)), nil
}

func needsJSONLines(format string) error {
	return fmt.Errorf("%w: @where reads JSON Lines or CSV, and this is %s; put @jsonl first", fault.ErrUnsupported, format)
}

// peek reads the start of f, if effort allows a request for it.
func peek(ctx context.Context, effort tree.Effort, f tree.File) (head, error) {
	if effort < tree.PerFile {
		return head{}, fault.ErrWouldWait
	}
	h, err := readHead(tree.ReaderAt(ctx, f, tree.Plan{Limit: headSize}))
	if errors.Is(err, errUTF16) {
		err = fmt.Errorf("%s: %w", f.Info().Source, err)
	}
	return h, err
}

// opener gives the way to read a text format for this view.
func (v View) opener(format Format) opener {
	switch format {
	case WARC:
		return openWARC
	case CSV, TSV:
		rules := tableRules{detect: true, keepEmpty: true, uniqueNames: v.kind == jsonlView, keepStored: v.kind == whereView}
		if rules.Header, rules.Delimiter = true, ','; format == TSV {
			rules.Delimiter = '\t'
		}
		return rules.open
	}
	var rules jsonRules
	if v.kind == whereView {
		rules.linesOnly = needsJSONLines("one JSON array")
		if format == JSONLines { // which @jsonl would show as it is
			rules.linesOnly = fmt.Errorf("%w, and give it the suffix .json", rules.linesOnly)
		}
	}
	return rules.open
}

func (v View) convert(format Format, f tree.File) *conversion {
	c := &conversion{input: f, open: v.opener(format), fields: v.fields}
	switch v.kind {
	case jsonlView:
		c.render = (*renderer).jsonLine
	case fieldView:
		c.render = (*renderer).fieldLine
	case csvView:
		c.render = (*renderer).csvRow
		c.header = func(r *renderer, columns []column, _ []byte) {
			if v.fields != nil {
				columns = columnsOf(v.fields)
			}
			if columns != nil {
				r.csvHeader(columns)
			}
		}
	case whereView:
		c.render, c.passes = (*renderer).stored, v.condition.test
		c.header = func(r *renderer, _ []column, stored []byte) { r.write(stored) }
		if v.numeric && (format == CSV || format == TSV) {
			c.passes = v.condition.testCell
		}
	}
	return c
}

func (v View) ofTable(table *columnar.Table) tree.File {
	switch v.kind {
	case fieldView:
		return table.Field(v.fields[0])
	case csvView:
		return table.CSV(v.fields)
	}
	return table.JSONL(v.fields)
}
