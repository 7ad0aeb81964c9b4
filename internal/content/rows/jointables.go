package rows

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/readers/csv"
)

// ErrMismatch means that tables cannot be put together as they are.
var ErrMismatch = fault.Unsupported("tables do not fit together")

const (
	adviseConvert  = "put @csv or @jsonl before @join, which matches columns by name (in a manifest, give each input `view: \"@csv=A,B\"`)"
	adviseNoHeader = "if the files have no headers, write @join,noheader (in a manifest, `header: false`)"
)

// joinTop is what a join of tables shows at its start: that of its first file that
// has any rows.
type joinTop struct {
	file int
	head Head
	// hasHeader says that each file's first row is dropped, except this one's.
	hasHeader bool
}

// Match refuses a table that cannot follow one with the head first. With
// hasHeader, both start with a header, and only the first is kept.
func (h Head) Match(first Head, hasHeader bool) error {
	switch {
	case h.isEmpty() || first.isEmpty():
		return nil
	case hasHeader && h.Digest != first.Digest:
		return fmt.Errorf("%w: its header differs from the first file's; %s; or, %s", ErrMismatch, adviseConvert, adviseNoHeader)
	case h.Delimiter != first.Delimiter && min(h.Width, first.Width) > 1:
		return fmt.Errorf("%w: it has %q between its fields, and the first file has %q; %s", ErrMismatch, h.Delimiter, first.Delimiter, adviseConvert)
	case hasHeader && h.SkipSpace != first.SkipSpace:
		return fmt.Errorf("%w: of it and the first file, only one has a space after each delimiter; %s", ErrMismatch, adviseConvert)
	}
	return nil
}

// nextWithRows finds the first file from a number on that has any rows. If there is
// none, the head is empty.
func (j *join) nextWithRows(ctx context.Context, effort tree.Effort, from int) (int, Head, error) {
	head := Head{Dialect: csv.Dialect{Delimiter: j.delimiter()}}
	for i := from; i < j.files.Len(); i++ {
		f, err := j.files.Open(ctx, effort, i)
		if err != nil {
			return 0, Head{}, err
		}
		found, err := j.source(i, f).comparableHead(ctx, effort, j.Header)
		if err != nil || !found.isEmpty() {
			return i, found, j.files.Failed(i, f, err)
		}
	}
	return j.files.Len(), head, nil
}

// comparableHead gives a head whose first row is measured, if that may be a header.
// A view hands on a head that need not have the names.
func (s Source) comparableHead(ctx context.Context, effort tree.Effort, stated Header) (Head, error) {
	head, err := s.Head(ctx, effort)
	mayHaveHeader := stated == WithHeader || (stated == GuessHeader && head.FirstRow != csv.Data)
	isMeasured := head.End != 0 || head.isEmpty()
	if err != nil || isMeasured || !mayHaveHeader {
		return head, err
	}
	measured, err := s.headAs(ctx, effort, head.Dialect)
	measured.FirstRow = head.FirstRow
	return measured, err
}

func (j *join) findTop(ctx context.Context, effort tree.Effort) (joinTop, error) {
	if known := j.top.Load(); known != nil {
		return *known, nil
	}
	file, head, err := j.nextWithRows(ctx, effort, 0)
	if err != nil {
		return joinTop{}, err
	}
	top := joinTop{file: file, head: head}
	switch {
	case j.Header == WithHeader:
		top.head.FirstRow = csv.Header
	case j.Header == NoHeader:
		top.head.FirstRow = csv.Data
	case head.FirstRow != csv.Header:
		if top.head.FirstRow, err = j.judgeBySecondFile(ctx, effort, top); err != nil {
			return joinTop{}, err
		}
	}
	top.hasHeader = top.head.FirstRow != csv.Data
	j.top.Store(&top)
	return top, nil
}

// judgeBySecondFile says what a first row is that is not certainly a header.
func (j *join) judgeBySecondFile(ctx context.Context, effort tree.Effort, top joinTop) (csv.FirstRow, error) {
	_, second, err := j.nextWithRows(ctx, effort, top.file+1)
	if err != nil || second.isEmpty() {
		return top.head.FirstRow, err
	}
	isShared := top.head.End != 0 && second.Digest == top.head.Digest
	looksLikeData := top.head.FirstRow == csv.Data
	switch {
	case isShared && !looksLikeData:
		return csv.Header, nil
	case !isShared && looksLikeData:
		return csv.Data, nil
	}
	cause := "its files start with different rows, and nothing tells whether those are headers"
	if isShared {
		cause = "its files start with the same row, which looks like data"
	}
	return 0, fmt.Errorf("%s: %w: %s; write @join,header or @join,noheader (in a manifest, `header: true` or `header: false`), or %s",
		j.file.Info().Source, ErrAmbiguous, cause, adviseConvert)
}

