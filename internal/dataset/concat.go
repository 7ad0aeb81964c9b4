package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/derive"
	"dsfs/internal/dataset/manifest"
)

// entryCost is about the memory that one stored file's Entry holds.
const entryCost = 512

func partsWeight(parts []tree.Entry) int64 { return entryCost * int64(len(parts)) }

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
	gather := func(ctx context.Context) ([]tree.Entry, error) {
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
		var parts []tree.Entry
		var err error
		if hasFolder {
			parts, err = s.parts.Get(ctx, effort, fmt.Sprintf("%p %q", source.Parts, variables), gather)
		} else {
			parts, err = gather(ctx)
		}
		if err != nil {
			return nil, err
		}
		var openers []tree.Opener
		for _, part := range parts {
			openers = append(openers, part.Open)
		}
		return derive.Concat(s.engine, openers, source.Options)(ctx, effort)
	}, nil
}

// gathering collects the files of a concatenation.
type gathering struct {
	*scope
	files []tree.Entry
}

// add appends a file, or the files beneath a folder. Those come in the order of
// their URL list or their braces, and otherwise in name order.
func (g *gathering) add(ctx context.Context, entry tree.Entry) error {
	switch {
	case entry.Archive:
		return errArchive(entry)
	case entry.Link != "":
		return nil
	case entry.Dir == nil && len(g.files) == derive.MaxParts:
		return derive.ErrParts
	case entry.Dir == nil:
		g.files = append(g.files, entry)
		return nil
	}
	stored, _ := entry.Dir.(storedDir)
	switch contents := stored.contents.(type) {
	case urlList:
		return contents.each(ctx, func(url string) error { return g.add(ctx, g.show(g.storedAt(url)).entry) })
	case *folder:
		return g.addStored(ctx, stored, contents.branches != nil)
	}
	for child, err := range entry.Dir.List(ctx) {
		if err == nil && !naming.Litter(child.Name) {
			err = g.add(ctx, child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addStored leaves out litter, unless a pattern spells its name or its leading dot.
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
		name, value := cursor.Record()
		rank := decodeChild(value[1:], from.common).rank
		if value[0] == listedName && (rank > 0 || chosen && name[0] == '.' || !naming.Litter(string(name))) {
			children = append(children, ranked{string(name), rank})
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
