package rows

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
	"dsfs/readers/csv"
)

// headFinder gives the head of a file that was made from a table, where that takes a
// look at the file's bytes.
type headFinder func(ctx context.Context, effort tree.Effort, s Source) (Head, error)

// ownHead is the headFinder of a file that starts where its table does.
func ownHead(ctx context.Context, effort tree.Effort, s Source) (Head, error) {
	return s.Head(ctx, effort)
}

// headBelow gives the headFinder of the table's rows from first on. The first of them
// is data, unless all that was cut off is a title.
func (t Table) headBelow(first int64) headFinder {
	return func(ctx context.Context, effort tree.Effort, rest Source) (Head, error) {
		fact := engine.Fact[Head](fmt.Sprintf("table below/1 %q", rest.delimiter()))
		return learnFromStart(ctx, effort, rest, fact, func() (Head, error) { return t.readHeadBelow(ctx, first, rest) })
	}
}

func (t Table) readHeadBelow(ctx context.Context, first int64, rest Source) (Head, error) {
	head, err := rest.headAs(ctx, tree.Wait, t.Head.Dialect)
	if err != nil {
		return Head{}, err
	}
	// A title is no guide to the dialect of the table below it.
	keepsDialect := t.Head.Width > 1 && head.Width == t.Head.Width
	if !keepsDialect {
		if head, err = rest.Head(ctx, tree.Wait); err != nil {
			return Head{}, err
		}
	}
	isTitle, err := t.isTitle(ctx, first, rest, head)
	if err != nil || isTitle {
		return head, err
	}
	return head.ofBody(), nil
}

// isTitle reports whether the table's first rows are each narrower than the first row
// of the rest, which has this head, or are comments above a clear header.
func (t Table) isTitle(ctx context.Context, rows int64, rest Source, head Head) (bool, error) {
	above := t
	above.Lines = concat.Slice(t.Lines, 0, rows)
	title, err := io.ReadAll(tree.NewReader(ctx, above.bytes(), t.Head.bom().Size, csv.HeadSize))
	if err != nil {
		return false, err
	}
	isLong := int64(len(title))+t.Head.bom().Size == csv.HeadSize
	if isLong {
		return false, nil
	}
	firstRow, err := io.ReadAll(tree.NewReader(ctx, rest.File, int64(head.Start), int64(head.End)))
	isNarrower := widestRow(title, head.Dialect) < widestRow(firstRow, head.Dialect)
	isClearHeader := head.FirstRow == csv.Header && !areComments(firstRow)
	endsComments := isClearHeader && areComments(title)
	return isNarrower || endsComments, err
}

// areComments reports whether each line of text is blank or starts with #.
func areComments(text []byte) bool {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' {
			return false
		}
	}
	return true
}

// widestRow gives the most fields that any row of text has, up to its last value.
func widestRow(text []byte, dialect csv.Dialect) int {
	reader := csv.NewReader(bytes.NewReader(text), csv.Position{}, dialect.Options())
	widest := 0
	for {
		row, err := reader.Read()
		if err != nil {
			return widest
		}
		widest = max(widest, csv.FilledWidth(row))
	}
}

// Tidied gives f, which has the source's rows in their order, less any blank ones.
// If the source is a table that a view or a join made, f keeps what is known of it.
func (s Source) Tidied(f tree.File) tree.File {
	if !s.IsTable() || !s.IsMade() {
		return f
	}
	findHead := func(ctx context.Context, effort tree.Effort, tidied Source) (Head, error) {
		known, err := s.Head(ctx, effort)
		if err != nil {
			return Head{}, err
		}
		head, err := tidied.headAs(ctx, effort, known.Dialect)
		head.FirstRow = known.FirstRow
		return head, err
	}
	return Table{Lines: f, source: s, findHead: findHead, emptyRows: s.emptyRows, alike: s.CheckAlike}.File()
}
