package dataset

import (
	"context"
	"maps"
	"slices"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
)

// This file gives each kind of folder its tree.RawDir. What a manifest derives
// is not stored anywhere, and so is left out.

// rawOf gives a folder's stored objects.
func rawOf(dir tree.Dir) tree.Dir {
	if stored, ok := dir.(tree.RawDir); ok {
		return stored.Raw()
	}
	return &union{}
}

// Raw implements tree.RawDir.
func (d storedDir) Raw() tree.Dir { return d.scope.newStoredDir(d.contents, true) }

// Raw implements tree.RawDir.
func (d templateDir) Raw() tree.Dir {
	d.raw = true
	return d.withTable()
}

// Raw implements tree.RawDir.
func (l *lazyDir) Raw() tree.Dir {
	return newLazyDir(func(ctx context.Context) (tree.Dir, error) {
		dir, err := l.dir(ctx)
		return rawOf(dir), err
	})
}

// Raw implements tree.RawDir.
func (u *union) Raw() tree.Dir {
	u.rawOnce.Do(func() { u.raw = u.stored() })
	return u.raw
}

func (u *union) stored() *union {
	raw := &union{path: u.path, named: map[string]claim{}}
	raw.rawOnce.Do(func() { raw.raw = raw })
	for _, c := range u.dirs {
		c.entry.Dir = rawOf(c.entry.Dir)
		raw.dirs = append(raw.dirs, c)
	}
	wanted := map[string]int{}
	for name, c := range u.named {
		if c.raw != nil {
			name = c.raw.Name
		}
		if c.raw != nil || c.mergeable() {
			wanted[name]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(u.named)) {
		switch c := u.named[name]; {
		case c.raw != nil:
			c.entry = *c.raw
			c.entry.Named = true
			c.entry.Name = rawName(name, c.raw.Name, wanted[c.raw.Name] > 1)
			raw.named[c.entry.Name] = c
		case c.mergeable():
			c.entry.Dir = rawOf(c.entry.Dir)
			raw.named[name] = c
		}
	}
	return raw
}

// rawName names the stored object that a manifest shows as shown. Objects from
// different places may have one stored name, and are then told apart by the shown ones.
func rawName(shown, stored string, shared bool) string {
	if shared {
		stored = shown + "~" + stored
	}
	if !naming.Showable(stored) {
		return shown
	}
	return stored
}
