package members

import (
	"context"
	"encoding/binary"
	"fmt"

	"dsfs/internal/base/naming"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/derive"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// ConcatOptions say which members are put end to end, and how.
type ConcatOptions struct {
	Selection
	derive.JoinOptions
}

// Concat puts the decoded members end to end, by the rules of derive.Joiner.
// They must be text.
func Concat(e *engine.Engine, a *archive.Archive, options ConcatOptions) tree.Opener {
	options.skipLitter = true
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

// concatenation is a derive.Traceable, so that a filter over it can name the
// member that holds a bad row.
type concatenation struct {
	tree.File
	engine   *engine.Engine
	contents *archive.Contents
	options  ConcatOptions
}

// Inputs gives the file that the engine indexes.
func (c *concatenation) Inputs() []tree.Bytes { return tree.AsInputs(c.File) }

// Trace implements derive.Traceable. Large compressed members before the line
// have been indexed on the way to it, so counting their lines decodes nothing.
func (c *concatenation) Trace(ctx context.Context, line int64) string {
	source := c.Info().Source
	left, header := line, int64(0)
	for m, err := range c.options.Walk(ctx, c.contents, 0) {
		if err != nil {
			break
		}
		lines, err := c.countLines(ctx, m, left+header)
		if err != nil {
			break
		}
		if lines == left+header {
			return fmt.Sprintf("%s: member %q: line %d", source, m.Path, lines)
		}
		left -= max(lines-header, 0)
		if c.options.Header && lines > 0 {
			header = 1
		}
	}
	return fmt.Sprintf("%s: line %d", source, line)
}

// countLines counts a member's lines, up to most.
func (c *concatenation) countLines(ctx context.Context, m archive.Member, most int64) (int64, error) {
	content, err := m.Open()
	if err != nil {
		return 0, err
	}
	file, ok := content.(tree.File)
	if !ok {
		file = c.engine.Plain(content)
	}
	start, err := file.LineStart(ctx, most-1)
	if err != nil {
		return 0, err
	}
	if n, _ := file.ReadAt(ctx, make([]byte, 1), start, tree.Plan{Limit: start + 1}); n > 0 {
		return most, nil
	}
	return file.Lines(ctx)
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
		content, err := m.Open()
		if err != nil {
			return err
		}
		if shown, _ := naming.Split(baseName(m.Path)); off == 0 {
			if err := format.CheckText(ctx, shown, content); err != nil {
				return m.Fail(fmt.Errorf("%w; choose the members with `match`", err))
			}
		}
		err = joiner.Append(tree.NewReader(ctx, content, off, tree.End), off, func(off int64) error {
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
