package upgrade

import (
	"context"
	"io"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// Archive is what it takes to check a file that release 0.1.0 derived from an archive.
// That release stopped at a tar's first end marker, and read some members in other ways.
type Archive interface {
	// Doubtful reports whether it may have a member that was read in another way.
	Doubtful(ctx context.Context) bool
	// Tar gives the decoded tar, or nil if the archive is a zip.
	Tar() tree.Bytes
	// Refuses reports whether an error is the refusal of a member that was once taken.
	Refuses(err error) bool
}

// stillRight says whether an index of release 0.1.0 describes today's bytes.
const stillRight engine.Fact[bool] = "still right/1"

// FromArchive gives the file that current describes. If release 0.1.0 indexed it, as
// first describes it, and that index is still right, then the file uses that index.
// Its ID is current's either way. The In of its checkpoints must be members' positions.
func FromArchive(ctx context.Context, effort tree.Effort, w engine.Workspace, archive Archive, first, current engine.Producer) (tree.File, error) {
	file := w.Produce(current)
	if _, found := w.Facts().Totals(ctx, min(effort, tree.MetadataOnly), current.ID); found {
		return file, nil
	}
	var resumedAt atomic.Int64
	run := first.Run
	first.Run = func(ctx context.Context, job readers.Job) error {
		resumedAt.Store(job.From.In)
		return run(ctx, job)
	}
	old := w.Produce(first)
	totals, err := old.Totals(ctx, min(effort, tree.PerFile), tree.WantSize)
	if err == nil && totals.Size == tree.Unknown && effort == tree.Instant {
		return nil, fault.ErrWouldWait
	}
	if err != nil || totals.Size <= 0 {
		return file, nil
	}
	right, err := stillRight.Learn(ctx, effort, w, first.ID, func() (bool, error) {
		// Release 0.2.0 stored its verdict as a file that held "valid" or "outdated".
		if verdict, found := w.Facts().Totals(ctx, effort, first.ID.Then("verdict/1")); found {
			return verdict.Size == int64(len("valid")), nil
		}
		return check(ctx, archive, old, totals.Size, &resumedAt)
	})
	if err != nil || !right {
		return file, err
	}
	return renamed{old, current.ID}, nil
}

// check replays the last span of an old file, or all of it if there is doubt. That
// checks every block, and shows where the search for more members can start.
func check(ctx context.Context, archive Archive, old tree.File, size int64, resumedAt *atomic.Int64) (right bool, err error) {
	start := size - 1
	if archive.Doubtful(ctx) {
		start = 0
	}
	appended := false
	_, err = io.Copy(io.Discard, tree.NewReader(ctx, old, start, tree.End))
	if tar := archive.Tar(); err == nil && tar != nil {
		appended, err = hasAppended(ctx, tar, resumedAt.Load())
	}
	if appended || fault.Fatal(err) || archive.Refuses(err) {
		return false, nil
	}
	return err == nil, err
}

// renamed is a file under the ID that its bytes have now.
type renamed struct {
	tree.File
	id tree.ID
}

func (r renamed) ID() tree.ID          { return r.id }
func (r renamed) Inputs() []tree.Bytes { return tree.AsInputs(r.File) }
