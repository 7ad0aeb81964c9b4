package members

import (
	"context"
	"errors"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// Produce gives the file that describe derives from an archive, with the
// revision in its ID.
//
// Revision 1 stopped at a tar's first end marker. An index of it stays in use
// if replaying its last bytes shows that it reaches the archive's true end. The
// verdict is stored as the size of a tiny file.
func Produce(ctx context.Context, effort tree.Effort, w engine.Workspace, c *archive.Contents,
	describe func(c *archive.Contents, revision int) engine.Producer,
) (tree.File, error) {
	const valid = "yes"
	current := w.Produce(describe(c, 2))
	if totals, err := current.Stat(ctx, min(effort, tree.MetadataOnly)); err != nil || totals.Size != tree.Unknown {
		return current, err
	}
	old := describe(c.Single(), 1)
	verdict := w.Produce(engine.Producer{
		ID: old.ID.Then("reaches the end/1"), Info: old.Info, Inputs: c.Inputs(),
		Run: func(ctx context.Context, job readers.Job) error {
			answer := valid
			if err := readEnd(ctx, w.Produce(old)); fault.Fatal(err) || errors.Is(err, archive.ErrAppended) || errors.Is(err, format.ErrBinary) {
				answer = "no"
			} else if err != nil {
				return err
			}
			_, err := io.WriteString(job.Out, answer)
			return err
		},
	})
	published := old
	published.Inputs = append(published.Inputs, verdict)
	first := w.Produce(published)
	switch totals, err := first.Stat(ctx, effort); {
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

func readEnd(ctx context.Context, f tree.File) error {
	size, err := f.Size(ctx)
	if err == nil {
		_, err = f.ReadAt(ctx, make([]byte, 1), max(size-1, 0), tree.Plan{})
	}
	return err
}
