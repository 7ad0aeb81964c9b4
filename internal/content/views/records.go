package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/records"
)

// maxRenamed is the most entries that a folder under a record view can list,
// since they are sorted again in memory.
const maxRenamed = 1_000_000

// recordView is @jsonl, @csv, @field or @where.
type recordView struct{ records.View }

func (v recordView) over(p parent) (tree.Dir, error) { return recordFolder{p, v.View}, nil }

// recordFolder shows its parent's folders and record files. Where several want
// one name, it goes to a folder, else to the file that has it already, else to
// the first in byte order, lower-case suffixes first. Each of the others gets a
// tilde and the suffix that it lost: "a.jsonl~parquet".
type recordFolder struct {
	parent
	view records.View
}

// claimants gives the parent's names that could own shown, best first, but for
// those whose suffix is not in lower case.
func (d recordFolder) claimants(shown string) []string {
	others := slices.DeleteFunc(d.view.Parents(shown), func(name string) bool { return name == shown })
	return append([]string{shown}, others...)
}

// owner finds the entry that has the name shown, if claimants has it.
func (d recordFolder) owner(ctx context.Context, shown string) (tree.Entry, error) {
	for _, name := range d.claimants(shown) {
		entry, err := d.dir.Lookup(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return tree.Entry{}, err
		}
		entry.Name = name
		if wanted, ok := d.wantedName(entry); ok && wanted == shown {
			return entry, nil
		}
	}
	return tree.Entry{}, fs.ErrNotExist
}

func (d recordFolder) wantedName(entry tree.Entry) (string, bool) {
	if entry.Open == nil {
		return entry.Name, entry.Dir != nil
	}
	return d.view.Name(entry.Name)
}

func (d recordFolder) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	entry, err := d.owner(ctx, name)
	if err == nil {
		return d.show(entry, name), nil
	}
	wanted := name
	if tilde := strings.LastIndexByte(name, '~'); tilde > strings.LastIndexByte(name, '.') {
		wanted = name[:tilde]
	}
	if !errors.Is(err, fs.ErrNotExist) || len(d.view.Parents(wanted)) == 0 {
		return tree.Entry{}, err
	}
	// Only a listing shows the other spellings of a suffix.
	for entry, err := range d.List(ctx) {
		if err != nil || entry.Name == name {
			return entry, err
		}
	}
	return tree.Entry{}, fs.ErrNotExist
}

// renamed is an entry of the parent, by name only to save memory.
type renamed struct {
	from, shown string
	rank        int
	dir, shard  bool
	stream      bool
	named       bool
	renamedFrom string
	corpus      *tree.Corpus
}

func (d recordFolder) names(ctx context.Context) ([]renamed, error) {
	var all []renamed
	for entry, err := range d.dir.List(ctx) {
		if err != nil {
			return nil, err
		}
		shown, ok := d.wantedName(entry)
		if !ok {
			continue
		}
		if len(all) == maxRenamed {
			return nil, fmt.Errorf("%w: a record view lists at most %d entries of one folder", fault.ErrLimit, maxRenamed)
		}
		r := renamed{from: entry.Name, shown: shown, rank: 2, dir: entry.Dir != nil, shard: entry.Shard, stream: entry.Stream}
		r.named = entry.Named
		r.renamedFrom = entry.RenamedFrom
		r.corpus = entry.Corpus
		if suffix := path.Ext(r.from); r.from == shown {
			r.rank = 0
		} else if suffix == strings.ToLower(suffix) {
			r.rank = 1
		}
		all = append(all, r)
	}
	// A tilde can make a name that a folder has, so this repeats until all differ.
	for clash := true; clash; {
		slices.SortStableFunc(all, func(a, b renamed) int {
			if order := strings.Compare(a.shown, b.shown); order != 0 {
				return order
			}
			return a.rank - b.rank
		})
		clash = false
		for i := len(all) - 1; i > 0; i-- {
			if all[i].shown == all[i-1].shown {
				all[i].shown, clash = all[i].shown+"~"+path.Ext(all[i].from)[1:], true
			}
		}
	}
	return all, nil
}

func (d recordFolder) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		all, err := d.names(ctx)
		if err != nil {
			yield(tree.Entry{}, err)
		}
		for _, r := range all {
			entry := tree.Entry{Name: r.from, Open: byName(d.dir, r.from), Shard: r.shard, Stream: r.stream, Named: r.named, RenamedFrom: r.renamedFrom, Corpus: r.corpus}
			if r.dir {
				entry, err = d.dir.Lookup(ctx, r.from)
			}
			if !yield(d.show(entry, r.shown), err) || err != nil {
				return
			}
		}
	}
}

// show gives the view of one of the parent's entries.
func (d recordFolder) show(entry tree.Entry, shown string) tree.Entry {
	from := entry
	if entry.Name = shown; entry.Dir != nil {
		d.dir = entry.Dir
		entry.Dir = d
		return entry
	}
	entry.RenamedFrom = cmp.Or(from.RenamedFrom, from.Name)
	entry.Open = func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		f, err := from.Open(ctx, effort)
		if err != nil {
			return nil, err
		}
		return d.view.Open(ctx, effort, d.workspace, from.Name, f)
	}
	return entry
}
