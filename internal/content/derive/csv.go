package derive

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/csv"
)

// CSVOptions describe a table.
type CSVOptions struct {
	// Delimiter separates fields. Zero means a comma.
	Delimiter byte
	// Assumed says that nobody chose Delimiter, so that a header which looks
	// otherwise separated is refused.
	Assumed bool
	// NoQuotes makes quotes ordinary text.
	NoQuotes bool
	// Header says that the first row is not data.
	Header bool
	// Columns name the fields. If there are none, the header does.
	Columns []string
}

// Validate reports options that no table can satisfy.
func (o CSVOptions) Validate() error {
	if !o.Header && len(o.Columns) == 0 {
		return errors.New("a table with no header needs `columns`")
	}
	_, err := keysOf(o.Columns)
	return err
}

// CSV gives one JSON object of strings for each row of a table. It leaves
// out what spreadsheets add: rows with no values, and last columns with neither
// name nor values. A row of another length than the header is an error.
func CSV(e *engine.Engine, input tree.Opener, options CSVOptions) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		file, err := input(ctx, effort)
		if err != nil {
			return nil, err
		}
		step := fmt.Sprintf("1 %q %t %t %t %q", options.Delimiter, options.Assumed, options.NoQuotes, options.Header, options.Columns)
		id, info := describe("csv", step, file)
		return e.Produce(engine.Producer{ID: id, Info: info, Inputs: tree.AsInputs(file), Extent: max(tree.Known(file).Size, 0), Run: func(ctx context.Context, job readers.Job) error {
			return (&table{CSVOptions: options, input: file, out: newOutput(job)}).run(ctx, job)
		}}), nil
	}
}

// table is one run over a CSV file. Its checkpoints have the offset of a row as
// In, and the number of lines before it as State.
type table struct {
	CSVOptions
	input tree.File
	out   *output
	rows  *csv.Reader
	// keys has the JSON text that goes before each named field, and width
	// counts the unnamed ones after them too.
	keys  [][]byte
	width int
	// inputErr is the failure to read input, which is no fault of a row.
	inputErr error
}

func (t *table) run(ctx context.Context, job readers.Job) error {
	if err := job.Reserve(buffers); err != nil {
		return err
	}
	before := make([]int64, 1)
	if _, err := takeNumbers(job.From, before); err != nil {
		return err
	}
	// The header is read again on resuming, rather than kept in every checkpoint.
	text := bufio.NewReader(t.reading(ctx, 0))
	start, err := skipBOM(text)
	if err != nil {
		return blame(t.input, err)
	}
	t.rows = csv.NewReader(text, csv.Position{Offset: start}, csv.Options{
		Delimiter: t.Delimiter, NoQuotes: t.NoQuotes, Strict: true,
		Reserve: func(bytes int64) error { return job.Reserve(buffers + bytes) },
	})
	err = t.readHeader()
	if err == nil && job.From.In > 0 {
		t.rows.Reset(t.reading(ctx, job.From.In), csv.Position{Offset: job.From.In, Lines: before[0]})
	}
	for err == nil {
		if err = t.convertRow(); err == nil {
			next := t.rows.Next()
			if err := t.out.resumable(next.Offset, func() []byte { return appendNumbers(nil, next.Lines) }); err != nil {
				return err
			}
		}
	}
	if t.inputErr != nil {
		return t.inputErr
	}
	if flushErr := t.out.Flush(); flushErr != nil || err == io.EOF {
		return flushErr
	}
	return fmt.Errorf("%s: %w", trace(ctx, t.input, t.rows.Line()), err)
}

func (t *table) reading(ctx context.Context, off int64) io.Reader {
	in := t.out.reading(ctx, t.input, off)
	return readerFunc(func(p []byte) (int, error) {
		n, err := in.Read(p)
		if err != nil && err != io.EOF {
			t.inputErr = err
		}
		return n, err
	})
}

// readRow gives the next row that holds anything.
func (t *table) readRow() ([][]byte, error) {
	for {
		row, err := t.rows.Read()
		if errors.Is(err, fault.ErrCorrupt) {
			return nil, fmt.Errorf("%w (see `delimiter` and `quotes: false`)", err)
		} else if err != nil {
			return nil, err
		}
		for _, field := range row {
			if !utf8.Valid(field) {
				return nil, fmt.Errorf("%w: %.40q is not UTF-8; save the table as UTF-8", fault.ErrCorrupt, field)
			}
		}
		// In a table of one column, "" and spaces are values.
		if t.width == 1 && len(row) == 1 || hasValue(row) {
			return row, nil
		}
	}
}

func hasValue(fields [][]byte) bool {
	return slices.ContainsFunc(fields, func(field []byte) bool { return len(bytes.TrimSpace(field)) > 0 })
}

// readHeader sets keys and width.
func (t *table) readHeader() (err error) {
	columns, width := t.Columns, len(t.Columns)
	if t.Header {
		row, err := t.readRow()
		if err != nil {
			return err
		}
		if bytes.HasPrefix(row[0], []byte("sep=")) {
			return fmt.Errorf("%w: the header must come first; remove the sep= line", fault.ErrCorrupt)
		}
		if i := bytes.IndexAny(row[0], ",;\t|"); i >= 0 && len(row) == 1 && t.Assumed {
			return fmt.Errorf("%w: the header is all one field; set `delimiter: %q`", fault.ErrCorrupt, row[0][i:i+1])
		}
		if len(columns) == 0 {
			for _, field := range row {
				columns = append(columns, string(field))
			}
			for width = len(columns); columns[len(columns)-1] == ""; {
				columns = columns[:len(columns)-1]
			}
		}
	}
	t.width = width
	if t.keys, err = keysOf(columns); err != nil {
		return fmt.Errorf("%w: %w; the header must be the first row, or else set `columns`", fault.ErrCorrupt, err)
	}
	return nil
}

func keysOf(columns []string) ([][]byte, error) {
	var keys [][]byte
	seen := map[string]bool{}
	for _, column := range columns {
		if seen[column] {
			return nil, fmt.Errorf("two columns are named %.40q", column)
		}
		seen[column] = true
		opening := byte(',')
		if len(keys) == 0 {
			opening = '{'
		}
		keys = append(keys, append(appendEscaped([]byte{opening, '"'}, []byte(column)), `":"`...))
	}
	return keys, nil
}

func (t *table) convertRow() error {
	row, err := t.readRow()
	if err != nil {
		return err
	}
	named := len(t.keys)
	if len(row) < named || len(row) > t.width || hasValue(row[named:]) {
		return fmt.Errorf("%w: the row has %d fields, but the first row, or `columns`, names %d", fault.ErrCorrupt, len(row), named)
	}
	for i, field := range row[:named] {
		_, _ = t.out.Write(t.keys[i])
		for piece := range slices.Chunk(field, chunkSize/8) {
			_, _ = t.out.Write(appendEscaped(t.out.AvailableBuffer(), piece))
		}
		_ = t.out.WriteByte('"')
	}
	_, _ = t.out.WriteString("}\n") // resumable reports a failure
	return nil
}

// appendEscaped appends text as the inside of a JSON string. It is spelled out
// here because the choice of escapes is part of the file's identity.
func appendEscaped(out, text []byte) []byte {
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c >= ' ':
			out = append(out, c)
		case c == '\n':
			out = append(out, `\n`...)
		case c == '\r':
			out = append(out, `\r`...)
		case c == '\t':
			out = append(out, `\t`...)
		default:
			out = fmt.Appendf(out, `\u%04x`, c)
		}
	}
	return out
}
