package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/dataset/manifest"
)

// isManifest goes by the suffix of a URL that has no query.
func isManifest(url string) bool {
	suffix := strings.ToLower(path.Ext(url))
	return suffix == ".yaml" || suffix == ".yml"
}

// manifestAt gives the tree of a manifest.
func (s *scope) manifestAt(url string) (tree.Dir, error) {
	name := url
	if !manifest.IsLocal(url) {
		name = s.key(url)
	}
	return s.dirFromFile(url, func(_ context.Context, text io.Reader) (tree.Dir, error) {
		return s.load(name, text, manifest.PlaceOf(url))
	})
}

// dirFromFile gives the tree that a manifest or a lock describes. A local one is read
// now, so that its mistakes stop the command; a remote one when it is first needed.
func (s *scope) dirFromFile(url string, read func(context.Context, io.Reader) (tree.Dir, error)) (tree.Dir, error) {
	build := func(ctx context.Context) (tree.Dir, error) {
		file, err := s.openFile(ctx, url)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return read(ctx, file)
	}
	if manifest.IsLocal(url) {
		return build(context.Background())
	}
	return newLazyDir(build), nil
}

// openFile opens a manifest or a lock, wherever it is.
func (s *scope) openFile(ctx context.Context, url string) (io.ReadCloser, error) {
	if manifest.IsLocal(url) {
		return os.Open(url)
	}
	raw, err := s.pin(ctx, tree.Wait, url, nil)
	if err != nil {
		return nil, err
	}
	whole := tree.ReaderAt(ctx, raw, tree.Plan{Sure: tree.End})
	return io.NopCloser(io.NewSectionReader(whole, 0, tree.End)), nil
}

func (s *scope) loadBuiltin(name string) (*union, error) {
	text, err := s.inventory.builtin(name)
	if err != nil {
		return nil, err
	}
	return s.load(name, bytes.NewReader(text), manifest.Place{Remote: true})
}

// inside gives the scope of a manifest that lies at place.
func (s *scope) inside(m *manifest.Manifest, place manifest.Place) *scope {
	s = new(*s)
	s.place = m.Place
	s.hint = m.Hint
	s.workDir = ""
	if !place.Remote {
		s.workDir = place.Folder
	}
	if m.IndexStore != "" {
		s.engine = s.engine.WithIndexStore(m.IndexStore)
	}
	return s
}

func (s *scope) load(name string, text io.Reader, place manifest.Place) (*union, error) {
	m, err := manifest.Parse(name, text, place)
	if err != nil {
		return nil, err
	}
	s = s.inside(m, place)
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
