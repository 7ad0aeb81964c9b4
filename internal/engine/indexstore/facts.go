package indexstore

import (
	"context"

	"dsfs/index"
	"dsfs/internal/base/tree"
)

// A fact is a row like a file's totals, and is kept in the same places. Its ID is
// that of the file that it describes, followed by the fact's name.

func factRow(id tree.ID, value string) index.Row {
	row := File{ID: id}.row(index.Totals{})
	row.Fact = value
	return row
}

// Fact returns a stored fact. It costs what Totals does.
func (c *Chain) Fact(ctx context.Context, effort tree.Effort, id tree.ID) (value string, found bool) {
	f := File{ID: id}
	for _, p := range c.places(f) {
		if row, _, ok := p.row(ctx, effort, f); ok {
			return row.Fact, row.Fact != ""
		}
	}
	return "", false
}

// SaveFact puts a fact in the cache folder, where it may be evicted.
func (c *Chain) SaveFact(id tree.ID, value string) {
	if c.local != nil && !id.Volatile {
		_ = c.local.putRow(factRow(id, value)) // the next process learns it again
	}
}

// KeepFact puts a fact in the cache folder for good, and publishes it as Publish
// does a file's totals. Summarize reports a failure to publish it.
func (c *Chain) KeepFact(ctx context.Context, id tree.ID, value string) {
	if id.Volatile {
		return
	}
	row := factRow(id, value)
	if c.local != nil {
		_ = c.local.permanentRows.Put(row) // saving the file's totals meets the same failure
	}
	if len(c.stores) > 0 {
		_ = c.stores[0].publishRow(ctx, id, row) // rows that were not sent stay for Summarize
	}
}
