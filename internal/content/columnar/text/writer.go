// Package text writes batches of rows as JSON Lines, as CSV or TSV, or as one field on
// each line. Its output is part of a file's identity: a change to it needs a
// new revision in package columnar.
package text

import (
	"math"

	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/escape"
)

// Format is a way to write rows.
type Format string

// The formats, by the names of their views.
const (
	JSONL Format = "jsonl"
	CSV   Format = "csv"
	TSV   Format = "tsv"
	Field Format = "field"
)

// HasHeader reports whether a file of this format starts with the names of its fields.
func (f Format) HasHeader() bool { return f == CSV || f == TSV }

const (
	// flushSize is how much is gathered before it is handed on.
	flushSize = 128 << 10
	// pieceSize is how much of a long value is written at once. Escaping makes
	// it at most six times longer. Base64 needs a multiple of three.
	pieceSize = 6 << 10
	// BufferSize is enough for a buffer never to grow.
	BufferSize = flushSize + 8*pieceSize
)

// Sink takes a full buffer, and gives an empty one.
type Sink func(full []byte) ([]byte, error)

// Writer writes rows of any size through a buffer of fixed size.
type Writer struct {
	// Replaced says that invalid UTF-8 has been written as U+FFFD.
	Replaced bool

	buffer []byte
	sink   Sink
	err    error

	format    Format
	separator byte // between cells
	paths     []column.Path
	columns   []*column.Array          // of the batch, for the paths that are whole columns
	names     [][]byte                 // of paths, as JSON with the colon
	keys      map[*column.Field][]byte // the same for the members of structs
	cell      *Writer                  // gathers JSON that is to be a CSV cell
	quoted    bool                     // the cell's opening quote has been written
}

// NewWriter writes the fields at paths into buffer, and then into those that sink gives.
func NewWriter(format Format, paths []column.Path, buffer []byte, sink Sink) *Writer {
	w := &Writer{buffer: buffer, sink: sink, format: format, paths: paths, keys: map[*column.Field][]byte{}}
	w.separator = ','
	if format == TSV {
		w.separator = '\t'
	}
	for _, path := range paths {
		w.names = append(w.names, key(path.Name))
	}
	return w
}

// Flush hands on what has been written.
func (w *Writer) Flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		w.buffer, w.err = w.sink(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return w.err
}

// room makes sure that a piece fits, and reports whether to go on.
func (w *Writer) room() bool {
	if len(w.buffer) >= flushSize {
		_ = w.Flush() // the error stays in w.err
	}
	return w.err == nil
}

func (w *Writer) byte(b byte) { w.buffer = append(w.buffer, b) }

// pieces writes s through write, a piece at a time.
func (w *Writer) pieces(s []byte, write func(dst, src []byte) []byte) {
	for len(s) > 0 && w.room() {
		n := min(len(s), pieceSize)
		w.buffer = write(w.buffer, s[:n])
		s = s[n:]
	}
}

// Buffered gives the bytes that have not been handed on yet.
func (w *Writer) Buffered() int { return len(w.buffer) }

// Header writes the names, as a row of CSV or TSV.
func (w *Writer) Header() {
	for i, path := range w.paths {
		if i > 0 {
			w.byte(w.separator)
		}
		name := w.valid([]byte(path.Name))
		if w.format == TSV {
			w.pieces(name, escape.TSV)
		} else {
			w.csvText(name)
		}
	}
	w.byte('\n')
}

// Rows writes the passing rows of a batch.
func (w *Writer) Rows(b *column.Batch) error {
	w.columns = w.columns[:0]
	for n := range w.paths {
		w.columns = append(w.columns, b.Column(&w.paths[n]))
	}
	write := w.cells
	if w.format == JSONL {
		write = w.record
	}
	for row := b.Next(0); row < b.Rows && w.room(); row = b.Next(row + 1) {
		write(b, row)
		w.byte('\n')
	}
	return w.err
}

// record writes a row as a JSON object.
func (w *Writer) record(b *column.Batch, row int) {
	w.byte('{')
	for n := range w.paths {
		w.room()
		if n > 0 {
			w.byte(',')
		}
		w.buffer = column.Append(w.buffer, w.names[n])
		if values := w.columns[n]; values != nil {
			w.json(values.Value(row))
		} else {
			a, i, _ := w.find(b, row, &w.paths[n])
			w.json(a, i)
		}
	}
	w.byte('}')
}

// cells writes a row in any other format.
func (w *Writer) cells(b *column.Batch, row int) {
	for n := range w.paths {
		w.room()
		if n > 0 {
			w.byte(w.separator)
		}
		var a *column.Array
		var i int
		if values := w.columns[n]; values != nil {
			a, i = values.Value(row)
		} else {
			a, i, _ = w.find(b, row, &w.paths[n])
		}
		switch {
		case a == nil && w.format == CSV && len(w.paths) == 1:
			w.csvText(nil) // readers would skip a blank line
		case a == nil:
		case w.format == CSV:
			w.csv(a, i)
		case w.format == TSV:
			w.tsv(a, i)
		default:
			w.line(a, i)
		}
	}
}

