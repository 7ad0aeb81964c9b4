package views

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"math/bits"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/cursor"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/lines"
)

const byteOrderMark = "\ufeff"

// clean is the @clean view. A checkpoint's In is an offset just after a line end.
type clean struct{}

func (c clean) of(w engine.Workspace, parent tree.File) tree.File {
	return w.Produce(c.producer(parent))
}

// ofRows is of for a file that may be a table. Cleaning knows nothing of rows, but
// what is traced in a table is a row.
func (c clean) ofRows(s rows.Source) tree.File {
	p := c.producer(s.File)
	if s.IsTable() {
		p.Trace = s.TraceNotBlank
	}
	return s.Tidied(s.IfText(s.Workspace.Produce(p)))
}

func (c clean) producer(parent tree.File) engine.Producer {
	return engine.Producer{
		ID:     parent.ID().Then("clean/1"),
		Info:   concat.ProducedInfo(parent, "clean"),
		Inputs: tree.AsInputs(parent),
		Extent: tree.Known(parent).Size,
		Trace:  func(ctx context.Context, line int64) (tree.Origin, error) { return c.trace(ctx, parent, line) },
		Run:    func(ctx context.Context, job readers.Job) error { return c.run(ctx, parent, job) },
	}
}

// textStart is the offset after f's byte order mark, if it has one.
func textStart(ctx context.Context, f tree.File) (int64, error) {
	head := make([]byte, len(byteOrderMark))
	n, err := f.ReadAt(ctx, head, 0, tree.Plan{})
	if err != nil && err != io.EOF {
		return 0, err
	}
	if string(head[:n]) == byteOrderMark {
		return int64(n), nil
	}
	return 0, nil
}

func (clean) run(ctx context.Context, parent tree.File, job readers.Job) (err error) {
	if err := job.Reserve(streamMemory); err != nil {
		return err
	}
	offset := job.From.In
	if offset == 0 {
		if offset, err = textStart(ctx, parent); err != nil {
			return err
		}
	}
	var c cleaner
	out, buffer := concat.NewWriter(job), make([]byte, chunkSize)
	for {
		n, readErr := parent.ReadAt(ctx, buffer, offset, tree.Plan{})
		if readErr != nil && readErr != io.EOF {
			return readErr
		}
		// A failed write is reported by Resumable or Flush.
		ended := bytes.LastIndexAny(buffer[:n], "\r\n") + 1
		_, _ = out.Write(c.rewrite(buffer[:ended]))
		if ended > 0 {
			if err := out.Resumable(offset+int64(ended), nil); err != nil {
				return err
			}
		}
		if _, err := out.Write(c.rewrite(buffer[ended:n])); err != nil {
			return err
		}
		offset += int64(n)
		if readErr == io.EOF {
			if c.inside {
				_ = out.WriteByte('\n')
			}
			return out.Flush()
		}
	}
}

// trace cleans the parent from its start, since no arithmetic gives the line.
func (clean) trace(ctx context.Context, parent tree.File, line int64) (tree.Origin, error) {
	start, err := textStart(ctx, parent)
	if err != nil {
		return tree.Origin{}, err
	}
	var c cleaner
	var ended int64
	in := lines.NewSplitter(tree.NewReader(ctx, parent, start, tree.End), chunkSize)
	for {
		source := in.Number()
		piece, _, err := in.Piece()
		if err != nil {
			return tree.Origin{}, cursor.UnexpectedEnd(err)
		}
		ended += int64(lines.Count(c.rewrite(piece)))
		if begun := ended == line && c.inside; begun || ended > line {
			return parent.Trace(ctx, source)
		}
	}
}

// cleaner rewrites line ends. Since empty lines are dropped, a CRLF needs no
// care: it is a line end followed by an empty line.
type cleaner struct {
	inside bool // text has been given since the last LF
}

// rewrite cleans the next bytes in place, and gives what is left of them.
func (c *cleaner) rewrite(text []byte) []byte {
	kept := 0
	for at := 0; at < len(text); {
		if isLineEnd := text[at] == '\n' || text[at] == '\r'; isLineEnd {
			if c.inside {
				text[kept] = '\n'
				kept++
			}
			c.inside = false
			at++
			continue
		}
		size := cleanPrefix(text[at:])
		if kept < at {
			copy(text[kept:], text[at:at+size])
		}
		kept += size
		at += size
		c.inside = text[kept-1] != '\n'
	}
	return text[:kept]
}

// cleanPrefix gives the offset of the first CR, or of the first LF that another
// follows, or else the length of text. It looks at eight bytes at a time.
func cleanPrefix(text []byte) int {
	const (
		ones  = 0x0101010101010101
		highs = 0x8080808080808080
	)
	i := 0
	for ; i+9 <= len(text); i += 8 {
		word, next := binary.LittleEndian.Uint64(text[i:]), binary.LittleEndian.Uint64(text[i+1:])
		// These have a zero byte for each match. Of the bits in found, the lowest is exact.
		cr := word ^ ('\r' * ones)
		blank := (word ^ ('\n' * ones)) | (next ^ ('\n' * ones))
		if found := ((cr-ones)&^cr | (blank-ones)&^blank) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for ; i < len(text); i++ {
		if text[i] == '\r' || bytes.HasPrefix(text[i:], []byte("\n\n")) {
			return i
		}
	}
	return i
}
