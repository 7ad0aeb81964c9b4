package rows

import (
	"bytes"
	"context"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/cursor"
	"dsfs/readers/csv"
	"dsfs/readers/lines"
)

// Tracer is a file that is made of whole tables, and whose own Trace goes by lines.
type Tracer interface {
	// TraceRow is Trace for a row of a table, which may take several lines.
	TraceRow(ctx context.Context, row int64) (tree.Origin, error)
}

// Trace says where a row of f, counted from 0, is stored. Unlike f.Trace, it is also
// right for a join or a view of tables whose rows take several lines.
func Trace(ctx context.Context, f tree.File, row int64) (tree.Origin, error) {
	if tracer, ok := f.(Tracer); ok {
		return tracer.TraceRow(ctx, row)
	}
	m, ok := f.(*made)
	if !ok || !m.maker.isTable() {
		return f.Trace(ctx, row)
	}
	table, err := m.maker.open(ctx, tree.Wait, false)
	if err != nil {
		return tree.Origin{}, err
	}
	return table.Lines.Trace(ctx, row)
}

// RowsBefore counts the rows that end before an offset in the table's head.
func (t Table) RowsBefore(ctx context.Context, offset int64) (int64, error) {
	start := min(t.Head.bom().Size, offset)
	text, err := io.ReadAll(tree.NewReader(ctx, t.source.File, start, offset))
	return int64(newSplitter(t.Head).countRows(text)), err
}

// TraceNotBlank says where a row of a table is stored, if blank rows are not counted
// and any CR outside quotes ends a row. Those are the rows that @clean leaves.
func (s Source) TraceNotBlank(ctx context.Context, row int64) (tree.Origin, error) {
	table, err := s.Open(ctx, tree.Wait, false)
	if err != nil {
		return tree.Origin{}, err
	}
	in := lines.NewSplitter(tree.NewReader(ctx, table.Lines, table.Head.bom().Size, tree.End), chunkSize)
	rows := splitter{quotes: quotes{Dialect: table.Head.Dialect}, bareCR: true}
	isBlank := true // the row so far
	for {
		source := in.Number()
		text, _, err := in.Piece()
		if err != nil {
			return tree.Origin{}, cursor.UnexpectedEnd(err)
		}
		for len(text) > 0 {
			piece, endsLine := rows.cut(text)
			text = text[len(piece):]
			if isBlank && len(bytes.Trim(piece, "\r\n\x00")) > 0 { // NUL is the escapeMark
				if row == 0 {
					return table.Lines.Trace(ctx, source)
				}
				row--
				isBlank = false
			}
			if rows.Quoting != csv.NoQuotes {
				rows.read(piece)
			}
			if endsLine && !rows.inside {
				isBlank = true
			}
		}
	}
}
