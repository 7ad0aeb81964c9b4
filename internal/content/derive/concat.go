package derive

import (
	"context"
	"errors"
	"fmt"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// MaxParts is the most files that can be concatenated. Each is pinned for as
// long as the result is open.
const MaxParts = 100_000

// ErrParts is the refusal of more than MaxParts.
var ErrParts = fmt.Errorf("%w: at most %d files can be concatenated", fault.ErrLimit, MaxParts)

// Concat gives parts end to end, as a Joiner joins them.
func Concat(e *engine.Engine, parts []tree.Opener, options JoinOptions) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		if len(parts) == 0 {
			return nil, errors.New("there are no files to concatenate")
		}
		if len(parts) > MaxParts {
			return nil, ErrParts
		}
		files, err := pin(ctx, effort, parts)
		if err != nil {
			return nil, err
		}
		c := &concatenation{parts: files, options: options}
		id, info := describe("concat", "1 "+options.String(), files...)
		c.File = e.Produce(engine.Producer{ID: id, Info: info, Inputs: tree.AsInputs(files...), Extent: int64(len(files)), Run: c.run})
		return c, nil
	}
}

// concatenation's checkpoints have the number of a part as In. Their State is
// the offset in that part, then the Joiner's state.
type concatenation struct {
	tree.File
	parts   []tree.File
	options JoinOptions
}

func (c *concatenation) run(ctx context.Context, job readers.Job) error {
	if err := job.Reserve(buffers); err != nil {
		return err
	}
	from, offset := job.From, make([]int64, 1)
	var err error
	if from.State, err = takeNumbers(from, offset); err != nil {
		return err
	}
	if from.In >= int64(len(c.parts)) {
		return errCheckpoint
	}
	joiner, err := NewJoiner(job.Out, c.options, from)
	if err != nil {
		return err
	}
	pacer := readers.NewPacer(job, spacing, 0)
	for n, at := from.In, offset[0]; n < int64(len(c.parts)); n, at = n+1, 0 {
		err := joiner.Append(tree.NewReader(ctx, c.parts[n], at, tree.End), at, func(at int64) error {
			if !pacer.Due(joiner.Written(), n) {
				return nil
			}
			return job.Mark(readers.Checkpoint{Out: joiner.Written(), In: n, State: joiner.AppendState(appendNumbers(nil, at))})
		})
		if err != nil {
			return blame(c.parts[n], err)
		}
	}
	return nil
}

// Inputs gives the file that the engine indexes.
func (c *concatenation) Inputs() []tree.Bytes { return tree.AsInputs(c.File) }

// Trace implements Traceable. The parts before the line have been read, so
// counting their lines decodes next to nothing.
func (c *concatenation) Trace(ctx context.Context, line int64) string {
	left, begun := line, false
	for _, part := range c.parts {
		var header int64
		if begun && c.options.Header {
			header = 1
		}
		start, err := part.LineStart(ctx, left+header-1)
		if err != nil {
			break
		}
		if n, _ := part.ReadAt(ctx, make([]byte, 1), start, tree.Plan{Limit: start + 1}); n > 0 {
			return trace(ctx, part, left+header)
		}
		lines, err := part.Lines(ctx)
		if err != nil {
			break
		}
		left, begun = left-max(lines-header, 0), begun || lines > 0
	}
	return trace(ctx, c.File, line)
}
