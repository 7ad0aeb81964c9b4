package engine

import (
	"context"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine/indexstore"
)

// Index makes sure that f has a complete index. It keeps that for good, with
// those of the files that f is made from, and puts them in Options.IndexStore if
// there is one. It skips what is done and resumes what is half done.
func (e *Engine) Index(ctx context.Context, f tree.File) error {
	if !hasNothingToCheck(f) {
		if err := scanWhole(ctx, f); err != nil {
			return err
		}
	}
	return eachFile(f, func(f *file) error { return e.persist(ctx, f) })
}

// Summarize refreshes the index store's summaries of the folders that Index has
// dealt with.
func (e *Engine) Summarize(ctx context.Context) error { return e.indexes.Summarize(ctx) }

// Verify scans f, and compares it and the files that it is made from with their
// saved indexes. The engine must have Options.Verify.
func (e *Engine) Verify(ctx context.Context, f tree.File) error {
	if err := scanWhole(ctx, f); err != nil {
		return err
	}
	return eachFile(f, func(f *file) error {
		fresh := f.completeIndex()
		if fresh == nil || f.usesSaved() || f.done.Load() {
			return nil
		}
		err := f.engine.indexes.Verify(ctx, f.identity(), fresh.Index)
		f.done.Store(err == nil)
		return err
	})
}

// eachFile visits the engine's files among b and all that it is made from.
func eachFile(b tree.Bytes, visit func(*file) error) error {
	for input := range tree.Closure(b) {
		if f, ok := input.(engineFile); ok {
			if err := visit(f.common()); err != nil {
				return err
			}
		}
	}
	return nil
}

// wrapped returns the engine's file that f is or wraps, or nil. A wrapper has the
// ID of what it wraps, which is its first input.
func wrapped(f tree.File) engineFile {
	for b := range tree.Closure(f) {
		if b.ID() != f.ID() {
			break
		}
		if own, ok := b.(engineFile); ok {
			return own
		}
	}
	return nil
}

// hasNothingToCheck reports whether f is a small member that a tar holds as it
// is. It has no checksum of its own, and no index to save.
func hasNothingToCheck(f tree.File) bool {
	d, ok := wrapped(f).(*decodedFile)
	if !ok || d.storage != nothing || !d.isPlain() {
		return false
	}
	_, decoded := d.raw.(engineFile)
	return !decoded
}

// scanWhole scans f, or the files that it is made of, unless their totals are saved.
func scanWhole(ctx context.Context, f tree.File) error {
	// A wrapper may not know what it wraps until it has answered a question.
	if _, err := tree.Lines(ctx, f); err != nil {
		return err
	}
	if own := wrapped(f); own != nil {
		if err := own.common().scanForIndex(ctx); err != nil {
			return err
		}
	}
	_, err := tree.Size(ctx, f)
	return err
}

// scanForIndex scans the file unless what it would save is saved, and sound.
func (f *file) scanForIndex(ctx context.Context) error {
	if f.ID().Volatile && f.storage != nothing && !f.engine.options.Verify {
		f.engine.log.Warn("the server gives no ETag or date, so the index cannot be kept", "file", f.source())
	}
	totals, err := f.savedTotals(ctx, tree.Wait)
	if err != nil {
		return err
	}
	if totals != nil && f.storage.rowOnly(totals.Size) {
		return nil
	}
	_, err = f.soundIndex(ctx)
	return err
}

// soundIndex returns the file's complete index, replacing a damaged one.
func (f *file) soundIndex(ctx context.Context) (saved *indexstore.Saved, err error) {
	err = f.withIndex(ctx, func(ix *fileIndex) error {
		if f.completeIndex() != ix {
			return f.retryAfterScan(ctx, ix, tree.End)
		}
		saved = ix.saved
		if ix.writer != nil {
			return nil // this process has just made it
		}
		return saved.Recheck(ctx)
	})
	return saved, err
}

// persist makes what is saved of f permanent, and publishes it. A file that was
// never scanned to its end has nothing saved.
func (e *Engine) persist(ctx context.Context, f *file) error {
	if !f.usesSaved() || f.done.Load() {
		return nil
	}
	totals, err := f.savedTotals(ctx, tree.Wait)
	if totals == nil || err != nil {
		return err
	}
	if err := f.search(ctx, tree.Wait); err != nil {
		return err
	}
	var saved *indexstore.Saved
	if ix := f.completeIndex(); ix != nil {
		saved = ix.saved
	}
	if err := e.indexes.MakePermanent(f.identity(), *totals, saved); err != nil {
		return err
	}
	err = e.indexes.Publish(ctx, f.identity(), *totals, saved)
	f.done.Store(err == nil)
	return err
}

// IsSmallShard is IsSmall for the stored bytes that f comes from.
func IsSmallShard(f tree.File) bool { return isSmall(tree.ShardInfo(f).Stored) }
