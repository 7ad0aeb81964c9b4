package views

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// bytesPerPick is the memory that one number of a batch takes.
const bytesPerPick = 48

// Pick writes the lines of f whose numbers are listed in numbers, one to a line
// and counted from 1, in the order given.
//
// It works in batches, each read in file order so that a span is decoded once.
// A bad number is an error before any line of its batch is written.
func Pick(ctx context.Context, e *engine.Engine, f tree.File, numbers io.Reader, out io.Writer) error {
	// One share of memory is for the numbers, and another for their lines.
	memory := max(min(e.Memory()/32, 16<<20), chunkSize)
	release, err := e.Reserve(ctx, 2*memory+3*chunkSize)
	if err != nil {
		return err
	}
	defer release()
	p := picker{
		ctx: ctx, file: f, out: bufio.NewWriterSize(out, chunkSize),
		stash: newStash(e, memory, stashLimit), buffer: make([]byte, chunkSize),
	}
	defer p.stash.close()
	return p.run(newNumberList(numbers), int(memory/bytesPerPick))
}

type picker struct {
	ctx    context.Context
	file   tree.File
	out    *bufio.Writer
	stash  *stash
	buffer []byte
	open   bool // what has been written does not end with an LF
}

type pick struct {
	line int64 // from 0
	excerpt
}

func (p *picker) run(list *numberList, batchSize int) error {
	var batch []pick
	for more := true; more; {
		batch = batch[:0]
		for more && len(batch) < batchSize {
			number, err := list.next()
			if more = err == nil; more {
				batch = append(batch, pick{line: number - 1})
			} else if err != io.EOF {
				return err
			}
		}
		if err := p.find(batch); err != nil {
			return err
		}
		if err := p.write(batch); err != nil {
			return err
		}
	}
	return nil
}

// find locates every line of a batch, and stashes as many as fit.
func (p *picker) find(batch []pick) error {
	in := newCursor(p.ctx, p.file, chunkSize)
	return p.restash(batch, func(x *pick) (err error) {
		x.stashed = p.stash.size
		if x.start, x.size, err = in.copy(p.stash, x.line, 1); err == io.EOF {
			return p.missing(x.line + 1)
		}
		return err
	})
}

// restash empties the stash and loads each distinct line of picks, in file order.
func (p *picker) restash(picks []pick, load func(*pick) error) error {
	p.stash.reset()
	sorted := make([]*pick, len(picks))
	for i := range picks {
		sorted[i] = &picks[i]
	}
	slices.SortFunc(sorted, func(a, b *pick) int { return cmp.Compare(a.line, b.line) })
	numbers := func(yield func(int64) bool) {
		for _, x := range sorted {
			if !yield(x.line) {
				return
			}
		}
	}
	var previous *pick
	rest := sorted
	for line := range scouted(p.ctx, p.file, numbers) {
		if x := rest[0]; previous != nil && previous.line == line {
			*x = *previous
		} else if err := load(x); err != nil {
			return err
		}
		previous, rest = rest[0], rest[1:]
	}
	return nil
}

func (p *picker) missing(number int64) error {
	total, err := p.file.Lines(p.ctx)
	if err != nil {
		return err
	}
	return fmt.Errorf("there is no line %d: the file has %d", number, total)
}

// write writes a batch that has been found. If the stash could not hold it all,
// it takes as many passes over the file as the stash needs.
func (p *picker) write(batch []pick) error {
	for held := p.stash.held() == p.stash.size; len(batch) > 0; {
		n := len(batch)
		if !held {
			n = 1
			for size := batch[0].size; n < len(batch) && size+batch[n].size <= p.stash.capacity(); n++ {
				size += batch[n].size
			}
			err := p.restash(batch[:n], func(x *pick) (err error) {
				x.excerpt, err = p.stash.add(p.ctx, p.file, x.start, x.size, p.buffer)
				return err
			})
			if err != nil {
				return err
			}
		}
		for _, x := range batch[:n] {
			if p.open {
				_ = p.out.WriteByte('\n') // a bufio.Writer repeats its error
			}
			if err := copyAt(p, p.stash.open(p.ctx, p.file, x.excerpt), 0, x.size, p.buffer); err != nil {
				return err
			}
		}
		batch = batch[n:]
	}
	return p.out.Flush()
}

// Write passes on a piece of a line, which is never empty.
func (p *picker) Write(piece []byte) (int, error) {
	p.open = piece[len(piece)-1] != '\n'
	return p.out.Write(piece)
}
