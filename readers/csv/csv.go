// Package csv reads CSV and TSV by the rules of Python's csv module, which is
// what dataset loaders use.
//
// It differs from encoding/csv where loaders would notice: a quote is special
// only at the start of a field, text may follow a closing quote, line endings
// inside quotes are kept as they are, and a lone CR ends a row. Reading can
// resume at the Position after any row.
//
// Detect is the one place that tells a table's Dialect and header from its text.
package csv

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"dsfs/internal/base/fault"
)

// Limits on one row.
const (
	MaxRow    = 64 << 20 // bytes of input
	MaxFields = 1 << 20
)

// ErrOpenQuote means that the input ends inside quotes.
var ErrOpenQuote = fmt.Errorf("%w: a quote is never closed", fault.ErrCorrupt)

// fieldCost is the memory that one field takes besides its text.
const fieldCost = 32

// Position is the start of a row. The zero value is the start of the input.
type Position struct {
	Offset int64 // bytes before it
	Lines  int64 // line endings before it
}

// Options say how to read. The zero value is Python's default.
type Options struct {
	// Delimiter separates fields. Zero means a comma. It cannot be CR or LF.
	Delimiter byte
	// NoQuotes makes quotes ordinary text, as QUOTE_NONE does.
	NoQuotes bool
	// Backslash reads \" and \\ in quotes as a quote and a backslash.
	Backslash bool
	// SkipSpace leaves out the spaces that a field starts with, as skipinitialspace does.
	SkipSpace bool
	// Strict refuses text after a closing quote, and input that ends inside
	// quotes. Either is how a stray quote that swallows rows shows itself.
	Strict bool
	// KeepRaw makes Raw give every row.
	KeepRaw bool
	// Reserve, if not nil, is told the reader's memory before it grows.
	Reserve func(bytes int64) error
}

// Reader reads rows. It treats its input as bytes, and leaves a byte order
// mark to its caller.
type Reader struct {
	options     Options
	in          *bufio.Reader
	peeked      int    // how many bytes of in were last peeked at
	unread      []byte // those of them that have not been consumed
	start, next Position
	text        []byte // the row's fields, end to end
	ends        []int  // where each field ends in text
	fields      [][]byte
	raw         []byte // what Raw gives
	gathered    []byte // with KeepRaw, the input of a row that is read in steps
	reserved    int64
}

// NewReader reads rows from in, whose first byte is at the given position.
func NewReader(in io.Reader, at Position, options Options) *Reader {
	options.Delimiter = cmp.Or(options.Delimiter, ',')
	return &Reader{options: options, in: bufio.NewReaderSize(in, 64<<10), start: at, next: at}
}

// Reset moves on to other input, keeping the buffers.
func (r *Reader) Reset(in io.Reader, at Position) {
	r.in.Reset(in)
	r.peeked = 0
	r.unread = nil
	r.start = at
	r.next = at
}

// Line is the number, from 1, of the line on which the last row began.
func (r *Reader) Line() int64 { return r.start.Lines + 1 }

// Next is the position of the row that Read will give next.
func (r *Reader) Next() Position { return r.next }

// Raw gives the input of the last row, with its line ending, and is valid as
// long as the row is. Without KeepRaw it is nil where it would cost a copy.
func (r *Reader) Raw() []byte { return r.raw }

// Read gives the next row, which is valid until the next call, or io.EOF. A
// blank line is a row of no fields. Errors about the content wrap
// fault.ErrCorrupt or fault.ErrLimit, and leave naming the Line to the caller.
func (r *Reader) Read() ([][]byte, error) {
	r.start = r.next
	r.text, r.ends, r.fields = r.text[:0], r.ends[:0], r.fields[:0]
	r.raw, r.gathered = nil, r.gathered[:0]
	first, err := r.peek()
	if err != nil {
		return nil, err
	}
	if len(first) == 0 {
		return nil, io.EOF
	}
	if first[0] == '\r' || first[0] == '\n' {
		return r.fields, r.endLine(first[0])
	}
	if !r.options.SkipSpace && r.splitSimple(first) {
		return r.fields, nil
	}
	for more := true; more; {
		if len(r.ends) == MaxFields {
			return nil, fmt.Errorf("%w: a row may have at most %d fields", fault.ErrLimit, MaxFields)
		}
		if more, err = r.readField(); err != nil {
			return nil, err
		}
		r.ends = append(r.ends, len(r.text))
	}
	from := 0
	for _, end := range r.ends {
		r.fields = append(r.fields, r.text[from:end:end])
		from = end
	}
	return r.fields, nil
}

// splitSimple reads a row in place if it is a short line whose fields need no
// change but the loss of their quotes, as most rows are.
func (r *Reader) splitSimple(chunk []byte) bool {
	const longest = 4096 // bounds the search in a file whose lines end with CR
	size := bytes.IndexByte(chunk[:min(len(chunk), longest)], '\n') + 1
	if size == 0 {
		return false
	}
	line := bytes.TrimSuffix(chunk[:size-1], []byte{'\r'})
	if bytes.IndexByte(line, '\r') >= 0 {
		return false
	}
	fields, ok := r.splitLine(r.fields, line)
	if !ok {
		return false
	}
	r.unread = r.unread[size:]
	r.fields = fields
	r.raw = chunk[:size]
	r.next = Position{r.next.Offset + int64(size), r.next.Lines + 1}
	return true
}

