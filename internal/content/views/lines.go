package views

import (
	"context"
	"fmt"
	"slices"

	"dsfs/internal/base/filetype"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/format"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
)

const (
	// chunkSize is the unit of reading. It is small because a sparse view reads
	// a chunk for every line that it jumps to.
	chunkSize = 32 << 10
	// streamMemory is what a view needs that has one input and one output.
	streamMemory = chunkSize + concat.WriterMemory
)

var lf = []byte{'\n'}

// selection is one way of choosing lines.
type selection interface {
	// of applies it to a file, at no cost.
	of(w engine.Workspace, parent tree.File) tree.File
}

// lineView is a view that chooses among each file's lines.
type lineView struct {
	selection selection
	header    rows.Header
	name      string
}

func (v lineView) isClean() bool { return v.selection == clean{} }

// streams reports whether the view can start before its parent's lines are counted.
func (v lineView) streams() bool {
	switch s := v.selection.(type) {
	case lineRange, every:
		return true
	case skip:
		return s.parts == 1
	}
	return false
}

// of applies the view to a file, at no cost.
func (v lineView) of(s rows.Source) tree.File {
	if v.isClean() {
		return clean{}.ofRows(s)
	}
	step := fmt.Sprintf("rows/3 %q %q %d", filetype.Family(s.Name), v.name, v.header)
	return s.Select(step, !v.streams(), func(table rows.Table) (rows.Table, error) {
		// @lines shows a header only if it is asked to, or if its range holds it.
		if lines, ok := v.selection.(lineRange); ok && v.header == rows.GuessHeader {
			return table.Range(concat.Range(lines)), nil
		}
		split, err := table.Split(v.header)
		if err != nil {
			return rows.Table{}, err
		}
		return split.With(v.selection.of(s.Workspace, split.Body)), nil
	})
}

// lineFolder is a folder under line views that follow one another in a stack.
type lineFolder struct {
	mapped
	views []lineView
}

func (v lineView) over(p parent) (tree.Dir, error) {
	views := []lineView{v}
	if below, ok := p.dir.(lineFolder); ok {
		p.dir, views = below.inner, append(slices.Clip(below.views), v)
	}
	return newLineFolder(p, views), nil
}

func newLineFolder(p parent, views []lineView) lineFolder {
	return lineFolder{views: views, mapped: mapped{p.dir, func(entry tree.Entry) tree.Entry {
		if sub := p; entry.Dir != nil {
			sub.dir = entry.Dir
			entry.Dir = newLineFolder(sub, views)
		} else if entry.Open != nil {
			entry.Open = p.lineOpener(entry, views)
		}
		return entry
	}}}
}

func (p parent) lineOpener(entry tree.Entry, views []lineView) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		if err := format.TextByName(entry.Name); err != nil {
			return nil, err
		}
		views, err := p.forSideFile(ctx, entry.Name, views)
		if err != nil {
			return nil, err
		}
		f, err := entry.Open(ctx, effort)
		if err != nil {
			return nil, err
		}
		for _, v := range views {
			f = v.of(rows.Source{Workspace: p.workspace, Name: entry.Name, File: f})
		}
		return f, nil
	}
}
