package columnar

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/condition"
)

// filter is the conditions that a table's rows have to pass.
type filter struct {
	*source
	clauses []clause
	extras  []Extra

	least atomic.Int64 // how many rows are known to pass
}

// clause is one condition.
type clause struct {
	*condition.Condition
	missingIsNull bool
}

// step is the filter's part of an identity.
func (f *filter) step() string {
	var step string
	for _, c := range f.clauses {
		step += " where " + c.Key()
		if c.missingIsNull {
			step += " or null"
		}
		if extra, ok := findExtra(f.extras, c.Field); ok {
			step += extra.step()
		}
	}
	return step
}

// passingStep names the set of passing rows.
func (f *filter) passingStep() string {
	return fmt.Sprintf("columnar passing/%d%s", revision, f.step())
}

func (f *filter) id() tree.ID { return f.input.ID().Then(f.passingStep()) }

// countUpTo counts the passing rows. It may give most if there are more.
func (f *filter) countUpTo(ctx context.Context, effort tree.Effort, most int64) (int64, error) {
	if total, found := rowsFact.Recall(ctx, effort, f.workspace, f.id()); found {
		return total, nil
	}
	if most <= f.least.Load() {
		return most, nil
	}
	passing, err := f.stored(ctx, effort)
	if err != nil {
		return 0, err
	}
	rowsFact.Remember(ctx, f.workspace, f.id(), passing.total)
	return passing.total, nil
}

// learn notes what a scan has counted, which spares a second pass over the columns.
func (f *filter) learn(ctx context.Context, w *window) {
	if w.seen < w.end {
		rowsFact.Remember(ctx, f.workspace, f.id(), w.seen)
	} else if w.seen > f.least.Load() {
		f.least.Store(w.seen)
	}
}

// evaluate starts a scan of the columns that the conditions name.
func (f *filter) evaluate(ctx context.Context, scan column.Scan) (*evaluator, error) {
	var names []string
	for _, c := range f.clauses {
		names = append(names, c.Field)
	}
	file, paths, err := f.openFields(ctx, tree.Wait, names, f.extras)
	if err != nil {
		return nil, err
	}
	e := new(evaluator)
	for i, c := range f.clauses {
		t := newTest(c, paths[i])
		if t.path.Constant == nil {
			e.tests = append(e.tests, t)
			continue
		}
		if passes, err := t.passes(nil, 0); err != nil || !passes {
			e.ended = true
			return e, err
		}
	}
	scan.State = nil
	scan.RulesOut = e.rulesOut
	e.batches.Scanner, _, err = f.scan(ctx, file, scan)
	return e, err
}

// evaluator is a column.Filter that reads the columns and tests their values.
type evaluator struct {
	tests   []*test
	batches column.Batches
	ended   bool

	pending []int32 // the passing rows of the batch that have not been asked for
	buffer  []int32
}

func (e *evaluator) rulesOut(field *column.Field, s column.Statistics) bool {
	return slices.ContainsFunc(e.tests, func(t *test) bool { return t.path.Field == field && !t.mayPass(s) })
}

func (e *evaluator) Exhausted() bool { return e.ended }

func (e *evaluator) Passing(ctx context.Context, rows column.Range) (*column.RowSet, error) {
	set, err := column.NewRowSet(rows)
	if err != nil {
		return nil, err
	}
	b := &e.batches.Batch
	for !e.ended {
		for len(e.pending) > 0 && b.First+int64(e.pending[0]) < rows.End {
			set.Add(b.First + int64(e.pending[0]))
			e.pending = e.pending[1:]
		}
		if b.First+int64(b.Rows) >= rows.End {
			break
		}
		if err := e.nextBatch(ctx); err != nil {
			return nil, err
		}
	}
	return set, nil
}

func (e *evaluator) nextBatch(ctx context.Context) error {
	more, err := e.batches.Next(ctx)
	if !more {
		e.ended = err == nil
		return err
	}
	b := &e.batches.Batch
	e.buffer = slices.Grow(e.buffer[:0], b.Rows)[:b.Rows]
	e.pending = e.buffer
	for row := range e.pending {
		e.pending[row] = int32(row)
	}
	for _, t := range e.tests {
		if e.pending, err = t.keep(b, e.pending); err != nil {
			return err
		}
	}
	return nil
}

// window is a column.Filter that passes only some of the rows that another does.
type window struct {
	filter     column.Filter
	first, end int64 // counted among those
	seen       int64
}

func (w *window) Exhausted() bool { return w.seen >= w.end || w.filter.Exhausted() }

func (w *window) Passing(ctx context.Context, rows column.Range) (*column.RowSet, error) {
	set, err := w.filter.Passing(ctx, rows)
	if err != nil {
		return nil, err
	}
	if count := set.Count(); w.seen >= w.first && count <= w.end-w.seen {
		w.seen += count
		return set, nil
	}
	for row := set.Next(rows.Start); row < rows.End; row = set.Next(row + 1) {
		if w.seen < w.first || w.seen >= w.end {
			set.Remove(row)
		}
		w.seen++
	}
	return set, nil
}
