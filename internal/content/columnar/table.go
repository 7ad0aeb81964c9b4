// Package columnar shows Parquet and Arrow IPC files as JSON Lines, as CSV, or
// as one field on each line.
//
// What reading needs of a file's metadata, its layout, is extracted once and
// stored like an index. A view is an engine.Producer whose checkpoints are row
// numbers. The packages parquet and arrow decode rows into the batches of package
// column, and package text writes those.
package columnar

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/arrow"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/parquet"
	"dsfs/internal/engine"
)

// ErrNoField is the error of a view that names a field that the schema lacks.
var ErrNoField = column.ErrNoField

// The steps of the stored metadata. A change to either format needs a new revision.
const (
	layoutStep   = "columnar layout/1"
	messagesStep = "arrow messages/1"
)

// A layout starts with one byte that says whose it is.
const (
	parquetLayout = 'P'
	arrowLayout   = 'A'
)

// smallFile is the most that is fetched to count rows without tree.Wait.
const smallFile = 1 << 20

// Table is a Parquet file, an Arrow file or an Arrow stream.
type Table struct {
	workspace engine.Workspace
	input     tree.File
	rows      atomic.Pointer[int64] // once known
}

// Field is a top-level column.
type Field struct {
	Name string
	Type string // for people, such as "list<int64>"
}

// Open costs nothing. The format is told by the content, when that is first needed.
func Open(w engine.Workspace, f tree.File) *Table { return &Table{workspace: w, input: f} }

// Fields gives the schema, or fault.ErrWouldWait.
func (t *Table) Fields(ctx context.Context, effort tree.Effort) ([]Field, error) {
	file, err := t.open(ctx, effort)
	if err != nil {
		return nil, t.blame(err)
	}
	var fields []Field
	for _, field := range file.Schema().Children {
		fields = append(fields, Field{field.Name, field.Type()})
	}
	return fields, nil
}

// Rows counts the rows from metadata, or gives fault.ErrWouldWait.
func (t *Table) Rows(ctx context.Context, effort tree.Effort) (int64, error) {
	if rows := t.rows.Load(); rows != nil {
		return *rows, nil
	}
	var rows int64
	file, err := t.open(ctx, effort)
	if err == nil {
		rows, err = t.count(ctx, effort, file)
	}
	if errors.Is(err, fault.ErrWouldWait) {
		// An index store's summary may know the lines of the plainest view.
		rows, _, err = tree.LinesOf(ctx, t.JSONL(nil), effort)
	}
	return rows, t.blame(err)
}

// opened is a *parquet.File or an *arrow.File.
type opened interface{ Schema() *column.Field }

func (t *Table) count(ctx context.Context, effort tree.Effort, file opened) (rows int64, err error) {
	switch file := file.(type) {
	case *parquet.File:
		rows = file.Rows()
	case *arrow.File:
		messages, err := t.messages(ctx, effort, file)
		if err != nil {
			return 0, err
		} else if rows, err = arrow.Rows(ctx, messages); err != nil {
			return 0, err
		}
	}
	t.rows.Store(&rows)
	return rows, nil
}

// open parses the layout anew, so that the caller may select from its schema.
func (t *Table) open(ctx context.Context, effort tree.Effort) (opened, error) {
	layout, err := t.metadata(ctx, effort, layoutStep, tree.End, t.writeLayout)
	if err != nil {
		return nil, err
	}
	kind, err := layout.Bytes(ctx, 0, 1)
	if err != nil {
		return nil, err
	} else if kind[0] == parquetLayout {
		return parquet.Open(ctx, layout, 1)
	}
	return arrow.Open(ctx, layout, 1)
}

func (t *Table) messages(ctx context.Context, effort tree.Effort, file *arrow.File) (*column.Layout, error) {
	quick := int64(smallFile)
	if file.QuickToCount() {
		quick = tree.End
	}
	return t.metadata(ctx, effort, messagesStep, quick, file.WriteMessages)
}