// head gives that of the top file, less what the join drops from it.
func (j *join) head(ctx context.Context, effort tree.Effort) (Head, error) {
	top, err := j.findTop(ctx, effort)
	if err != nil {
		return Head{}, err
	}
	head := top.head
	dropped, rows := top.dropped(top.file, head)
	head.BOM = false
	head.Lead -= uint8(min(dropped.Size, int64(head.Lead)))
	head.RowsAbove -= uint8(rows)
	if head.End != 0 {
		head.Start -= uint16(dropped.Size)
		head.End -= uint32(dropped.Size)
		head.LFsAbove -= uint8(dropped.Newlines)
		head.LFs -= uint16(dropped.Newlines)
	}
	return head, nil
}

// dropped measures what the join leaves out of file i, in bytes and in whole rows.
// rows is tree.End for a file that has no rows at all, which is left out whole.
//
// With a header, later files lose all up to its end, and the top file the empty rows
// above it, unless it has a sep= line. With none, later files lose their sep= line.
// Every file loses its byte order mark.
func (t joinTop) dropped(i int, head Head) (prefix concat.Prefix, rows int64) {
	isTop := i == t.file
	switch {
	case t.hasHeader && head.isEmpty():
		return concat.Prefix{}, tree.End
	case t.hasHeader && !isTop:
		return concat.Prefix{Size: int64(head.End), Newlines: int64(head.LFs)}, head.topLines()
	case t.hasHeader && !head.hasSepLine():
		return concat.Prefix{Size: int64(head.Start), Newlines: int64(head.LFsAbove)}, int64(head.RowsAbove)
	case head.hasSepLine() && !isTop && head.BareCR:
		return concat.Prefix{Size: int64(head.Lead)}, 1
	case head.hasSepLine() && !isTop:
		return concat.Prefix{Size: int64(head.Lead), Newlines: 1}, 1
	}
	return head.bom(), 0
}

// fit gives the head of one file, if that can be part of the join.
func (j *join) fit(ctx context.Context, effort tree.Effort, s Source) (joinTop, Head, error) {
	top, err := j.findTop(ctx, effort)
	if err != nil {
		return top, Head{}, err
	}
	head, err := s.comparableHead(ctx, effort, j.Header)
	if err != nil {
		return top, Head{}, err
	}
	if err := top.admit(head, j.Header); err != nil {
		return top, Head{}, fmt.Errorf("line %d is %q: %w", head.topLines(), s.firstRow(ctx, head), err)
	}
	return top, head, nil
}

// firstRow gives the start of the first row, as far as it can be read, for a message.
func (s Source) firstRow(ctx context.Context, head Head) []byte {
	const most = 80
	start := int64(head.Start)
	text, _ := io.ReadAll(tree.NewReader(ctx, s.File, start, min(int64(head.End), start+most)))
	return bytes.TrimRight(text, "\r\n")
}

// admit refuses a file with this head unless it can follow the top file.
func (t joinTop) admit(head Head, stated Header) error {
	if stated == GuessHeader && !t.hasHeader && head.FirstRow == csv.Header {
		return fmt.Errorf("%w: it has a header, and the first file has none; %s", ErrMismatch, adviseNoHeader)
	}
	return head.Match(t.head, t.hasHeader)
}

// tablePart gives what the join shows of file i.
func (j *join) tablePart(i int, f tree.File) tree.File {
	return concat.Defer(f, "part of "+j.String(), func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		top, head, err := j.fit(ctx, effort, j.source(i, f))
		if err != nil {
			return nil, err
		}
		prefix, rows := top.dropped(i, head)
		if rows == tree.End {
			return concat.Slice(f, 0, 0), nil
		}
		return concat.After(f, prefix), nil
	})
}

// escapedPart gives the escaped copy of what the join shows of file i.
func (j *join) escapedPart(i int, f tree.File) tree.File {
	return concat.Defer(f, "escaped part of "+j.String(), func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		s := j.source(i, f)
		top, head, err := j.fit(ctx, effort, s)
		if err != nil {
			return nil, err
		}
		t, err := s.Open(ctx, effort, false)
		if err != nil {
			return nil, err
		}
		lines := t.Escape().Lines
		switch _, rows := top.dropped(i, head); rows {
		case 0:
			return concat.After(lines, head.bom()), nil
		case tree.End:
			return concat.Slice(lines, 0, 0), nil
		default:
			return concat.Slice(lines, rows, tree.End), nil
		}
	})
}

// censusOfFile gives that of one file, for the rows that the join takes for records.
func (j *join) censusOfFile(ctx context.Context, effort tree.Effort, s Source) (Census, error) {
	census, err := s.Census(ctx, effort)
	if err != nil || !j.isTable() {
		return census, err
	}
	top, head, err := j.fit(ctx, effort, s)
	if err != nil {
		return Census{}, err
	}
	if head.isEmpty() {
		census.Odd = census.Odd || census.Rows > 0 || !top.hasHeader
		return census, nil
	}
	// The file's own census may have taken its first row for the other kind.
	switch ownHeader := head.FirstRow != csv.Data; {
	case ownHeader && !top.hasHeader:
		census.Rows++
	case !ownHeader && top.hasHeader:
		census.Rows--
	default:
		return census, nil
	}
	census.Odd = census.Odd || head.RowsAbove > 0
	return census, nil
}
