package engine

import (
	"context"
	"log/slog"
	"os"

	"dsfs/internal/base/prefetch"
	"dsfs/internal/base/tree"
	"dsfs/readers"
)

// Workspace is what the code that defines files needs of an Engine.
type Workspace interface {
	// Produce returns the file that p makes. It costs nothing until it is read,
	// and files with one ID share their state.
	Produce(p Producer) tree.File
	// Materialize returns stored output, building it first if effort allows.
	Materialize(ctx context.Context, effort tree.Effort, m Materialized) (tree.File, error)
	// Facts is for the methods of Fact.
	Facts() Facts
	// Planner reads ahead across files. It is nil if that is turned off.
	Planner() *prefetch.Planner
	// Memory is the whole of --memory, to scale buffers by.
	Memory() int64
	// Reserve waits for working memory, for work that has no readers.Job.
	Reserve(ctx context.Context, bytes int64) (release func(), err error)
	// Scratch returns a temporary file that has no name.
	Scratch() (*os.File, error)
	// Shelf keeps scratch files from one job to the next.
	Shelf() *Shelf
	// Log is never nil.
	Log() *slog.Logger
}

// Producer describes a file by the way to make its bytes. The engine indexes
// and caches what it writes. Output of up to one block gets no index file: its
// totals are a row of its folder's summary, and reading it runs the producer.
type Producer struct {
	// ID is an input's ID, then a step that names the producer and its revision.
	ID tree.ID
	// Info gives Source, ModTime, and the producer's name as Codec.
	Info tree.Info
	// Inputs are the files that Run reads.
	Inputs []tree.Bytes
	// Run is readers.Codec's Decode for any file: it writes the same bytes every
	// time, from job.From to the end. ctx is the job's, not a reader's. It reads
	// its inputs to their ends, so that they are checked.
	Run func(ctx context.Context, job readers.Job) error

	// The rest is optional.

	// Extent is the value that Checkpoint.In approaches, for progress.
	Extent int64
	// Totals gives those of the wanted totals that need no Run, and tree.Unknown
	// for the others. fault.ErrWouldWait stands for tree.NoTotals. A Run that
	// disagrees with what it gives is an error.
	Totals func(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error)
	// Trace is tree.File's. Without it, a line is said to come from Info.Source.
	Trace func(ctx context.Context, line int64) (tree.Origin, error)
	// Slice is tree.File's.
	Slice func(first, end int64) tree.File
	// SliceOnlyCold leaves Slice unused once the size is known. The index then
	// serves a range and gives its size, with nothing decoded again.
	SliceOnlyCold bool
}

// Counted is a Producer's Totals for a file that can count its lines and LFs
// without running, but not its bytes.
func Counted(count func(context.Context, tree.Effort) (lines, newlines int64, err error)) func(context.Context, tree.Effort, tree.Want) (tree.Totals, error) {
	return func(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
		if !wanted.Lines() {
			return tree.NoTotals, nil
		}
		lines, newlines, err := count(ctx, effort)
		return tree.OnlyLines(lines, newlines), err
	}
}

// Produce implements Workspace.
func (e *Engine) Produce(p Producer) tree.File {
	return getOrCreate(e, e.produced, p.ID, func() *file {
		f := new(file)
		f.init(e, p, f)
		return f
	})
}