// metadata gives what write extracts from the input, from an index if there is
// one. tree.PerFile is enough to extract it from an input of at most quick bytes.
func (t *Table) metadata(ctx context.Context, effort tree.Effort, step string, quick int64,
	write func(context.Context, io.Writer, *column.Input, *column.Memory) error) (*column.Layout, error) {
	if effort == tree.Instant {
		return nil, fault.ErrWouldWait // even its index may have to be fetched
	}
	m := engine.Materialized{ID: t.input.ID().Then(step), Info: t.info("columnar"), Inputs: tree.AsInputs(t.input)}
	m.Build = func(ctx context.Context, out io.Writer) error {
		release := func() {}
		defer func() { release() }()
		memory := &column.Memory{Reserve: func(total int64) error {
			release()
			release = func() {}
			more, err := t.workspace.Reserve(ctx, total)
			if err == nil {
				release = more
			}
			return err
		}}
		buffered := bufio.NewWriter(out)
		if err := write(ctx, buffered, &column.Input{File: t.input}, memory); err != nil {
			return t.blame(err)
		}
		return buffered.Flush()
	}
	file, err := t.workspace.Materialize(ctx, effort, m)
	if errors.Is(err, fault.ErrWouldWait) && effort == tree.PerFile {
		var size int64
		if size, err = tree.SizeOf(ctx, t.input, effort); err == nil && size > quick {
			err = fault.ErrWouldWait
		} else if err == nil {
			file, err = t.workspace.Materialize(ctx, tree.Wait, m)
		}
	}
	if err != nil {
		return nil, err
	}
	return column.OpenLayout(ctx, file)
}

func (t *Table) writeLayout(ctx context.Context, out io.Writer, in *column.Input, memory *column.Memory) error {
	head, size, err := t.signature(ctx)
	if err != nil {
		return err
	}
	starts := func(magic string) bool { return strings.HasPrefix(head, magic) }
	isParquet := starts(parquet.Magic) || starts(parquet.EncryptedMagic)
	if size == tree.Unknown && (isParquet || starts(arrow.Magic)) {
		if size, err = t.input.Size(ctx); err != nil {
			return err
		}
	}
	kind := []byte{arrowLayout}
	if isParquet {
		kind[0] = parquetLayout
	}
	switch _, err := out.Write(kind); {
	case err != nil:
		return err
	case isParquet:
		return parquet.WriteLayout(ctx, out, in, memory, size)
	case starts(arrow.Magic):
		return arrow.WriteFileLayout(ctx, out, in, memory, size)
	case len(head) >= 8 && arrow.MayBeStream([]byte(head)):
		return arrow.WriteStreamLayout(ctx, out, in, memory)
	case starts("FEA1"):
		return fmt.Errorf("%w: version 1 of Feather, which is not Arrow; save it as version 2", fault.ErrUnsupported)
	case head == "":
		return column.Corrupt("the file is empty, so it is neither Parquet nor Arrow")
	}
	return column.Corrupt("it is neither Parquet nor Arrow: it starts with %q", head)
}

// signature gives the bytes that tell the format, and the size if that takes no
// scan. Parquet ends with them too, which saves a request for the file's start.
func (t *Table) signature(ctx context.Context) (head string, size int64, err error) {
	totals, err := t.input.Stat(ctx, tree.PerFile)
	if err != nil {
		return "", 0, err
	}
	read := func(off, n int64) (string, error) {
		p := make([]byte, n)
		got, err := t.input.ReadAt(ctx, p, off, tree.Plan{Limit: off + n})
		if err == io.EOF {
			err = nil
		}
		return string(p[:got]), err
	}
	if size = totals.Size; size >= 4 {
		if tail, err := read(size-4, 4); err != nil || tail == parquet.Magic {
			return tail, size, err
		}
	}
	head, err = read(0, 32)
	return head, size, err
}

func (t *Table) info(codec string) tree.Info {
	info := t.input.Info()
	return tree.Info{Source: info.Source, ModTime: info.ModTime, Codec: codec}
}

// blame makes sure that an error names the file.
func (t *Table) blame(err error) error {
	if err == nil || errors.Is(err, fault.ErrWouldWait) {
		return err
	} else if source := t.input.Info().Source; !strings.Contains(err.Error(), source) {
		return fmt.Errorf("%s: %w", source, err)
	}
	return err
}
