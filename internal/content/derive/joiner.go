package derive

import (
	"bufio"
	"io"

	"dsfs/internal/content/concat"
	"dsfs/internal/content/rows"
	"dsfs/readers"
)

// Joiner writes streams end to end, and gives the bytes that rows.Join would. Its
// caller must make sure that they are text.
//
// Neither can do the other's work. A join pins all its files first and seeks by
// their totals, with no pass of its own. A Joiner needs no list and no totals, so
// it serves parts that are met one by one and read once: the members of a
// compressed tar, or the files of `dsfs cat`.
type Joiner struct {
	out     io.Writer
	trimmer *rows.Trimmer
	in      *bufio.Reader
	chunk   []byte
	midLine bool // the last byte written was not an LF
}

// joinerStateSize is the number of bytes that AppendState adds.
const joinerStateSize = 1 + rows.StreamStateSize

// NewJoiner starts or resumes writing to out. To resume, from.Out is how much
// was written, and from.State is what AppendState added at that moment.
func NewJoiner(out io.Writer, options rows.JoinOptions, from readers.Checkpoint) (*Joiner, error) {
	j := &Joiner{out: out, in: bufio.NewReaderSize(nil, chunkSize), chunk: make([]byte, chunkSize)}
	switch {
	case len(from.State) == joinerStateSize:
		j.midLine = from.State[0] == 1
		j.trimmer = rows.NewTrimmer(options, from.State[1:])
	case len(from.State) == 0 && from.Out == 0:
		j.trimmer = rows.NewTrimmer(options, nil)
	default:
		return nil, concat.ErrCheckpoint
	}
	return j, nil
}

// AppendState adds what NewJoiner needs in order to resume from here.
func (j *Joiner) AppendState(state []byte) []byte {
	var midLine byte
	if j.midLine {
		midLine = 1
	}
	return j.trimmer.AppendState(append(state, midLine))
}

// Append copies a part to its end. part starts at offset at, which is 0 or an
// offset that resumable once gave. resumable may be nil; it is called after
// each write, with the offset in the part that has been reached. Work can also
// resume between two calls of Append. Errors do not name the part.
func (j *Joiner) Append(part io.Reader, at int64, resumable func(at int64) error) error {
	needsLF := at == 0 && j.midLine
	if at == 0 {
		j.in.Reset(part)
		var err error
		if part, at, err = j.trimmer.Trim(j.in); err != nil {
			return err
		}
	}
	return j.copy(part, func(chunk []byte) error {
		if needsLF {
			needsLF = false
			if err := j.write([]byte{'\n'}); err != nil {
				return err
			}
		}
		if err := j.write(chunk); err != nil || resumable == nil {
			return err
		}
		at += int64(len(chunk))
		return resumable(at)
	})
}

// Verbatim copies a part with nothing added or dropped.
func (j *Joiner) Verbatim(part io.Reader) error { return j.copy(part, j.write) }

// copy passes all of part to write, in chunks that are not empty.
func (j *Joiner) copy(part io.Reader, write func(chunk []byte) error) error {
	for {
		n, readErr := part.Read(j.chunk)
		if n > 0 {
			if err := write(j.chunk[:n]); err != nil {
				return err
			}
		}
		if readErr == io.EOF {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
}

func (j *Joiner) write(p []byte) error {
	j.midLine = p[len(p)-1] != '\n'
	_, err := j.out.Write(p)
	return err
}