// json writes value i of a, which is nil for null.
func (w *Writer) json(a *column.Array, i int) {
	if a == nil {
		w.buffer = append(w.buffer, "null"...)
		return
	}
	switch field := a.Field; field.Kind {
	case column.String:
		if s := a.Bytes(i); isSimple(s) {
			w.buffer = append(column.Append(append(w.buffer, '"'), s), '"')
		} else {
			w.jsonString(w.stringOf(field, s))
		}
	case column.Int:
		w.buffer = appendInt(w.buffer, column.Signed(a.Bytes(i)))
	case column.Bool, column.Uint, column.Interval:
		w.scalar(field, a.Bytes(i))
	case column.Float:
		if value := float(a.Bytes(i)); math.IsNaN(value) || math.IsInf(value, 0) {
			w.json(nil, 0)
		} else {
			w.buffer = appendFloat(w.buffer, value, field.Width)
		}
	case column.JSON:
		if text, ok := w.compact(a.Bytes(i)); ok {
			w.pieces(text, appendPlain)
		} else {
			w.jsonString(text)
		}
	case column.Struct:
		w.object(a, i)
	case column.List, column.Map:
		w.list(a, i)
	default:
		w.byte('"')
		w.scalar(field, a.Bytes(i))
		w.byte('"')
	}
}

func (w *Writer) object(a *column.Array, i int) {
	w.byte('{')
	for n, child := range a.Field.Children {
		w.room()
		if n > 0 {
			w.byte(',')
		}
		name, ok := w.keys[child]
		if !ok {
			name = key(child.Name)
			w.keys[child] = name
		}
		w.buffer = column.Append(w.buffer, name)
		w.json(a.Children[n].Value(i))
	}
	w.byte('}')
}

func (w *Writer) list(a *column.Array, i int) {
	items := a.Children[0]
	first := int(a.Starts[i])
	end := int(a.Ends[i])
	brackets := "[]"
	named := hasStringKeys(a.Field)
	if named {
		brackets = "{}"
	}
	if items.Field.Kind == column.Int && len(items.Index) == 0 && len(items.Sources) == 0 {
		w.integers(items, first, end)
		return
	}
	w.byte(brackets[0])
	for slot := first; slot < end && w.room(); slot++ {
		if slot > first {
			w.byte(',')
		}
		if !named {
			w.json(items.Value(slot))
			continue
		}
		name, member := entry(a, slot)
		if name.array == nil {
			w.err = column.Corrupt("the map %q has a null key", a.Field.Name)
			return
		}
		w.json(name.array, name.i)
		w.byte(':')
		w.json(member.array, member.i)
	}
	w.byte(brackets[1])
}

// integers is list for integers with no nulls, such as a document's tokens.
func (w *Writer) integers(items *column.Array, first, end int) {
	w.byte('[')
	for i := first; i < end && w.room(); i++ {
		if i > first {
			w.byte(',')
		}
		w.buffer = appendInt(w.buffer, column.Signed(items.Bytes(i)))
	}
	w.byte(']')
}

// line writes what json would, but a string bare, null as nothing, and an infinity as itself.
func (w *Writer) line(a *column.Array, i int) {
	switch field := a.Field; field.Kind {
	case column.String:
		w.pieces(w.stringOf(field, a.Bytes(i)), escape.OneLine)
	case column.JSON:
		text, ok := w.compact(a.Bytes(i))
		if ok && typeOf(text) == Null {
			return
		}
		if ok && typeOf(text) == String {
			text = unquote(text)
		}
		w.pieces(text, escape.OneLine)
	case column.Struct, column.List, column.Map:
		w.json(a, i)
	case column.Float:
		if value := float(a.Bytes(i)); !math.IsNaN(value) {
			w.buffer = appendFloat(w.buffer, value, field.Width)
		}
	default:
		w.scalar(field, a.Bytes(i))
	}
}

// tsv writes what csv would, but with no quotes. Compact JSON holds no tab or line break.
func (w *Writer) tsv(a *column.Array, i int) {
	switch field := a.Field; field.Kind {
	case column.String:
		if s := a.Bytes(i); isSimple(s) {
			w.buffer = column.Append(w.buffer, s)
		} else {
			w.pieces(w.stringOf(field, s), escape.TSV)
		}
	case column.Struct, column.List, column.Map, column.JSON:
		w.json(a, i)
	default:
		w.scalar(field, a.Bytes(i))
	}
}

func (w *Writer) csv(a *column.Array, i int) {
	switch field := a.Field; field.Kind {
	case column.String:
		if s := a.Bytes(i); isSimple(s) {
			w.buffer = column.Append(w.buffer, s)
		} else {
			w.csvText(w.stringOf(field, s))
		}
	case column.Struct, column.List, column.Map, column.JSON, column.Interval:
		w.csvJSON(a, i)
	default:
		if value := a.Bytes(i); field.Kind == column.Binary && len(value) == 0 {
			w.csvText(nil)
		} else {
			w.scalar(field, value)
		}
	}
}

// csvJSON writes a value's JSON as a cell. One that outgrows a buffer is quoted unseen.
func (w *Writer) csvJSON(a *column.Array, i int) {
	if w.cell == nil {
		w.cell = NewWriter(JSONL, nil, nil, func(full []byte) ([]byte, error) {
			if !w.quoted {
				w.byte('"')
				w.quoted = true
			}
			w.pieces(full, escape.CSV)
			return full, w.err
		})
	}
	w.cell.buffer = w.cell.buffer[:0]
	w.quoted = false
	w.cell.json(a, i)
	if w.quoted {
		_ = w.cell.Flush() // checked below
		w.byte('"')
	} else {
		w.csvText(w.cell.buffer)
	}
	w.Replaced = w.Replaced || w.cell.Replaced
	if w.err == nil {
		w.err = w.cell.err
	}
}
