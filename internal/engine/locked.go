package engine

import (
	"context"

	"dsfs/internal/base/tree"
	"dsfs/internal/store"
)

// Locked gives one version of the object at url, with no request. Unlike Object, it
// never moves on to a newer version: reading one that is gone stays an error.
func (e *Engine) Locked(url string, version store.Object) tree.Bytes {
	version.Locked = true
	return e.fetcher.Exact(url, version)
}

// CheckVersions gives fault.ErrChanged if an index store recorded another version of
// f, or of a file that it is made from. It reads no data.
func (e *Engine) CheckVersions(ctx context.Context, f tree.File) error {
	return eachFile(f, func(f *file) error { return f.engine.indexes.CheckVersion(ctx, f.identity()) })
}
