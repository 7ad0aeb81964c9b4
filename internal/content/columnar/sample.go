package columnar

import (
	"context"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/readers"
)

// Sampler tells what a view of a table holds, from its first rows.
type Sampler struct{ view *view }

// SamplerOf takes the input of a view's file, and gives false for any other.
func SamplerOf(input tree.Bytes) (Sampler, bool) {
	w, ok := input.(withMetadata)
	return Sampler{w.view}, ok
}

// Stored gives the Parquet or Arrow file.
func (s Sampler) Stored() tree.File { return s.view.table.input }

// Write writes what the view shows of the file's first rows. It reads them from
// input, which has the bytes of Stored, and nothing is cached.
func (s Sampler) Write(ctx context.Context, out io.Writer, input tree.File, rows int64) error {
	table := *s.view.table
	table.source = newSource(table.workspace, input)
	file, paths, err := table.openFields(ctx, tree.Wait, s.view.fields, table.extras)
	if err != nil {
		return err
	}
	memory, release := table.memory(ctx)
	defer release()
	scan := table.newScan(memory)
	scan.End = rows
	ctx, cancel := context.WithCancel(ctx)
	defer scan.Input.Wait()
	defer cancel()
	if f := table.filter; f != nil {
		f = &filter{source: table.source, clauses: f.clauses, extras: f.extras}
		if scan.Filter, err = f.evaluate(ctx, scan); err != nil {
			return err
		}
	}
	p := &pipeline{view: s.view, paths: paths, scan: scan, job: readers.Job{Out: out, Workers: 1}}
	if s.view.format.HasHeader() {
		if err := p.header(); err != nil {
			return err
		}
	}
	scanner, _, err := table.scan(ctx, file, scan)
	if err != nil {
		return err
	}
	return p.run(ctx, scanner)
}
