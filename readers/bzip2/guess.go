package bzip2

import (
	"errors"
	"io"
	"slices"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

const (
	// maxGuessSize is the most input that a guess is given. Encoders need about
	// 905 kB for a block that does not compress.
	maxGuessSize = 1 << 20
	// workerMemory covers a block, its input, and its share of what is read ahead.
	workerMemory = 9 << 20
	maxWorkers   = 7
)

// guess is the decoding, in the background, of what looks like a block.
type guess struct {
	start int64 // the bit offset of its magic
	block *block
	done  chan struct{}
	// Once done is closed:
	end int64 // the bit offset after the block
	err error
}

// guesser decodes blocks ahead of the input's position, and owns the memory
// of all blocks. Its methods run on the job's goroutine.
type guesser struct {
	in      *input
	workers int
	idle    []*block
	running []*guess // in order of start
	next    int64    // no magic starts between the last guess and this bit offset
	// open is the bit offset of a magic that becomes a guess once the next one
	// has been found, or 0.
	open int64
}

// widen takes as many of the job's workers as its memory allows.
func (g *guesser) widen(job readers.Job) error {
	for workers := min(job.Workers, maxWorkers); workers > 1; workers /= 2 {
		err := job.Reserve(int64(workers) * workerMemory)
		if err == nil {
			g.workers = workers
		}
		if !errors.Is(err, fault.ErrLimit) {
			return err
		}
	}
	return nil
}

// take returns a block, for the caller to release. If ready, it is the one at
// the input's position, which has moved past it. If not, the caller decodes it.
func (g *guesser) take() (b *block, ready bool) {
	at := g.in.offset()
	if g.open < at {
		g.open = 0
		g.next = max(g.next, at)
	}
	for g.workers > 1 {
		g.launch()
		var arrivals <-chan arrival
		if g.wantsInput() {
			arrivals = g.in.readAhead()
		}
		if len(g.running) == 0 {
			if arrivals == nil {
				break
			}
			g.in.accept(<-arrivals)
			continue
		}
		first := g.running[0]
		select {
		case a := <-arrivals:
			g.in.accept(a)
		case <-first.done:
			g.running = slices.Delete(g.running, 0, 1)
			if first.start != at {
				g.release(first.block)
				continue
			}
			if first.err == nil {
				g.in.pos += int(first.end - at)
			}
			return first.block, first.err == nil
		}
	}
	return g.acquire(), false
}

// wantsInput reports whether the next guess lacks input that can be had.
func (g *guesser) wantsInput() bool {
	ahead := g.in.end() - g.in.offset()/8
	return g.in.sourceErr == nil && ahead < int64(g.workers)*maxGuessSize && !g.search()
}

// search advances to the magic that closes the next guess, and reports whether
// the buffer holds one.
func (g *guesser) search() bool {
	for {
		at, found := findMagic(g.in.buf, int(g.next-8*g.in.base))
		g.next = 8*g.in.base + int64(at)
		if !found || g.open != 0 {
			return found
		}
		g.open = g.next
		g.next++
	}
}

// launch starts every guess that has a worker and its input.
func (g *guesser) launch() {
	for len(g.running) < g.workers {
		end := g.in.end()
		found := g.search()
		if g.open == 0 {
			return
		}
		mayGrow := g.in.sourceErr == nil && end-g.open/8 < maxGuessSize
		if !found && mayGrow {
			return
		}
		if found {
			end = g.next/8 + 1
		}
		start := g.open / 8
		data := g.in.buf[start-g.in.base : min(end, start+maxGuessSize)-g.in.base]

		next := &guess{start: g.open, block: g.acquire(), done: make(chan struct{})}
		next.block.packed = append(slices.Grow(next.block.packed[:0], len(data)+slack), data...)
		g.running = append(g.running, next)
		g.open = 0
		go next.run()
	}
}

func (g *guess) run() {
	defer close(g.done)
	defer fault.Recover(&g.err)
	in := input{buf: g.block.packed, base: g.start / 8, pos: int(g.start % 8), sourceErr: io.EOF}
	g.err = g.block.decode(&in)
	g.end = in.offset()
}

func (g *guesser) acquire() *block {
	if len(g.idle) == 0 {
		return blocks.Get().(*block)
	}
	b := g.idle[len(g.idle)-1]
	g.idle = g.idle[:len(g.idle)-1]
	return b
}

func (g *guesser) release(b *block) { g.idle = append(g.idle, b) }

// close waits for the guesses that are still running.
func (g *guesser) close() {
	for _, running := range g.running {
		<-running.done
		g.release(running.block)
	}
	for _, b := range g.idle {
		blocks.Put(b)
	}
}

// magicShifts holds, for the second and third bytes that a block's magic
// touches, the set of bits of the first byte at which it could then start.
var magicShifts = func() (shifts [2][256]uint8) {
	for shift := range 8 {
		word := uint64(blockMagic) << (64 - magicBits - shift)
		shifts[0][byte(word>>48)] |= 1 << shift
		shifts[1][byte(word>>40)] |= 1 << shift
	}
	return shifts
}()

// findMagic returns the first bit of buf, from a given one on, at which a
// block's magic starts. If there is none, it returns where to go on from when
// buf has grown.
func findMagic(buf []byte, from int) (at int, found bool) {
	last := 8*len(buf) - magicBits
	for i := from/8 + 2; i < len(buf); i++ {
		if magicShifts[0][buf[i-1]]&magicShifts[1][buf[i]] == 0 {
			continue
		}
		for at := max(8*(i-2), from); at < 8*(i-1) && at <= last; at++ {
			if load(buf, at)>>(64-magicBits) == blockMagic {
				return at, true
			}
		}
	}
	return max(from, last+1), false
}
