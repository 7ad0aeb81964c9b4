package members

import (
	"context"
	"encoding/binary"
	"fmt"

	"dsfs/internal/archive"
	"dsfs/internal/derive"
	"dsfs/internal/shard"
	"dsfs/internal/tree"
	"dsfs/readers"
)

// ConcatOptions say which members are put end to end, and how.
type ConcatOptions struct {
	Selection
	derive.JoinOptions
}

// Concat puts the decoded members end to end, by the rules of derive.Joiner.
func Concat(e *shard.Engine, a *archive.Archive, options ConcatOptions) tree.Opener {
	step := fmt.Sprintf("member-concat/1 %s %s", options.step(), options.JoinOptions)
	return derived(e, a, "concat", step, options.run)
}

func (o ConcatOptions) run(ctx context.Context, c *archive.Contents, job readers.Job) error {
	if err := job.Reserve(4 * chunkSize); err != nil {
		return err
	}
	off, from, err := resume(job.From)
	if err != nil {
		return err
	}
	joiner, err := derive.NewJoiner(job.Out, o.JoinOptions, from)
	if err != nil {
		return err
	}
	pacer := readers.NewPacer(job, spacing, 0)
	for m, err := range o.Walk(ctx, c, from.In) {
		if err != nil {
			return err
		}
		part, err := Read(ctx, m, off)
		if err != nil {
			return err
		}
		err = joiner.Append(part, off, func(off int64) error {
			if !pacer.Due(joiner.Written(), m.At) {
				return nil
			}
			state := joiner.AppendState(binary.AppendUvarint(nil, uint64(off)))
			return job.Mark(readers.Checkpoint{Out: joiner.Written(), In: m.At, State: state})
		})
		if err != nil {
			return m.Fail(err)
		}
		off = 0
	}
	return nil
}
