// Package pick writes the lines of a file that a list names, for `dsfs cat --pick`.
package pick

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"dsfs/internal/base/budget"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/cursor"
	"dsfs/internal/content/views"
	"dsfs/internal/engine"
)

const (
	// bytesPerPick is the memory that one number of a batch takes.
	bytesPerPick = 48
	// chunkSize is the unit of reading and writing.
	chunkSize = 32 << 10
	// spillLimit bounds the scratch space.
	spillLimit = 1 << 30
)

// Write writes the lines of f, which is shown as name, whose numbers are listed in
// numbers, one to a line and counted from 1, in the order given.
//
// It works in batches, each read in file order so that a span is decoded once.
// A bad number is an error before any line of its batch is written. If numbers
// is a pipe or a terminal, a batch also ends when no more of them are waiting.
func Write(ctx context.Context, w engine.Workspace, name string, f tree.File, numbers io.Reader, out io.Writer) error {
	f, out, err := views.ForPicking(ctx, w, name, f, out)
	if err != nil {
		return err
	}
	// One share of memory is for the numbers, and another for their lines.
	memory := min(budget.LargeBuffer.Of(w.Memory()), 16<<20)
	memory = max(memory, chunkSize)
	release, err := w.Reserve(ctx, 2*memory+3*chunkSize)
	if err != nil {
		return err
	}
	defer release()
	p := picker{
		ctx: ctx, file: f, out: bufio.NewWriterSize(out, chunkSize),
		spill: newSpill(w, memory, spillLimit), buffer: make([]byte, chunkSize),
	}
	defer p.spill.close()
	return p.run(numbers, int(memory/bytesPerPick))
}

type picker struct {
	ctx    context.Context
	file   tree.File
	out    *bufio.Writer
	spill  *spill
	buffer []byte
	open   bool // what has been written does not end with an LF
}

func (p *picker) run(numbers io.Reader, batchSize int) error {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	queue := queueNumbers(ctx, numbers, batchSize)
	var batch []excerpt
	for {
		var paused bool
		var end error
		batch, paused, end = queue.take(ctx, batch[:0])
		if end != nil && end != io.EOF {
			return end
		}
		if err := p.find(batch); err != nil {
			return err
		}
		if err := p.write(batch); err != nil {
			return err
		}
		if paused {
			p.endLine() // which the program at the other end is waiting for
		}
		if err := p.out.Flush(); err != nil {
			return err
		}
		if end == io.EOF {
			return nil
		}
	}
}

// find locates each distinct line of picks, in file order, and fills the spill
// afresh with as many as fit.
func (p *picker) find(picks []excerpt) error {
	p.spill.reset()
	sorted := make([]*excerpt, len(picks))
	for i := range picks {
		sorted[i] = &picks[i]
	}
	slices.SortFunc(sorted, func(a, b *excerpt) int { return cmp.Compare(a.line, b.line) })
	numbers := func(yield func(int64) bool) {
		for _, x := range sorted {
			if !yield(x.line) {
				return
			}
		}
	}
	var previous *excerpt
	in := cursor.New(p.ctx, p.file, chunkSize)
	rest := sorted
	for line := range cursor.Prefetched(p.ctx, p.file, numbers) {
		x := rest[0]
		rest = rest[1:]
		if previous != nil && previous.line == line {
			*x = *previous
			continue
		}
		x.spilled = p.spill.size
		size, err := in.Copy(p.spill, line, 1)
		if err == io.EOF {
			return p.missing(line + 1)
		}
		if err != nil {
			return err
		}
		x.size = size
		previous = x
	}
	return nil
}

func (p *picker) missing(number int64) error {
	total, err := tree.Lines(p.ctx, p.file)
	if err != nil {
		return err
	}
	return fmt.Errorf("there is no line %d: the file has %d", number, total)
}

// write writes a batch that has been found. If the spill could not hold it all,
// it takes as many passes over the file as the spill needs.
func (p *picker) write(batch []excerpt) error {
	allHeld := p.spill.held == p.spill.size
	for len(batch) > 0 {
		n := len(batch)
		if !allHeld {
			n = howManyFit(batch, p.spill.limit)
			if err := p.find(batch[:n]); err != nil {
				return err
			}
		}
		for _, x := range batch[:n] {
			p.endLine()
			line, err := p.spill.open(p.ctx, p.file, x)
			if err == nil {
				err = copyAt(p, line, 0, x.size, p.buffer)
			}
			if err != nil {
				return err
			}
		}
		batch = batch[n:]
	}
	return nil
}

// howManyFit returns how many of the first lines fit in limit bytes, but at least one.
func howManyFit(lines []excerpt, limit int64) int {
	var size int64
	for i, x := range lines {
		size += x.size
		if size > limit {
			return max(i, 1)
		}
	}
	return len(lines)
}

func (p *picker) endLine() {
	if p.open {
		_, _ = p.Write([]byte{'\n'}) // a bufio.Writer repeats its error
	}
}

// Write passes on a part of a line, which is never empty.
func (p *picker) Write(part []byte) (int, error) {
	p.open = part[len(part)-1] != '\n'
	return p.out.Write(part)
}
