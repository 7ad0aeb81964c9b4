package dataset

import (
	"context"
	"iter"
	"os"

	"dsfs/internal/base/tree"
	"dsfs/internal/dataset/catalog"
	"dsfs/internal/dataset/manifest"
	"dsfs/internal/engine"
	"dsfs/internal/store"
)

// inventory says which objects there are, and at which versions. The stores do
// that as of now, and a lock as of when it was made.
type inventory interface {
	// pin gives an object. listed may be nil.
	pin(ctx context.Context, effort tree.Effort, e *engine.Engine, url string, listed *store.Object) (tree.Bytes, error)
	stat(ctx context.Context, url string) (store.Object, error)
	list(ctx context.Context, url string) iter.Seq2[store.Entry, error]
	// isLocalFolder makes no request.
	isLocalFolder(url string) bool
	// state is equal for two listings of a folder that are taken to be the same.
	state(url string) string
	// builtin gives the manifest of a built-in dataset.
	builtin(name string) ([]byte, error)
}

// liveInventory asks the stores.
type liveInventory struct {
	store      store.Store
	mountPoint mountPoint
}

func (liveInventory) pin(ctx context.Context, effort tree.Effort, e *engine.Engine, url string, listed *store.Object) (tree.Bytes, error) {
	return e.Object(ctx, effort, url, listed)
}

func (l liveInventory) stat(ctx context.Context, url string) (store.Object, error) {
	return l.store.Stat(ctx, url)
}

func (l liveInventory) list(ctx context.Context, url string) iter.Seq2[store.Entry, error] {
	return l.store.List(ctx, url)
}

func (l liveInventory) isLocalFolder(url string) bool {
	info := l.localInfo(url)
	return info != nil && info.IsDir()
}

// state follows a local folder's time, since people expect such a folder to show
// what is in it now, and asking is cheap.
func (l liveInventory) state(url string) string {
	if info := l.localInfo(url); info != nil {
		return info.ModTime().String()
	}
	return ""
}

func (liveInventory) builtin(name string) ([]byte, error) { return catalog.Manifest(name) }

// localInfo is nil unless url is something on this machine.
func (l liveInventory) localInfo(url string) os.FileInfo {
	key := l.store.Key(url)
	if !manifest.IsLocal(key) || l.mountPoint.refuse(key) != nil {
		return nil
	}
	info, _ := os.Stat(key)
	return info
}
