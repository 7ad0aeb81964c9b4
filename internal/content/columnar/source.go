package columnar

import (
	"context"
	"errors"
	"sync"

	"dsfs/internal/base/budget"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/arrow"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/parquet"
	"dsfs/internal/content/concat"
	"dsfs/internal/engine"
)

// The steps of the stored metadata. A change to either format needs a new revision.
const (
	layoutStep   = "columnar layout/2"
	messagesStep = "arrow messages/1"
)

// rowsFact lets a folder's summary count a table, or the rows of it that pass a filter.
const rowsFact engine.Fact[int64] = "table rows/1"

// A layout starts with one byte that says whose it is.
const (
	parquetLayout = 'P'
	arrowLayout   = 'A'
)

// smallFile is the most that is fetched to count rows without tree.Wait.
const smallFile = 1 << 20

// The most that a scan's buffers grow to, however much memory there is.
const (
	// maxBatchSize keeps a batch and its text in a core's cache.
	maxBatchSize = 512 << 10
	// maxSmallGroup bounds the groups that are decoded side by side, since the
	// text of each has to wait for its turn.
	maxSmallGroup = 64 << 20
	// maxPrefetch keeps sixteen requests of 4 MiB under way.
	maxPrefetch = 64 << 20
)

// source is a stored file, and what has been learned of it.
type source struct {
	workspace engine.Workspace
	input     tree.File

	mu        sync.Mutex
	extracted map[string]tree.File // the metadata that has been used, by step
}

func newSource(w engine.Workspace, f tree.File) *source {
	return &source{workspace: w, input: f, extracted: map[string]tree.File{}}
}

// opened is a *parquet.File or an *arrow.File.
type opened interface{ Schema() *column.Field }

// open parses the layout anew, so that the caller may select from its schema.
func (s *source) open(ctx context.Context, effort tree.Effort) (opened, error) {
	layout, err := s.metadata(ctx, effort, layoutStep, tree.End, s.writeLayout)
	if err != nil {
		return nil, err
	}
	kind, err := layout.Bytes(ctx, 0, 1)
	if err != nil {
		return nil, err
	}
	if kind[0] == parquetLayout {
		return parquet.Open(ctx, layout, 1)
	}
	return arrow.Open(ctx, layout, 1)
}

// openFields opens the file for a scan of the named fields, or else of all.
func (s *source) openFields(ctx context.Context, effort tree.Effort, names []string, extras []Extra) (opened, []column.Path, error) {
	file, err := s.open(ctx, effort)
	if err != nil {
		return nil, nil, err
	}
	paths, err := selectPaths(file.Schema(), names, extras)
	return file, paths, err
}

// countUpTo counts the file's rows from metadata. It may give most if there are more.
func (s *source) countUpTo(ctx context.Context, effort tree.Effort, most int64) (int64, error) {
	if rows, found := rowsFact.Recall(ctx, effort, s.workspace, s.input.ID()); found {
		return rows, nil
	}
	file, err := s.open(ctx, effort)
	if err != nil {
		return 0, err
	}
	batches, isArrow := file.(*arrow.File)
	if !isArrow || effort != tree.Wait || most > column.MaxRows {
		return s.count(ctx, effort, file)
	}
	// The first rows of an Arrow file need not wait for all of its headers.
	rows, err := s.count(ctx, tree.PerFile, file)
	if !errors.Is(err, fault.ErrWouldWait) {
		return rows, err
	}
	memory, release := s.memory(ctx)
	defer release()
	return batches.RowsUpTo(ctx, &column.Input{File: s.input}, memory, most)
}

func (s *source) count(ctx context.Context, effort tree.Effort, file opened) (rows int64, err error) {
	switch file := file.(type) {
	case *parquet.File:
		rows = file.Rows()
	case *arrow.File:
		messages, err := s.messages(ctx, effort, file)
		if err != nil {
			return 0, err
		}
		if rows, err = arrow.Rows(ctx, messages); err != nil {
			return 0, err
		}
	}
	rowsFact.Remember(ctx, s.workspace, s.input.ID(), rows)
	return rows, nil
}

func (s *source) messages(ctx context.Context, effort tree.Effort, file *arrow.File) (*column.Layout, error) {
	quick := int64(smallFile)
	if file.QuickToCount() {
		quick = tree.End
	}
	return s.metadata(ctx, effort, messagesStep, quick, file.WriteMessages)
}

// newScan describes a scan of all rows, with buffers that suit the workspace.
func (s *source) newScan(memory *column.Memory) column.Scan {
	total := s.workspace.Memory()
	return column.Scan{
		End:        tree.End,
		BatchSize:  int(min(budget.Batch.Of(total), maxBatchSize)),
		LargeGroup: min(budget.LargeBuffer.Of(total), maxSmallGroup),
		Input:      &column.Input{File: s.input, Ahead: min(budget.ColumnsAhead.Of(total), maxPrefetch)},
		Memory:     memory,
	}
}

// scan starts a scan, and gives the file's rows too, or 0 if they have not been counted.
func (s *source) scan(ctx context.Context, file opened, scan column.Scan) (column.Scanner, int64, error) {
	if file, ok := file.(*parquet.File); ok {
		scanner, err := file.Scan(ctx, scan)
		return scanner, file.Rows(), err
	}
	// Reading the first rows must not wait for all of them to be counted.
	effort := tree.MetadataOnly
	if scan.First > 0 {
		effort = tree.PerFile
	}
	var rows int64
	messages, err := s.messages(ctx, effort, file.(*arrow.File))
	if err == nil {
		rows, err = arrow.Rows(ctx, messages)
	}
	if err != nil && !errors.Is(err, fault.ErrWouldWait) {
		return nil, 0, err
	}
	scanner, err := file.(*arrow.File).Scan(ctx, scan, messages)
	return scanner, rows, err
}

// blame makes sure that an error names the file.
func (s *source) blame(err error) error { return concat.Blame(s.input, err) }
