package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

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
		var shown string
		if last := len(entry.Path) - 1; last >= 0 {
			shown = entry.Path[last].Name(0)
		}
		// For a template this is only a trial, to find mistakes early.
		made, err := s.item(entry.Source, shown, entry.Path.Example())
		if err == nil && len(entry.Path) == 0 && made.entry.Dir == nil {
			err = errors.New("only a folder can be at the top; give this file a name")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", by, err)
		}
		c := claim{item: made, by: by, unlisted: entry.Unlisted}
		if len(fixed) < len(entry.Path) {
			c = claim{item: item{entry: tree.Entry{Dir: templateDir{scope: s, source: entry, by: by, depth: len(fixed)}.withTable()}}, by: by}
		}
		if err := root.add(fixed, c); err != nil {
			return nil, err
		}
	}
	return root, nil
}
