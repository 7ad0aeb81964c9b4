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

// concatenation traces its lines, so that a filter over it can name the
// member that holds a bad row.
type concatenation struct {
	tree.File
	engine   *engine.Engine
	contents *archive.Contents
	options  ConcatOptions
}

// Inputs gives the file that the engine indexes.
func (c *concatenation) Inputs() []tree.Bytes { return tree.AsInputs(c.File) }

// Trace implements tree.File. Large compressed members before the line
// have been indexed on the way to it, so counting their lines decodes nothing.
func (c *concatenation) Trace(ctx context.Context, line int64) (tree.Origin, error) {
	source := c.Info().Source
	trimmer := rows.NewTrimmer(c.options.JoinOptions, nil)
	for m, err := range c.options.Walk(ctx, c.contents, 0) {
		if err != nil {
			return tree.Origin{}, err
		}
		file, dropped, err := c.openTrimmed(ctx, m, trimmer)
		if err != nil {
			return tree.Origin{}, err
		}
		inMember := dropped + line
		lines, err := countLines(ctx, file, inMember+1)
		if err != nil {
			return tree.Origin{}, err
		}
		if inMember < lines {
			return tree.Origin{Source: source, Member: m.Path, Line: inMember}, nil
		}
		line -= lines - dropped
	}
	return tree.Origin{}, fmt.Errorf("%s: the line to trace is past the last member", source)
}

// openTrimmed gives a member, and how many of its first lines joining drops.
func (c *concatenation) openTrimmed(ctx context.Context, m archive.Member, trimmer *rows.Trimmer) (tree.File, int64, error) {
	content, err := m.Open()
	if err != nil {
		return nil, 0, err
	}
	file, ok := content.(tree.File)
	if !ok {
		file = c.engine.Plain(content)
	}
	rest, size, err := trimmer.Trim(bufio.NewReader(tree.NewReader(ctx, file, 0, tree.End)))
	if err != nil {
		return nil, 0, err
	}
	if _, err := io.ReadFull(rest, make([]byte, 1)); err == io.EOF {
		lines, err := tree.Lines(ctx, file) // the last may have no LF
		return file, lines, err
	}
	lines, err := file.Newlines(ctx, size)
	return file, lines, err
}

// countLines counts a file's lines, up to most.
func countLines(ctx context.Context, file tree.File, most int64) (int64, error) {
	start, err := file.LineStart(ctx, most-1)
	if err != nil {
		return 0, err
	}
	if n, _ := file.ReadAt(ctx, make([]byte, 1), start, tree.Plan{Limit: start + 1}); n > 0 {
		return most, nil
	}
	return tree.Lines(ctx, file)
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
		content, err := m.Open()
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
