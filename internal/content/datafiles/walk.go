package datafiles

import (
	"context"
	"fmt"
	"iter"

	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
)

// Found is what a walk meets: a file, a link, a folder that it does not enter, or
// a failure.
type Found struct {
	// Path starts at the folder that is walked. It is empty for a failure of that folder.
	Path   string
	Entry  tree.Entry
	Parent tree.Dir
	// LeftOut marks what is not data. Such a folder is not entered.
	LeftOut bool
	Err     error
}

// Walk goes through a folder depth first. The zero value enters every folder and
// archive, in name order.
type Walk struct {
	// Enter, if not nil, chooses the folders to enter.
	Enter func(path string, folder tree.Entry) bool
	// List, if not nil, gives a folder's entries in another order.
	List func(ctx context.Context, dir tree.Dir) iter.Seq2[tree.Entry, error]
	// Everything leaves nothing out, and refuses no table.
	Everything bool
	// Tables refuses no table. It is for work that treats each file by itself.
	Tables bool
}

// Beneath yields what is beneath dir. After a folder fails, it goes on with the next.
func (w Walk) Beneath(ctx context.Context, dir tree.Dir) iter.Seq[Found] {
	return func(yield func(Found) bool) { w.visit(ctx, dir, "", yield) }
}

// visit reports whether to go on.
func (w Walk) visit(ctx context.Context, dir tree.Dir, at string, yield func(Found) bool) bool {
	if !w.Everything && !w.Tables {
		if err := RefuseTable(ctx, dir); err != nil {
			return yield(Found{Path: at, Err: err})
		}
	}
	rules := In(dir)
	for entry, err := range w.list(ctx, dir) {
		found := Found{Path: entry.Name, Entry: entry, Parent: dir}
		if at != "" {
			found.Path = at + "/" + entry.Name
		}
		if err == nil && !w.Everything {
			found.LeftOut, err = rules.LeavesOut(ctx, entry)
		}
		if err != nil {
			return yield(Found{Path: at, Err: fmt.Errorf("cannot list: %w", err)})
		}
		var more bool
		if w.enters(found) {
			more = w.visit(ctx, entry.Dir, found.Path, yield)
		} else {
			more = yield(found)
		}
		if !more {
			return false
		}
	}
	return true
}

func (w Walk) list(ctx context.Context, dir tree.Dir) iter.Seq2[tree.Entry, error] {
	if w.List != nil {
		return w.List(ctx, dir)
	}
	return dir.List(ctx)
}

func (w Walk) enters(found Found) bool {
	if found.Entry.Dir == nil || found.LeftOut {
		return false
	}
	return w.Enter == nil || w.Enter(found.Path, found.Entry)
}

// Failure is Err with the name of the folder that failed.
func (f Found) Failure() error {
	if f.Path == "" {
		return f.Err
	}
	return fmt.Errorf("%s: %w", printable.String(f.Path), f.Err)
}
