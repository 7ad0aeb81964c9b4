package views

import (
	"bytes"
	"context"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/lines"
)

const byteOrderMark = "\ufeff"

// clean is the @clean view. A checkpoint's In is an offset just after a line end.
type clean struct{}

func (c clean) of(w engine.Workspace, parent tree.File) tree.File {
	return w.Produce(engine.Producer{
		ID:     parent.ID().Then("clean/1"),
		Info:   runs.ProducedInfo(parent, "clean"),
		Inputs: tree.AsInputs(parent),
		Extent: tree.Known(parent).Size,
		Run:    func(ctx context.Context, job readers.Job) error { return c.run(ctx, parent, job) },
	})
}

func (clean) run(ctx context.Context, parent tree.File, job readers.Job) error {
	if err := job.Reserve(streamMemory); err != nil {
		return err
	}
	start := job.From.In
	if start == 0 {
		head := make([]byte, len(byteOrderMark))
		n, err := parent.ReadAt(ctx, head, 0, tree.Plan{})
		if err != nil && err != io.EOF {
			return err
		}
		if string(head[:n]) == byteOrderMark {
			start = int64(n)
		}
	}
	in := lines.NewSplitter(tree.NewReader(ctx, parent, start, tree.End), chunkSize)
	out := cleaner{Writer: runs.NewWriter(job)}
	for {
		offset := start + in.Offset()
		piece, last, err := in.Piece()
		if err == io.EOF {
			return out.Flush()
		}
		if err == nil {
			err = out.piece(piece, last, offset)
		}
		if err != nil {
			return err
		}
	}
}

// cleaner rewrites line ends. Since empty lines are dropped, a CRLF needs no
// care: it is a line end followed by an empty line.
type cleaner struct {
	*runs.Writer
	inside bool // text has been written since the last LF
}

// piece takes a Splitter's piece, which starts at offset in the parent.
func (c *cleaner) piece(piece []byte, last bool, offset int64) error {
	for {
		text, rest, split := bytes.Cut(piece, []byte{'\r'})
		offset += int64(len(piece) - len(rest))
		if text = bytes.TrimSuffix(text, lf); len(text) > 0 {
			c.inside = true
			if _, err := c.Write(text); err != nil {
				return err
			}
		}
		if c.inside && (split || last) {
			c.inside = false
			if _, err := c.Write(lf); err != nil {
				return err
			}
			if err := c.Resumable(offset, nil); err != nil {
				return err
			}
		}
		if !split {
			return nil
		}
		piece = rest
	}
}
