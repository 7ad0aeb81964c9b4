package engine

import (
	"context"
	"errors"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// Auditor keeps a file from using what an earlier release saved for other bytes
// under the same ID. A size is that of a finished index or row, and is tree.Unknown
// for an unfinished index.
type Auditor interface {
	// Believes reports whether what is saved for p describes the bytes that p makes.
	// It gives fault.ErrWouldWait if that takes more effort.
	Believes(ctx context.Context, effort tree.Effort, w Workspace, p Producer, size int64) (bool, error)
	// Vouch is told of what this release saves for p.
	Vouch(ctx context.Context, w Workspace, p Producer, size int64)
}

// believes asks the Auditor, if there is one. An answer that must wait is false.
func (f *file) believes(ctx context.Context, effort tree.Effort, size int64) (bool, error) {
	auditor := f.engine.options.Auditor
	if auditor == nil {
		return true, nil
	}
	believed, err := auditor.Believes(ctx, effort, f.engine, f.producer, size)
	if errors.Is(err, fault.ErrWouldWait) {
		return false, nil
	}
	return believed, err
}

// mayResume reports whether a scan may go on from an unfinished index.
func (f *file) mayResume(ctx context.Context) bool {
	believed, err := f.believes(ctx, tree.Instant, tree.Unknown)
	return err == nil && believed && !f.storage.holdsContent()
}

func (f *file) vouch(ctx context.Context, size int64) {
	if auditor := f.engine.options.Auditor; auditor != nil && f.usesSaved() {
		auditor.Vouch(ctx, f.engine, f.producer, size)
	}
}
