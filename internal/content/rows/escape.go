package rows

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/csv"
)

// In the escaped copy of a table, each row is one line. NUL starts an escape:
//
//	NUL n    an LF inside quotes
//	NUL 0    a NUL
//	NUL LF   nothing; it follows a CR that ends a row
const (
	escapeMark = 0
	escapedLF  = 'n'
	escapedNUL = '0'

	chunkSize  = 64 << 10
	passMemory = 3*chunkSize + concat.WriterMemory
)

func (s Source) escaped(head Head) tree.File { return s.Workspace.Produce(s.escaping(head)) }

// escaping describes the escaped copy of the table. Making all of it also takes the census.
func (s Source) escaping(head Head) engine.Producer {
	p := escaping(s.File, head)
	p.Run = func(ctx context.Context, job readers.Job) error {
		census, err := escapeTable(ctx, job, s.File, head)
		if err == nil && job.From.In == 0 {
			censusFact(s, head).Remember(ctx, s.Workspace, s.File.ID(), census)
		}
		return err
	}
	return p
}

// escapeLines gives the escaped copy of a table whose rows are its lines.
func escapeLines(w engine.Workspace, f tree.File) tree.File {
	p := escaping(f, Head{Dialect: csv.Dialect{Quoting: csv.NoQuotes}})
	p.Totals = engine.Counted(func(ctx context.Context, effort tree.Effort) (int64, int64, error) {
		return tree.LinesOf(ctx, f, effort)
	})
	p.Slice = func(first, end int64) tree.File { return escapeLines(w, concat.Slice(f, first, end)) }
	return w.Produce(p)
}

// escaping describes the escaped copy of f. A checkpoint's In is the offset of a row.
func escaping(f tree.File, head Head) engine.Producer {
	return engine.Producer{
		ID:     f.ID().Then(fmt.Sprintf("escaped rows/2 %s %t", dialectName(head.Dialect), head.BareCR)),
		Info:   concat.ProducedInfo(f, "rows"),
		Inputs: tree.AsInputs(f),
		Extent: tree.Known(f).Size,
		Trace:  func(ctx context.Context, row int64) (tree.Origin, error) { return Trace(ctx, f, row) },
		Run: func(ctx context.Context, job readers.Job) error {
			_, err := escapeTable(ctx, job, f, head)
			return err
		},
	}
}

// escapeTable runs a job. The census is of use only if the job ran from the start.
func escapeTable(ctx context.Context, job readers.Job, f tree.File, head Head) (Census, error) {
	if err := job.Reserve(passMemory); err != nil {
		return Census{}, err
	}
	e := escaper{out: concat.NewWriter(job), rows: newSplitter(head), counter: newTableCounter(head), at: job.From.In}
	in := e.out.Reading(ctx, f, e.at)
	if e.at == 0 && head.BOM {
		// A quote after the mark is at the start of its field.
		if _, err := io.CopyN(e.out, in, int64(len(bom))); err != nil {
			return Census{}, err
		}
		e.at = int64(len(bom))
	}
	if _, err := io.CopyBuffer(&e, in, make([]byte, chunkSize)); err != nil {
		return Census{}, e.explain(f, err)
	}
	if err := e.rows.end(); err != nil {
		return Census{}, e.explain(f, err)
	}
	return e.counter.finish(), e.out.Flush()
}

// escaper is written a table, and writes its escaped copy.
type escaper struct {
	out     *concat.Writer
	rows    *splitter
	counter *tableCounter
	at      int64 // in the table
}

func (e *escaper) explain(f tree.File, err error) error {
	if err == errQuotesOrText || err == errBackslash {
		return fmt.Errorf("%s: near byte %d: %w", f.Info().Source, e.at, err)
	}
	return err
}

func (e *escaper) Write(text []byte) (int, error) {
	hasNUL := bytes.IndexByte(text, escapeMark) >= 0
	hasCR := bytes.IndexByte(text, '\r') >= 0
	for rest := text; len(rest) > 0; {
		piece, endsRow, err := e.rows.next(rest)
		if err != nil {
			return 0, err
		}
		rest = rest[len(piece):]
		e.at += int64(len(piece))
		e.counter.add(piece, endsRow, hasCR)
		before := e.out.Offset()
		e.writePiece(piece, endsRow, hasNUL)
		if e.out.Offset()-before != int64(len(piece)) {
			e.counter.census.Escapes = true
		}
		if !endsRow {
			continue
		}
		if err := e.out.Resumable(e.at, nil); err != nil {
			return 0, err
		}
	}
	return len(text), nil
}

// writePiece writes a line or a piece of one. e.out keeps any error.
func (e *escaper) writePiece(piece []byte, endsRow, mayHaveNUL bool) {
	for mayHaveNUL {
		i := bytes.IndexByte(piece, escapeMark)
		if i < 0 {
			break
		}
		_, _ = e.out.Write(piece[:i+1])
		_ = e.out.WriteByte(escapedNUL)
		piece = piece[i+1:]
	}
	text, hasLF := bytes.CutSuffix(piece, []byte{'\n'})
	switch {
	case hasLF && !endsRow:
		_, _ = e.out.Write(text)
		_, _ = e.out.Write([]byte{escapeMark, escapedLF})
	case endsRow && !hasLF:
		_, _ = e.out.Write(piece)
		_, _ = e.out.Write([]byte{escapeMark, '\n'})
	default:
		_, _ = e.out.Write(piece)
	}
}

// unescape undoes escaping for some lines of an escaped copy. A checkpoint's In is
// an offset in those.
func unescape(w engine.Workspace, f tree.File) tree.File {
	return w.Produce(engine.Producer{
		ID:     f.ID().Then("unescaped rows/2"),
		Info:   concat.ProducedInfo(f, "rows"),
		Inputs: tree.AsInputs(f),
		Extent: tree.Known(f).Size,
		Run: func(ctx context.Context, job readers.Job) error {
			if err := job.Reserve(passMemory); err != nil {
				return err
			}
			out := concat.NewWriter(job)
			at := job.From.In
			u := Unescaper{Out: out}
			write := func(p []byte) (int, error) {
				n, err := u.Write(p)
				at += int64(n)
				if err == nil && !u.pending {
					err = out.Resumable(at, nil)
				}
				return n, err
			}
			if _, err := io.CopyBuffer(concat.WriterFunc(write), out.Reading(ctx, f, at), make([]byte, chunkSize)); err != nil {
				return err
			}
			return out.Flush()
		},
	})
}

// Unescaper is written lines of an escaped Table, and writes their rows.
type Unescaper struct {
	Out     io.Writer
	pending bool // the last byte started an escape
	text    []byte
}

func (u *Unescaper) Write(p []byte) (int, error) {
	u.text = u.text[:0]
	for rest := p; len(rest) > 0; {
		if u.pending {
			switch rest[0] {
			case escapedLF:
				u.text = append(u.text, '\n')
			case escapedNUL:
				u.text = append(u.text, escapeMark)
			}
			rest = rest[1:]
		}
		var plain []byte
		plain, rest, u.pending = bytes.Cut(rest, []byte{escapeMark})
		u.text = append(u.text, plain...)
	}
	_, err := u.Out.Write(u.text)
	return len(p), err
}
