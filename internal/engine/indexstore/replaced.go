package indexstore

import (
	"context"
	"fmt"

	"dsfs/index"
	"dsfs/internal/base/fault"
)

// CheckVersion gives fault.ErrChanged if the index stores have recorded the file,
// but only at other versions.
func (c *Chain) CheckVersion(ctx context.Context, f File) error {
	if f.ID.Volatile || f.Private {
		return nil
	}
	folder := index.KeyOf(f.ID.Folder)
	var other *remote
	for _, store := range c.stores {
		row, ok := store.summary(ctx, folder, true).find(ctx, index.KeyOf(f.ID.Name))
		if ok && row.Identity == f.identity() {
			return nil
		}
		if ok {
			other = store
		}
	}
	if other == nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%s: %w: %s recorded another version of it; if that is expected, run `dsfs index` again",
		f.Source, fault.ErrChanged, c.Fetcher.Store.Key(other.locate(folder, index.SummaryName)))
}
