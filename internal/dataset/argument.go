package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/dataset/catalog"
	"dsfs/internal/dataset/manifest"
	"dsfs/internal/store"
)

// probers is how many stores are asked at once whether a URL is an object.
const probers = 32

// argument is one source on the command line.
type argument struct {
	under []string // the folders that NAME= puts it in
	text  string   // the source itself
	label string   // as typed, without secrets
}

func (s *scope) arguments(sources []string) (tree.Dir, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	s.place = manifest.Place{Folder: strings.TrimSuffix(workDir, "/") + "/"}
	root := &union{}
	unsure := map[string][]string{} // for each NAME, URLs that may be objects or prefixes
	seen := map[[2]string]bool{}
	for _, typed := range sources {
		a, err := splitArgument(typed)
		if err != nil {
			return nil, err
		}
		name := strings.Join(a.under, "/")
		if seen[[2]string{name, a.text}] {
			return nil, fmt.Errorf("%s is given twice, so two sources claim its paths", a.label)
		}
		seen[[2]string{name, a.text}] = true
		made, probe, err := s.argument(a)
		if err != nil {
			return nil, err
		}
		if probe != "" {
			unsure[name] = append(unsure[name], probe)
		} else if err := addSource(root, a.under, made, a.label); err != nil {
			return nil, err
		}
	}
	for name, urls := range unsure {
		dir := newLazyDir(func(ctx context.Context) (tree.Dir, error) { return s.probe(ctx, urls) })
		under := strings.FieldsFunc(name, isSlash)
		if err := root.add(under, claim{item: item{entry: tree.Entry{Dir: dir}}, by: s.key(urls[0])}); err != nil {
			return nil, err
		}
	}
	return root.dir(), nil
}

func isSlash(r rune) bool { return r == '/' }

// addSource puts a source in a folder of root.
func addSource(root *union, folder []string, made item, by string) error {
	return root.add(withName(folder, made.entry), claim{item: made, by: by})
}

// withName gives the path at which entry appears in a folder. An entry with no
// name is a folder whose contents appear there.
func withName(folder []string, entry tree.Entry) []string {
	if entry.Name == "" {
		return folder
	}
	return append(slices.Clip(folder), entry.Name)
}

// splitArgument takes off NAME=. An equals sign is also common in queries and in
// partitioned paths such as data/year=2020, and there it is left alone.
func splitArgument(typed string) (argument, error) {
	a := argument{text: typed, label: printable.String(store.Redact(typed))}
	name, source, named := strings.Cut(typed, "=")
	if named && !exists(typed) && isFolderName(name, source) {
		a.under = strings.FieldsFunc(name, isSlash)
		a.text = source
		if len(a.under) == 0 || slices.ContainsFunc(a.under, func(name string) bool { return !naming.Showable(name) }) {
			return a, fmt.Errorf("%s: what comes before `=` cannot be the name of a folder", a.label)
		}
	}
	if a.text == "" {
		return a, fmt.Errorf("%q: the source is empty", a.label)
	}
	data, err := fromBrowser(a.text)
	if err != nil {
		return a, fmt.Errorf("%s: %w", a.label, err)
	}
	a.text = data
	return a, nil
}

// isFolderName reports whether what comes before an equals sign is a NAME, and
// not the start of the source.
func isFolderName(name, source string) bool {
	if strings.Contains(name, "://") || isPath(name) {
		return false
	}
	if isPath(source) || store.Scheme(source) != "" {
		return true
	}
	continuesLocalFolder := strings.Contains(name, "/") && exists(path.Dir(name))
	return !continuesLocalFolder
}

// isPath reports whether text starts as only a local path does.
func isPath(text string) bool {
	first, _, found := strings.Cut(text, "/")
	return found && slices.Contains([]string{"", ".", "..", "~"}, first)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// argument gives the entry for a source or, where only a request can tell an
// object from a prefix, the URL to probe.
func (s *scope) argument(a argument) (made item, probe string, err error) {
	if load := s.builtins[a.text]; load != nil {
		return item{entry: tree.Entry{Name: a.text, Dir: newLazyDir(func(context.Context) (tree.Dir, error) { return load() })}}, "", nil
	}
	location, err := s.place.Locate(a.text)
	if err == nil {
		err = s.checkLocation(location, a.text)
	}
	if err != nil {
		return made, "", fmt.Errorf("%s: %w", a.label, err)
	}
	url := location.URL + location.Query
	switch {
	case location.Branches != nil, strings.HasSuffix(location.URL, "/"):
	case IsLock(location.URL):
		made.entry.Dir, err = s.lockAt(url)
		return made, "", err
	case isManifest(location.URL):
		made.entry.Dir, err = s.manifestAt(url)
		return made, "", err
	case s.mayBePrefix(location.URL):
		return made, url, nil
	}
	return s.located(location, a.text), "", nil
}

// mayBePrefix reports whether only a request can tell if url is an object or a folder.
func (s *scope) mayBePrefix(url string) bool {
	if key := s.key(url); manifest.IsLocal(key) || store.IsWeb(key) {
		return false
	}
	_, kind := naming.Split(store.Base(url))
	return kind == naming.Plain || naming.Rare(store.Base(url))
}

// checkLocation finds the mistakes that take no request to find.
func (s *scope) checkLocation(location manifest.Location, typed string) error {
	key := s.key(location.URL)
	if err := s.mountPoint.refuse(key); err != nil || !manifest.IsLocal(key) {
		return err
	}
	_, err := os.Stat(key)
	if errors.Is(err, fs.ErrNotExist) && manifest.IsLocal(location.URL) && !isPath(typed) {
		return fmt.Errorf("%w, and it is not a built-in dataset (%s)", fs.ErrNotExist, strings.Join(catalog.Names(), ", "))
	}
	return errors.Unwrap(err)
}

// probe gives the tree of URLs that are objects if they exist, and otherwise prefixes.
func (s *scope) probe(ctx context.Context, urls []string) (tree.Dir, error) {
	items := make([]item, len(urls))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(probers)
	for i, url := range urls {
		group.Go(func() error {
			_, err := s.engine.Object(ctx, tree.PerFile, url, nil) // Wait would fetch data
			if errors.Is(err, fs.ErrNotExist) {
				url, err = url+"/", nil
			}
			items[i] = s.located(manifest.Location{URL: url}, url)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	root := &union{}
	for i, made := range items {
		if err := addSource(root, nil, made, s.key(urls[i])); err != nil {
			return nil, err
		}
	}
	return root.dir(), nil
}
