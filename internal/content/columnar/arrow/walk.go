package arrow

import (
	"context"
	"io"
	"slices"

	"dsfs/internal/content/columnar/column"
)

// walker goes from one message's header to the next.
type walker struct {
	*messageReader
	file     *File
	position int64 // of the next message
	rows     int64 // before it
	// dictionaries gives, by id, the offsets of the messages that make up each.
	dictionaries map[int64][]int64
}

func (f *File) newWalker(in *column.Input, memory *column.Memory) *walker {
	return &walker{messageReader: newMessageReader(in, memory), file: f, position: f.first, dictionaries: map[int64][]int64{}}
}

// next gives the next dictionary or batch, or nil at the end.
func (w *walker) next(ctx context.Context) (*message, error) {
	f := w.file
	off := w.position
	if !f.isStream() {
		if w.position >= f.messages {
			return nil, nil
		}
		offsets, err := f.layout.Numbers(ctx, f.offsetsAt+8*w.position, 1)
		if err != nil {
			return nil, err
		}
		off = offsets[0]
	}
	m, err := w.read(ctx, off)
	switch {
	case err != nil:
		return nil, err
	case m == nil && f.isStream():
		return nil, nil
	case m == nil || m.kind == schemaMessage:
		return nil, column.Corrupt("there is no batch or dictionary at byte %d", off)
	case !f.isStream() && w.replacesDictionary(m):
		return nil, column.Corrupt("a dictionary is replaced at byte %d, which only a stream may do", off)
	case m.kind == batchMessage && m.rows > column.MaxRows-w.rows:
		return nil, column.Corrupt("it claims more than %d rows", column.MaxRows)
	}
	w.position++
	if f.isStream() {
		w.position = m.body.End
	}
	w.pass(m)
	return m, nil
}

func (w *walker) replacesDictionary(m *message) bool {
	return m.kind == dictionaryMessage && !m.delta && w.dictionaries[m.id] != nil
}

// pass takes note of the rows or the dictionary that m holds.
func (w *walker) pass(m *message) {
	switch {
	case m.kind == batchMessage:
		w.rows += m.rows
	case m.delta:
		w.dictionaries[m.id] = append(w.dictionaries[m.id], m.offset)
	default:
		w.dictionaries[m.id] = []int64{m.offset}
	}
}

// fetchHeaders asks for the next few headers of a file at once.
func (w *walker) fetchHeaders(ctx context.Context) error {
	const few = 4 * column.Requests
	f := w.file
	if f.isStream() || w.position%few != 0 {
		return nil
	}
	offsets, err := f.layout.Numbers(ctx, f.offsetsAt+8*w.position, min(few, f.messages-w.position))
	if err != nil {
		return err
	}
	var ranges []column.Range
	for _, off := range offsets {
		ranges = append(ranges, column.Range{Start: off - 1, End: off + 256})
	}
	return w.input.Fetch(ctx, column.Coalesce(ranges))
}

// A list of messages holds for each its kind, offset, rows, dictionary id,
// whether it is a delta, and the position after it. It ends with the total of rows.
const messageNumbers = 6

// WriteMessages reads every header, which is the only way to count the rows,
// and writes a list of the messages for Rows and Scan.
func (f *File) WriteMessages(ctx context.Context, out io.Writer, in *column.Input, memory *column.Memory) error {
	w := f.newWalker(in, memory)
	for {
		if err := w.fetchHeaders(ctx); err != nil {
			return err
		}
		m, err := w.next(ctx)
		if err != nil {
			return err
		}
		if m == nil {
			return column.WriteNumbers(out, w.rows)
		}
		if err := column.WriteNumbers(out, int64(m.kind), m.offset, m.rows, m.id, column.Flag(m.delta), w.position); err != nil {
			return err
		}
	}
}

// RowsUpTo counts the rows, but reads no more headers once it has found so many.
func (f *File) RowsUpTo(ctx context.Context, in *column.Input, memory *column.Memory, most int64) (int64, error) {
	w := f.newWalker(in, memory)
	for w.rows < most {
		m, err := w.next(ctx)
		if m == nil {
			return w.rows, err
		}
	}
	return most, nil
}

// Rows gives the number of rows from what WriteMessages wrote.
func Rows(ctx context.Context, messages *column.Layout) (int64, error) {
	total, err := messages.Numbers(ctx, messages.Size-8, 1)
	if err != nil {
		return 0, err
	}
	return total[0], nil
}

// skipTo passes the messages before the batch that holds a row, without reading them.
func (w *walker) skipTo(ctx context.Context, messages *column.Layout, row int64) error {
	const size, most = 8 * messageNumbers, 1024
	for off := int64(0); off+size < messages.Size; off += most * size {
		numbers, err := messages.Numbers(ctx, off, messageNumbers*min(most, (messages.Size-off)/size))
		if err != nil {
			return err
		}
		for n := range slices.Chunk(numbers, messageNumbers) {
			m := message{kind: byte(n[0]), offset: n[1], rows: n[2], id: n[3], delta: n[4] != 0}
			if m.kind == batchMessage && w.rows+m.rows > row {
				return nil
			}
			w.pass(&m)
			w.position = n[5]
		}
	}
	return nil
}
