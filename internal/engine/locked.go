package engine

import (
	"dsfs/internal/base/tree"
	"dsfs/internal/store"
)

// Locked gives one version of the object at url, with no request. Unlike Object, it
// never moves on to a newer version: reading one that is gone stays an error.
func (e *Engine) Locked(url string, version store.Object) tree.Bytes {
	version.Locked = true
	return e.fetcher.Exact(url, version)
}
