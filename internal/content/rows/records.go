package rows

import (
	"context"

	"dsfs/internal/base/filetype"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/records/jsonscan"
)

// This file has what only record views need.

// IsMade reports whether the file hands on the facts of others, so that its own
// first bytes are no guide to them.
func (s Source) IsMade() bool { return s.maker() != nil }

// Shape says how a file of JSON holds its records, or gives fault.ErrWouldWait.
func (s Source) Shape(ctx context.Context, effort tree.Effort) (jsonscan.Shape, error) {
	start, err := s.textStart(ctx, effort)
	return start.Shape, err
}

// ShapeOf tells the shape from the file's first bytes. whole says that they are all of it.
func (s Source) ShapeOf(head []byte, whole bool) jsonscan.Shape {
	if filetype.ByName(s.Name).Records == filetype.JSONLines {
		return jsonscan.ShapeOfLines(head, whole)
	}
	return jsonscan.ShapeOf(head, whole)
}

// Wrap gives wrap(f), which must have the bytes of f. If f is Written, then so is
// the result, and its header and slices are wrapped too.
func Wrap(f tree.File, wrap func(tree.File) tree.File) tree.File {
	m, ok := f.(*made)
	if !ok {
		return wrap(f)
	}
	w, ok := m.maker.(*written)
	if !ok {
		return wrap(f)
	}
	writing := w.Writing
	if w.Header != nil {
		writing.Header = wrap(w.Header)
	}
	if w.Slice != nil {
		writing.Slice = func(first, end int64) tree.File { return wrap(w.Slice(first, end)) }
	}
	return Written(w.bytes.Workspace, wrap(m.File), writing)
}

// Choose gives the JSON Lines that find chooses for the source when they are first
// needed, which may be its own file. The result has the facts of the chosen file.
func (s Source) Choose(step string, find tree.Opener) tree.File {
	bytes := concat.Defer(s.File, step, func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		f, err := find(ctx, effort)
		if err != nil {
			return nil, err
		}
		if j := joinOf(f); j != nil && !j.isTable() {
			return j.byRow(), nil // only its first file was seen to have lines
		}
		found := s
		found.File = f
		return s.IfText(found.uncut()), nil
	})
	return &made{bytes, &chosen{source: s, bytes: bytes, find: find}}
}

// chosen is the maker of what Choose gives.
type chosen struct {
	source Source
	bytes  tree.File
	find   tree.Opener
}

func (c *chosen) isTable() bool { return false }

func (c *chosen) head(context.Context, tree.Effort) (Head, error) { return Head{}, nil }

func (c *chosen) open(context.Context, tree.Effort, bool) (Table, error) {
	s := c.source
	s.File = &made{c.bytes, c}
	return Table{Lines: c.bytes, source: s, regular: s.isRegular}, nil
}

func (c *chosen) census(ctx context.Context, effort tree.Effort) (Census, error) {
	f, err := c.find(ctx, effort)
	if err != nil {
		return Census{}, err
	}
	s := c.source
	s.File = f
	return s.Census(ctx, effort)
}
