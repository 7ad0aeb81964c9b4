package members

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// Produce gives the file that describe derives from an archive, with a revision
// in its ID. The In of its checkpoints must be members' positions.
//
// Revision 1 stopped at a tar's first end marker, and read some members in other
// ways (see archive.Contents.Doubtful). An index of it stays in use if it agrees
// with a replay and reaches the archive's true end. That is checked once, and the
// verdict is stored as the size of a tiny file.
func Produce(ctx context.Context, effort tree.Effort, w engine.Workspace, c *archive.Contents, describe func(revision int) engine.Producer) (tree.File, error) {
	current := w.Produce(describe(2))
	if totals, err := current.Totals(ctx, min(effort, tree.MetadataOnly), tree.WantAll); err != nil || totals.Size != tree.Unknown {
		return current, err
	}
	first, verdict := firstRevision(w, c, describe(1))
	switch totals, err := first.Totals(ctx, min(effort, tree.PerFile), tree.WantAll); {
	case err == nil && totals.Size == tree.Unknown && effort == tree.Instant:
		return nil, fault.ErrWouldWait
	case err != nil || totals.Size <= 0:
		return current, nil
	}
	switch size, err := tree.SizeOf(ctx, verdict, effort); {
	case err != nil:
		return nil, err
	case size == int64(len(valid)):
		return first, nil
	}
	return current, nil
}

const valid, outdated = "valid", "outdated"

// firstRevision gives the file that p describes, and the verdict on its index.
// A replay checks every block that it gives, and shows where in the archive the
// search for more members can start. It covers the last span, or all if there is doubt.
func firstRevision(w engine.Workspace, c *archive.Contents, p engine.Producer) (first, verdict tree.File) {
	var resumedAt atomic.Int64
	run := p.Run
	p.Run = func(ctx context.Context, job readers.Job) error {
		resumedAt.Store(job.From.In)
		return run(ctx, job)
	}
	check := func(ctx context.Context) (appended bool, err error) {
		file := w.Produce(p)
		size, err := tree.Size(ctx, file)
		if err != nil {
			return false, err
		}
		start := max(size-1, 0)
		if c.Doubtful(ctx) {
			start = 0
		}
		if _, err := io.Copy(io.Discard, tree.NewReader(ctx, file, start, tree.End)); err != nil {
			return false, err
		}
		return c.Appended(ctx, resumedAt.Load())
	}
	verdict = w.Produce(engine.Producer{
		ID: p.ID.Then("verdict/1"), Info: p.Info, Inputs: c.Inputs(),
		Run: func(ctx context.Context, job readers.Job) error {
			answer := valid
			if appended, err := check(ctx); appended || fault.Fatal(err) || errors.Is(err, format.ErrBinary) {
				answer = outdated
			} else if err != nil {
				return err
			}
			_, err := io.WriteString(job.Out, answer)
			return err
		},
	})
	withVerdict := p
	withVerdict.Inputs = append(withVerdict.Inputs, verdict) // so that it is published too
	return w.Produce(withVerdict), verdict
}
