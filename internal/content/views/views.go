// Package views adds views to a tree: unlisted folders, such as @part=3of8, that
// show their parent's files in another way. docs/views.md says what each shows.
//
// A view wraps the folder before it in the path. Line views choose among each
// file's lines, record views (package records) convert and rename files, and
// @join makes one file of many.
//
// @lines, @part, @skip, @join and the header only move offsets, and are package
// concat's files, which store nothing. The engine produces @every, @sample, @shuffle
// and @clean, and indexes and caches them like any shard.
//
// Making a view never reads anything. A range of a view is pushed down to the
// view itself where it can be (see tree.File's Slice). That is how one rank reads its
// part of a shuffle without producing the parts before it.
package views

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/engine"
)

// MaxDepth is how many views one path may hold. Each produced view in a stack
// keeps buffers while the one below it runs.
const MaxDepth = 16

// view is a parsed name.
type view interface {
	// over gives the folder that the view makes of its parent, with no request.
	over(p parent) (tree.Dir, error)
}

// parent is what a view applies to.
type parent struct {
	workspace engine.Workspace
	dir       tree.Dir
	records   bool // a record view made its files, so they are text
	reshaped  bool // a record view chose their fields
}

// Wrap returns root with the views available in every folder.
func Wrap(w engine.Workspace, root tree.Dir, log *slog.Logger) tree.Dir {
	return &folder{parent: parent{workspace: w, dir: root}, log: log, joins: newJoinCache(w)}
}

// Apply gives an entry under a stack of views such as "@join/@part=0of2". A
// folder stays a folder, and a file a file, whose Name a view may change. It
// makes no request.
func Apply(w engine.Workspace, entry tree.Entry, stack string) (tree.Entry, error) {
	d := &folder{parent: parent{workspace: w, dir: entry.Dir}, joins: newJoinCache(w)}
	if entry.Dir == nil {
		d.dir = loneFile{entry}
	}
	for name := range strings.FieldsFuncSeq(stack, func(r rune) bool { return r == '/' }) {
		var err error
		if d, err = d.enter(name); err != nil {
			return tree.Entry{}, fmt.Errorf("%s: %w", printable.String(name), err)
		}
	}
	if entry.Dir != nil {
		entry.Dir, entry.Archive = applied{d}, entry.Archive && !d.joined
		return entry, nil
	}
	for viewed, err := range d.List(context.Background()) {
		return viewed, err
	}
	return tree.Entry{}, fmt.Errorf("%s shows nothing of %s, which is no record file", printable.String(stack), printable.String(entry.Name))
}

// applied is a folder under views in which no further view can be named.
type applied struct{ *folder }

func (d applied) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	return mapped{d.dir, d.wrap}.Lookup(ctx, name)
}

func (d applied) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return mapped{d.dir, d.wrap}.List(ctx)
}

func (d applied) wrap(entry tree.Entry) tree.Entry {
	if entry.Dir != nil {
		sub := *d.folder
		sub.dir, entry.Dir = entry.Dir, applied{&sub}
	}
	entry.Stream = entry.Stream || d.stream
	return d.guardSplits(entry)
}

// folder is a folder under a stack of views, which may be empty, where more can
// be named.
type folder struct {
	parent
	log   *slog.Logger
	joins func() *joinCache
	path  string // from the root, views included
	level int    // how many real folders down from the root
	stack []layer
	above *datafiles.Ancestor

	stream, joined bool // the stack has @stream, or @join
	training       bool // the stack shuffles rows, or deals them out
}

// layer is where a view stands in a path.
type layer struct {
	name  string
	level int
	view  view
	below *folder // what it was applied to
}

func (d *folder) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	entry, err := d.dir.Lookup(ctx, name)
	if err == nil {
		entry.Name = name
		return d.wrap(entry), nil
	}
	if !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(name, "@") {
		return tree.Entry{}, err
	}
	viewed, err := d.enter(name)
	if err != nil {
		d.log.Warn("no such view", "name", printable.String(name), "reason", err)
		return tree.Entry{}, &badName{name, err}
	}
	return tree.Entry{Name: name, Dir: viewed}, nil
}

