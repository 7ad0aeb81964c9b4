package zstd

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"dsfs/internal/base/fault"
	"dsfs/readers"
	"dsfs/readers/internal/framing"
)

const (
	// maxHelpers is as many as one goroutine that executes blocks can keep busy.
	maxHelpers = 3
	// A helper starts when it has pairsToStart to decode, so that waking a core
	// is cheap beside the work. The queue holds pairsPerCore for each core.
	pairsToStart = 3
	pairsPerCore = 4
	maxPairs     = (1 + maxHelpers) * pairsPerCore
	// warmUpPairs are decoded without help, so that a short read never pays for it.
	warmUpPairs = 4
	// reviewPairs is how often the number of helpers is decided again.
	reviewPairs = 16

	pairMemory = int64(unsafe.Sizeof(pair{}) + 2*unsafe.Sizeof(blockSpace{}))
)

// pair is up to two blocks, which one worker decodes together.
type pair struct {
	blocks  []block
	decoded chan struct{} // takes one value when a worker has finished
	bug     error         // a panic of that worker's
	room    [2]block
}

var pairs = sync.Pool{New: func() any {
	p := &pair{decoded: make(chan struct{}, 1)}
	for i := range p.room {
		p.room[i].space = new(blockSpace)
	}
	return p
}}

func (p *pair) decode() (err error) {
	defer fault.Recover(&err)
	w := workers.Get().(*worker)
	w.decode(p.blocks)
	workers.Put(w)
	return nil
}

// pipeline gives a job's blocks in order, decoded and ready to be executed.
//
// With no helper it holds one pair. With helpers it keeps a queue of pairs. A
// helper is a goroutine that decodes the pairs that nobody has begun, and ends
// when there are none. The job's own goroutine decodes one too, rather than wait.
// The pipeline reads ahead only over input that is at hand, so a block is never
// held back by the download of a later one.
type pipeline struct {
	job      readers.Job
	memory   *framing.Memory
	splitter splitter
	ended    error // why the splitter has no more, which is told after its last block

	current *pair   // whose blocks are being given out
	given   int     // how many of them have been
	queue   []*pair // after current, oldest first
	idle    []*pair
	owned   []*pair // all of the above
	allowed int     // how many pairs memory is reserved for
	count   int     // how many have been queued

	waiting       chan *pair // those in the queue that nobody has begun
	helpersWanted int
	helpers       atomic.Int32
	running       sync.WaitGroup
}

func (p *pipeline) init(in *framing.Input, job readers.Job, memory *framing.Memory) {
	p.job = job
	p.memory = memory
	p.splitter.in = in
	p.allowed = 1
	p.waiting = make(chan *pair, maxPairs)
}

