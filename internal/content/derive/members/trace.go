package members

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/archive"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
)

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
	return c.trace(ctx, line, 0)
}

// TraceRow implements rows.Tracer.
func (c *concatenation) TraceRow(ctx context.Context, row int64) (tree.Origin, error) {
	if c.options.Header == rows.WithHeader {
		return c.trace(ctx, row, cmp.Or(c.options.Delimiter, ','))
	}
	return c.trace(ctx, row, c.options.Delimiter)
}

// trace counts the rows of tables with this delimiter, or lines if it is 0.
func (c *concatenation) trace(ctx context.Context, line int64, delimiter byte) (tree.Origin, error) {
	trimmer := rows.NewTrimmer(c.options.JoinOptions, nil)
	for m, err := range c.options.Walk(ctx, c.contents, 0) {
		if err != nil {
			return tree.Origin{}, err
		}
		file, dropped, err := c.openTrimmed(ctx, m, trimmer, delimiter)
		if err != nil {
			return tree.Origin{}, err
		}
		inMember := dropped + line
		lines, err := countLines(ctx, file, inMember+1)
		if err != nil {
			return tree.Origin{}, err
		}
		if inMember < lines {
			return tree.Origin{Source: c.Info().Source, Member: m.Path, Line: inMember}, nil
		}
		line -= lines - dropped
	}
	return tree.Origin{}, errPastEnd(c)
}

// openTrimmed gives a member, and how many of its first lines joining drops. With a
// delimiter, the file has one line for each row.
func (c *concatenation) openTrimmed(ctx context.Context, m archive.Member, trimmer *rows.Trimmer, delimiter byte) (tree.File, int64, error) {
	content, err := m.Open(ctx)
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
	if delimiter == 0 {
		lines, err := file.Newlines(ctx, size)
		return file, lines, err
	}
	table, err := rows.Source{Workspace: c.engine, Name: m.Path, File: file, Delimiter: delimiter}.Open(ctx, tree.Wait, false)
	if err != nil {
		return nil, 0, err
	}
	dropped, err := table.RowsBefore(ctx, size)
	return table.Lines, dropped, err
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

// recordFile traces each record to its member.
type recordFile struct {
	tree.File
	contents  *archive.Contents
	selection Selection
}

// Inputs gives the file that the engine indexes.
func (r *recordFile) Inputs() []tree.Bytes { return tree.AsInputs(r.File) }

// Trace implements tree.File. A record is all of its member, so it starts at the first line.
func (r *recordFile) Trace(ctx context.Context, line int64) (tree.Origin, error) {
	for m, err := range r.selection.Walk(ctx, r.contents, 0) {
		if err != nil {
			return tree.Origin{}, err
		}
		if line == 0 {
			return tree.Origin{Source: r.Info().Source, Member: m.Path}, nil
		}
		line--
	}
	return tree.Origin{}, errPastEnd(r)
}

func errPastEnd(f tree.File) error {
	return fmt.Errorf("%s: the line to trace is past the last member", f.Info().Source)
}