// enter gives the folder under one more view.
func (d *folder) enter(name string) (*folder, error) {
	v, err := parse(name)
	if err != nil {
		return nil, err
	}
	if len(d.stack) == MaxDepth {
		return nil, fmt.Errorf("%w: a path can hold at most %d views", fault.ErrLimit, MaxDepth)
	}
	viewed := *d
	viewed.path, viewed.stack = d.path+"/"+name, append(slices.Clip(d.stack), layer{name, d.level, v, d})
	below := d.parent
	if record, ok := v.(recordView); ok {
		if below, err = d.narrowedFor(name, record.View); err != nil {
			return nil, err
		}
	}
	if viewed.dir, err = v.over(below); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case streamView:
		viewed.stream, viewed.path = true, d.path
	case recordView:
		viewed.records = true
		viewed.reshaped = d.reshaped || v.Reshapes()
	case joinView:
		viewed.joined = true
		joined := viewed.dir.(*joinFolder)
		joined.cache = d.joins()
		joined.path = viewed.path
		joined.above = d.above
		joined.viewsBefore = d.describeViews()
	}
	viewed.training = d.training || isForTraining(name)
	return &viewed, nil
}

func (d *folder) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return mapped{d.dir, d.wrap}.List(ctx)
}

func (d *folder) wrap(entry tree.Entry) tree.Entry {
	switch {
	case entry.Dir != nil:
		sub := *d
		sub.dir, sub.path, sub.level = entry.Dir, d.path+"/"+entry.Name, d.level+1
		sub.above = &datafiles.Ancestor{Dir: d.dir, Child: entry.Name, Parent: d.above}
		entry.Dir = &sub
	case entry.Link != "" && len(d.stack) > 0:
		entry.Link = d.relink(entry.Link)
	}
	entry.Stream = entry.Stream || d.stream
	return d.guardSplits(entry)
}

// relink keeps a symbolic link on its target, seen through the same views. The
// kernel takes a view for a folder, so a link that climbs past one needs one
// more step up, and must enter the view again.
func (d *folder) relink(target string) string {
	steps := strings.Split(target, "/")
	up := 0
	for up < len(steps) && steps[up] == ".." {
		up++
	}
	var passed []string
	for _, v := range d.stack {
		if v.level > d.level-up {
			passed = append(passed, v.name)
		}
	}
	return strings.Repeat("../", len(passed)) + strings.Join(slices.Insert(steps, up, passed...), "/")
}

// streamView is @stream, which the folder applies to all that lies beneath.
type streamView struct{}

func (streamView) over(p parent) (tree.Dir, error) { return p.dir, nil }

// rawView is @raw.
type rawView struct{}

func (rawView) over(p parent) (tree.Dir, error) {
	if stored, ok := p.dir.(tree.RawDir); ok {
		return stored.Raw(), nil
	}
	return nil, errors.New("it applies to a folder of stored objects, so put it before the other views")
}

// mapped is a folder whose entries are changed, but keep their names.
type mapped struct {
	inner  tree.Dir
	change func(tree.Entry) tree.Entry
}

func (d mapped) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	entry, err := d.inner.Lookup(ctx, name)
	if err != nil {
		return tree.Entry{}, err
	}
	entry.Name = name
	return d.change(entry), nil
}

func (d mapped) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		for entry, err := range d.inner.List(ctx) {
			if !yield(d.change(entry), err) {
				return
			}
		}
	}
}

// loneFile is a folder of one file.
type loneFile struct{ entry tree.Entry }

func (d loneFile) Lookup(_ context.Context, name string) (tree.Entry, error) {
	if name != d.entry.Name {
		return tree.Entry{}, fs.ErrNotExist
	}
	return d.entry, nil
}

func (d loneFile) List(context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) { yield(d.entry, nil) }
}

// badName is fs.ErrNotExist with the reason as its text.
type badName struct {
	name   string
	reason error
}

func (e *badName) Error() string {
	return fmt.Sprintf("%s: %v", printable.String(e.name), e.reason)
}

func (e *badName) Unwrap() []error { return []error{fs.ErrNotExist, e.reason} }
