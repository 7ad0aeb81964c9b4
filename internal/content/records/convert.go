package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync/atomic"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
	"dsfs/readers"
)

const (
	// buffers is the memory that any conversion needs, besides a long record.
	buffers = 8 * chunkSize
	// listedRecords is how many records give their fields to an error message.
	listedRecords = 1000
	// warnAfter is how many records may lack a field before the log says so.
	warnAfter = 10_000
)

// conversion is a file that is made from the records of a text file. Its
// checkpoints are positions in that file.
type conversion struct {
	input tree.File
	open  opener
	// fields are those that each record is read for; nil means all.
	fields []string
	// optional lets a field be absent from all records.
	optional bool
	// header, if not nil, writes what goes before the first record.
	header func(r *renderer, columns []column, stored []byte)
	// passes, if not nil, chooses records by the value of the only field.
	passes func(v value, scratch []byte) (bool, error)
	render func(*renderer, *record)

	log *slog.Logger // may be nil
	// absent keeps an ErrNoField, since finding it took a pass over the input.
	absent atomic.Pointer[error]
}

// produce gives the file. step names it, with its revision and its parameters.
func (c *conversion) produce(w engine.Workspace, name, step string) tree.File {
	c.log = w.Log()
	return w.Produce(engine.Producer{
		ID:     c.input.ID().Then(name + "/" + step),
		Info:   runs.ProducedInfo(c.input, name),
		Inputs: tree.AsInputs(c.input), Extent: max(tree.Known(c.input).Size, 0), Run: c.run,
	})
}

func (c *conversion) run(ctx context.Context, job readers.Job) error {
	if err := c.absent.Load(); err != nil {
		return *err
	}
	if err := job.Reserve(buffers); err != nil {
		return err
	}
	from, err := positionOf(job.From)
	if err != nil {
		return err
	}
	p := &pass{conversion: c, ctx: ctx, job: job}
	job.Out = p
	if c.fields != nil {
		// A little output may take much input, so each block gets a checkpoint.
		job.Spacing = cmp.Or(job.Spacing, chunkSize)
	}
	p.renderer = renderer{out: runs.NewWriter(job), scratch: make([]byte, scratchSize)}
	p.start(from)
	defer func() { p.source.close() }()
	err = p.convert(from.offset == 0)
	if p.stopped != nil {
		return p.stopped
	}
	if flushErr := p.out.Flush(); flushErr != nil || err == io.EOF {
		return flushErr
	}
	if errors.Is(err, ErrNoField) {
		err = fmt.Errorf("%s: %w", c.input.Info().Source, err)
		c.absent.Store(&err)
		return err
	}
	return fmt.Errorf("%s: %w", trace(ctx, c.input, p.source.line()), err)
}

// pass is one run of a conversion.
type pass struct {
	*conversion
	renderer
	ctx    context.Context
	job    readers.Job
	source source
	// stopped is a failure of the input or of the job, which is no fault of a record.
	stopped error
}

func (p *pass) start(at position) {
	reserve := func(bytes int64) error { return p.job.Reserve(buffers + bytes) }
	p.source = p.open(input{p, reserve}, at, p.fields)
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

// convert ends with io.EOF if all is well.
func (p *pass) convert(fromStart bool) error {
	rec, err := p.source.next()
	if err == nil && fromStart && p.job.Mark != nil && !p.optional && slices.ContainsFunc(rec.values, isMissing) {
		if err = p.findFields(rec); err == nil {
			p.source.close()
			p.start(position{})
			rec, err = p.source.next()
		}
	}
	if fromStart && p.header != nil && (err == nil || err == io.EOF) {
		columns, stored := p.source.header()
		p.header(&p.renderer, columns, stored)
	}
	state := func() []byte { return p.source.position().state() }
	for ; err == nil; rec, err = p.source.next() {
		if p.passes != nil {
			if isMissing(rec.values[0]) {
				continue
			}
			if ok, err := p.passes(rec.values[0], p.scratch); err != nil {
				return err
			} else if !ok {
				continue
			}
		}
		p.render(&p.renderer, rec)
		if err := p.out.Resumable(p.source.position().offset, state); err != nil {
			p.stopped = err
			return err
		}
	}
	return err
}

func isMissing(v value) bool { return v.kind == missing }

// findFields reads on from the first record until each field has been in one.
// Nothing is written before that, so that a reader that stops early, as head
// does, never takes the blanks of a misspelt field for data.
func (p *pass) findFields(rec *record) (err error) {
	var have fieldList
	seen := make([]bool, len(p.fields))
	for n := 0; err == nil; n++ {
		for i, v := range rec.values {
			seen[i] = seen[i] || !isMissing(v)
		}
		if !slices.Contains(seen, false) {
			return nil
		}
		if n < listedRecords {
			p.source.describe(&have)
		} else if n == warnAfter && p.log != nil {
			p.log.Warn("no record so far has the field; reading on", "source", p.input.Info().Source, "cause", have.lacks(p.fields[slices.Index(seen, false)]))
		}
		rec, err = p.source.next()
	}
	if err == io.EOF {
		return have.lacks(p.fields[slices.Index(seen, false)])
	}
	return err
}

// trace names a line of input, counted from 1, for a message.
func trace(ctx context.Context, input tree.File, line int64) string {
	origin, err := input.Trace(ctx, max(line-1, 0))
	if err != nil {
		return fmt.Sprintf("%s: line %d", input.Info().Source, line)
	}
	return origin.String()
}
