package records

import (
	"context"
	"errors"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/content/records/jsonscan"
	"dsfs/internal/engine"
)

// The fields of a text file are those of its first few records.
const (
	describedRecords = 20
	describedBytes   = 3 * chunkSize
)

// Description says what a record file holds.
type Description struct {
	// Format is never JSON for JSON Lines.
	Format Format
	// Rows is tree.Unknown for text, and where counting costs more than the effort.
	Rows   int64
	Fields []Field
}

// Describe reads the metadata of Parquet or Arrow, or the first records of text.
// It gives fault.ErrWouldWait if that costs more than effort.
func Describe(ctx context.Context, effort tree.Effort, w engine.Workspace, name string, f tree.File) (Description, error) {
	format, ok := FormatOf(name)
	switch {
	case !ok:
		return Description{}, fmt.Errorf("%s: %w: not a record file", name, fault.ErrUnsupported)
	case format.Columnar():
		return describeTable(ctx, effort, format, columnar.Open(w, f))
	case effort < tree.PerFile:
		return Description{}, fault.ErrWouldWait
	}
	return DescribeText(format, tree.ReaderAt(ctx, f, tree.Plan{Limit: describedBytes}))
}

// DescribeText describes text by its first records. It has no fields if the
// first record is too long to look at.
func DescribeText(format Format, text io.ReaderAt) (Description, error) {
	open := textFormats[format].opener(&request{Input: Input{Name: "sample." + string(format)}})
	records := open(input{sample{text, describedBytes}, context.Background(), func(int64) error { return nil }}, position{}, nil)
	defer records.close()
	var list fieldList
	var err error
	for n := 0; n < describedRecords && err == nil; n++ {
		if _, err = records.next(); err == nil {
			records.describe(&list)
		}
	}
	if err != nil && err != io.EOF && !errors.Is(err, ErrSampleEnd) {
		return Description{}, fmt.Errorf("line %d: %w", records.line(), err)
	}
	columns, _ := records.header()
	list.addStrings(columns)
	if json, ok := records.(*jsonSource); ok {
		format = JSONLines
		if json.shape != jsonscan.Lines {
			format = JSON
		}
	}
	return Description{Format: format, Rows: tree.Unknown, Fields: list.fields}, nil
}

// ErrSampleEnd is what a reader gives DescribeText in place of io.EOF, if it has
// only the start of a file.
var ErrSampleEnd = errors.New("end of the sample")

// sample is the start of a file.
type sample struct {
	io.ReaderAt
	limit int64
}

func (s sample) ReadAt(p []byte, off int64) (int, error) {
	if off >= s.limit {
		return 0, ErrSampleEnd
	}
	return s.ReaderAt.ReadAt(p, off)
}

func describeTable(ctx context.Context, effort tree.Effort, format Format, table *columnar.Table) (Description, error) {
	fields, err := table.Fields(ctx, effort)
	if err != nil {
		return Description{}, err
	}
	d := Description{Format: format}
	for _, field := range fields {
		d.Fields = append(d.Fields, Field{field.Name, field.Type})
	}
	if d.Rows, err = table.Rows(ctx, effort); errors.Is(err, fault.ErrWouldWait) {
		d.Rows, err = tree.Unknown, nil
	}
	return d, err
}
