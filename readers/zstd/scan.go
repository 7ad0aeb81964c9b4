package zstd

import (
	"errors"
	"sync"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

const (
	// queueLength is how many blocks the marker may lag behind the decoder.
	queueLength = 8
	// watchingMemory is what a scanner needs between candidates: two blocks, and the parser.
	watchingMemory = 6 * maxBlock
)

var (
	blocks  = sync.Pool{New: func() any { return &block{body: make([]byte, 0, maxBlock)} }}
	markers = sync.Pool{New: func() any { return new(marker) }}
)

// scanner is the decoding goroutine's share of marking. It reads the headers
// in each block, chooses the checkpoints, and passes on to the marker only the
// blocks whose sequences matter.
type scanner struct {
	mark     func(readers.Checkpoint) error
	workers  int
	schedule schedule

	entropy entropy
	block   *block // being decoded
	// held is the latest block with sequences, if the marker has not had it. It
	// tells the recent offsets, should a checkpoint come before the next such block.
	held  *block
	fresh bool // the frame has had no sequences

	candidates []*candidate // oldest first
	closed     int          // how many of them the marker has been told to finish

	marker  *marker
	queue   chan task      // nil if the marker has no goroutine
	pending sync.WaitGroup // counts the tasks that it has not done
	running sync.WaitGroup
}

func newScanner(job readers.Job) *scanner {
	return &scanner{mark: job.Mark, workers: job.Workers, schedule: newSchedule(job)}
}

// watches reports whether a frame might get checkpoints inside it.
func (s *scanner) watches(header frameHeader) bool {
	return header.window.size() <= maxMarkedWindow && (header.size < 0 || header.size > s.schedule.earliest(header))
}

// candidateMemory returns what an open candidate takes.
func candidateMemory(header frameHeader) int64 {
	const fixed = (queueLength+1)*2*maxBlock + 1<<20 // blocks; the packer
	window, log := header.window.size(), collectLimit(header)
	return fixed + window/4 + log + min(window, log) // bits and ranks; the log; the bytes
}

// buffers waits for the marker to catch up, and gives its large buffers.
func (s *scanner) buffers() (buffers [][]byte) {
	if s.marker == nil {
		return nil
	}
	s.pending.Wait()
	for _, c := range s.marker.open {
		buffers = append(buffers, c.workspace.log[:cap(c.workspace.log)])
	}
	return buffers
}

// betweenFrames offers the start of a frame, which needs no State.
func (s *scanner) betweenFrames(out, in int64) error {
	if !s.schedule.takeFrame(out, in) {
		return nil
	}
	return s.mark(readers.Checkpoint{Out: out, In: in})
}

// startFrame reports whether the scanner wants to see the frame's blocks.
func (s *scanner) startFrame(from *state) bool {
	if !s.watches(from.header) {
		return false
	}
	s.entropy, s.fresh = from.entropy, !from.entropy.hasTables
	s.hold(nil)
	s.nextBlock(from.decoded)
	if !s.fresh {
		b := newBlock()
		b.section = section{count: 1, tables: s.entropy.tables, stream: from.last.stream}
		b.restart, b.offsets = true, from.last.before
		s.hold(b)
	}
	return true
}

func newBlock() *block { return blocks.Get().(*block) }

func (s *scanner) nextBlock(start int64) {
	if s.block == nil {
		s.block = newBlock()
	}
	b := s.block
	b.body, b.output, b.start, b.restart = b.body[:0], b.output[:0], start, false
}

func (s *scanner) hold(b *block) {
	if s.held != nil {
		blocks.Put(s.held)
	}
	s.held = b
}

func (s *scanner) collecting() bool { return s.closed < len(s.candidates) }

// input takes the next bytes of a compressed block.
func (s *scanner) input(p []byte) { s.block.body = append(s.block.body, p...) }

// output takes the next bytes that the block decodes to.
func (s *scanner) output(p []byte) {
	if s.collecting() && len(s.block.body) > 0 {
		s.block.output = append(s.block.output, p...)
	}
}

// betweenBlocks is called when a block other than the last has been decoded.
func (s *scanner) betweenBlocks(f *frame) error {
	if err := s.endBlock(f); err != nil {
		return err
	}
	s.nextBlock(f.decoded)
	window := f.header.window.size()
	for s.collecting() {
		if c := s.candidates[s.closed]; f.decoded < c.state.decoded+window && !c.dropped.Load() {
			break
		}
		s.closeOldest()
	}

	// The budget goes by what the last checkpoint cost, so wait to hear that.
	reached := s.schedule.reached(f)
	if err := s.deliver(f, reached); err != nil {
		return err
	}
	if !reached || !s.schedule.take(f, len(s.candidates)) {
		if len(s.candidates) > 0 {
			return nil
		}
		return f.reserve(window)
	}
	if granted, err := f.tryReserve(window + candidateMemory(f.header)); err != nil {
		return err
	} else if granted {
		s.open(f)
	} else {
		s.schedule.pay(f.header, 0) // the file can be read without it
	}
	return nil
}

// endFrame is called when the last block has been decoded and the frame found sound.
func (s *scanner) endFrame(f *frame) error {
	if s.collecting() {
		if err := s.endBlock(f); err != nil {
			return err
		}
	}
	for s.collecting() {
		s.closeOldest()
	}
	return s.deliver(f, true)
}

func (s *scanner) endBlock(f *frame) error {
	b := s.block
	if len(b.body) == 0 {
		return nil
	}
	if err := s.entropy.read(b.body, &b.section); err != nil {
		return f.in.Corrupt("zstd: %v", err)
	}
	if b.section.count == 0 {
		return nil
	}
	s.block = nil
	switch {
	case s.fresh:
		s.fresh, b.restart, b.offsets = false, true, frameStartOffsets
	case !s.collecting() && b.section.renews():
		b.restart, b.offsets = true, recent{}
	default:
		s.sendHeld()
	}
	if s.hold(b); s.collecting() {
		s.sendHeld()
	}
	return nil
}

func (s *scanner) open(f *frame) {
	c := &candidate{
		state:      state{header: f.header, decoded: f.decoded, entropy: s.entropy},
		checkpoint: readers.Checkpoint{Out: f.out, In: f.in.Offset()},
		done:       make(chan struct{}),
	}
	if f.hash != nil {
		c.state.hash = *f.hash
	}
	s.sendHeld()
	s.send(task{open: c})
	s.candidates = append(s.candidates, c)
}

func (s *scanner) closeOldest() {
	s.send(task{close: s.candidates[s.closed]})
	s.closed++
}

// deliver marks the closed candidates that are ready, or waits for them all.
func (s *scanner) deliver(f *frame, wait bool) error {
	for s.closed > 0 {
		c := s.candidates[0]
		if !wait {
			select {
			case <-c.done:
			default:
				return nil
			}
		}
		<-c.done
		s.candidates[0], s.candidates, s.closed = nil, s.candidates[1:], s.closed-1
		if _, bug := errors.AsType[*fault.Panic](c.err); bug {
			return c.err
		} else if c.err != nil {
			return f.in.Corrupt("zstd: %v", c.err)
		}
		if s.schedule.pay(f.header, c.cost) && c.checkpoint.State != nil {
			if err := s.mark(c.checkpoint); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scanner) sendHeld() {
	if b := s.held; b != nil {
		s.held = nil
		s.send(task{parse: b})
	}
}

// send starts the marker on first use, so that a short read never pays for it.
func (s *scanner) send(t task) {
	if s.marker == nil {
		s.marker = markers.Get().(*marker)
		if s.workers > 1 {
			s.queue = make(chan task, queueLength)
			s.running.Go(func() {
				for t := range s.queue {
					s.run(t)
				}
			})
		}
	}
	if s.pending.Add(1); s.queue != nil {
		s.queue <- t
	} else {
		s.run(t)
	}
}

func (s *scanner) run(t task) {
	defer s.pending.Done()
	if s.marker.do(t); t.parse != nil {
		blocks.Put(t.parse)
	}
}

// stop ends the marker's goroutine. Candidates that are still open are lost.
func (s *scanner) stop() {
	if s.queue != nil {
		close(s.queue)
		s.running.Wait()
	}
	if m := s.marker; m != nil && m.err == nil {
		m.open = nil
		markers.Put(m)
	}
	s.hold(s.block)
	s.hold(nil)
}
