package views

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"strings"
	"sync"

	"dsfs/internal/base/budget"
	"dsfs/internal/base/filetype"
	"dsfs/internal/base/memo"
	"dsfs/internal/base/order"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
)

// joinView is the @join view.
type joinView struct {
	prefix string
	seed   *uint64
	k, n   int64 // it takes every n-th file from the k-th
	header rows.Header
	mixed  bool   // training and held-out files may be shuffled together
	id     string // the id that the corpus must have, or empty
}

var joinSyntax = syntax{
	form:    "@join or @join=PREFIX, and then ,seed=S or ,files=KofN or ,id=HEX or ,mixed or ,header or ,noheader",
	options: []string{"seed=", "files=", "id=", "mixed", "header", "noheader"},
	parse:   parseJoin,
}

func parseJoin(a arguments) (view, error) {
	header, err := a.header()
	if err != nil {
		return nil, err
	}
	v := joinView{prefix: a.value, n: 1, header: header, mixed: a.has("mixed"), id: strings.ToLower(a.options["id="])}
	if a.has("id=") && !isCorpusID(v.id) {
		return nil, fmt.Errorf("an id is the %d hexadecimal digits of user.dsfs.id", corpusIDLength)
	}
	if a.has("seed=") {
		seed, err := parseSeed(a.options["seed="])
		if err != nil {
			return nil, err
		}
		v.seed = &seed
	}
	if a.has("files=") {
		v.k, v.n, err = parseKofN(a.options["files="])
		if err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (v joinView) over(p parent) (tree.Dir, error) {
	return &joinFolder{parent: p, joinView: v}, nil
}

// choose applies seed and files to a list; docs/formats/orders.md states the order.
func (v joinView) choose(all []int32) (chosen []int32) {
	places := make([]int32, len(all))
	for i := range places {
		places[i] = int32(i)
	}
	if v.seed != nil {
		order.New(*v.seed, 2).Shuffle(places)
	}
	for i := v.k; i < int64(len(all)); i = concat.Add(i, v.n) {
		chosen = append(chosen, all[places[i]])
	}
	return chosen
}

// joinCache keeps the files of recent @join folders by their paths, so that
// looking one up again neither lists nor pins its files again.
type joinCache = memo.Memo[*joinedFiles]

// newJoinCache makes the cache when it is first needed, which for most stacks is never.
func newJoinCache(w engine.Workspace) func() *joinCache {
	return sync.OnceValue(func() *joinCache { return memo.New(budget.Joins.Of(w.Memory()), (*joinedFiles).weight) })
}

// joinFolder is the folder that @join shows. It lists all.SUFFIX for each format.
// The files of the splits are found but not listed, so that a walk of the folder
// meets each row once.
//
// It holds nothing itself, since the kernel keeps a folder long after its epoch.
type joinFolder struct {
	parent
	joinView
	cache *joinCache
	path  string
	above *datafiles.Ancestor
	// viewsBefore is the part of a corpus's id that stands for the views before the join.
	viewsBefore string
}

func (d *joinFolder) files(ctx context.Context) (*joinedFiles, error) {
	return d.cache.Get(ctx, tree.Wait, d.path, d.gather)
}

func (d *joinFolder) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	suffix := path.Ext(name)
	stem := strings.TrimSuffix(name, suffix)
	if _, ok := joinedStems[stem]; !ok {
		return tree.Entry{}, fs.ErrNotExist
	}
	files, err := d.files(ctx)
	if errors.Is(err, errNoFiles) {
		return tree.Entry{}, &badName{name, err}
	}
	if err != nil {
		return tree.Entry{}, err
	}
	entry, err := files.entry(stem, filetype.Lower(suffix))
	if err != nil {
		return tree.Entry{}, &badName{name, err}
	}
	entry.Name = name
	return entry, nil
}

func (d *joinFolder) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		files, err := d.files(ctx)
		if err != nil {
			yield(tree.Entry{}, err)
			return
		}
		for _, suffix := range files.listedSuffixes() {
			if !yield(files.entry("all", suffix)) {
				return
			}
		}
	}
}
