package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/derive"
	"dsfs/internal/dataset/manifest"
)

// openerCost is about the memory that one stored file's Opener holds.
const openerCost = 512

func partsWeight(parts []tree.Opener) int64 { return openerCost * int64(len(parts)) }

func (s *scope) concat(source manifest.Concat, variables pattern.Variables) (tree.Opener, error) {
	var entries []tree.Entry
	for _, part := range source.Parts {
		entry, err := s.entry(part, variables)
		if err != nil {
			return nil, err
		}
		if entry.Archive {
			return nil, errArchive(entry)
		}
		entries = append(entries, entry)
	}
	gather := func(ctx context.Context) ([]tree.Opener, error) {
		g := gathering{scope: s}
		for _, entry := range entries {
			if err := g.add(ctx, entry); err != nil {
				return nil, err
			}
		}
		return g.files, nil
	}
	hasFolder := slices.ContainsFunc(entries, func(entry tree.Entry) bool { return entry.Dir != nil })
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		var parts []tree.Opener
		var err error
		if hasFolder {
			parts, err = s.parts.get(ctx, effort, fmt.Sprintf("%p %q", source.Parts, variables), gather)
		} else {
			parts, err = gather(ctx)
		}
		if err != nil {
			return nil, err
		}
		return derive.Concat(s.engine, parts, source.Options)(ctx, effort)
	}, nil
}

// gathering collects the files of a concatenation.
type gathering struct {
	*scope
	files []tree.Opener
}

// add appends a file, or the files beneath a folder. Those come in the order of
// their URL list or their braces, and otherwise in name order.
func (g *gathering) add(ctx context.Context, entry tree.Entry) error {
	switch {
	case entry.Archive:
		return errArchive(entry)
	case entry.Dir == nil && len(g.files) == derive.MaxParts:
		return derive.ErrParts
	case entry.Dir == nil:
		g.files = append(g.files, entry.Open)
		return nil
	}
	stored, _ := entry.Dir.(storedDir)
	switch contents := stored.contents.(type) {
	case urlList:
		return contents.each(ctx, func(url string) error { return g.add(ctx, g.shard(url)) })
	case *folder:
		return g.addStored(ctx, stored, contents.branches != nil)
	}
	for child, err := range entry.Dir.List(ctx) {
		if err == nil {
			err = g.add(ctx, child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addStored leaves out hidden files, as `cat folder/*` would, unless a pattern chose them.
func (g *gathering) addStored(ctx context.Context, dir storedDir, chosen bool) error {
	from, cursor, err := dir.open(ctx)
	if err != nil {
		return err
	}
	type ranked struct {
		name string
		rank int64
	}
	var children []ranked
	for more := cursor.Seek(nil); more; more = cursor.Next() {
		if len(children) == derive.MaxParts {
			return derive.ErrParts
		}
		if name, value := cursor.Record(); chosen || !strings.HasPrefix(string(name), ".") {
			children = append(children, ranked{string(name), decodeChild(value, from.common).rank})
		}
	}
	slices.SortStableFunc(children, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	for _, child := range children {
		entry, err := dir.Lookup(ctx, child.name)
		if err == nil {
			err = g.add(ctx, entry)
		}
		if err != nil {
			return err
		}
	}
	return cursor.Err()
}