// splitLine appends the fields of a line. It gives up unless each field that starts
// with a quote ends with the next one, and has no escapes.
func (r *Reader) splitLine(fields [][]byte, line []byte) (_ [][]byte, ok bool) {
	delimiter := r.options.Delimiter
	for start := 0; start <= len(line); {
		end := start
		quoted := start < len(line) && line[start] == '"' && !r.options.NoQuotes
		if quoted {
			text, after, closed := bytes.Cut(line[start+1:], []byte{'"'})
			endsField := len(after) == 0 || (after[0] == delimiter && delimiter != '"')
			hasEscape := r.options.Backslash && bytes.IndexByte(text, '\\') >= 0
			if !closed || !endsField || hasEscape {
				return nil, false
			}
			fields = append(fields, slices.Clip(text))
			end = len(line) - len(after)
		} else {
			for end < len(line) && line[end] != delimiter {
				end++
			}
			fields = append(fields, line[start:end:end])
		}
		start = end + 1
	}
	return fields, true
}

// readField reads one field and what ends it, and reports whether another follows.
func (r *Reader) readField() (more bool, err error) {
	chunk, err := r.peek()
	for ; r.options.SkipSpace && len(chunk) > 0 && chunk[0] == ' '; chunk, err = r.peek() {
		if err := r.take(chunk[:1]); err != nil { // so that it counts towards MaxRow
			return false, err
		}
		r.text = r.text[:len(r.text)-1]
	}
	if err != nil {
		return false, err
	}
	quoted := len(chunk) > 0 && chunk[0] == '"' && !r.options.NoQuotes
	if quoted {
		r.skip(1)
		if err := r.readQuoted(); err != nil {
			return false, err
		}
	}
	delimiter := r.options.Delimiter
	for {
		if chunk, err = r.peek(); len(chunk) == 0 {
			return false, err
		}
		n := 0
		for n < len(chunk) && chunk[n] != delimiter && chunk[n] != '\n' && chunk[n] != '\r' {
			n++
		}
		if quoted && n > 0 && r.options.Strict {
			return false, fmt.Errorf("%w: %q follows a closing quote, where the delimiter %q belongs", fault.ErrCorrupt, chunk[0], delimiter)
		}
		if err := r.take(chunk[:n]); err != nil {
			return false, err
		}
		switch {
		case n == len(chunk):
		case chunk[n] == delimiter:
			r.skip(1)
			return true, nil
		default:
			return false, r.endLine(chunk[n])
		}
	}
}

// readQuoted reads from after an opening quote to after the closing one.
func (r *Reader) readQuoted() error {
	from := len(r.text)
	for {
		chunk, err := r.peek()
		if err != nil {
			return err
		}
		if len(chunk) == 0 {
			if r.options.Strict {
				return ErrOpenQuote
			}
			break
		}
		text, _, closed := bytes.Cut(chunk, []byte{'"'})
		escaped := false
		if r.options.Backslash {
			text, _, escaped = bytes.Cut(text, []byte{'\\'})
		}
		if err := r.take(text); err != nil {
			return err
		}
		if escaped {
			if err := r.readEscape(); err != nil {
				return err
			}
			continue
		}
		if !closed {
			continue
		}
		r.skip(1)
		if chunk, err = r.peek(); err != nil {
			return err
		}
		if len(chunk) == 0 || chunk[0] != '"' {
			break
		}
		if err := r.take(chunk[:1]); err != nil {
			return err
		}
	}
	text := r.text[from:]
	r.next.Lines += int64(bytes.Count(text, []byte("\n")))
	if n := bytes.Count(text, []byte("\r")); n > 0 {
		r.next.Lines += int64(n - bytes.Count(text, []byte("\r\n")))
	}
	return nil
}

// readEscape reads a backslash in quotes. Only before a quote or another
// backslash is it an escape, so that a path such as C:\data stays as it is.
func (r *Reader) readEscape() error {
	if len(r.unread) < 2 {
		if err := r.refill(2); err != nil {
			return err
		}
	}
	pair := r.unread[:min(len(r.unread), 2)]
	if string(pair) == `\"` || string(pair) == `\\` {
		r.skip(1)
		pair = pair[1:]
	}
	return r.take(pair[:1])
}

// endLine consumes the line ending that starts with the next byte, first.
func (r *Reader) endLine(first byte) error {
	r.skip(1)
	r.next.Lines++
	if first == '\n' {
		return nil
	}
	chunk, err := r.peek()
	if len(chunk) > 0 && chunk[0] == '\n' {
		r.skip(1)
	}
	return err
}

// peek gives some unread input, and none only at the end or with an error.
func (r *Reader) peek() ([]byte, error) {
	if len(r.unread) > 0 {
		return r.unread, nil
	}
	err := r.refill(1)
	return r.unread, err
}

// refill makes at least so many bytes unread, unless the input ends first.
func (r *Reader) refill(least int) error {
	_, _ = r.in.Discard(r.peeked - len(r.unread)) // cannot fail: these bytes are buffered
	_, err := r.in.Peek(least)
	r.unread, _ = r.in.Peek(r.in.Buffered())
	r.peeked = len(r.unread)
	if err == io.EOF { // not errors.Is: a dropped connection may wrap io.EOF
		return nil
	}
	return err
}

func (r *Reader) skip(n int) {
	if r.options.KeepRaw {
		r.gathered = append(r.gathered, r.unread[:n]...)
		r.raw = r.gathered
	}
	r.unread = r.unread[n:]
	r.next.Offset += int64(n)
}

// take moves the next bytes of input into the current field.
func (r *Reader) take(text []byte) error {
	if r.next.Offset+int64(len(text))-r.start.Offset > MaxRow {
		return errLongRow
	}
	if need := int64(len(r.text) + len(r.gathered) + len(text) + fieldCost*len(r.ends)); need > r.reserved && r.options.Reserve != nil {
		r.reserved = max(2*need, 1<<20)
		if err := r.options.Reserve(r.reserved); err != nil {
			return err
		}
	}
	r.text = append(r.text, text...)
	r.skip(len(text))
	return nil
}
