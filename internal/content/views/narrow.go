package views

import (
	"context"
	"slices"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/records"
	"dsfs/internal/engine"
)

// narrowedFor gives what the record view of this name should be applied to. In
//
//	@jsonl/@join/@shuffle=1/@field=text
//
// the join and the shuffle only move lines, and the last view needs one field. So
// they are applied again, to files from which Parquet's other columns are left out.
// The result is the same, and costs what it would with @field first.
func (d *folder) narrowedFor(name string, v records.View) (parent, error) {
	first := d.firstMovingLayer()
	if !v.UsesOnlyNamedFields() || first == len(d.stack) || !d.stack[first].below.records {
		return d.parent, nil
	}
	start := *d.stack[first].below
	start.dir = narrowFolder(d.workspace, v, start.dir)
	start.path += "/for " + name // which keeps its joins apart from the others
	narrowed := &start
	for _, l := range d.stack[first:] {
		var err error
		if narrowed, err = narrowed.enter(l.name); err != nil {
			return parent{}, err
		}
	}
	return narrowed.parent, nil
}

// firstMovingLayer finds where the stack's last line views start, with any join
// right before them. It gives the length of the stack if it ends otherwise.
func (d *folder) firstMovingLayer() int {
	for i, l := range slices.Backward(d.stack) {
		if l.level != d.level {
			return i + 1
		}
		switch l.view.(type) {
		case lineView, streamView:
		case joinView:
			return i
		default:
			return i + 1
		}
	}
	return 0
}

func narrowFolder(w engine.Workspace, v records.View, dir tree.Dir) tree.Dir {
	return mapped{dir, func(whole tree.Entry) tree.Entry {
		entry := whole
		if whole.Dir != nil {
			entry.Dir = narrowFolder(w, v, whole.Dir)
		} else if whole.Open != nil {
			entry.Open = func(ctx context.Context, effort tree.Effort) (tree.File, error) {
				f, err := whole.Open(ctx, effort)
				if err != nil {
					return nil, err
				}
				return v.Narrow(w, whole.Name, f)
			}
		}
		return entry
	}}
}
