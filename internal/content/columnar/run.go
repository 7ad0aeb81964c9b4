package columnar

import (
	"context"
	"errors"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/text"
	"dsfs/readers"
)

// run is the Run of the Producer for s.
func (v *view) run(ctx context.Context, job readers.Job, s selection) error {
	t := v.table
	file, paths, err := t.openFields(ctx, tree.Wait, v.fields, t.extras)
	if err != nil {
		return err
	}
	scan := t.newScan(&column.Memory{Reserve: job.Reserve})
	if job.Spacing > 0 {
		scan.BatchSize = min(scan.BatchSize, int(job.Spacing))
		scan.LargeGroup = min(scan.LargeGroup, 32*job.Spacing)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer scan.Input.Wait()
	defer cancel()

	counter, err := v.choose(ctx, &scan, s, job.From)
	if err != nil {
		return err
	}
	p := &pipeline{view: v, paths: paths, scan: scan, job: job, out: job.From.Out}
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
	p.marker = newMarker(job, column.Range{Start: scan.First, End: min(rows, scan.End)})
	if err := p.run(ctx, scanner); err != nil {
		return err
	}
	if counter != nil {
		t.filter.learn(ctx, counter)
	}
	return nil
}

// choose narrows a scan to the rows of s from a checkpoint on. If the scan will
// count the passing rows as it goes, it gives what does so.
func (v *view) choose(ctx context.Context, scan *column.Scan, s selection, from readers.Checkpoint) (*window, error) {
	f := v.table.filter
	if f == nil || s.first >= s.end {
		scan.First = s.first
		scan.End = s.end
		return nil, resume(scan, from)
	}
	// A checkpoint does not say how many rows passed before it.
	effort := tree.PerFile
	if from.Out > 0 && s.end != tree.End {
		effort = tree.Wait
	}
	passing, err := f.stored(ctx, effort)
	if err == nil {
		if err := passing.narrow(ctx, scan, s); err != nil {
			return nil, err
		}
		return nil, resume(scan, from)
	}
	if !errors.Is(err, fault.ErrWouldWait) {
		return nil, err
	}

	if err := resume(scan, from); err != nil {
		return nil, err
	}
	if scan.Filter, err = f.evaluate(ctx, *scan); err != nil || from.Out > 0 {
		return nil, err
	}
	counter := &window{filter: scan.Filter, first: s.first, end: s.end}
	scan.Filter = counter
	return counter, nil
}

func (p *pipeline) header() error {
	w := text.NewWriter(p.view.format, p.paths, nil, func(full []byte) ([]byte, error) { return full, p.write(full) })
	w.Header()
	return w.Flush()
}
