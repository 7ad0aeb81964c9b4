package dataset

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"dsfs/internal/base/pattern"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/dataset/manifest"
	"dsfs/internal/store"
)

// located gives the item for a location, which text spells. Only a single
// object has a Name.
func (s *scope) located(location manifest.Location, text string) item {
	if location.Branches == nil && !strings.HasSuffix(location.URL, "/") {
		if !s.inventory.isLocalFolder(location.URL) {
			return s.show(s.storedAt(location.URL + location.Query))
		}
		location.URL += "/"
	}
	return item{entry: tree.Entry{Dir: s.storedDir(&folder{
		scope: s, address: location.URL + location.Query, branches: location.Branches, pattern: text, top: true,
	})}}
}

// folder is the contents of a stored folder: all, or those that a pattern selects.
type folder struct {
	*scope
	address string
	// branches is what is left of the pattern at this depth. Nil selects everything.
	branches [][]pattern.Segment
	pattern  string
	// top says that the user named this folder, so that finding nothing is a mistake.
	top bool
	// globbed says that a glob led here, so that only what exists is selected.
	globbed bool
}

func (f *folder) id() string {
	id := "folder " + f.address
	if f.branches != nil {
		id += "\x00" + f.pattern + "\x00" + f.place.Folder
	}
	return id + "\x00" + f.inventory.state(f.address)
}

func (f *folder) url(c child) string {
	if c.written == "" {
		return store.Join(f.address, c.stored)
	}
	address, query := store.CutQuery(f.address)
	return address + c.written + query
}

// active gives the branches whose first segment applies here. Since `**` may
// stand for no folder at all, what follows it applies too. listing says whether
// the store must be asked what the folder holds.
func (f *folder) active() (branches [][]pattern.Segment, listing bool) {
	listing = f.globbed || f.branches == nil
	seen := map[*pattern.Segment]bool{}
	for _, branch := range f.branches {
		for ; !seen[&branch[0]]; branch = branch[1:] {
			seen[&branch[0]] = true
			branches = append(branches, branch)
			listing = listing || branch[0].HasGlob()
			if !branch[0].Deep {
				break
			}
		}
	}
	return branches, listing
}

func (f *folder) subfolder(c child) contents {
	branches, listing := f.active()
	name := strings.TrimSuffix(cmp.Or(c.written, c.stored), "/")
	sub := &folder{scope: f.scope, address: f.url(c), pattern: f.pattern, globbed: listing}
	for _, branch := range branches {
		switch {
		case !branch[0].Match(name):
		case len(branch) == 1:
			sub.branches = nil
			return sub
		case branch[0].Deep:
			sub.branches = append(sub.branches, branch)
		default:
			sub.branches = append(sub.branches, branch[1:])
		}
	}
	return sub
}

func (f *folder) children(ctx context.Context, add func(child) error) error {
	branches, listing := f.active()
	spelled, err := f.addSpelled(branches, add)
	if err != nil || !listing {
		return err
	}
	listed, err := f.addListed(ctx, branches, add)
	if err != nil || spelled+listed > 0 || !f.top {
		return err
	}
	key := f.key(f.address)
	if f.branches != nil {
		return store.Explain(fs.ErrNotExist, "%s: nothing here matches the pattern", key)
	}
	if !manifest.IsLocal(key) {
		return store.Explain(fs.ErrNotExist, "%s: there is no such object, and none with this prefix", strings.TrimSuffix(key, "/"))
	}
	return nil
}

// addSpelled adds the children that braces name, with no request, and counts them.
func (f *folder) addSpelled(branches [][]pattern.Segment, add func(child) error) (count int64, err error) {
	for _, branch := range branches {
		// Beneath a glob, or after `**`, braces only select among what is listed.
		given := slices.ContainsFunc(f.branches, func(b []pattern.Segment) bool { return &b[0] == &branch[0] })
		if f.globbed || !given || branch[0].HasGlob() {
			continue
		}
		for name := range branch[0].Names() {
			c, err := f.spelled(name, namesFolders(branch))
			if err != nil {
				return count, err
			}
			count++
			c.rank = count
			if err := add(c); err != nil {
				return count, err
			}
		}
	}
	return count, nil
}

// namesFolders reports whether the first segment of a branch matches only folders.
func namesFolders(branch []pattern.Segment) bool { return len(branch) > 1 || branch[0].Folders }

// addListed adds the children that the store lists, and counts those that the branches select.
func (f *folder) addListed(ctx context.Context, branches [][]pattern.Segment, add func(child) error) (count int64, err error) {
	skipped, err := f.mountPoint.within(f.key(f.address))
	if err != nil {
		return 0, err
	}
	for entry, err := range f.inventory.list(ctx, f.address) {
		if err != nil {
			return count, err
		}
		c := listedChild(entry)
		switch {
		case skipped[entry.Name]:
			continue
		case f.branches == nil || selects(branches, entry):
			count++
		case entry.Folder && datafiles.MayHoldLog(entry.Name):
			c.rank = unselected // so that "table/*.parquet" is still known for a table
		default:
			continue
		}
		if err := add(c); err != nil {
			return count, err
		}
	}
	return count, nil
}

func listedChild(entry store.Entry) child {
	switch {
	case entry.Folder:
		return child{stored: entry.Name + "/"}
	case entry.Object.Size == store.UnknownSize:
		return child{stored: entry.Name} // an index page or a lock gives only the name
	}
	return child{stored: entry.Name, listed: &entry.Object}
}

func selects(branches [][]pattern.Segment, entry store.Entry) bool {
	return slices.ContainsFunc(branches, func(branch []pattern.Segment) bool {
		rightKind := entry.Folder || !namesFolders(branch)
		return rightKind && branch[0].Match(entry.Name)
	})
}

// spelled gives the child that braces name.
func (f *folder) spelled(name string, isFolder bool) (child, error) {
	c := child{stored: name}
	if store.IsWeb(f.address) {
		c.stored = unescapeName(name)
		c.written = name
	}
	if c.stored == "" || c.stored == "." || c.stored == ".." || strings.Contains(store.Unescape(name), "../") {
		return c, fmt.Errorf("%s: braces spell %q, which is not a name", f.key(f.address), name)
	}
	if !isFolder && manifest.IsLocal(f.address) {
		isFolder = f.inventory.isLocalFolder(f.url(c))
	}
	if isFolder {
		c.stored += "/"
		if c.written != "" {
			c.written += "/"
		}
	}
	return c, nil
}

// unescapeName decodes one name of an http(s) URL, unless it would become two.
func unescapeName(name string) string {
	if plain := store.Unescape(name); !strings.Contains(plain, "/") {
		return plain
	}
	return name
}
