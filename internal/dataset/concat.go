package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/runs"
	"dsfs/internal/dataset/manifest"
)

// entryCost is about the memory that one stored file's Entry holds.
const entryCost = 512

// concatenation is an opener of many files, which remembers what it has pinned.
type concatenation struct {
	open  tree.Opener
	parts int
}

func (c concatenation) weight() int64 { return entryCost * int64(c.parts) }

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
	gather := func(ctx context.Context) (concatenation, error) {
		g := gathering{scope: s}
		for _, entry := range entries {
			if err := g.add(ctx, entry); err != nil {
				return concatenation{}, err
			}
		}
		return concatenation{runs.Join(s.engine, g.files, source.Options, false), len(g.files)}, nil
	}
	hasFolder := slices.ContainsFunc(entries, func(entry tree.Entry) bool { return entry.Dir != nil })
	key := fmt.Sprintf("%p %q", source.Parts, variables)
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		listing := effort
		if !hasFolder {
			listing = tree.Wait // it takes no request
		}
		joined, err := s.concats.Get(ctx, listing, key, gather)
		if err != nil {
			return nil, err
		}
		return joined.open(ctx, effort)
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
	case entry.Dir == nil && len(g.files) == runs.MaxParts:
		return runs.ErrParts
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
		if len(children) == runs.MaxParts {
			return runs.ErrParts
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
