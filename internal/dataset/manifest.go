package dataset

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/pattern"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/dataset/catalog"
	"dsfs/internal/dataset/manifest"
)

// manifestAt gives the tree of a manifest. A local one is read now, so that its
// mistakes stop the command; a remote one when it is first needed.
func (s *scope) manifestAt(url string) (tree.Dir, error) {
	if !manifest.IsLocal(url) {
		return newLazyDir(func(ctx context.Context) (tree.Dir, error) {
			raw, err := s.pin(ctx, tree.Wait, url, nil)
			if err != nil {
				return nil, err
			}
			return s.load(s.key(url), tree.NewReader(ctx, raw, 0, tree.End), manifest.PlaceOf(url))
		}), nil
	}
	file, err := os.Open(url)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return s.load(url, file, manifest.PlaceOf(url))
}

func (s *scope) loadBuiltin(name string) (*union, error) {
	text, err := catalog.Manifest(name)
	if err != nil {
		return nil, err
	}
	return s.load(name, bytes.NewReader(text), manifest.Place{Remote: true})
}

func (s *scope) load(name string, text io.Reader, place manifest.Place) (*union, error) {
	m, err := manifest.Parse(name, text, place)
	if err != nil {
		return nil, err
	}
	s = &scope{site: s.site, engine: s.engine, place: m.Place, hint: m.Hint}
	if !place.Remote {
		s.workDir = place.Folder
	}
	if m.IndexStore != "" {
		s.engine = s.engine.WithIndexStore(m.IndexStore)
	}
	root := &union{}
	for i := range m.Entries {
		entry := &m.Entries[i]
		by := fmt.Sprintf("%s:%d", printable.String(name), entry.Line)
		var fixed []string
		for len(fixed) < len(entry.Path) && entry.Path[len(fixed)].Fixed() {
			fixed = append(fixed, entry.Path[len(fixed)].Name(0))
		}
		// For a template this is only a trial, to find mistakes early.
		made, err := s.entry(entry.Source, entry.Path.Example())
		if err == nil && len(entry.Path) == 0 && made.Dir == nil {
			err = errors.New("only a folder can be at the top; give this file a name")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", by, err)
		}
		c := claim{entry: made, by: by, unlisted: entry.Unlisted}
		if len(fixed) < len(entry.Path) {
			c = claim{entry: tree.Entry{Dir: s.templateDir(entry, by, len(fixed), nil)}, by: by}
		}
		if err := root.add(fixed, c); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// templateDir is the folder of the names that one level of a path spells.
func (s *scope) templateDir(entry *manifest.Entry, by string, depth int, outer pattern.Variables) tree.Dir {
	level, last := &entry.Path[depth], depth == len(entry.Path)-1
	spell := func(ctx context.Context) (*sheet, error) {
		return s.newSheet(ctx, func(add adder) error {
			for i := range level.Len() {
				name := level.Name(i)
				if !naming.Showable(name) {
					return fmt.Errorf("%s: the path spells %.40q, which cannot be a name", by, name)
				}
				if err := add([]byte(name), binary.BigEndian.AppendUint32(nil, uint32(i))); err != nil {
					return err
				}
			}
			return nil
		}, func(name, _, _ []byte) error { return fmt.Errorf("%s: the path spells %q twice", by, name) })
	}
	return sheetDir{
		unlisted: last && entry.Unlisted,
		// The names do not depend on outer variables, so sibling folders share them.
		sheet: func(ctx context.Context) (*sheet, error) {
			return s.sheets.get(ctx, tree.Wait, fmt.Sprintf("level %p", level), spell)
		},
		entry: func(_ *sheet, value []byte) (tree.Entry, error) {
			variables := level.Bind(int(binary.BigEndian.Uint32(value)), outer)
			if !last {
				return tree.Entry{Dir: s.templateDir(entry, by, depth+1, variables)}, nil
			}
			made, err := s.entry(entry.Source, variables)
			if err != nil {
				return made, fmt.Errorf("%s: %w", by, err)
			}
			return made, nil
		},
	}
}
