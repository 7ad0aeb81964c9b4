// Package dataset turns sources into a tree: objects, folders, patterns,
// manifests, locks and the catalog.
//
// The tree is lazy. Building it makes no request and spells out no template;
// a folder is listed, or spelled out, when someone first looks inside it. The
// result is a sorted table that moves to a scratch file once it is large, and
// tables are kept in a memo of bounded size. So a folder of millions of
// objects costs no heap object for each.
//
// Folders that several sources claim are merged. Any other path that is
// claimed twice is an error: at once where that is plain without a request, and
// otherwise when the path is listed or looked up.
//
// All that is known of which objects exist comes from an inventory: the stores, or
// a lock. So a lock shows the same tree as its source, by the same code.
package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/internal/base/budget"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/memo"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/format"
	"dsfs/internal/dataset/catalog"
	"dsfs/internal/dataset/manifest"
	"dsfs/internal/engine"
	"dsfs/internal/store"
)

// recentJoins bounds site.pinnedTogether. A join that has left it may be pinned once more.
const recentJoins = 1024

// Options are the user's choices.
type Options struct {
	// AllowCommands lets manifests run programs.
	AllowCommands bool
	// MountPoint is where the tree will be mounted, if anywhere. Local sources
	// never lead into it, since dsfs would wait for itself.
	MountPoint string
	Log        *slog.Logger
}

// Build gives the tree of sources as typed on a command line. With none, it is
// the whole catalog. It reads local manifests, but makes no request.
func Build(e *engine.Engine, sources []string, options Options) (tree.Dir, error) {
	if len(sources) == 0 {
		sources = catalog.Names()
	}
	return newScope(e, options).arguments(sources)
}

// newScope gives the scope of a command line.
func newScope(e *engine.Engine, options Options) *scope {
	shared := &site{
		allowCommands: options.AllowCommands,
		mountPoint:    findMountPoint(options.MountPoint),
		log:           cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		tables:        memo.New(budget.Listings.Of(e.Memory()), (*nameTable).weight),
		concats:       memo.New(budget.Concats.Of(e.Memory()), concatenation.weight),
		volumes:       memo.New(budget.Volumes.Of(e.Memory()), (*volumeList).weight),
		tableLogs:     memo.New[logRefusal](tableLogsSize, nil),
	}
	shared.pinnedTogether, _ = lru.New[tree.ID, struct{}](recentJoins) // fails only for a size below 1
	s := &scope{site: shared, engine: e}
	return s.on(liveInventory{e.Store(), shared.mountPoint})
}

// on gives a scope whose objects, and those of its built-in datasets, are an inventory's.
func (s *scope) on(objects inventory) *scope {
	forBuiltins := scope{site: s.site, engine: s.engine, inventory: objects, builtins: map[string]func() (*union, error){}}
	for _, name := range catalog.Names() {
		forBuiltins.builtins[name] = sync.OnceValues(func() (*union, error) { return forBuiltins.loadBuiltin(name) })
	}
	return new(forBuiltins)
}

// site is what all the sources of one tree share.
type site struct {
	allowCommands bool
	mountPoint    mountPoint
	log           *slog.Logger
	tables        *memo.Memo[*nameTable]
	concats       *memo.Memo[concatenation]
	volumes       *memo.Memo[*volumeList]
	joining       memo.Shared[tree.Bytes]
	// pinnedTogether has the IDs of recent joins of volumes that have no version, so
	// that two files over the same volumes do not drop each other's pins.
	pinnedTogether *lru.Cache[tree.ID, struct{}]
	// tableLogs has, for each place that was looked at, the refusal of its table or nil.
	tableLogs *memo.Memo[logRefusal]
}

// scope is the command line, or one manifest.
type scope struct {
	*site
	engine    *engine.Engine
	inventory inventory
	builtins  map[string]func() (*union, error)
	// locker is nil unless a lock is being written.
	locker *locker
	place  manifest.Place
	hint   string
	// workDir is where commands run.
	workDir string
}

// key names a URL in a message.
func (s *scope) key(url string) string { return s.engine.Store().Key(url) }

// pin pins a stored object. listed may be nil.
func (s *scope) pin(ctx context.Context, effort tree.Effort, url string, listed *store.Object) (tree.Bytes, error) {
	if err := s.mountPoint.refuse(s.key(url)); err != nil {
		return nil, err
	}
	return s.inventory.pin(ctx, effort, s.engine, url, listed)
}

// object gives a way to pin a stored object later.
func (s *scope) object(url string, listed *store.Object) tree.Pinner {
	s.locker.noteObject(url, listed)
	return func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
		raw, err := s.pin(ctx, effort, url, listed)
		return raw, s.hinted(ctx, err)
	}
}

// item is what a source shows.
type item struct {
	entry tree.Entry
	// raw is the same as it is stored, if it is one object.
	raw *tree.Entry
	// undecoded is set for an object with a rare suffix. A manifest shows it at a
	// path that keeps that suffix.
	undecoded *tree.Entry
}

func (s *scope) storedAt(url string) format.Object {
	return format.Object{Name: store.Base(url), Pin: s.object(url, nil)}
}

// show gives the item for an object, under the name that it has on its own.
func (s *scope) show(o format.Object) item {
	alone := naming.Sorted([]string{o.Name})
	entry := format.Entry(s.engine, o, archive.Folder)
	entry.Name = alone.Show(o.Name)
	raw := format.Raw(s.engine, o)
	raw.Name = alone.ShowRaw(o.Name)
	if decoded, ok := alone.Decoded(o.Name); ok && !o.Undecoded {
		entry.Name = decoded
		o.Undecoded = true
		return item{entry, &raw, new(s.show(o).entry)}
	}
	return item{entry: entry, raw: &raw}
}

// hinted adds the manifest's hint to a store's failure.
func (s *scope) hinted(ctx context.Context, err error) error {
	if err == nil || s.hint == "" || ctx.Err() != nil || errors.Is(err, fault.ErrWouldWait) || errors.Is(err, fault.ErrLimit) {
		return err
	}
	return fmt.Errorf("%w (%s)", err, s.hint)
}
