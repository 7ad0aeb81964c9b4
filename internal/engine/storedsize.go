package engine

import (
	"context"

	"dsfs/internal/base/tree"
)

// plainFact says that an object is not compressed, so that its size is that of its content.
const plainFact Fact[bool] = "plain/1"

// IndexSize is Index for a file whose lines mean nothing: it stores only what gives
// the size. That takes a scan only if the file is compressed.
func (e *Engine) IndexSize(ctx context.Context, f tree.File) error {
	if _, err := tree.Size(ctx, f); err != nil {
		return err
	}
	if d, ok := wrapped(f).(*decodedFile); ok && d.isPlain() {
		plainFact.Remember(ctx, e, d.ID(), true)
		return nil
	}
	return e.Index(ctx, f)
}

// recallPlain spares a look at the first bytes of a file that IndexSize has seen.
func (d *decodedFile) recallPlain(ctx context.Context, effort tree.Effort) {
	if d.chosen.Load() != nil {
		return
	}
	if plain, _ := plainFact.Recall(ctx, effort, d.engine, d.ID()); plain {
		d.chosen.CompareAndSwap(nil, &passThrough)
	}
}
