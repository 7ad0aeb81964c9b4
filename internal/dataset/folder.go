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
// stand for no folder at all, what follows it applies too.
func (f *folder) active() (branches [][]pattern.Segment, listing bool) {
	seen := map[*pattern.Segment]bool{}
	for _, branch := range f.branches {
		for ; !seen[&branch[0]]; branch = branch[1:] {
			seen[&branch[0]] = true
			branches, listing = append(branches, branch), listing || branch[0].HasGlob()
			if !branch[0].Deep {
				break
			}
		}
	}
	return branches, listing || f.globbed || f.branches == nil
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
	var count int64
	for _, branch := range branches {
		// Beneath a glob, or after `**`, braces only select among what is listed.
		given := slices.ContainsFunc(f.branches, func(b []pattern.Segment) bool { return &b[0] == &branch[0] })
		if f.globbed || !given || branch[0].HasGlob() {
			continue
		}
		for name := range branch[0].Names() {
			count++
			c, err := f.spelled(name, len(branch) > 1 || branch[0].Folders)
			if c.rank = count; err == nil {
				err = add(c)
			}
			if err != nil {
				return err
			}
		}
	}
	if !listing {
		return nil
	}
	key := f.key(f.address)
	skipped, err := f.mountPoint.within(key)
	if err != nil {
		return err
	}
	for entry, err := range f.inventory.list(ctx, f.address) {
		if err != nil {
			return err
		}
		selected := f.branches == nil || slices.ContainsFunc(branches, func(branch []pattern.Segment) bool {
			return (entry.Folder || len(branch) == 1 && !branch[0].Folders) && branch[0].Match(entry.Name)
		})
		c := child{stored: entry.Name, listed: &entry.Object}
		if entry.Folder {
			c = child{stored: entry.Name + "/"}
		} else if entry.Object.Size == store.UnknownSize {
			c.listed = nil // an index page gives only the name
		}
		switch {
		case skipped[entry.Name]:
			continue
		case selected:
			count++
		case entry.Folder && datafiles.MayHoldLog(entry.Name):
			c.rank = unselected // so that "table/*.parquet" is still known for a table
		default:
			continue
		}
		if err := add(c); err != nil {
			return err
		}
	}
	switch {
	case count > 0 || !f.top:
	case f.branches != nil:
		return store.Explain(fs.ErrNotExist, "%s: nothing here matches the pattern", key)
	case !manifest.IsLocal(key):
		return store.Explain(fs.ErrNotExist, "%s: there is no such object, and none with this prefix", strings.TrimSuffix(key, "/"))
	}
	return nil
}

// spelled gives the child that braces name.
func (f *folder) spelled(name string, isFolder bool) (child, error) {
	c := child{stored: name}
	if store.IsWeb(f.address) {
		c.stored, c.written = unescapeName(name), name
	}
	if c.stored == "" || c.stored == "." || c.stored == ".." || strings.Contains(store.Unescape(name), "../") {
		return c, fmt.Errorf("%s: braces spell %q, which is not a name", f.key(f.address), name)
	}
	if isFolder || manifest.IsLocal(f.address) && f.inventory.isLocalFolder(f.url(c)) {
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
