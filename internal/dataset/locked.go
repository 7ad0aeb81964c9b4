package dataset

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"

	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/dataset/lock"
	"dsfs/internal/dataset/manifest"
	"dsfs/internal/engine"
	"dsfs/internal/store"
)

// catalogPrefix starts the name of a built-in dataset's manifest in a lock.
const catalogPrefix = "catalog:"

// lockAt gives the tree of a lock. That is the tree of its source, built on the
// lock's inventory in place of the stores'.
func (s *scope) lockAt(url string) (tree.Dir, error) {
	return s.dirFromFile(url, func(ctx context.Context, text io.Reader) (tree.Dir, error) {
		locked, err := s.readLock(ctx, url, text)
		if err != nil {
			return nil, err
		}
		lockedScope := s.on(locked)
		lockedScope.place = manifest.Place{Folder: locked.Base, Remote: locked.remote}
		root, err := lockedScope.sourceOf(locked.Header, s.key(url))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", printable.String(s.key(url)), err)
		}
		return root.dir(), nil
	})
}

// sourceOf gives the tree that a lock's header describes. by names the lock.
func (s *scope) sourceOf(header lock.Header, by string) (*union, error) {
	var made item
	switch header.Kind {
	case lock.Manifest:
		place := placeOfManifest(header.Source)
		place.Remote = place.Remote || s.place.Remote
		root, err := s.load(header.Source, strings.NewReader(header.Manifests[header.Source]), place)
		if err != nil {
			return nil, err
		}
		made.entry.Dir = root
	case lock.Pattern:
		location, err := s.place.Locate(header.Source)
		if err != nil {
			return nil, err
		}
		made = s.located(location, header.Source)
	case lock.URL:
		address, query := store.CutQuery(header.Source)
		made = s.located(manifest.Location{URL: address, Query: query}, header.Source)
	}
	root := &union{}
	return root, addSource(root, strings.FieldsFunc(header.Under, isSlash), made, by)
}

// placeOfManifest takes the name that a manifest has in a lock.
func placeOfManifest(name string) manifest.Place {
	if strings.HasPrefix(name, catalogPrefix) {
		return manifest.Place{Remote: true}
	}
	return manifest.PlaceOf(name)
}

// lockedInventory answers from a lock, with no request.
type lockedInventory struct {
	lock.Header
	store store.Store
	// objects has each object by its URL.
	objects *nameTable
	remote  bool
	id      string
}

func (s *scope) readLock(ctx context.Context, url string, text io.Reader) (*lockedInventory, error) {
	locked := &lockedInventory{store: s.engine.Store(), remote: !manifest.IsLocal(url), id: rand.Text()}
	fill := func(add adder) (err error) {
		locked.Header, err = lock.Read(text, func(o lock.Object) error {
			if locked.remote && !store.IsRemote(store.Scheme(o.URL)) {
				return errors.New("a remote lock cannot name local files")
			}
			return add([]byte(o.URL), encodeLocked(o))
		})
		return err
	}
	var err error
	locked.objects, err = s.newNameTable(ctx, fill, func(url, _, _ []byte) error {
		return fmt.Errorf("the lock has %s twice", printable.String(store.ParseURL(string(url)).String()))
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", printable.String(s.key(url)), err)
	}
	return locked, nil
}

// encodeLocked gives an object, without its URL, as a value of a name table.
func encodeLocked(o lock.Object) []byte {
	var record recordWriter
	record.number(o.Size)
	record.text(o.Store)
	record.text(o.Version)
	record.text(o.Revision)
	record.time(o.ModTime)
	return record
}

func decodeLocked(url, value []byte) lock.Object {
	record := recordReader(value)
	return lock.Object{
		URL: string(url), Size: record.number(), Store: record.text(), Version: record.text(), Revision: record.text(), ModTime: record.time(),
	}
}

// storeKind names the kind of store of a URL to which mirrors have been applied.
// Versions of different kinds cannot be compared.
func storeKind(url string) string {
	switch scheme := store.Scheme(url); scheme {
	case "":
		return "file"
	case "https":
		return "http"
	default:
		return scheme
	}
}

func (l *lockedInventory) pin(ctx context.Context, _ tree.Effort, e *engine.Engine, url string, _ *store.Object) (tree.Bytes, error) {
	object, err := l.stat(ctx, url)
	if err != nil {
		return nil, err
	}
	return e.Locked(url, object), nil
}

func (l *lockedInventory) stat(_ context.Context, url string) (store.Object, error) {
	cursor, err := l.objects.cursor()
	if err != nil {
		return store.Object{}, err
	}
	key := []byte(lock.Public(url))
	value, ok := cursor.Get(key)
	if err := cursor.Err(); err != nil {
		return store.Object{}, err
	}
	if !ok {
		return store.Object{}, store.Explain(fs.ErrNotExist, "%s: the lock has no such object", printable.String(l.store.Key(url)))
	}
	return l.located(url, decodeLocked(key, value))
}

// located gives a locked object as its store takes it. url may have the secrets that the lock lacks.
func (l *lockedInventory) located(url string, o lock.Object) (store.Object, error) {
	address, err := store.Locate(l.store, url)
	if err != nil {
		return store.Object{}, err
	}
	if kind := storeKind(address); kind != o.Store {
		return store.Object{}, fmt.Errorf("%s: the lock has a version from a store of the kind %q, but this is %q; use the --mirror that the lock was made with",
			printable.String(l.store.Key(url)), o.Store, kind)
	}
	return store.Object{URL: address, Version: o.Version, Size: o.Size, ModTime: o.ModTime, Revision: o.Revision, Local: manifest.IsLocal(address)}, nil
}

// list gives names alone, since pin finds the versions.
func (l *lockedInventory) list(_ context.Context, url string) iter.Seq2[store.Entry, error] {
	folder, _ := store.CutQuery(lock.Public(store.Join(url, "")))
	return func(yield func(store.Entry, error) bool) {
		err := l.objects.eachChild(folder, func(name string, _ []byte) error {
			name, isFolder := strings.CutSuffix(name, "/")
			if store.IsWeb(folder) {
				name, _, _ = strings.Cut(name, "?")
				name = unescapeName(name)
			}
			if !yield(store.Entry{Name: name, Folder: isFolder, Object: store.Object{Size: store.UnknownSize}}, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(store.Entry{}, err)
		}
	}
}

func (l *lockedInventory) isLocalFolder(url string) bool {
	if !manifest.IsLocal(l.store.Key(url)) {
		return false
	}
	for _, err := range l.list(context.Background(), url) {
		return err == nil
	}
	return false
}

func (l *lockedInventory) state(string) string { return l.id }

func (l *lockedInventory) builtin(name string) ([]byte, error) {
	text, ok := l.Manifests[catalogPrefix+name]
	if !ok {
		return nil, fmt.Errorf("the lock does not have the built-in dataset %s", name)
	}
	return []byte(text), nil
}
