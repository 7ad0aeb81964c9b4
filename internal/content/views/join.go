package views

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/order"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/runs"
)

const (
	// maxJoined is the most files beneath one @join, of all suffixes together.
	maxJoined = 4 * runs.MaxParts
	// recentJoins is the most @join folders that a tree keeps while nobody holds
	// them. Older ones go once they have runs.MaxParts files between them.
	recentJoins = 256
)

// joinView is the @join view.
type joinView struct {
	prefix string
	seed   *uint64
	k, n   int64 // it takes every n-th file from the k-th
}

func (v joinView) over(p parent) (tree.Dir, error) {
	return &joinFolder{parent: p, joinView: v}, nil
}

// joinFolder has one file for each suffix. It lists its parent once, so that a
// file that goes missing later is an error and not a shorter corpus.
type joinFolder struct {
	parent
	joinView
	files atomic.Pointer[map[string]tree.Opener]
	size  atomic.Int64 // how many files it keeps the paths of
}

func (d *joinFolder) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	if name != "all"+path.Ext(name) {
		return tree.Entry{}, fs.ErrNotExist
	}
	files, err := d.gather(ctx)
	if errors.Is(err, errNoFiles) {
		return tree.Entry{}, &badName{name, err}
	} else if err != nil {
		return tree.Entry{}, err
	}
	open, ok := files[strings.ToLower(name)]
	if !ok {
		return tree.Entry{}, &badName{name, fmt.Errorf("no file to join has that suffix; there are %.40q", slices.Sorted(maps.Keys(files)))}
	}
	return tree.Entry{Name: name, Open: open}, nil
}

func (d *joinFolder) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		files, err := d.gather(ctx)
		if err != nil {
			yield(tree.Entry{}, err)
		}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if !yield(tree.Entry{Name: name, Open: files[name]}, nil) {
				return
			}
		}
	}
}

var errNoFiles = errors.New("there are no files to join")

func (d *joinFolder) gather(ctx context.Context) (map[string]tree.Opener, error) {
	if files := d.files.Load(); files != nil {
		return *files, nil
	}
	found := gathering{prefix: d.prefix, bySuffix: map[string][]tree.Entry{}}
	if err := found.add(ctx, d.dir, ""); err != nil {
		return nil, err
	}
	if found.count == 0 && d.prefix != "" {
		return nil, fmt.Errorf("%w: no path here starts with %q", errNoFiles, d.prefix)
	} else if found.count == 0 {
		return nil, errNoFiles
	}
	files, size := map[string]tree.Opener{}, 0
	for suffix, all := range found.bySuffix {
		chosen := d.choose(all)
		files["all"+suffix], size = runs.Join(d.workspace, chosen, runs.OptionsFor(suffix), d.records), size+len(chosen)
		if err := fmt.Errorf("%w: files=%dof%d takes none of the %d", errNoFiles, d.k, d.n, len(all)); len(chosen) == 0 {
			files["all"+suffix] = func(context.Context, tree.Effort) (tree.File, error) { return nil, err }
		}
	}
	d.size.Store(int64(size))
	d.files.CompareAndSwap(nil, &files)
	return *d.files.Load(), nil
}

// choose applies seed and files; docs/orders.md states the order.
func (v joinView) choose(all []tree.Entry) (chosen []tree.Entry) {
	places := make([]int32, len(all))
	for i := range places {
		places[i] = int32(i)
	}
	if v.seed != nil {
		order.New(*v.seed, 2).Shuffle(places)
	}
	for i := v.k; i < int64(len(all)); i = runs.Add(i, v.n) {
		chosen = append(chosen, all[places[i]])
	}
	return chosen
}

// gathering collects the files beneath a folder, in the order of a walk.
type gathering struct {
	prefix   string
	bySuffix map[string][]tree.Entry
	count    int
}

func (g *gathering) add(ctx context.Context, dir tree.Dir, at string) error {
	for entry, err := range dir.List(ctx) {
		if err != nil {
			return err
		}
		name := at + entry.Name
		wanted := strings.HasPrefix(name, g.prefix)
		switch {
		case naming.Litter(entry.Name):
		case entry.Dir != nil && (wanted || strings.HasPrefix(g.prefix, name+"/")):
			if err := g.add(ctx, entry.Dir, name+"/"); err != nil {
				return err
			}
		case entry.Open != nil && wanted:
			if g.count++; g.count > maxJoined {
				return fmt.Errorf("%w: @join takes at most %d files; give a prefix, or a folder further down", fault.ErrLimit, maxJoined)
			}
			suffix := strings.ToLower(path.Ext(entry.Name))
			g.bySuffix[suffix] = append(g.bySuffix[suffix], tree.Entry{Name: name, Shard: entry.Shard, Open: byName(dir, name[len(at):])})
		}
	}
	return nil
}

// byName opens a file of a folder. It takes far less memory than the file's entry.
func byName(dir tree.Dir, name string) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		entry, err := dir.Lookup(ctx, name)
		if err != nil {
			return nil, err
		} else if entry.Open == nil {
			return nil, fs.ErrNotExist
		}
		return entry.Open(ctx, effort)
	}
}

// joinCache keeps recent @join folders by their paths, so that looking one up
// again neither lists nor pins its files again.
type joinCache struct {
	recent *lru.Cache[string, *joinFolder]
}

func newJoinCache() *joinCache {
	recent, _ := lru.New[string, *joinFolder](recentJoins)
	return &joinCache{recent}
}

// getOrAdd gives the folder that the path has, or else fresh.
func (c *joinCache) getOrAdd(path string, fresh *joinFolder) *joinFolder {
	if d, ok := c.recent.Get(path); ok {
		return d
	}
	var size int64
	for _, d := range c.recent.Values() {
		size += d.size.Load()
	}
	for size > runs.MaxParts {
		_, oldest, ok := c.recent.RemoveOldest()
		if !ok {
			break
		}
		size -= oldest.size.Load()
	}
	if d, ok, _ := c.recent.PeekOrAdd(path, fresh); ok {
		return d
	}
	return fresh
}
