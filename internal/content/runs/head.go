package runs

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"

	"dsfs/internal/base/fault"
	"dsfs/readers/csv"
)

const (
	bom = "\uFEFF"
	// maxHeader bounds the search for the end of a header row.
	maxHeader = 4 << 20
)

var errLongHeader = fmt.Errorf("%w: a header may be at most %d MiB long", fault.ErrLimit, maxHeader>>20)

// Head is the start of a part, as far as joining looks at it.
type Head struct {
	// Text is all that was read, which may go past End.
	Text []byte
	// Start is where a byte order mark ends, and any blank lines before a header.
	// End is where the header ends, or Start if there is none.
	Start, End int
	// Digest is the same for headers with the same fields. Stored checkpoints
	// hold it, so it cannot change.
	Digest uint64

	line   int64
	fields []byte
}

// ReadHead reads the start of a part. It decides what joining drops, for Join and
// for derive.Joiner alike.
func ReadHead(in *bufio.Reader, options JoinOptions) (h Head, err error) {
	var seen bytes.Buffer
	first, err := in.Peek(len(bom))
	if string(first) == bom {
		seen.WriteString(bom)
		h.Start, _ = in.Discard(len(bom))
	} else if err != nil && err != io.EOF {
		return h, err
	}
	if h.End, h.Text = h.Start, seen.Bytes(); !options.Header {
		return h, nil
	}
	rest := io.TeeReader(io.LimitReader(in, maxHeader), &seen)
	rows := csv.NewReader(rest, csv.Position{Offset: int64(h.Start)}, csv.Options{Delimiter: options.Delimiter})
	var fields [][]byte
	for err = nil; len(fields) == 0 && err == nil; {
		h.Start = int(rows.Next().Offset)
		fields, err = rows.Read()
	}
	h.line, h.fields, h.Digest = rows.Line(), bytes.Join(fields, []byte(",")), xxhash.Sum64(fmt.Appendf(nil, "%q", fields))
	// Where semicolons separate the names, a quoted one may hold a line break.
	if err == nil && len(fields) == 1 && bytes.Contains(fields[0], []byte(`;"`)) {
		again := io.MultiReader(bytes.NewReader(bytes.Clone(seen.Bytes()[h.Start:])), rest)
		rows = csv.NewReader(again, csv.Position{Offset: int64(h.Start)}, csv.Options{Delimiter: ';'})
		_, err = rows.Read()
	}
	h.End, h.Text = int(rows.Next().Offset), seen.Bytes()
	if h.End >= maxHeader {
		return Head{}, errLongHeader
	} else if err == io.EOF {
		return h, nil
	}
	return h, err
}

// Match refuses a header whose Digest is not the first part's.
func (h Head) Match(first uint64) error {
	if h.End == h.Start || h.Digest == first {
		return nil
	}
	return fmt.Errorf("%w: line %d: header %.80q differs from the first part's (if there are no headers, use a manifest's `concat` with `header: false`)",
		fault.ErrCorrupt, h.line, h.fields)
}
