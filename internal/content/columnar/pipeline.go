package columnar

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"dsfs/internal/base/budget"
	"dsfs/internal/base/fault"
	"dsfs/internal/content/columnar/column"
	"dsfs/internal/content/columnar/text"
	"dsfs/readers"
)

// rampStep is how much output, or decoded input, earns a scan one more worker, so that a reader who
// stops early has cost little.
const rampStep = 1 << 20

// pipeline turns groups into text on several cores, and writes it in order.
//
// One goroutine takes groups from the scanner and starts tasks. A small group is
// one task, which decodes and formats it. A large group is decoded by that
// goroutine, so that its pages are in memory only once, and each of its batches
// is a task that formats it. The job's own goroutine writes the tasks' output.
type pipeline struct {
	view  *view
	paths []column.Path
	scan  column.Scan
	job   readers.Job

	idle    chan *worker        // as many exist as may work at once
	tasks   chan *task          // in the order of their rows
	room    *semaphore.Weighted // the memory that tasks may hold
	buffers column.Pool[[]byte]
	running sync.WaitGroup

	// Only for the job's goroutine:
	marker  marker
	out     int64
	decoded int64 // about what the finished tasks held
	workers int
}

// worker holds what a task reuses from an earlier one.
type worker struct {
	batch  column.Batch
	writer *text.Writer
	task   *task
	start  *start // of the text that the writer holds, if a batch begins with it
}

// task is a run of rows on their way to the output.
type task struct {
	worker *worker
	size   int64 // of its group or batch
	memory int64 // about what it holds until it has been written
	pieces chan piece
	err    error // set before pieces is closed
	done   chan struct{}
}

// piece is a buffer of text.
type piece struct {
	text  []byte
	start *start // nil unless a batch begins with it
}

func (p *pipeline) write(text []byte) error {
	p.out += int64(len(text))
	_, err := p.job.Out.Write(text)
	return err
}

func (p *pipeline) run(ctx context.Context, scanner column.Scanner) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer p.running.Wait()
	defer cancel()
	// One more than the cores, as one mostly waits for its text to be taken.
	most := p.job.Workers
	if most > 1 {
		most++
	}
	p.idle = make(chan *worker, most)
	p.tasks = make(chan *task, most)
	p.workers = 1
	p.idle <- new(worker)
	p.room = semaphore.NewWeighted(p.budget())
	var dispatchErr error
	p.running.Go(func() {
		defer close(p.tasks)
		defer fault.Recover(&dispatchErr)
		dispatchErr = p.dispatch(ctx, scanner)
	})
	for t := range p.tasks {
		if err := p.drain(t); err != nil {
			return err
		}
		p.decoded += t.size
		p.addWorker(t)
		p.room.Release(t.memory)
		p.idle <- t.worker
		close(t.done)
	}
	return dispatchErr
}

// budget is the share of the memory that may hold groups: stored, decoded and as text.
func (p *pipeline) budget() int64 { return budget.Pipeline.Of(p.view.table.workspace.Memory()) }

// hugeBatch is the size at which a batch is written before the next is read, and
// its memory is not kept, since each worker could otherwise keep that much. Only
// very long rows reach it.
func (p *pipeline) hugeBatch() int64 {
	return min(max(p.budget()/int64(cap(p.idle)), 4*maxBatchSize), 32*maxBatchSize)
}

// drain writes a task's output as it comes.
func (p *pipeline) drain(t *task) error {
	for piece := range t.pieces {
		if piece.start != nil {
			if err := p.marker.mark(p.out, piece.start); err != nil {
				return err
			}
		}
		if err := p.write(piece.text); err != nil {
			return err
		}
		p.buffers.Put(&piece.text)
		p.addWorker(t)
	}
	return t.err
}

// addWorker adds one if the scan has earned it, and there is room for another task like t.
func (p *pipeline) addWorker(t *task) {
	earned := 1 + max(p.out-p.job.From.Out, p.decoded)/rampStep
	fitting := p.budget() / t.memory
	if int64(p.workers) < min(earned, fitting, int64(cap(p.idle))) {
		p.workers++
		p.idle <- new(worker)
	}
}

