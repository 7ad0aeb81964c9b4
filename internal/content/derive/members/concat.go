package members

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/derive"
	"dsfs/internal/content/format"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// ConcatOptions say which members are put end to end, and how.
type ConcatOptions struct {
	Selection
	rows.JoinOptions
}

// Concat puts the decoded members end to end, by the rules of derive.Joiner.
// They must be text.
func Concat(e *engine.Engine, a *archive.Archive, options ConcatOptions) tree.Opener {
	options.skipIgnored = true
	step := fmt.Sprintf("%s %s", options.step(), options.JoinOptions)
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		c, err := a.Pin(ctx, effort)
		if err != nil {
			return nil, err
		}
		file, err := produce(ctx, effort, e, c, "concat", step, options.run)
		if err != nil {
			return nil, err
		}
		return &concatenation{file, e, c, options}, nil
	}
}

func (o ConcatOptions) run(ctx context.Context, c *archive.Contents, job readers.Job) error {
	if err := job.Reserve(5 * chunkSize); err != nil {
		return err
	}
	off, from, err := resume(job.From)
	if err != nil {
		return err
	}
	out := concat.NewWriter(job)
	part := bufio.NewReaderSize(nil, chunkSize)
	joiner, err := derive.NewJoiner(out, o.JoinOptions, from)
	if err != nil {
		return err
	}
	for m, err := range o.Walk(ctx, c, from.In) {
		if err != nil {
			return err
		}
		content, err := m.Open(ctx)
		if err != nil {
			return err
		}
		part.Reset(out.Reading(ctx, content, off))
		if off == 0 {
			err = checkText(m, part)
		}
		if err == nil {
			err = joiner.Append(part, off, func(off int64) error {
				return out.Resumable(m.At, func() []byte {
					state := binary.AppendUvarint(nil, uint64(off))
					return joiner.AppendState(state)
				})
			})
		}
		if err != nil {
			return m.Fail(err)
		}
		if err := out.Flush(); err != nil {
			return err
		}
		off = 0
	}
	return nil
}

func checkText(m archive.Member, content *bufio.Reader) error {
	head, err := content.Peek(format.HeadSize)
	if err != nil && err != io.EOF {
		return err
	}
	shown, _ := naming.Split(baseName(m.Path))
	if err := format.CheckHead(shown, head); err != nil {
		return fmt.Errorf("%w; choose the members with `match`", err)
	}
	return nil
}
