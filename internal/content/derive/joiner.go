package derive

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	"dsfs/internal/content/runs"
	"dsfs/readers"
)

// Joiner writes streams end to end, and gives the bytes that runs.Join would.
// Both take what to drop from runs.ReadHead, and leave telling text from binary
// data to package format, which a Joiner's caller must ask.
//
// Neither can do the other's work. A join pins all its files first and seeks by
// their totals, with no pass of its own. A Joiner needs no list and no totals, so
// it serves parts that are met one by one and read once: the members of a
// compressed tar, or the files of `dsfs cat`.
type Joiner struct {
	options runs.JoinOptions
	out     io.Writer
	written int64
	midLine bool   // the last byte written was not an LF
	header  uint64 // a digest of the header's fields, once anything is written
	headed  bool   // the last part had a header
	in      *bufio.Reader
}

// joinerStateSize is the number of bytes that AppendState adds.
const joinerStateSize = 9

// NewJoiner starts or resumes writing to out. To resume, from.Out is how much
// was written, and from.State is what AppendState added at that moment.
func NewJoiner(out io.Writer, options runs.JoinOptions, from readers.Checkpoint) (*Joiner, error) {
	j := &Joiner{options: options, out: out, written: from.Out, in: bufio.NewReaderSize(nil, chunkSize)}
	switch {
	case len(from.State) == joinerStateSize:
		j.midLine, j.header = from.State[0] == 1, binary.LittleEndian.Uint64(from.State[1:])
	case len(from.State) > 0 || from.Out > 0:
		return nil, runs.ErrCheckpoint
	}
	return j, nil
}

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
		if rest, at, err = j.skipHead(); err != nil {
			return err
		}
	}
	return j.copy(rest, at, starting, resumable)
}

func (j *Joiner) copy(rest *bufio.Reader, at int64, starting bool, resumable func(at int64) error) error {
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

// Verbatim copies a part with nothing added or dropped.
func (j *Joiner) Verbatim(part io.Reader) error {
	j.in.Reset(part)
	return j.copy(j.in, 0, false, nil)
}

// skipHead reads the start of a part, and gives what is left to copy. That has
// the header only if it is the first one.
func (j *Joiner) skipHead() (rest *bufio.Reader, skipped int64, err error) {
	head, err := runs.ReadHead(j.in, j.options)
	if err != nil {
		return nil, 0, err
	}
	j.headed = head.End > head.Start
	if j.headed && j.written == 0 {
		j.header, head.End = head.Digest, head.Start
	}
	if rest = j.in; head.End < len(head.Text) {
		rest = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(head.Text[head.End:]), j.in), chunkSize)
	}
	return rest, int64(head.End), head.Match(j.header)
}
