package records

import (
	"context"
	"errors"
	"fmt"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/filetype"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/csv"
)

// byRow is a conversion that writes one row for each record. So its rows are counted
// without converting any, and a range of them is the conversion of the same range of
// its input: lines 500 to 600 of @field=text are @field=text of lines 500 to 600.
//
// That needs a regular input, in which each row is one record. Of any other, such as
// WARC or a JSON array, only the number of records is stored, and a range is cut from
// the conversion of the whole file.
type byRow struct {
	*request
	whole *conversion
}

// recordCount is stored of a file that is not regular.
func recordCount(format Format) engine.Fact[int64] {
	return engine.Fact[int64](fmt.Sprintf("records/%d %s", textFormats[format].revision, format))
}

// Learn stores the number of records of a file whose census does not tell it, for
// `dsfs index`. A file whose records cannot be read is no error here.
func Learn(ctx context.Context, w engine.Workspace, name string, f tree.File) {
	r := &request{Input: Input{Name: name, File: f}, workspace: w, format: filetype.ByName(name).Records}
	if _, isText := textFormats[r.format]; !isText || f.Info().Written || rows.IsJoin(f) {
		return
	}
	if _, err := (byRow{request: r}).count(ctx, tree.Wait); !errors.Is(err, fault.ErrWouldWait) {
		return
	}
	// No field is named "", so this parses each record and does nothing with it.
	counter := &conversion{input: f, open: textFormats[r.format].opener(r), fields: []string{""}}
	_, _ = recordCount(r.format).Learn(ctx, tree.Wait, w, f.ID(), func() (count int64, err error) {
		err = counter.inspect(ctx, w, tree.End, func(records source) error {
			for ; ; count++ {
				if _, err := records.next(); err != nil {
					return err
				}
			}
		})
		return count, err
	})
}

func (r *request) source() rows.Source {
	return rows.Source{Workspace: r.workspace, Name: r.Input.Name, File: r.text()}
}

// census gives that of the input, or one that says Odd if it cannot be relied on.
func (b byRow) census(ctx context.Context, effort tree.Effort) (rows.Census, error) {
	odd := rows.Census{Odd: true}
	if b.format == WARC {
		return odd, nil
	}
	source := b.source()
	if source.IsTable() {
		head, err := source.Head(ctx, effort)
		if err != nil {
			return odd, err
		}
		// Converting such a table gives an error, or not even a header.
		if head.FirstRow == csv.Data || head.Width == 0 {
			return odd, nil
		}
	}
	return source.Census(ctx, effort)
}

// count gives the number of records, or fault.ErrWouldWait if only converting them can tell.
func (b byRow) count(ctx context.Context, effort tree.Effort) (int64, error) {
	census, err := b.census(ctx, effort)
	if err != nil {
		return 0, err
	}
	if count, known := census.Records(); known {
		return count, nil
	}
	if count, stored := recordCount(b.format).Recall(ctx, effort, b.workspace, b.text().ID()); stored {
		return count, nil
	}
	return 0, fault.ErrWouldWait
}

// regularRows gives a way to cut the input, or nil unless it is known to be regular.
// It takes no pass to find out, so that the first rows of a view come at once.
func (b byRow) regularRows(ctx context.Context, effort tree.Effort) (func(concat.Range) tree.File, error) {
	census, err := b.census(ctx, min(effort, tree.PerFile))
	if effort == tree.Wait && errors.Is(err, fault.ErrWouldWait) {
		return nil, nil
	}
	if err != nil || !census.IsRegular() {
		return nil, err
	}
	source := b.source()
	if !source.IsTable() {
		return func(records concat.Range) tree.File { return records.Of(source.File) }, nil
	}
	table, err := source.Open(ctx, effort, true)
	if err != nil {
		return nil, err
	}
	split, err := table.Split(rows.WithHeader)
	if err != nil {
		return nil, err
	}
	return func(records concat.Range) tree.File { return split.With(records.Of(split.Body)).File() }, nil
}

// totals counts some of the records as lines, below as many lines of header.
func (b byRow) totals(records concat.Range, header int64) func(context.Context, tree.Effort, tree.Want) (tree.Totals, error) {
	return func(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
		if !wanted.Lines() {
			return tree.NoTotals, nil
		}
		if wanted.Size() {
			effort = min(effort, tree.PerFile) // the scan for the size counts the lines too
		}
		count, err := b.count(ctx, effort)
		lines := header + records.UpTo(count).Len()
		return tree.OnlyLines(lines, lines), err
	}
}

