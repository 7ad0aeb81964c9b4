// Package dataset turns sources into a tree: objects, folders, patterns,
// manifests and the catalog.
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
package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/dataset/catalog"
	"dsfs/internal/dataset/manifest"
	"dsfs/internal/engine"
	"dsfs/internal/store"
)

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
	s := &scope{engine: e, site: &site{
		allowCommands: options.AllowCommands,
		mountPoint:    findMountPoint(options.MountPoint),
		log:           cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		sheets:        newMemo(e.Memory()/16, (*sheet).weight),
		parts:         newMemo(e.Memory()/32, partsWeight),
		builtins:      map[string]func() (*union, error){},
	}}
	for _, name := range catalog.Names() {
		s.builtins[name] = sync.OnceValues(func() (*union, error) { return s.loadBuiltin(name) })
	}
	if len(sources) == 0 {
		sources = catalog.Names()
	}
	return s.arguments(sources)
}

// site is what all the sources of one tree share.
type site struct {
	allowCommands bool
	mountPoint    mountPoint
	log           *slog.Logger
	sheets        *memo[*sheet]
	parts         *memo[[]tree.Opener]
	builtins      map[string]func() (*union, error)
}

// scope is the command line, or one manifest.
type scope struct {
	*site
	engine *engine.Engine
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
	return s.engine.Object(ctx, effort, url, listed)
}

// object gives a way to pin a stored object later.
func (s *scope) object(url string, listed *store.Object) tree.Pinner {
	return func(ctx context.Context, effort tree.Effort) (tree.Bytes, error) {
		raw, err := s.pin(ctx, effort, url, listed)
		return raw, s.hinted(ctx, err)
	}
}

// shard gives the entry for a stored object, under the name it has on its own.
func (s *scope) shard(url string) tree.Entry {
	stored := store.Base(url)
	entry := archive.Shard(s.engine, stored, s.object(url, nil))
	entry.Name = naming.Sorted([]string{stored}).Show(stored)
	return entry
}

// hinted adds the manifest's hint to a store's failure.
func (s *scope) hinted(ctx context.Context, err error) error {
	if err == nil || s.hint == "" || ctx.Err() != nil || errors.Is(err, fault.ErrWouldWait) || errors.Is(err, fault.ErrLimit) {
		return err
	}
	return fmt.Errorf("%w (%s)", err, s.hint)
}
