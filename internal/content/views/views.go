// Package views adds line views to a tree: unlisted folders, such as
// @part=3of8, that mirror their parent with each file's lines selected.
//
// There are two kinds. @lines, @part and the header only move offsets, so they
// are arithmetic on the parent's line index and store nothing. @every, @sample,
// @shuffle and @clean are derived files, which the engine indexes and caches
// like any shard.
//
// Making a view never reads anything. Boundaries are found when first needed,
// with the caller's context and effort, and only successes are remembered. No
// lock is held across a wait: callers that race do the same cheap work twice.
//
// A range of a view is pushed down to the view itself where it can be (see
// cutter). That is how one rank reads its part of a shuffle without producing
// the parts before it.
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
	"dsfs/internal/engine"
)

// MaxDepth is how many views one path may hold. Each derived view in a stack
// keeps buffers while the one below it runs.
const MaxDepth = 8

// Wrap returns root with the views available in every folder.
func Wrap(e *engine.Engine, root tree.Dir, log *slog.Logger) tree.Dir {
	return &folder{engine: e, log: log, inner: root}
}

// folder is a real folder seen through a stack of views, which may be empty.
type folder struct {
	engine *engine.Engine
	log    *slog.Logger
	inner  tree.Dir
	level  int // how many real folders down from the root
	stack  []layer
}

// layer is a view and where it stands in a path.
type layer struct {
	view
	name  string
	level int
}

func (d *folder) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	entry, err := d.inner.Lookup(ctx, name)
	if err == nil {
		return d.wrap(entry), nil
	}
	if !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(name, "@") {
		return tree.Entry{}, err
	}
	v, err := parse(name)
	if err == nil && len(d.stack) == MaxDepth {
		err = fmt.Errorf("%w: a path can hold at most %d views", fault.ErrLimit, MaxDepth)
	}
	if err != nil {
		d.log.Warn("no such view", "name", printable.String(name), "reason", err)
		return tree.Entry{}, &badName{name, err}
	}
	viewed := *d
	viewed.stack = append(slices.Clip(d.stack), layer{v, name, d.level})
	return tree.Entry{Name: name, Dir: &viewed}, nil
}

func (d *folder) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		for entry, err := range d.inner.List(ctx) {
			if !yield(d.wrap(entry), err) {
				return
			}
		}
	}
}

func (d *folder) wrap(entry tree.Entry) tree.Entry {
	switch {
	case entry.Dir != nil:
		sub := *d
		sub.inner, sub.level = entry.Dir, d.level+1
		entry.Dir = &sub
	case len(d.stack) == 0:
	case entry.Open != nil:
		entry.Open = d.opener(entry.Open)
	case entry.Link != "":
		entry.Link = d.relink(entry.Link)
	}
	return entry
}

func (d *folder) opener(open tree.Opener) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		f, err := open(ctx, effort)
		if err != nil {
			return nil, err
		}
		for _, v := range d.stack {
			f = v.of(d.engine, f)
		}
		return f, nil
	}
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

// badName is fs.ErrNotExist with the reason as its text.
type badName struct {
	name   string
	reason error
}

func (e *badName) Error() string {
	return fmt.Sprintf("%s: %v", printable.String(e.name), e.reason)
}

func (e *badName) Unwrap() []error { return []error{fs.ErrNotExist, e.reason} }
