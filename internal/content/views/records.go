package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/content/records"
)

// maxRenamed is the most entries that a folder under a record view can list,
// since they are sorted again in memory.
const maxRenamed = 1_000_000

// recordView is one of the views of package records.
type recordView struct{ records.View }

func (v recordView) over(p parent) (tree.Dir, error) {
	if !p.records && !v.TakesAnyText() {
		p.dir = datafiles.WithSuffixes(p.dir)
	}
	return &recordFolder{parent: p, view: v.View}, nil
}

var tableSyntax = syntax{
	form:    "@table, and then ,header or ,noheader or ,sep=X or ,quote=none or ,quote=backslash or ,encoding=LABEL or ,skip=N",
	options: records.TableOptionNames,
	parse: func(a arguments) (view, error) {
		if a.value != "" {
			return nil, errors.New("its options follow a comma")
		}
		v, err := records.ParseTable(a.options)
		return recordView{v}, err
	},
}

// recordFolder shows its parent's folders and record files. Where several want
// one name, it goes to a folder, else to the file that has it already, else to
// the first of the view's Parents, else to the first in byte order. Each of the
// others gets the view's OtherName, such as "a.jsonl~parquet".
type recordFolder struct {
	parent
	view records.View
	// fields come from the names of the folders between the view and here.
	fields []records.FolderField
	// unusual has the parent's names, by the names that they are shown under, that
	// Lookup could not guess at the last listing. It saves a listing for each.
	unusual atomic.Pointer[map[string]string]
}

// claimants gives the parent's usual names that could own shown, best first.
func (d *recordFolder) claimants(shown string) []string {
	others := slices.DeleteFunc(d.view.Parents(shown), func(name string) bool { return name == shown })
	return append([]string{shown}, others...)
}

// wantedName gives the name that an entry of the parent asks for, or false if it is hidden.
func (d *recordFolder) wantedName(entry tree.Entry) (string, bool) {
	if entry.Dir != nil {
		return entry.Name, !d.view.Excludes(records.WithFolder(d.fields, entry.Name))
	}
	if entry.Open == nil {
		return "", false
	}
	return d.view.Name(entry.Name)
}

func (d *recordFolder) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	from, err := d.lookupInParent(ctx, name)
	if err != nil {
		return tree.Entry{}, err
	}
	return d.show(from, name), nil
}

// lookupInParent finds the parent's entry that is shown under a name.
func (d *recordFolder) lookupInParent(ctx context.Context, name string) (tree.Entry, error) {
	for _, from := range d.claimants(name) {
		entry, err := d.dir.Lookup(ctx, from)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return tree.Entry{}, err
		}
		entry.Name = from
		if wanted, ok := d.wantedName(entry); ok && wanted == name {
			return entry, nil
		}
	}
	return d.lookupUnusual(ctx, name)
}

// lookupUnusual finds a file that lost a clash, or one whose suffix Parents does not give.
func (d *recordFolder) lookupUnusual(ctx context.Context, name string) (tree.Entry, error) {
	wanted := name
	if tilde := strings.LastIndexByte(name, '~'); tilde > strings.LastIndexByte(name, '.') {
		wanted = name[:tilde]
	}
	if len(d.view.Parents(wanted)) == 0 {
		return tree.Entry{}, fs.ErrNotExist
	}
	entry, err := d.lookupListed(ctx, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return entry, err
	}
	if _, err := d.names(ctx); err != nil {
		return tree.Entry{}, err
	}
	return d.lookupListed(ctx, name)
}

func (d *recordFolder) lookupListed(ctx context.Context, name string) (tree.Entry, error) {
	unusual := d.unusual.Load()
	if unusual == nil || (*unusual)[name] == "" {
		return tree.Entry{}, fs.ErrNotExist
	}
	from := (*unusual)[name]
	entry, err := d.dir.Lookup(ctx, from)
	if err != nil {
		return tree.Entry{}, err
	}
	entry.Name = from
	return entry, nil
}

// renamed is an entry of the parent, by name only to save memory.
type renamed struct {
	from, shown string
	renamedFrom string
	corpus      *tree.Corpus
	// rank orders the claims to one name, the best first.
	rank                      int
	dir, shard, stream, named bool
}

// unusualRank is the rank of a name that is not among the claimants.
const unusualRank = 1 << 10

func (d *recordFolder) rename(entry tree.Entry, shown string) renamed {
	r := renamed{
		from: entry.Name, shown: shown, renamedFrom: entry.RenamedFrom, corpus: entry.Corpus,
		dir: entry.Dir != nil, shard: entry.Shard, stream: entry.Stream, named: entry.Named,
	}
	if r.from != shown {
		r.rank = slices.Index(d.claimants(shown), r.from)
	}
	if r.rank < 0 {
		r.rank = unusualRank
	}
	return r
}

// names lists the parent, in the order of the shown names.
func (d *recordFolder) names(ctx context.Context) ([]renamed, error) {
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
		all = append(all, d.rename(entry, shown))
	}
	d.settleClashes(all)
	unusual := map[string]string{}
	for _, r := range all {
		if r.rank >= unusualRank {
			unusual[r.shown] = r.from
		}
	}
	d.unusual.Store(&unusual)
	return all, nil
}

// settleClashes sorts entries, and gives another name to each that loses one. That
// name may be taken too, so it repeats until all differ.
func (d *recordFolder) settleClashes(all []renamed) {
	for clash := true; clash; {
		slices.SortStableFunc(all, func(a, b renamed) int {
			return cmp.Or(strings.Compare(a.shown, b.shown), a.rank-b.rank)
		})
		clash = false
		for i := len(all) - 1; i > 0; i-- {
			if all[i].shown == all[i-1].shown {
				all[i].shown = d.view.OtherName(all[i].from, all[i].shown)
				all[i].rank += unusualRank
				clash = true
			}
		}
	}
}

func (d *recordFolder) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		all, err := d.names(ctx)
		if err != nil {
			yield(tree.Entry{}, err)
		}
		for _, r := range all {
			entry := tree.Entry{
				Open: byName(d.dir, r.from), RenamedFrom: r.renamedFrom, Corpus: r.corpus,
				Shard: r.shard, Stream: r.stream, Named: r.named,
			}
			if r.dir {
				entry, err = d.dir.Lookup(ctx, r.from)
			}
			entry.Name = r.from
			if !yield(d.show(entry, r.shown), err) || err != nil {
				return
			}
		}
	}
}

// show gives the view of one of the parent's entries.
func (d *recordFolder) show(from tree.Entry, shown string) tree.Entry {
	entry := from
	entry.Name = shown
	if from.Dir != nil {
		below := &recordFolder{parent: d.parent, view: d.view, fields: records.WithFolder(d.fields, from.Name)}
		below.dir = from.Dir
		entry.Dir = below
		return entry
	}
	entry.RenamedFrom = cmp.Or(from.RenamedFrom, from.Name)
	entry.Open = func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		f, err := from.Open(ctx, effort)
		if err != nil {
			return nil, err
		}
		in := records.Input{Name: from.Name, File: f, Folders: d.fields, Reshaped: d.reshaped}
		if from.Corpus != nil {
			in.FromFolders = from.Corpus.HasFolderKey
		}
		return d.view.Open(d.workspace, in)
	}
	return entry
}
