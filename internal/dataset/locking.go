package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"dsfs/internal/base/pattern"
	"dsfs/internal/base/printable"
	"dsfs/internal/content/datafiles"
	"dsfs/internal/dataset/catalog"
	"dsfs/internal/dataset/lock"
	"dsfs/internal/dataset/manifest"
	"dsfs/internal/engine"
	"dsfs/internal/store"
)

// IsLock reports whether a source, as typed, is a lock.
func IsLock(source string) bool {
	address, _ := store.CutQuery(source)
	return strings.EqualFold(path.Ext(address), ".lock")
}

// WriteLock writes a lock of a source as typed. It lists folders and asks for
// versions, but reads no data and runs no command.
func WriteLock(ctx context.Context, e *engine.Engine, source string, options Options, out io.Writer) error {
	if IsLock(source) {
		return errors.New("this is a lock already; to bring it up to date, lock its source again")
	}
	s, typed, err := commandScope(e, source, options)
	if err != nil {
		return err
	}
	l := &locker{header: lock.Header{Manifests: map[string]string{}}, secrets: lock.Secrets{}}
	s.locker = l
	objects, err := s.newNameTable(ctx, func(add adder) error {
		l.versions = newVersionFinder(ctx, e.Store(), add)
		err := l.addArgument(ctx, s, typed)
		return errors.Join(err, l.versions.wait())
	}, sameLocked)
	if err != nil {
		return err
	}
	defer objects.spool.Close()
	if err := l.removeSecrets(s); err != nil {
		return err
	}
	writer := lock.NewWriter(out, l.header)
	err = objects.each(func(url, value []byte) error {
		writer.Add(decodeLocked(url, value))
		return nil
	})
	if err != nil {
		return err
	}
	return writer.Close()
}

// commandScope gives the scope of a command line that has one source.
func commandScope(e *engine.Engine, source string, options Options) (*scope, argument, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return nil, argument{}, err
	}
	s := newScope(e, options)
	s.place = manifest.Place{Folder: store.Join(workDir, "")}
	typed, err := splitArgument(source)
	return s, typed, err
}

func sameLocked(url, first, other []byte) error {
	if bytes.Equal(first, other) {
		return nil
	}
	return fmt.Errorf("%s has two versions: it changed just now, or two URLs differ only in a query or a login, which a lock leaves out", printable.String(string(url)))
}

// locker finds the objects of a source. It makes the source's items as a mount
// would, and the scope tells it of each object and folder that they refer to. So
// it needs to know nothing of how a manifest derives its files.
//
// A nil *locker ignores what it is told.
type locker struct {
	header   lock.Header
	secrets  lock.Secrets
	versions *versionFinder
	// pending is the work that the last item left, such as listing its folders.
	pending []func(context.Context) error
	// optional says that the item is unlisted, so that its objects need not exist.
	optional bool
}

// noteObject adds an object. listed may be nil.
func (l *locker) noteObject(url string, listed *store.Object) {
	if l == nil {
		return
	}
	// After `dsfs lock . > corpus.lock`, the shell has already made that file.
	if listed != nil && listed.Local && listed.Size == 0 && IsLock(url) {
		return
	}
	for _, text := range l.header.Manifests {
		l.secrets.Note(url, text)
	}
	l.versions.find(url, listed, l.optional)
}

// later has work done once the item is made.
func (l *locker) later(work func(context.Context) error) {
	if l != nil {
		l.pending = append(l.pending, work)
	}
}

func (l *locker) finishItem(ctx context.Context) error {
	for len(l.pending) > 0 {
		work := l.pending[0]
		l.pending = l.pending[1:]
		err := work(ctx)
		mayLack := l.optional && errors.Is(err, fs.ErrNotExist)
		if err != nil && !mayLack {
			return err
		}
	}
	return ctx.Err()
}

