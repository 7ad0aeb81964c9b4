package records

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/escape"
	"dsfs/readers"
	"dsfs/readers/csv"
)

// input is the text of a record file.
type input struct {
	io.ReaderAt
	// ctx is that of ReaderAt.
	ctx context.Context
	// reserve declares the memory that a source needs beyond its first buffers.
	reserve func(bytes int64) error
}

// source reads the records of one format. Its errors leave it to the caller to
// name the file and the line.
type source interface {
	// next gives the next record, which is valid until the next call, or io.EOF.
	next() (*record, error)
	// position is where a source can be opened to give the records that follow.
	position() position
	// line is the line, from 1, of the last record or error.
	line() int64
	// place is that of the last record, for a source that was opened at the start.
	place() place
	// header gives the columns of every record if the file declares them, and the
	// declaration as it is stored.
	header() (columns []column, stored []byte)
	// describe adds all the fields of the last record, selected or not.
	describe(fields *fieldList)
	close()
}

// place is where a record is in its file.
type place struct {
	// row is the line on which it starts, or in a table the row, counted from 0.
	row int64
	// record is its number, counted from 1, if rows are not records. Otherwise it is 0.
	record int64
}

// opener starts a source whose records hold the named fields, or with none, all.
// It reads nothing, so that the source can say on which line an error lies.
type opener func(in input, at position, fields []string) source

// record is one JSON object, row or WARC record.
type record struct {
	// stored is the record as the file has it, with its line ending.
	stored []byte
	// notLine says that stored is a JSON object that does not have a line to itself.
	notLine bool
	// columns names the values. It is nil for JSON of which no field was selected.
	columns []column
	values  []value
}

func (r *record) add(c column, v value) {
	r.columns = append(r.columns, c)
	r.values = append(r.values, v)
}

// column is the name of a field.
type column struct {
	name string
	key  []byte // the name as a JSON key, with its colon
}

func newColumn(name string) column {
	key := append(escape.JSONWithoutBF([]byte{'"'}, []byte(name)), `":`...)
	return column{name, bytes.Clone(key)} // escaping leaves much spare capacity
}

func columnsOf(names []string) (columns []column) {
	for _, name := range names {
		columns = append(columns, newColumn(name))
	}
	return columns
}

// position is a place between records. The zero value is the start.
type position struct {
	offset int64
	lines  int64 // line endings before it
	// elements counts the records before it in a JSON array, and is otherwise 0.
	elements int64
	// nesting says where in JSON the place is, if not between lines or elements.
	nesting string
}

// state is a checkpoint's State: lines and elements as uvarints, and then nesting.
// The last two are left out if both are empty. offset is the checkpoint's In.
func (p position) state() []byte {
	state := binary.AppendUvarint(nil, uint64(p.lines))
	if p.elements > 0 || p.nesting != "" {
		state = binary.AppendUvarint(state, uint64(p.elements))
	}
	return append(state, p.nesting...)
}

func positionOf(c readers.Checkpoint) (position, error) {
	if c.Out == 0 && c.In == 0 && len(c.State) == 0 {
		return position{}, nil
	}
	p := position{offset: c.In}
	rest := c.State
	for _, field := range []*int64{&p.lines, &p.elements} {
		number, n := binary.Uvarint(rest)
		if n <= 0 || number >= tree.End/2 || c.In <= 0 {
			return position{}, concat.ErrCheckpoint
		}
		*field = int64(number)
		rest = rest[n:]
		if len(rest) == 0 {
			return p, nil
		}
	}
	p.nesting = string(rest)
	if p.nesting != inSequence && len(bytes.Trim(rest, "{[")) > 0 {
		return position{}, concat.ErrCheckpoint
	}
	return p, nil
}

// headSize is how much of a file is looked at to tell its layout or dialect.
// That decides the bytes of a view, so changing it needs a new revision.
const headSize = csv.HeadSize

var bom = []byte("\uFEFF")

var errUTF16 = fmt.Errorf("%w: the text is UTF-16; save it as UTF-8", fault.ErrUnsupported)

// head is the start of a file's text.
type head struct {
	text   []byte
	offset int64 // of text, which leaves out a byte order mark
	whole  bool  // text reaches the end of the file
}

func readHead(in io.ReaderAt) (head, error) {
	buffer := make([]byte, headSize)
	n, err := in.ReadAt(buffer, 0)
	if err != nil && err != io.EOF {
		return head{}, err
	}
	text := bytes.TrimPrefix(buffer[:n], bom)
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return head{}, errUTF16
	}
	return head{text: text, offset: int64(n - len(text)), whole: n < headSize}, nil
}
