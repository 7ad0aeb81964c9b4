package columnar

import (
	"context"
	"errors"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/arrow"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/parquet"
	"dsfs/internal/content/columnar/text"
	"dsfs/readers"
)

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

// run is the Run of the Producer for s.
func (v *view) run(ctx context.Context, job readers.Job, s selection) error {
	t := v.table
	file, paths, err := t.openFields(ctx, tree.Wait, v.fields)
	if err != nil {
		return err
	}
	memory := t.workspace.Memory()
	scan := column.Scan{
		First: s.first, End: s.end, Memory: &column.Memory{Reserve: job.Reserve},
		BatchSize: int(min(memory/128, maxBatchSize)), LargeGroup: min(memory/32, maxSmallGroup),
		Input: &column.Input{File: t.input, Ahead: min(memory/16, maxPrefetch)},
	}
	if job.Spacing > 0 {
		scan.BatchSize, scan.LargeGroup = min(scan.BatchSize, int(job.Spacing)), min(scan.LargeGroup, 32*job.Spacing)
	}
	if job.From.Out == 0 {
		if err := v.checkNested(ctx, paths, scan); err != nil {
			return err
		}
	} else if err := resume(&scan, job.From); err != nil {
		return err
	}
	p := &pipeline{view: v, paths: paths, scan: scan, job: job, out: job.From.Out}
	p.marker = marker{job: job, first: s.first, last: job.From.Out}
	if s.header && job.From.Out == 0 {
		if err := p.header(); err != nil {
			return err
		}
	}
	if scan.First >= scan.End {
		return nil
	}
	scanner, rows, err := t.scan(ctx, file, scan)
	if err != nil {
		return err
	}
	p.marker.end = min(rows, s.end)
	return p.run(ctx, scanner)
}

// scan starts a scan, and gives the table's rows too, or 0 if they have not been counted.
func (t *Table) scan(ctx context.Context, file opened, scan column.Scan) (column.Scanner, int64, error) {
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
	messages, err := t.messages(ctx, effort, file.(*arrow.File))
	if err == nil {
		rows, err = arrow.Rows(ctx, messages)
	}
	if err != nil && !errors.Is(err, fault.ErrWouldWait) {
		return nil, 0, err
	}
	scanner, err := file.(*arrow.File).Scan(ctx, scan, messages)
	return scanner, rows, err
}

func (p *pipeline) header() error {
	w := text.NewWriter(text.CSV, p.paths, nil, func(full []byte) ([]byte, error) { return full, p.write(full) })
	w.Header()
	return w.Flush()
}