// dispatch gives each idle worker the next small group, or the next batch of a large one.
func (p *pipeline) dispatch(ctx context.Context, scanner column.Scanner) error {
	var large column.Group // the one that is being read here, or nil
	for first := true; ; first = false {
		var w *worker
		select {
		case w = <-p.idle:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if large == nil {
			group, err := p.nextGroup(ctx, scanner, first)
			if group == nil || err != nil {
				return err
			}
			if group.Size() <= p.scan.LargeGroup {
				format := func() error { return p.formatGroup(ctx, w, group) }
				if _, err := p.start(ctx, w, group.Size(), first, format); err != nil {
					return err
				}
				continue
			}
			large = group
		}
		more, err := p.startBatch(ctx, w, large, first)
		if err != nil {
			return err
		}
		if !more {
			large = nil
		}
	}
}

// nextGroup reserves a scan's likely memory with its first group.
func (p *pipeline) nextGroup(ctx context.Context, scanner column.Scanner, first bool) (column.Group, error) {
	group, err := scanner.Next(ctx)
	if group == nil || err != nil || !first {
		return group, err
	}
	return group, p.scan.Memory.Expect(2*min(group.Size(), p.scan.LargeGroup) + 4*int64(p.scan.BatchSize))
}

// startBatch decodes the next batch of a large group, and starts a task that formats it.
func (p *pipeline) startBatch(ctx context.Context, w *worker, group column.Group, first bool) (more bool, err error) {
	if more, err = group.Read(ctx, &w.batch); err != nil {
		return false, err
	}
	huge := w.batch.Root.Size() > p.hugeBatch()
	t, err := p.start(ctx, w, int64(p.scan.BatchSize), first, func() error { return p.formatLast(w) })
	if err != nil {
		return false, err
	}
	if huge {
		select {
		case <-t.done:
		case <-ctx.Done():
		}
	}
	return more, nil
}

// start runs format as a task, once there is room for a group or a batch of this
// size. Unless it is the only task, all of its text can usually wait in memory.
func (p *pipeline) start(ctx context.Context, w *worker, size int64, first bool, format func() error) (*task, error) {
	t := &task{worker: w, size: size, memory: 3*size + 4*int64(p.scan.BatchSize), done: make(chan struct{})}
	if err := p.room.Acquire(ctx, t.memory); err != nil {
		return nil, context.Cause(ctx)
	}
	if first || p.job.Workers == 1 {
		t.pieces = make(chan piece, 1)
	} else {
		t.pieces = make(chan piece, max(2*size, 8*int64(p.scan.BatchSize))/text.BufferSize+1)
	}
	w.task = t
	p.tasks <- t // never waits, as there is room for each worker's
	p.running.Go(func() {
		defer close(t.pieces)
		defer fault.Recover(&t.err)
		t.err = p.equip(ctx, w)
		if t.err == nil {
			t.err = format()
		}
	})
	return t, nil
}

// equip gives a new worker its writer.
func (p *pipeline) equip(ctx context.Context, w *worker) error {
	if w.writer != nil {
		return nil
	}
	buffer, err := p.buffer()
	w.writer = text.NewWriter(p.view.format, p.paths, buffer, func(full []byte) ([]byte, error) {
		select {
		case w.task.pieces <- piece{full, w.start}:
			w.start = nil
			return p.buffer()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	})
	return err
}

func (p *pipeline) buffer() ([]byte, error) {
	buffer := (*p.buffers.Get())[:0]
	err := column.Grow(p.scan.Memory, &buffer, text.BufferSize)
	return buffer, err
}

func (p *pipeline) formatGroup(ctx context.Context, w *worker, group column.Group) error {
	for {
		more, err := group.Read(ctx, &w.batch)
		if err != nil {
			return err
		}
		if !more {
			return p.formatLast(w)
		}
		if err := p.format(w); err != nil {
			return err
		}
		// A checkpoint can only start a piece, but each piece takes a whole buffer.
		if w.writer.Buffered() >= p.scan.BatchSize/8 {
			if err := w.writer.Flush(); err != nil {
				return err
			}
		}
	}
}

// formatLast writes a task's last batch, and hands on its text.
func (p *pipeline) formatLast(w *worker) error {
	if err := p.format(w); err != nil {
		return err
	}
	return w.writer.Flush()
}

func (p *pipeline) format(w *worker) error {
	b := &w.batch
	if p.job.Mark != nil && w.writer.Buffered() == 0 {
		w.start = &start{row: b.First, cost: b.Cost, state: encodeState(b)}
	}
	if err := w.writer.Rows(b); err != nil {
		return err
	}
	if w.writer.Replaced {
		p.view.warnOfInvalidText()
	}
	if size := b.Root.Size(); size > p.hugeBatch() {
		b.Root = column.Array{}
		p.scan.Memory.Free(size)
	}
	return nil
}