// file gives the whole result.
func (b byRow) file() tree.File {
	p := b.whole.producer(b.workspace)
	convertToTrace := p.Trace
	var header int64
	if b.writesTable() {
		header = 1
	}
	p.Trace = func(ctx context.Context, row int64) (tree.Origin, error) {
		cut, err := b.regularRows(ctx, tree.Wait)
		if err != nil {
			return tree.Origin{}, err
		}
		if cut == nil || row < header {
			return convertToTrace(ctx, row)
		}
		return b.traceRecord(ctx, cut, row-header)
	}
	var whole tree.File
	if b.kind != csvView { // whose rows need not be lines
		p.Totals = b.totals(concat.All, header)
		p.SliceOnlyCold = true
		p.Slice = func(first, end int64) tree.File {
			lines := concat.Range{First: first, End: end}
			body := b.slice(whole, concat.Range{First: max(first-header, 0), End: max(end-header, 0)})
			if header > 0 && lines.Holds(0) {
				return concat.WithTop(b.headerFile(), 1, body)
			}
			return body
		}
	}
	whole = b.workspace.Produce(p)
	if !b.writesTable() {
		return whole
	}
	return rows.Written(b.workspace, whole, rows.Writing{
		Dialect: b.writtenDialect(),
		Header:  b.headerFile(),
		Count:   b.count,
		Slice:   func(first, end int64) tree.File { return b.slice(whole, concat.Range{First: first, End: end}) },
	})
}

func (b byRow) traceRecord(ctx context.Context, cut func(concat.Range) tree.File, record int64) (tree.Origin, error) {
	one := b.source()
	one.File = cut(concat.Range{First: record, End: record + 1})
	if !one.IsTable() {
		return one.File.Trace(ctx, 0)
	}
	table, err := one.Open(ctx, tree.Wait, true)
	if err != nil {
		return tree.Origin{}, err
	}
	split, err := table.Split(rows.WithHeader)
	if err != nil {
		return tree.Origin{}, err
	}
	return split.Body.Trace(ctx, 0)
}

func (v View) writtenDialect() csv.Dialect {
	if v.kind == tsvView {
		return csv.Dialect{Delimiter: '\t', Quoting: csv.NoQuotes}
	}
	return csv.Dialect{Delimiter: ','}
}

// slice gives the rows that some records become, with no header.
func (b byRow) slice(whole tree.File, records concat.Range) tree.File {
	step := fmt.Sprint("records/1 ", records)
	deferred := concat.Defer(whole, step, func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		cut, err := b.regularRows(ctx, effort)
		if err != nil {
			return nil, err
		}
		if cut == nil {
			return b.cutFromWhole(ctx, effort, whole, records)
		}
		part := *b.request
		part.below = nil
		part.File = cut(records)
		c := part.conversion()
		c.header = nil
		c.step += " without header"
		p := c.producer(b.workspace)
		p.Trace = func(ctx context.Context, row int64) (tree.Origin, error) {
			return b.traceRecord(ctx, cut, records.First+row)
		}
		if b.kind != csvView {
			p.Totals = b.totals(records, 0)
		}
		return b.workspace.Produce(p), nil
	})
	return recordSlice{File: deferred, of: b, whole: whole, records: records}
}

// recordSlice is what byRow.slice gives.
type recordSlice struct {
	tree.File
	of      byRow
	whole   tree.File
	records concat.Range
}

func (s recordSlice) Inputs() []tree.Bytes { return tree.AsInputs(s.File) }

func (s recordSlice) Slice(first, end int64) tree.File {
	if s.of.kind == csvView {
		return nil
	}
	return s.of.slice(s.whole, s.records.Sub(concat.Range{First: first, End: end}))
}

// input gives the part of the input that the slice is made from, if that can be told.
func (s recordSlice) input(ctx context.Context) (tree.File, error) {
	cut, err := s.of.regularRows(ctx, tree.Wait)
	if cut == nil {
		return s.of.text(), err
	}
	return cut(s.records), nil
}

// cutFromWhole is slice for an input that cannot be cut.
func (b byRow) cutFromWhole(ctx context.Context, effort tree.Effort, whole tree.File, records concat.Range) (tree.File, error) {
	if !b.writesTable() {
		return records.Of(unsliceable{whole}), nil
	}
	dialect := b.writtenDialect()
	written := rows.Written(b.workspace, whole, rows.Writing{Dialect: dialect})
	table, err := rows.Source{Workspace: b.workspace, File: written, Delimiter: dialect.Delimiter}.Open(ctx, effort, false)
	if err != nil {
		return nil, err
	}
	table.Lines = unsliceable{table.Lines}
	return table.Range(concat.Range{First: concat.Add(records.First, 1), End: concat.Add(records.End, 1)}).File(), nil
}

// unsliceable is a file whose ranges are found by LineStart.
type unsliceable struct{ tree.File }

func (u unsliceable) Inputs() []tree.Bytes     { return tree.AsInputs(u.File) }
func (unsliceable) Slice(_, _ int64) tree.File { return nil }

// headerFile gives the first row of a table alone, with no record read.
func (b byRow) headerFile() tree.File {
	p := b.whole.producer(b.workspace)
	return b.workspace.Produce(engine.Producer{
		ID: p.ID.Then("header/1"), Info: p.Info, Inputs: p.Inputs,
		Run: func(ctx context.Context, job readers.Job) error {
			names := b.fields
			if names == nil {
				own, err := b.corpus.schemaOf(ctx, b.request)
				if err != nil || own == nil {
					return err
				}
				names = own.names
			}
			out := &renderer{out: concat.NewWriter(job), scratch: make([]byte, scratchSize)}
			b.whole.header(out, columnsOf(names), nil)
			return out.out.Flush()
		},
	})
}
