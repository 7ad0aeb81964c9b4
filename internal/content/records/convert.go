package records

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/condition"
	"dsfs/internal/content/rows"
	"dsfs/internal/engine"
	"dsfs/readers"
)

// buffers is the memory that any conversion needs, besides a long record.
const buffers = 8 * chunkSize

// conversion is a file that is made from the records of a text file. Its
// checkpoints are positions in that file.
type conversion struct {
	// name is for people. step has the revision, and all else that affects the bytes.
	name, step string

	input tree.File
	// check, if not nil, can refuse the input before it is read.
	check func(context.Context) error
	open  opener
	// fields are those that each record is read for; nil means all.
	fields []string
	// condition, if not nil, chooses records by the value of the only field.
	condition *condition.Condition
	// header, if not nil, writes what goes before the first record.
	header func(r *renderer, columns []column, stored []byte)
	render func(*renderer, *record)
	// hasHeader says that the result starts with a row that is no record.
	hasHeader bool
	// copiesWARC says that the result is WARC, and so does not have a row for each record.
	copiesWARC bool
}

// writeTable makes the result a header and rows, which are written alike.
func (c *conversion) writeTable(row func(*renderer, *record)) {
	c.render = row
	c.hasHeader = true
	c.header = func(r *renderer, columns []column, _ []byte) {
		if c.fields != nil {
			columns = columnsOf(c.fields)
		}
		if columns != nil {
			row(r, headerRecord(columns))
		}
	}
}

func (c *conversion) producer(w engine.Workspace) engine.Producer {
	info := concat.ProducedInfo(c.input, c.name)
	info.Written = !c.copiesWARC
	return engine.Producer{
		ID:     c.input.ID().Then(c.name + "/" + c.step),
		Info:   info,
		Inputs: tree.AsInputs(c.input),
		Extent: max(tree.Known(c.input).Size, 0),
		Run:    c.run,
		Trace:  func(ctx context.Context, line int64) (tree.Origin, error) { return c.trace(ctx, w, line) },
	}
}

func (c *conversion) produce(w engine.Workspace) tree.File { return w.Produce(c.producer(w)) }

func (c *conversion) run(ctx context.Context, job readers.Job) error {
	if err := job.Reserve(buffers); err != nil {
		return err
	}
	from, err := positionOf(job.From)
	if err != nil {
		return err
	}
	if c.check != nil && from.offset == 0 {
		if err := c.check(ctx); err != nil {
			return err
		}
	}
	if c.fields != nil {
		// A little output may take much input, so each block gets a checkpoint.
		job.Spacing = cmp.Or(job.Spacing, chunkSize)
	}
	p := &pass{ctx: ctx, input: c.input, job: job}
	job.Out = p
	p.out = concat.NewWriter(job)
	reserve := func(bytes int64) error { return job.Reserve(buffers + bytes) }
	records := c.open(input{p, ctx, reserve}, from, c.fields)
	defer records.close()

	state := func() []byte { return records.position().state() }
	err = c.write(p.out, records, from.offset == 0, func() error {
		if err := p.out.Resumable(records.position().offset, state); err != nil {
			p.stopped = err
		}
		return p.stopped
	})
	if p.stopped != nil {
		return p.stopped
	}
	if flushErr := p.out.Flush(); flushErr != nil || err == io.EOF {
		return flushErr
	}
	return c.blame(ctx, records.line(), err)
}

// write converts records, and calls written after each that it writes. It ends with
// io.EOF if all is well.
func (c *conversion) write(out *concat.Writer, records source, withHeader bool, written func() error) error {
	r := &renderer{out: out, scratch: make([]byte, scratchSize)}
	test := &tester{Condition: c.condition, cells: c.hasHeader, scratch: r.scratch}
	rec, err := records.next()
	headerIsRead := err == nil || err == io.EOF
	if withHeader && c.header != nil && headerIsRead {
		columns, stored := records.header()
		c.header(r, columns, stored)
	}
	for ; err == nil; rec, err = records.next() {
		if c.condition != nil {
			passes, err := test.passes(rec.values[0])
			if err != nil {
				return err
			}
			if !passes {
				continue
			}
		}
		c.render(r, rec)
		if err := written(); err != nil {
			return err
		}
	}
	return err
}

// pass is the input and the output of one run of a conversion.
type pass struct {
	ctx   context.Context
	input tree.File
	job   readers.Job
	out   *concat.Writer
	// stopped is a failure of the input or of the job, which is no fault of a record.
	stopped error
}

// Write is the job's writer.
func (p *pass) Write(text []byte) (n int, err error) {
	n, p.stopped = p.job.Out.Write(text)
	return n, p.stopped
}

// ReadAt reads the input. That may cost a download, so it first gives readers
// what is ready, which also stops a job that nobody needs any more.
func (p *pass) ReadAt(text []byte, off int64) (int, error) {
	if err := p.out.Flush(); err != nil {
		return 0, err
	}
	n, err := p.input.ReadAt(p.ctx, text, off, tree.Plan{})
	if err != nil && err != io.EOF {
		p.stopped = err
	}
	return n, err
}

// blame names a line of the input, counted from 1, in an error.
func (c *conversion) blame(ctx context.Context, line int64, err error) error {
	line = max(line-1, 0)
	origin, traceErr := c.input.Trace(ctx, line)
	if traceErr != nil {
		origin = tree.Origin{Source: c.input.Info().Source, Line: line}
	}
	return fmt.Errorf("%s: %w", origin, err)
}

// trace finds the record that a row of the result is made from, by converting those
// before it. Where the input's lines do not tell records apart, the Origin has the
// number of the record.
func (c *conversion) trace(ctx context.Context, w engine.Workspace, row int64) (tree.Origin, error) {
	var lines, written int64
	out := concat.NewWriter(readers.Job{Out: concat.WriterFunc(func(text []byte) (int, error) {
		lines += int64(bytes.Count(text, []byte{'\n'}))
		return len(text), nil
	})})
	var found place
	err := c.inspect(ctx, w, tree.End, func(records source) error {
		return c.write(out, records, true, func() error {
			found = records.place()
			written++
			rowsSoFar := written
			if c.copiesWARC {
				_ = out.Flush() // its writer never fails
				rowsSoFar = lines
			} else if c.hasHeader {
				rowsSoFar++
			}
			if rowsSoFar > row {
				return io.EOF
			}
			return nil
		})
	})
	if err != nil {
		return tree.Origin{}, err
	}
	if c.hasHeader && row == 0 {
		found = place{}
	}
	origin, err := rows.Trace(ctx, c.input, found.row)
	isStoredFile := origin.Line == found.row && !rows.IsJoin(c.input)
	if found.record > 0 && isStoredFile {
		origin.Line = found.record - 1
	}
	return origin, err
}
