package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/printable"
	"dsfs/internal/dataset/lock"
	"dsfs/internal/engine"
	"dsfs/internal/store"
)

// recentURLs is how many URLs are remembered, so that an object that several
// entries of a manifest use is asked about once.
const recentURLs = 16 << 10

// versionFinder asks the stores for versions, many at once, and adds them to a name table.
type versionFinder struct {
	store  store.Store
	ctx    context.Context
	group  *errgroup.Group
	recent *lru.Cache[string, struct{}]

	mu  sync.Mutex
	add adder
}

func newVersionFinder(ctx context.Context, from store.Store, add adder) *versionFinder {
	f := &versionFinder{store: from, add: add}
	f.group, f.ctx = errgroup.WithContext(ctx)
	f.group.SetLimit(probers)
	f.recent, _ = lru.New[string, struct{}](recentURLs) // fails only for a size below 1
	return f
}

// find adds an object, in the background. listed may be nil. An optional object need not exist.
func (f *versionFinder) find(url string, listed *store.Object, optional bool) {
	if f.ctx.Err() != nil || f.recent.Contains(url) {
		return
	}
	if !optional {
		f.recent.Add(url, struct{}{})
	}
	f.group.Go(func() error {
		object, err := f.version(url, listed)
		if optional && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.add([]byte(object.URL), encodeLocked(object))
	})
}

func (f *versionFinder) wait() error { return f.group.Wait() }

func (f *versionFinder) version(url string, listed *store.Object) (lock.Object, error) {
	if !isEnoughToLock(listed) {
		current, err := f.store.Stat(f.ctx, url)
		if err != nil {
			return lock.Object{}, err
		}
		listed = &current
	}
	if listed.Version == "" || listed.Size < 0 {
		return lock.Object{}, fmt.Errorf("%s: %w: its server gives no version or no size, so a change could not be noticed; lock a copy",
			printable.String(f.store.Key(url)), fault.ErrUnsupported)
	}
	return lock.Object{
		URL: lock.Public(url), Size: listed.Size, ModTime: listed.ModTime,
		Store: storeKind(listed.URL), Version: listed.Version, Revision: listed.Revision,
	}, nil
}

// isEnoughToLock reports whether a listing said all that Stat would. On S3 and the
// Hub it lacks the revision.
func isEnoughToLock(listed *store.Object) bool {
	if listed == nil || listed.Version == "" {
		return false
	}
	kind := storeKind(listed.URL)
	return kind != "s3" && kind != "hf"
}

// CompareLock asks the stores for each object of a lock, given as a typed source. It
// calls differs for each one that is missing or has another version, one call at a time.
func CompareLock(ctx context.Context, e *engine.Engine, source string, differs func(error)) (objects int, err error) {
	s, typed, err := commandScope(e, source, Options{})
	if err != nil {
		return 0, err
	}
	url, err := s.place.Resolve(typed.text)
	if err != nil {
		return 0, err
	}
	text, err := s.openFile(ctx, url)
	if err != nil {
		return 0, err
	}
	defer text.Close()
	locked, err := s.readLock(ctx, url, text)
	if err != nil {
		return 0, err
	}
	defer locked.objects.spool.Close()
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(probers)
	err = locked.objects.each(func(url, value []byte) error {
		objects++
		object := decodeLocked(url, value)
		group.Go(func() error {
			if err := locked.compare(ctx, object); err != nil && ctx.Err() == nil {
				mu.Lock()
				defer mu.Unlock()
				differs(err)
			}
			return nil
		})
		return ctx.Err()
	})
	return objects, errors.Join(err, group.Wait())
}

// compare gives an error unless the store's current object is the locked one.
func (l *lockedInventory) compare(ctx context.Context, object lock.Object) error {
	locked, err := l.located(object.URL, object)
	if err != nil {
		return err
	}
	now, err := l.store.Stat(ctx, object.URL)
	if err != nil {
		return err
	}
	if now.Version == locked.Version && now.Size == locked.Size {
		return nil
	}
	return fmt.Errorf("%s: %w: it differs from the lock, which has %d bytes and version %q; now there are %d bytes and version %q",
		printable.String(l.store.Key(object.URL)), fault.ErrChanged, locked.Size, locked.Version, now.Size, now.Version)
}
