package views

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/csvrows"
	"dsfs/internal/content/format"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
)

const (
	// chunkSize is the unit of reading. It is small because a sparse view reads
	// a chunk for every line that it jumps to.
	chunkSize = 32 << 10
	// streamMemory is what a view needs that has one input and one output.
	streamMemory = chunkSize + runs.WriterMemory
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
	header    bool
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

func selectLines(w engine.Workspace, f tree.File, views []lineView) tree.File {
	for _, v := range views {
		if v.header {
			f = runs.WithHeader(runs.Slice(f, 0, 1), v.selection.of(w, runs.Slice(f, 1, tree.End)))
		} else {
			f = v.selection.of(w, f)
		}
	}
	return f
}

func isCSV(name string) bool { return strings.EqualFold(path.Ext(name), ".csv") }

// selectRows applies views to the rows of the CSV file f. If mayScan, it first
// scans f to see whether that is needed.
func selectRows(w engine.Workspace, f tree.File, views []lineView, mayScan bool) tree.File {
	step := "rows/1"
	for _, v := range views {
		step += fmt.Sprintf(" %q", v.name)
	}
	return runs.Defer(f, step, func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		look := effort
		if !mayScan {
			look = min(effort, tree.PerFile)
		}
		plain, err := csvrows.AreLines(ctx, look, w, f)
		if plain {
			return selectLines(w, f, views), nil
		} else if err != nil && (effort != tree.Wait || !errors.Is(err, fault.ErrWouldWait)) {
			return nil, err
		}
		return csvrows.Unescape(w, selectLines(w, csvrows.Escape(w, f), views)), nil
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
		source, err := entry.Open(ctx, effort)
		if err != nil {
			return nil, err
		}
		f := source
		// @clean knows nothing of rows, so the views on each side of it go by themselves.
		for len(views) > 0 {
			n := slices.IndexFunc(views, lineView.isClean)
			if n < 0 {
				n = len(views)
			}
			if n > 0 && isCSV(entry.Name) {
				f = selectRows(p.workspace, f, views[:n], !views[0].streams() && !p.records)
			} else {
				n = max(n, 1)
				f = selectLines(p.workspace, f, views[:n])
			}
			views = views[n:]
		}
		if p.records || runs.IsJoin(source) {
			return f, nil
		}
		return textOnly{f, &textCheck{name: entry.Name, source: source}}, nil
	}
}

// Companions gives the helper files whose totals `dsfs index` stores along with
// those of f, which is shown as name, so that joins and views of CSV rows can be
// planned with no fetch. Reading the first may scan f too.
func Companions(w engine.Workspace, name string, f tree.File) []tree.File {
	if format.TextByName(name) != nil || runs.IsJoin(f) {
		return nil
	}
	prefixes := runs.Prefixes(w, f, runs.OptionsFor(name))
	if !isCSV(name) {
		return prefixes
	}
	escaped := csvrows.Escape(w, f)
	return slices.Concat([]tree.File{escaped}, prefixes, runs.Prefixes(w, escaped, runs.OptionsFor(name)))
}
