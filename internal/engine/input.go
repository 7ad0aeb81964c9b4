package engine

import (
	"context"
	"io"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine/scheduler"
	"dsfs/readers"
)

// briefScan is as much input as a program takes that wants only the first lines.
const briefScan = 2 * blockSize

// input reads a job's stored bytes, telling the layer below how far it will go.
type input struct {
	ctx    context.Context
	file   *decodedFile
	job    *job
	off    int64
	err    error
	paging bool   // the codec has offered its window
	held   []byte // the bytes at off, if they were fetched while the codec waited
}

func (in *input) pageable(keep int64, offer func() readers.Offer) {
	in.paging = true
	in.job.task.Pageable(keep, offer)
}

func (in *input) Read(p []byte) (n int, err error) {
	// The rest of this block is at hand, while the next may cost a download.
	p = p[:min(int64(len(p)), blockSize-in.off%blockSize)]
	switch {
	case len(in.held) > 0:
		n = in.takeHeld(p)
	case in.paging:
		n, err = in.readOrPageOut(p)
	default:
		n, err = in.read(in.ctx, p)
	}
	in.off += int64(n)
	if in.job.limit == tree.End {
		in.job.index.consumed.Store(in.off)
	}
	if err != io.EOF {
		in.err = err
	}
	if err == io.EOF && n > 0 {
		err = nil
	}
	return n, err
}

// atHand is readers.Job's AtHand.
func (in *input) atHand(bytes int) bool {
	end := in.off + int64(bytes)
	plan := in.plan()
	object := in.file.object()
	if object == nil {
		// A part of an archive cannot tell, but these bytes will be needed anyway.
		return end <= plan.Sure
	}
	// Each read leads to readahead, so reading early must not pass the plan, nor
	// make a look at the first lines seem longer than it is.
	if plan.Sure == 0 && end <= briefScan && !in.file.small() {
		return false
	}
	withinPlan := plan.Limit == 0 || end <= plan.Limit
	return withinPlan && object.AtHand(in.off, end)
}

func (in *input) read(ctx context.Context, p []byte) (int, error) {
	defer scheduler.Waiting(ctx, nil)()
	plan := in.plan()
	// Readers come back for the decoded bytes. A part of an archive would be costly
	// to make again, though.
	plan.Once = in.file.object() != nil && !in.file.isPlain()
	return in.file.raw.ReadAt(ctx, p, in.off, plan)
}

// readOrPageOut lets other jobs have the window's memory during a long wait.
func (in *input) readOrPageOut(p []byte) (n int, err error) {
	err = in.job.task.Idle(func(ctx context.Context, resident bool) (err error) {
		if !resident {
			return in.hold(ctx)
		}
		n, err = in.read(ctx, p)
		if n > 0 {
			return nil // an error comes again with the next read
		}
		return err
	})
	if err == nil && n == 0 {
		n = in.takeHeld(p)
	}
	return n, err
}

// hold fetches the rest of the block, and keeps it where no cache can evict it.
func (in *input) hold(ctx context.Context) error {
	buffer := make([]byte, blockSize-in.off%blockSize)
	n, err := in.read(ctx, buffer)
	in.held = buffer[:n]
	if n > 0 {
		return nil
	}
	return err
}

func (in *input) takeHeld(p []byte) int {
	n := copy(p, in.held)
	in.held = in.held[n:]
	if len(in.held) == 0 {
		in.held = nil
	}
	return n
}

// awaitDecodeSlot holds an early replay back, and gives what releases its slot,
// or nil if it has none.
//
// Readahead starts more replays than there are cores, so that their requests
// overlap. If they all decoded at once, they would each hold a window, evict
// one another's from the processor's cache, and delay the one that the reader
// needs first. So an early replay fetches its input, and then waits for a slot.
// One that a reader is waiting for needs none.
func (in *input) awaitDecodeSlot() (release func()) {
	if r, ok := in.job.pass.(*replay); !ok || !r.early {
		return nil
	}
	_ = in.hold(in.ctx) // the codec meets any error again
	return in.file.engine.scheduler.DecodeSlot(in.ctx, in.job.urgent)
}

// plan guesses where a replay's goal lies in the input, from the checkpoints
// around it, so that a seek takes one request and little more than it needs.
// Compression varies along a span, so the guess has a margin of a few percent. If it
// still falls short, the next request is for an eighth of what has been read.
func (in *input) plan() tree.Plan {
	j := in.job
	j.file.mu.Lock()
	goal := j.goal
	toEnd := j.toEnd
	j.file.mu.Unlock()
	from := j.route.From
	to := j.route.until
	if totals, complete := j.index.Totals(); to.Out == 0 && complete {
		to.Out = totals.Size
		to.In = in.file.stored
	}
	switch {
	case toEnd:
		return tree.Plan{Sure: tree.End}
	case j.limit == tree.End || to.Out <= from.Out || to.In <= from.In:
		return tree.Plan{}
	}
	share := min(float64(goal*blockSize-from.Out)/float64(to.Out-from.Out), 1)
	guess := from.In + int64(share*float64(to.In-from.In))
	margin := (guess-from.In)/32 + blockSize/4
	guess = min(guess+margin, to.In+blockSize/2)
	// A short span is likely to be one block of the codec's, which is read whole.
	if first := j.route.To.In; first-from.In < 4*blockSize {
		guess = max(guess, first+readers.HeadSize)
	}
	if in.off >= guess { // it fell short, so go on in steps that grow
		guess = in.off + (in.off-from.In)/8 + blockSize
	}
	return tree.Plan{Sure: guess, Limit: guess}
}
