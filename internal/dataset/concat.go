package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/content/rows"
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
		var g gathering
		for _, entry := range entries {
			if err := g.add(ctx, entry); err != nil {
				return concatenation{}, err
			}
		}
		return concatenation{rows.Join(s.engine, g.files, source.Options), len(g.files)}, nil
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
	files []tree.Entry
}

// add appends a file, or the data files beneath a folder.
func (g *gathering) add(ctx context.Context, entry tree.Entry) error {
	if entry.Dir == nil {
		return g.addFile(entry)
	}
	walk := datafiles.Walk{
		List:  inWrittenOrder,
		Enter: func(_ string, folder tree.Entry) bool { return !folder.Archive },
	}
	for found := range walk.Beneath(ctx, entry.Dir) {
		if found.Err != nil {
			return found.Failure()
		}
		if found.LeftOut {
			continue
		}
		if err := g.addFile(found.Entry); err != nil {
			return err
		}
	}
	return nil
}

func (g *gathering) addFile(entry tree.Entry) error {
	switch {
	case entry.Archive:
		return errArchive(entry)
	case entry.Link != "":
		return nil
	case len(g.files) == concat.MaxParts:
		return concat.ErrParts
	}
	g.files = append(g.files, entry)
	return nil
}

// inWrittenOrder lists a folder in the order of its URL list or its braces, and
// otherwise in name order.
func inWrittenOrder(ctx context.Context, dir tree.Dir) iter.Seq2[tree.Entry, error] {
	stored, _ := dir.(storedDir)
	switch contents := stored.contents.(type) {
	case urlList:
		return contents.inListOrder(ctx)
	case *folder:
		return stored.inBraceOrder(ctx, contents.branches != nil)
	}
	return dir.List(ctx)
}

var errStopped = errors.New("the caller wants no more")

// inListOrder yields all the objects of the list, whatever their folders.
func (l urlList) inListOrder(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		err := l.each(ctx, func(url string) error {
			entry := l.show(l.storedAt(url)).entry
			entry.Named = true
			if !yield(entry, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(tree.Entry{}, err)
		}
	}
}

// inBraceOrder yields the folder's entries. byPattern says that a pattern selected them.
func (d storedDir) inBraceOrder(ctx context.Context, byPattern bool) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		names, err := d.namesInBraceOrder(ctx)
		if err != nil {
			yield(tree.Entry{}, err)
			return
		}
		for _, name := range names {
			entry, err := d.Lookup(ctx, name)
			if byPattern && strings.HasPrefix(name, ".") {
				entry.Named = true // a pattern matches a leading dot only if it spells it
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

func (d storedDir) namesInBraceOrder(ctx context.Context) ([]string, error) {
	_, cursor, err := d.open(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	ranks := map[string]int64{}
	for more := cursor.Seek(nil); more; more = cursor.Next() {
		key, value := cursor.Record()
		rank := rankOf(value)
		if rank == unselected {
			continue
		}
		if len(names) == concat.MaxParts {
			return nil, concat.ErrParts
		}
		name := string(key)
		names = append(names, name)
		ranks[name] = rank
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(ranks[a], ranks[b]) })
	return names, cursor.Err()
}
