// Package csvrows lets what selects lines select the rows of a CSV file, whose
// quoted fields may hold line breaks.
//
// Escape gives a copy in which each row is one line. Lines are selected from the
// copy, and Unescape restores them. A copy as long as its file is the same bytes,
// and then the file itself will do. `dsfs index` stores the copy's totals, so that
// AreLines knows this at no cost.
package csvrows

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/lines"
)

// In an escaped copy, a quoted LF is escape and 'n', and escape itself is escape and '0'.
const (
	escape     = 0
	escapeStep = "escaped rows/1"
	chunkSize  = lines.SniffSize
	memory     = 3*chunkSize + runs.WriterMemory
)

// AreLines reports whether the escaped copy of f is the same bytes as f, or gives
// fault.ErrWouldWait.
func AreLines(ctx context.Context, effort tree.Effort, w engine.Workspace, f tree.File) (bool, error) {
	escaped, err := tree.SizeOf(ctx, Escape(w, f), effort)
	if err != nil {
		return false, err
	}
	size, err := tree.SizeOf(ctx, f, effort)
	return err == nil && size == escaped, err
}

// rowSlicer is CSV that is made from a table, and so knows its rows.
type rowSlicer interface {
	runs.Headed
	Rows(ctx context.Context, effort tree.Effort) (int64, error)
	SliceRows(first, end int64) tree.File
}

// Escape gives the escaped copy of f. That of a join is the join of its
// files' copies.
func Escape(w engine.Workspace, f tree.File) tree.File {
	return runs.MapParts(f, escapeStep, func(f tree.File) tree.File {
		rows, ok := f.(rowSlicer)
		if !ok {
			return w.Produce(escaping(f, ""))
		}
		return escapedTable{escapeTable(w, f, rows, runs.All), w.Produce(escaping(rows.Header(), ","))}
	})
}

// escapedTable lets a join compare the headers of tables with no row group fetched.
type escapedTable struct {
	tree.File
	header tree.File
}

func (f escapedTable) Header() tree.File { return f.header }

func (f escapedTable) Inputs() []tree.Bytes { return tree.AsInputs(f.File) }

func (f escapedTable) Slice(first, end int64) tree.File { return runs.Slice(f.File, first, end) }

// escapeTable gives some lines of the escaped copy of f, from only their rows.
func escapeTable(w engine.Workspace, f tree.File, rows rowSlicer, r runs.Range) tree.File {
	source := f
	if r != runs.All {
		source = rows.SliceRows(max(r.First-1, 0), max(r.End-1, 0))
		if r.Holds(0) {
			source = runs.WithHeader(rows.Header(), source)
		}
	}
	p := escaping(source, ",")
	p.Totals = engine.Counted(func(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
		total, err := rows.Rows(ctx, effort)
		return r.UpTo(total + 1).Len(), r.UpTo(total + 1).Len(), err
	})
	p.ID = f.ID().Then(fmt.Sprint(escapeStep, " table ", r))
	p.SliceOnlyCold = true
	p.Slice = func(first, end int64) tree.File {
		return escapeTable(w, f, rows, r.Sub(runs.Range{First: first, End: end}))
	}
	return w.Produce(p)
}

// escaping makes the escaped copy of f. With no separators, it finds them in
// f's first rows. A checkpoint's In is the offset of a row, and its State is the
// separators.
func escaping(f tree.File, separators string) engine.Producer {
	return engine.Producer{
		ID:     f.ID().Then(escapeStep),
		Info:   runs.ProducedInfo(f, "rows"),
		Inputs: tree.AsInputs(f),
		Extent: tree.Known(f).Size,
		Run: func(ctx context.Context, job readers.Job) error {
			if err := job.Reserve(memory); err != nil {
				return err
			}
			out, at, state := runs.NewWriter(job), job.From.In, job.From.State
			chunk := make([]byte, chunkSize)
			for rows := (*lines.Rows)(nil); ; {
				n, end := f.ReadAt(ctx, chunk, at, tree.Plan{})
				if end != nil && end != io.EOF {
					return end
				}
				text := chunk[:n]
				if at == 0 {
					text = bytes.TrimPrefix(text, []byte("\uFEFF"))
					_, _ = out.Write(chunk[:n-len(text)])
					if state = []byte(separators); separators == "" {
						state = []byte(lines.Separators(text))
					}
				}
				if at += int64(n); rows == nil {
					rows = lines.NewRows(string(state))
				}
				for line := range bytes.Lines(text) {
					text = text[len(line):]
					ends := rows.Ends(line)
					if writeEscaped(out, line, ends); ends {
						if err := out.Resumable(at-int64(len(text)), func() []byte { return state }); err != nil {
							return err
						}
					}
				}
				if err := out.Flush(); err != nil || end == io.EOF {
					return err
				}
			}
		},
	}
}

// writeEscaped writes a line or a piece of one. out keeps any error.
func writeEscaped(out *runs.Writer, line []byte, endsRow bool) {
	for i := bytes.IndexByte(line, escape); i >= 0; i = bytes.IndexByte(line, escape) {
		_, _ = out.Write(line[:i+1])
		_ = out.WriteByte('0')
		line = line[i+1:]
	}
	if text, ended := bytes.CutSuffix(line, []byte{'\n'}); ended && !endsRow {
		_, _ = out.Write(text)
		line = []byte{escape, 'n'}
	}
	_, _ = out.Write(line)
}

// Unescape undoes Escape for a view of its result. A checkpoint's In is
// an offset in that view.
func Unescape(w engine.Workspace, f tree.File) tree.File {
	return w.Produce(engine.Producer{
		ID:     f.ID().Then("unescaped rows/1"),
		Info:   runs.ProducedInfo(f, "rows"),
		Inputs: tree.AsInputs(f),
		Extent: tree.Known(f).Size,
		Run: func(ctx context.Context, job readers.Job) error {
			if err := job.Reserve(memory); err != nil {
				return err
			}
			out, at := runs.NewWriter(job), job.From.In
			u := Unescaper{Out: out}
			_, err := io.CopyBuffer(runs.WriterFunc(func(p []byte) (int, error) {
				n, err := u.Write(p)
				if at += int64(n); err == nil && !u.pending {
					err = out.Resumable(at, nil)
				}
				return n, err
			}), out.Reading(ctx, f, at), make([]byte, chunkSize))
			if err != nil {
				return err
			}
			return out.Flush()
		},
	})
}

// Unescaper is Unescape as a writer.
type Unescaper struct {
	Out     io.Writer
	pending bool // the last byte was escape
	text    []byte
}

func (u *Unescaper) Write(p []byte) (int, error) {
	u.text = u.text[:0]
	for rest := p; len(rest) > 0; {
		if u.pending {
			if u.text = append(u.text, escape); rest[0] == 'n' {
				u.text[len(u.text)-1] = '\n'
			}
			rest = rest[1:]
		}
		var plain []byte
		plain, rest, u.pending = bytes.Cut(rest, []byte{escape})
		u.text = append(u.text, plain...)
	}
	_, err := u.Out.Write(u.text)
	return len(p), err
}
