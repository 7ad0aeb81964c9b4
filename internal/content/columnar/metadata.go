package columnar

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/arrow"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/parquet"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
)

// extractor writes some metadata of a table.
type extractor func(context.Context, io.Writer, *column.Input, *column.Memory) error

// metadata gives what write extracts from the input, from an index if there is
// one. tree.PerFile is enough to extract it from an input of at most quick bytes.
func (s *source) metadata(ctx context.Context, effort tree.Effort, step string, quick int64, write extractor) (*column.Layout, error) {
	if effort == tree.Instant {
		return nil, fault.ErrWouldWait // even its index may have to be fetched
	}
	m := engine.Materialized{
		ID:     s.input.ID().Then(step),
		Info:   concat.ProducedInfo(s.input, "columnar"),
		Inputs: tree.AsInputs(s.input),
		Build:  func(ctx context.Context, out io.Writer) error { return s.extract(ctx, out, write) },
	}
	file, err := s.workspace.Materialize(ctx, effort, m)
	if errors.Is(err, fault.ErrWouldWait) && effort == tree.PerFile {
		file, err = s.materializeSmall(ctx, m, quick)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.extracted[step] = file
	s.mu.Unlock()
	return column.OpenLayout(ctx, file)
}

func (s *source) extract(ctx context.Context, out io.Writer, write extractor) error {
	memory, release := s.memory(ctx)
	defer release()
	buffered := bufio.NewWriter(out)
	if err := write(ctx, buffered, &column.Input{File: s.input}, memory); err != nil {
		return s.blame(err)
	}
	return buffered.Flush()
}

// materializeSmall builds m if the input has at most so many bytes.
func (s *source) materializeSmall(ctx context.Context, m engine.Materialized, most int64) (tree.File, error) {
	size, err := tree.SizeOf(ctx, s.input, tree.PerFile)
	if err != nil {
		return nil, err
	}
	if size > most {
		return nil, fault.ErrWouldWait
	}
	return s.workspace.Materialize(ctx, tree.Wait, m)
}

func (s *source) usedMetadata() []tree.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.extracted))
}

// withMetadata is the input of a table's views. It counts the table's metadata
// among its own inputs, so that indexing a view keeps and publishes that too.
type withMetadata struct {
	tree.Bytes
	view *view
}

func (w withMetadata) Inputs() []tree.Bytes {
	return append([]tree.Bytes{w.Bytes}, tree.AsInputs(w.view.table.usedMetadata()...)...)
}

// memory accounts for the buffers of work that has no readers.Job.
func (s *source) memory(ctx context.Context) (_ *column.Memory, release func()) {
	var held func()
	release = func() {
		if held != nil {
			held()
			held = nil
		}
	}
	return &column.Memory{Reserve: func(total int64) error {
		release()
		more, err := s.workspace.Reserve(ctx, total)
		if err == nil {
			held = more
		}
		return err
	}}, release
}

func (s *source) writeLayout(ctx context.Context, out io.Writer, in *column.Input, memory *column.Memory) error {
	head, size, err := s.signature(ctx)
	if err != nil {
		return err
	}
	starts := func(magic string) bool { return strings.HasPrefix(head, magic) }
	isParquet := starts(parquet.Magic) || starts(parquet.EncryptedMagic)
	if size == tree.Unknown && (isParquet || starts(arrow.Magic)) {
		if size, err = tree.Size(ctx, s.input); err != nil {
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
func (s *source) signature(ctx context.Context) (head string, size int64, err error) {
	totals, err := s.input.Totals(ctx, tree.PerFile, tree.WantAll)
	if err != nil {
		return "", 0, err
	}
	read := func(off, n int64) (string, error) {
		p := make([]byte, n)
		got, err := s.input.ReadAt(ctx, p, off, tree.Plan{Limit: off + n})
		if err == io.EOF {
			err = nil
		}
		return string(p[:got]), err
	}
	size = totals.Size
	if size >= 4 {
		if tail, err := read(size-4, 4); err != nil || tail == parquet.Magic {
			return tail, size, err
		}
	}
	head, err = read(0, 32)
	return head, size, err
}
