package derive

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"

	"dsfs/internal/base/fault"
	"dsfs/readers"
	"dsfs/readers/csv"
)

// maxHeader bounds the search for the end of a header row.
const maxHeader = 4 << 20

// JoinOptions say how parts are put end to end.
type JoinOptions struct {
	// Header says that every part starts with the same CSV row, to be kept once.
	Header bool
	// Delimiter separates the header's fields. Zero means a comma.
	Delimiter byte
}

// String spells out the options for a tree.ID's step.
func (o JoinOptions) String() string {
	if !o.Header {
		return "lines"
	}
	return fmt.Sprintf("header %q", o.Delimiter)
}

// Joiner puts parts end to end so that each line stays one line: it adds an LF
// where another line follows a last line that has none, drops each part's byte
// order mark, and keeps a header once.
type Joiner struct {
	options JoinOptions
	out     io.Writer
	written int64
	midLine bool   // the last byte written was not an LF
	header  uint64 // a digest of the header's fields, once anything is written
	headed  bool   // the last part had a header
	in      *bufio.Reader
	rows    *csv.Reader
}

// JoinerStateSize is the number of bytes that AppendState adds.
const JoinerStateSize = 9

// NewJoiner starts or resumes writing to out. To resume, from.Out is what
// Written gave and from.State is what AppendState added at that moment.
func NewJoiner(out io.Writer, options JoinOptions, from readers.Checkpoint) (*Joiner, error) {
	j := &Joiner{options: options, out: out, written: from.Out, in: bufio.NewReaderSize(nil, chunkSize)}
	switch {
	case len(from.State) == JoinerStateSize:
		j.midLine, j.header = from.State[0] == 1, binary.LittleEndian.Uint64(from.State[1:])
	case len(from.State) > 0 || from.Out > 0:
		return nil, errCheckpoint
	}
	if options.Header {
		j.rows = csv.NewReader(nil, csv.Position{}, csv.Options{Delimiter: options.Delimiter})
	}
	return j, nil
}

// Written is the offset of the next byte of output.
func (j *Joiner) Written() int64 { return j.written }

// AppendState adds what NewJoiner needs in order to resume from here.
func (j *Joiner) AppendState(state []byte) []byte {
	var midLine byte
	if j.midLine {
		midLine = 1
	}
	return binary.LittleEndian.AppendUint64(append(state, midLine), j.header)
}

// Append copies a part to its end. part starts at offset at, which is 0 or an
// offset that resumable once gave. resumable may be nil; it is called after
// each write, with the offset in the part that has been reached. Work can also
// resume between two calls of Append. Errors do not name the part.
func (j *Joiner) Append(part io.Reader, at int64, resumable func(at int64) error) error {
	starting := at == 0
	j.in.Reset(part)
	rest := j.in
	if starting {
		var err error
		if at, err = skipBOM(rest); err != nil {
			return err
		}
		if j.options.Header {
			var skipped int64
			if rest, skipped, err = j.skipHeader(); err != nil {
				return err
			}
			at += skipped
		}
	}
	for {
		_, err := rest.Peek(1)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if starting && j.midLine {
			if err := j.write([]byte{'\n'}); err != nil {
				return err
			}
		}
		starting = false
		chunk, _ := rest.Peek(rest.Buffered())
		if err := j.write(chunk); err != nil {
			return err
		}
		_, _ = rest.Discard(len(chunk))
		at += int64(len(chunk))
		if resumable != nil {
			if err := resumable(at); err != nil {
				return err
			}
		}
	}
}

func (j *Joiner) write(p []byte) error {
	j.written += int64(len(p))
	j.midLine = p[len(p)-1] != '\n'
	_, err := j.out.Write(p)
	return err
}

// skipHeader reads the part's first row, and gives what is left to copy: the
// rows after it, or the header too if it is the first one.
func (j *Joiner) skipHeader() (rest *bufio.Reader, skipped int64, err error) {
	var seen bytes.Buffer
	j.rows.Reset(io.TeeReader(io.LimitReader(j.in, maxHeader), &seen), csv.Position{})
	var fields [][]byte
	for len(fields) == 0 && err == nil {
		skipped = j.rows.Next().Offset
		fields, err = j.rows.Read()
	}
	j.headed = err == nil
	switch {
	case j.rows.Next().Offset >= maxHeader:
		return nil, 0, fmt.Errorf("%w: a header may be at most %d MiB long", fault.ErrLimit, maxHeader>>20)
	case err == io.EOF:
		return j.in, skipped, nil
	case err != nil:
		return nil, 0, err
	}
	digest := xxhash.Sum64(fmt.Appendf(nil, "%q", fields))
	switch {
	case j.written == 0:
		j.header = digest
	case j.header == digest:
		skipped = j.rows.Next().Offset
	default:
		return nil, 0, fmt.Errorf("%w: line %d: header %.80q differs from the first part's (if there are no headers, set `header: false`)",
			fault.ErrCorrupt, j.rows.Line(), bytes.Join(fields, []byte(",")))
	}
	seen.Next(int(skipped))
	return bufio.NewReaderSize(io.MultiReader(&seen, j.in), chunkSize), skipped, nil
}