// next returns a block that is valid until the next call, or nil at the end.
func (p *pipeline) next() (*block, error) {
	if p.current == nil || p.given == len(p.current.blocks) {
		if err := p.nextPair(); err == io.EOF {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	b := &p.current.blocks[p.given]
	p.given++
	if b.err != nil {
		return nil, b.corrupt(b.err)
	}
	return b, nil
}

func (p *pipeline) nextPair() error {
	if p.current != nil {
		p.idle = append(p.idle, p.current)
		p.current = nil
	}
	if err := p.resize(); err != nil {
		return err
	}
	p.fill()
	if len(p.queue) == 0 {
		return p.ended
	}
	p.current = p.queue[0]
	p.given = 0
	p.queue = slices.Delete(p.queue, 0, 1)
	return p.await(p.current)
}

// await decodes pairs until wanted has been decoded, here or by a helper.
func (p *pipeline) await(wanted *pair) error {
	for len(wanted.decoded) == 0 {
		if !p.decodeWaiting() {
			break
		}
	}
	<-wanted.decoded
	return wanted.bug
}

// decodeWaiting decodes the oldest pair that nobody has begun, if there is one.
func (p *pipeline) decodeWaiting() bool {
	select {
	case next := <-p.waiting:
		next.bug = next.decode()
		next.decoded <- struct{}{}
		return true
	default:
		return false
	}
}

// depth is how many pairs the pipeline should hold.
func (p *pipeline) depth() int {
	if p.helpersWanted == 0 {
		return 1
	}
	return (1 + p.helpersWanted) * pairsPerCore
}

// resize follows the number of spare cores, as far as memory allows.
func (p *pipeline) resize() error {
	if p.count == 0 {
		return p.memory.Grow(0) // the first pair is part of the fixed memory
	}
	if p.count%reviewPairs == warmUpPairs && p.job.AtHand != nil {
		p.helpersWanted = min(p.job.Helpers(), maxHelpers)
	}
	if missing := p.depth() - p.allowed; missing > 0 {
		granted, err := p.memory.TryGrow(int64(missing) * pairMemory)
		if granted {
			p.allowed += missing
		} else {
			p.helpersWanted = max(p.allowed/pairsPerCore-1, 0)
		}
		return err
	}

	for len(p.owned) > p.depth() && len(p.idle) > 0 {
		unused := p.takeIdle()
		p.owned = slices.DeleteFunc(p.owned, func(other *pair) bool { return other == unused })
		pairs.Put(unused)
	}
	surplus := p.allowed - max(p.depth(), len(p.owned))
	if surplus == 0 {
		return nil
	}
	p.allowed -= surplus
	return p.memory.Shrink(int64(surplus) * pairMemory)
}

func (p *pipeline) takeIdle() *pair {
	if len(p.idle) == 0 {
		fresh := pairs.Get().(*pair)
		p.owned = append(p.owned, fresh)
		return fresh
	}
	last := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return last
}

// fill reads blocks until the queue is full, or the next one is not at hand.
func (p *pipeline) fill() {
	for len(p.queue) < p.depth() && p.startBlock(len(p.queue) == 0) {
		next := p.takeIdle()
		next.blocks = next.room[:0]
		p.readBlock(next)
		if p.startBlock(false) {
			p.readBlock(next)
		}
		if len(next.blocks) == 0 {
			p.idle = append(p.idle, next)
			return
		}
		p.count++
		p.queue = append(p.queue, next)
		p.waiting <- next
		p.startHelper()
	}
}

// startBlock reports whether there is a block to read now.
func (p *pipeline) startBlock(mayWait bool) (ok bool) {
	switch {
	case p.ended != nil:
	case mayWait:
		p.ended = p.splitter.start()
		ok = p.ended == nil
	case p.job.AtHand != nil:
		ok, p.ended = p.splitter.startIfAtHand(p.job.AtHand)
	}
	return ok
}

func (p *pipeline) readBlock(into *pair) {
	n := len(into.blocks)
	p.ended = p.splitter.read(&into.room[n])
	if p.ended == nil {
		into.blocks = into.room[:n+1]
	}
}

func (p *pipeline) startHelper() {
	if int(p.helpers.Load()) >= p.helpersWanted || len(p.waiting) < pairsToStart {
		return
	}
	p.helpers.Add(1)
	p.running.Go(func() {
		defer p.helpers.Add(-1)
		for p.decodeWaiting() {
		}
	})
}

// addTo waits for the helpers, and offers the space of all pairs but the one
// that counts as fixed memory.
func (p *pipeline) addTo(offer *readers.Offer) {
	p.running.Wait()
	var buffers [][]byte
	for _, owned := range p.owned[min(1, len(p.owned)):] {
		for i := range owned.room {
			space := owned.room[i].space
			buffers = append(buffers, unsafe.Slice((*byte)(unsafe.Pointer(space)), unsafe.Sizeof(*space)))
		}
	}
	offer.Add(int64(p.allowed-1)*pairMemory, buffers...)
}

// close waits for the helpers, and gives up the pairs.
func (p *pipeline) close() {
	p.running.Wait()
	for _, owned := range p.owned {
		select {
		case <-owned.decoded: // decoded, but never given out
		default:
		}
		pairs.Put(owned)
	}
}
