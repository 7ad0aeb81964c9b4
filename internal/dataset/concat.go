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
	// mixed is the reason not to train on it, or nil.
	mixed error
}

func (c concatenation) weight() int64 { return entryCost * int64(c.parts) }

func (s *scope) concat(source manifest.Concat, variables pattern.Variables) (tree.Entry, error) {
	var entries []tree.Entry
	for _, part := range source.Parts {
		entry, err := s.entry(part, variables)
		if err != nil {
			return tree.Entry{}, err
		}
		if entry.Archive {
			return tree.Entry{}, errArchive(entry)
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
		return concatenation{rows.Join(s.engine, g.files, source.Options), len(g.files), g.mixed}, nil
	}
	needsListing := slices.ContainsFunc(entries, func(entry tree.Entry) bool { return entry.Dir != nil || entry.Corpus != nil })
	key := fmt.Sprintf("%p %q", source.Parts, variables)
	gathered := func(ctx context.Context, effort tree.Effort) (concatenation, error) {
		if !needsListing {
			effort = tree.Wait // it takes no request
		}
		return s.concats.Get(ctx, effort, key, gather)
	}
	entry := tree.Entry{Open: func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		joined, err := gathered(ctx, effort)
		if err != nil {
			return nil, err
		}
		return joined.open(ctx, effort)
	}}
	if needsListing {
		entry.Corpus = &tree.Corpus{
			ID: func(context.Context, tree.Effort) (string, error) { return "", nil },
			RefuseMixed: func(ctx context.Context, effort tree.Effort) error {
				joined, err := gathered(ctx, effort)
				return cmp.Or(err, joined.mixed)
			},
		}
	}
	return entry, nil
}

// gathering collects the files of a concatenation.
type gathering struct {
	files []tree.Entry
	mixed error
}

// add appends a file, or the data files beneath a folder. Whoever names two splits as
// parts of their own has asked to mix them, but one folder may hold both unnoticed.
func (g *gathering) add(ctx context.Context, entry tree.Entry) error {
	if entry.Dir == nil {
		return g.addFile(ctx, entry)
	}
	walk := datafiles.Walk{
		List:  inWrittenOrder,
		Enter: func(_ string, folder tree.Entry) bool { return !folder.Archive },
	}
	hasTraining := false
	heldOut := ""
	for found := range walk.Beneath(ctx, entry.Dir) {
		if found.Err != nil {
			return found.Failure()
		}
		if found.LeftOut {
			continue
		}
		if err := g.addFile(ctx, found.Entry); err != nil {
			return err
		}
		switch split := datafiles.SplitOf(found.Path); {
		case split == datafiles.Train:
			hasTraining = true
		case split.HeldOut():
			heldOut = cmp.Or(heldOut, found.Path)
		}
	}
	if hasTraining && heldOut != "" {
		g.mixed = &datafiles.MixedError{
			HeldOut: heldOut,
			Advice:  "give `concat` a pattern for the training files or, to mix them, a list with a pattern for each split",
		}
	}
	return nil
}

func (g *gathering) addFile(ctx context.Context, entry tree.Entry) error {
	switch {
	case entry.Archive:
		return errArchive(entry)
	case entry.Link != "":
		return nil
	case len(g.files) == concat.MaxParts:
		return concat.ErrParts
	}
	g.files = append(g.files, entry)
	if entry.Corpus == nil || entry.Corpus.RefuseMixed == nil {
		return nil
	}
	// The part is itself made of a folder.
	err := entry.Corpus.RefuseMixed(ctx, tree.Wait)
	if _, mixed := errors.AsType[*datafiles.MixedError](err); !mixed {
		return err
	}
	g.mixed = err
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
