package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
)

// claim is an entry, and the source that puts it at its path.
type claim struct {
	item
	by       string
	unlisted bool
}

// mergeable reports whether the claim is a folder that others may add to.
func (c claim) mergeable() bool { return c.entry.Dir != nil && !c.entry.Archive }

// union is a folder that any number of sources put entries in. It does not
// change once it is in use.
type union struct {
	path string
	// named holds the names that are known without asking. Each folder among
	// them is a union that this one owns.
	named map[string]claim
	// dirs are folders whose contents appear here.
	dirs []claim

	rawOnce sync.Once
	raw     *union
}

// add puts c at a path below u. At the empty path, c must be a folder.
func (u *union) add(names []string, c claim) error {
	if len(names) == 0 {
		return u.absorb(c)
	}
	name, last := names[0], len(names) == 1
	first, taken := u.named[name]
	if u.named == nil {
		u.named = map[string]claim{}
	}
	switch file := last && !c.mergeable(); {
	case taken && (file || !first.mergeable()):
		return u.conflict(name, first, c)
	case file:
		c.entry.Name = name
		c.entry.Named = true
		u.named[name] = c
		return nil
	case !taken:
		first = claim{item: item{entry: tree.Entry{Name: name, Dir: &union{path: path.Join(u.path, name)}}}, by: c.by, unlisted: true}
	}
	first.unlisted = first.unlisted && last && c.unlisted
	u.named[name] = first
	return first.entry.Dir.(*union).add(names[1:], c)
}

// absorb makes the contents of a folder appear in u.
func (u *union) absorb(c claim) error {
	other, ok := c.entry.Dir.(*union)
	if !ok {
		u.dirs = append(u.dirs, c)
		return nil
	}
	u.dirs = append(u.dirs, other.dirs...)
	for _, name := range slices.Sorted(maps.Keys(other.named)) {
		if err := u.add([]string{name}, other.named[name]); err != nil {
			return err
		}
	}
	return nil
}

func (u *union) conflict(name string, first, second claim) error {
	return fmt.Errorf("%s and %s both claim %s; put one elsewhere, with NAME=SOURCE or another path",
		first.by, second.by, printable.String(path.Join(u.path, name)))
}

// dir is u, or the one folder that it stands for.
func (u *union) dir() tree.Dir {
	if len(u.named) == 0 && len(u.dirs) == 1 {
		return u.dirs[0].entry.Dir
	}
	return u
}

// settle gives the entry for a name that has one or more claims.
func (u *union) settle(claims []claim) (tree.Entry, error) {
	entry := claims[0].entry
	if len(claims) > 1 {
		if i := slices.IndexFunc(claims, func(c claim) bool { return !c.mergeable() }); i >= 0 {
			return tree.Entry{}, u.conflict(entry.Name, claims[0], claims[max(i, 1)])
		}
		entry.Dir = &union{path: path.Join(u.path, entry.Name), dirs: claims}
	}
	if inner, ok := entry.Dir.(*union); ok {
		entry.Dir = inner.dir()
	}
	return entry, nil
}

// Lookup implements tree.Dir.
func (u *union) Lookup(ctx context.Context, name string) (tree.Entry, error) {
	var claims []claim
	if c, ok := u.named[name]; ok {
		claims = append(claims, c)
	}
	missing := fs.ErrNotExist
	for _, dir := range u.dirs {
		switch entry, err := dir.entry.Dir.Lookup(ctx, name); {
		case err == nil:
			claims = append(claims, claim{item: item{entry: entry}, by: dir.by})
		case !errors.Is(err, fs.ErrNotExist):
			return tree.Entry{}, err
		case errors.Unwrap(missing) == nil:
			missing = err // it may say that a whole source is missing
		}
	}
	if len(claims) == 0 {
		return tree.Entry{}, missing
	}
	return u.settle(claims)
}

// head is the next entry of one of the listings being merged.
type head struct {
	claim
	rank int // which listing, to keep messages in the order of the sources
	next func() (tree.Entry, error, bool)
}

// List implements tree.Dir.
func (u *union) List(ctx context.Context) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		if err := u.merge(ctx, yield); err != nil {
			yield(tree.Entry{}, err)
		}
	}
}

// heads has the next entry of each listing that has not ended, in order of their names.
type heads []head

// advance takes the next entry of h's listing, if there is one.
func (all *heads) advance(h head) error {
	entry, err, more := h.next()
	if !more || err != nil {
		return err
	}
	h.entry = entry
	i, _ := slices.BinarySearchFunc(*all, h, func(a, b head) int {
		return cmp.Or(strings.Compare(a.entry.Name, b.entry.Name), a.rank-b.rank)
	})
	*all = slices.Insert(*all, i, h)
	return nil
}

// take gives the claims of the listings whose next entry has this name, and advances them.
func (all *heads) take(name string) ([]claim, error) {
	var claims []claim
	for len(*all) > 0 && (*all)[0].entry.Name == name {
		h := (*all)[0]
		*all = (*all)[1:]
		claims = append(claims, claim{item: item{entry: h.entry}, by: h.by})
		if err := all.advance(h); err != nil {
			return nil, err
		}
	}
	return claims, nil
}

// startBefore reports whether a listing's next entry comes before all of the sorted names.
func (all *heads) startBefore(names []string) bool {
	if len(*all) == 0 {
		return false
	}
	return len(names) == 0 || (*all)[0].entry.Name < names[0]
}

// merge yields the named entries and those of the folders' listings, in name order.
func (u *union) merge(ctx context.Context, yield func(tree.Entry, error) bool) error {
	var listings heads
	for rank, dir := range u.dirs {
		next, stop := iter.Pull2(dir.entry.Dir.List(ctx))
		defer stop()
		if err := listings.advance(head{claim: dir, rank: rank, next: next}); err != nil {
			return err
		}
	}
	names := slices.Sorted(maps.Keys(u.named))
	for len(names) > 0 || len(listings) > 0 {
		var name string
		var claims []claim
		if listings.startBefore(names) {
			name = listings[0].entry.Name
		} else {
			name = names[0]
			names = names[1:]
			claims = append(claims, u.named[name])
		}
		listed, err := listings.take(name)
		if err != nil {
			return err
		}
		claims = append(claims, listed...)
		if len(claims) == 1 && claims[0].unlisted {
			continue
		}
		entry, err := u.settle(claims)
		if err != nil || !yield(entry, nil) {
			return err
		}
	}
	return nil
}
