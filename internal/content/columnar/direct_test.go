package columnar_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar"
	"dsfs/internal/engine"
	"dsfs/readers"
)

const samples = "../../../testdata/columnar"

func sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(samples, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// typeSamples lists the files that hold the rows of types.jsonl.
func typeSamples(t testing.TB) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(samples, "types"))
	if err != nil || len(entries) == 0 {
		t.Fatal("no samples: ", err)
	}
	for _, entry := range entries {
		names = append(names, "types/"+entry.Name())
	}
	return names
}

// plainFile is as much of a tree.File as a table's input needs.
type plainFile struct {
	tree.File
	data []byte
}

func (plainFile) ID() tree.ID     { return tree.ID{} }
func (plainFile) Info() tree.Info { return tree.Info{Source: "the-sample"} }

func (f plainFile) Totals(context.Context, tree.Effort, tree.Want) (tree.Totals, error) {
	return tree.Totals{Size: int64(len(f.data))}, nil
}

func (f plainFile) ReadAt(_ context.Context, p []byte, off int64, _ tree.Plan) (int, error) {
	return bytes.NewReader(f.data).ReadAt(p, off)
}

// direct is a workspace with no engine, whose producers a test runs itself.
type direct struct {
	engine.Workspace
	log   bytes.Buffer
	built sync.Map // of tree.File, by tree.ID
}

const directMemory = 64 << 20

func reserve(bytes int64) error {
	if bytes > directMemory {
		return fmt.Errorf("%w: of memory", fault.ErrLimit)
	}
	return nil
}

func (*direct) Facts() engine.Facts { return engine.Facts{} }
func (*direct) Memory() int64       { return directMemory }
func (d *direct) Log() *slog.Logger { return slog.New(slog.NewTextHandler(&d.log, nil)) }

func (*direct) Reserve(_ context.Context, bytes int64) (func(), error) {
	return func() {}, reserve(bytes)
}

func (d *direct) Materialize(ctx context.Context, effort tree.Effort, m engine.Materialized) (tree.File, error) {
	if file, ok := d.built.Load(m.ID); ok {
		return file.(tree.File), nil
	}
	if effort != tree.Wait {
		return nil, fault.ErrWouldWait
	}
	var out bytes.Buffer
	if err := m.Build(ctx, &out); err != nil {
		return nil, err
	}
	file := plainFile{data: out.Bytes()}
	d.built.Store(m.ID, file)
	return file, nil
}

func (*direct) Produce(p engine.Producer) tree.File { return produced{producer: p} }

type produced struct {
	plainFile
	producer engine.Producer
}

func (produced) Totals(context.Context, tree.Effort, tree.Want) (tree.Totals, error) {
	return tree.NoTotals, nil
}
func (p produced) Slice(first, end int64) tree.File { return p.producer.Slice(first, end) }

func openDirect(data []byte) *columnar.Table {
	return columnar.Open(new(direct), plainFile{data: data})
}

// boundedBuffer stops a job whose few bytes of input stand for endless rows.
type boundedBuffer struct {
	bytes.Buffer
	limit int
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.limit > 0 && b.Len() > b.limit {
		return 0, fault.ErrLimit
	}
	return b.Buffer.Write(p)
}

// run runs the producer of a direct workspace's file.
func run(ctx context.Context, f tree.File, job readers.Job, limit int) (string, error) {
	out := &boundedBuffer{limit: limit}
	job.Out, job.Workers = out, max(job.Workers, 1)
	if job.Reserve == nil {
		job.Reserve = reserve
	}
	err := producerOf(f).Run(ctx, job)
	return out.String(), err
}

// producerOf looks through the wrappers of a direct workspace's file.
func producerOf(f tree.Bytes) engine.Producer {
	if p, ok := f.(produced); ok {
		return p.producer
	}
	return producerOf(f.Inputs()[0])
}

func show(t *testing.T, f tree.File) string {
	t.Helper()
	text, err := run(t.Context(), f, readers.Job{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// rowCutter is what a CSV view offers beyond tree.File.
type rowCutter interface {
	Header() tree.File
	Rows(ctx context.Context, effort tree.Effort) (int64, error)
	SliceRows(first, end int64) tree.File
}