// addFolder lists a folder, which has the scope note each object.
func (l *locker) addFolder(ctx context.Context, dir storedDir) error {
	switch contents := dir.contents.(type) {
	case urlList:
		l.noteObject(contents.address, nil)
		return contents.each(ctx, func(url string) error {
			l.noteObject(url, nil)
			return nil
		})
	case *folder:
		// The lock would lack the log, and so pass for a plain folder.
		refuse := datafiles.RefuseHiddenTable
		if contents.branches != nil {
			refuse = datafiles.RefuseTable
		}
		if err := refuse(ctx, dir); err != nil {
			return err
		}
	}
	for entry, err := range dir.List(ctx) {
		if subfolder, ok := entry.Dir.(storedDir); ok && err == nil {
			err = l.addFolder(ctx, subfolder)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *locker) addArgument(ctx context.Context, s *scope, typed argument) error {
	l.header.Under = path.Join(typed.under...)
	if s.builtins[typed.text] != nil {
		l.header.Kind = lock.Manifest
		l.header.Source = catalogPrefix + typed.text
		l.header.Under = path.Join(l.header.Under, typed.text)
		return l.addBuiltin(ctx, s, typed.text)
	}
	location, err := s.place.Locate(typed.text)
	if err == nil {
		err = s.checkLocation(location, typed.text)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", typed.label, err)
	}
	switch {
	case location.Branches != nil:
		l.header.Kind = lock.Pattern
		l.header.Source = typed.text
		if store.Scheme(typed.text) == "" && !manifest.IsLocal(typed.text) {
			l.header.Base = s.place.Folder
		}
	case isManifest(location.URL):
		l.header.Kind = lock.Manifest
		l.header.Source = location.URL + location.Query
		return l.addManifestAt(ctx, s, l.header.Source)
	default:
		if s.isPrefix(ctx, location.URL) {
			location.URL += "/"
		}
		l.header.Kind = lock.URL
		l.header.Source = location.URL + location.Query
	}
	s.located(location, typed.text)
	return l.finishItem(ctx)
}

// isPrefix reports whether a URL with no final slash stands for a folder.
func (s *scope) isPrefix(ctx context.Context, url string) bool {
	if strings.HasSuffix(url, "/") {
		return false
	}
	if !s.mayBePrefix(url) {
		return s.inventory.isLocalFolder(url)
	}
	_, err := s.inventory.stat(ctx, url)
	return errors.Is(err, fs.ErrNotExist)
}

func (l *locker) addManifestAt(ctx context.Context, s *scope, url string) error {
	file, err := s.openFile(ctx, url)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, manifest.MaxSize+1))
	if err != nil {
		return err
	}
	return l.addManifest(ctx, s, lock.Public(url), text, manifest.PlaceOf(url), nil)
}

// addBuiltin adds what lies at a path of the catalog, such as "pile/europarl".
func (l *locker) addBuiltin(ctx context.Context, s *scope, at string) error {
	names := strings.FieldsFunc(at, isSlash)
	text, err := catalog.Manifest(names[0])
	if err != nil {
		return err
	}
	return l.addManifest(ctx, s, catalogPrefix+names[0], text, manifest.Place{Remote: true}, names[1:])
}

// addManifest adds the entries of a manifest that lie at or beneath a path in it.
func (l *locker) addManifest(ctx context.Context, s *scope, name string, text []byte, place manifest.Place, at []string) error {
	m, err := manifest.Parse(name, bytes.NewReader(text), place)
	if err != nil {
		return err
	}
	l.header.Manifests[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
	l.secrets.Note(m.IndexStore, string(text))
	s = s.inside(m, place)
	optionalBefore := l.optional
	defer func() { l.optional = optionalBefore }()
	for _, entry := range m.Entries {
		l.optional = optionalBefore || entry.Unlisted
		err := eachPath(entry.Path, at, "", nil, func(shown string, variables pattern.Variables) error {
			if _, err := s.item(entry.Source, shown, variables); err != nil {
				return err
			}
			return l.finishItem(ctx)
		})
		if err != nil {
			return fmt.Errorf("%s:%d: %w", printable.String(name), entry.Line, err)
		}
	}
	return nil
}

// eachPath spells out the paths of a template that start with the names at. visit
// gets the last name of each.
func eachPath(template pattern.Template, at []string, last string, outer pattern.Variables, visit func(string, pattern.Variables) error) error {
	if len(template) == 0 {
		return visit(last, outer)
	}
	level := template[0]
	for i := range level.Len() {
		name := level.Name(i)
		if len(at) > 0 && name != at[0] {
			continue
		}
		if err := eachPath(template[1:], at[min(1, len(at)):], name, level.Bind(i, outer), visit); err != nil {
			return err
		}
	}
	return nil
}

func (l *locker) removeSecrets(s *scope) error {
	typed := l.header.Source
	l.header.Source = lock.Public(typed)
	for name, text := range l.header.Manifests {
		public, err := l.secrets.Remove(text)
		if err != nil {
			return fmt.Errorf("%s: %w", printable.String(name), err)
		}
		l.header.Manifests[name] = public
	}
	if len(l.secrets) > 0 || typed != l.header.Source {
		s.log.Warn("the lock leaves out logins and queries; give them to its readers with --header, or with --mirror 'https://HOST/=https://LOGIN@HOST/?QUERY'")
	}
	return nil
}
