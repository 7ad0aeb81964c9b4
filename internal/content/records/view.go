// Package records shows record files as text: the views @jsonl, @csv, @field
// and @where, and a manifest's `csv` and `filter`.
package records

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// View is one of @jsonl, @csv, @field and @where, with its arguments.
type View struct {
	kind string
	args []string
}

// ParseView checks a view's arguments, which are already split and unescaped.
// kind is "jsonl", "csv", "field" or "where".
func ParseView(kind string, args []string) (View, error) {
	switch {
	case kind == "field" && len(args) != 1:
		return View{}, errors.New("expected one field, as in @field=text")
	case kind == "where" && len(args) != 3:
		return View{}, errors.New("expected FIELD,OP,VALUE")
	}
	return View{kind, args}, nil
}

// Name gives the name under which the view shows a file of its parent, and
// false if that is no record file.
func (v View) Name(parent string) (shown string, ok bool) {
	if _, ok := FormatOf(parent); !ok || v.kind == "where" {
		return parent, ok
	}
	return strings.TrimSuffix(parent, path.Ext(parent)) + v.suffix(), true
}

// Parents gives the names, with suffixes in lower case, that Name turns into
// shown. A suffix in another letter case is found only by listing.
func (v View) Parents(shown string) []string {
	if v.kind == "where" {
		if _, ok := FormatOf(shown); ok {
			return []string{shown}
		}
		return nil
	}
	stem, ok := strings.CutSuffix(shown, v.suffix())
	if !ok || stem == "" {
		return nil
	}
	names := slices.Sorted(maps.Keys(formats))
	for i, suffix := range names {
		names[i] = stem + suffix
	}
	return names
}

func (v View) suffix() string {
	if v.kind == "field" {
		return ".txt"
	}
	return "." + v.kind
}

// Open gives the view of f, whose name in the view's parent is name.
func (v View) Open(context.Context, tree.Effort, engine.Workspace, string, tree.File) (tree.File, error) {
	return nil, fmt.Errorf("%w: @%s", fault.ErrUnsupported, v.kind)
}
