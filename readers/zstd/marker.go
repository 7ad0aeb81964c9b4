package zstd

import (
	"slices"
	"sync"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

const (
	// maxMarkedWindow is the largest window that gets checkpoints inside its
	// frame: that of --long. With more, each would be hundreds of megabytes.
	maxMarkedWindow = 128 << 20
	// maxCollected bounds a sparse window. A candidate that needs more is dropped.
	maxCollected = 32 << 20
	// packerMemory is what compressing a sparse window needs, beside its result.
	packerMemory = 1 << 20
	// collectStep is how much memory a candidate asks for at a time.
	collectStep = 1 << 20
)

// candidate is a checkpoint in the making. It is open until a whole window of
// output has followed it, for until then a match can reach back before it.
type candidate struct {
	state      state
	checkpoint readers.Checkpoint
	collector  *collector
	reserved   int64
	room       int64 // the part of reserved that is for the sparse window

	// Packing sets checkpoint.State and err, and then closes packed.
	err    error
	packed chan struct{}
}

var collectors = sync.Pool{New: func() any { return new(collector) }}

// marker makes the checkpoints of a scan. It runs on the job's goroutine, except
// that it packs on another if a core is spare.
type marker struct {
	decoder  *decoder
	schedule schedule
	open     []*candidate // oldest first
	closed   []*candidate // older still, and not yet marked
}

func newMarker(d *decoder) *marker { return &marker{decoder: d, schedule: newSchedule(d.job)} }

// beforeFrame offers the start of a frame, which needs no State.
func (m *marker) beforeFrame(in int64) error {
	d := m.decoder
	if !m.schedule.takeFrame(d.out, in) {
		return nil
	}
	return d.job.Mark(readers.Checkpoint{Out: d.out, In: in})
}

// afterBlock is told of each block that has been written, and of the fixes with
// which it was executed.
func (m *marker) afterBlock(b *block, fixes *fixes) error {
	d := m.decoder
	if !m.schedule.watches(d.state.header) {
		return nil
	}
	if len(b.sequences) > 0 {
		d.state.last = b.last
		d.state.last.before = fixes.applyAll(b.last.before)
	}
	if err := m.collect(b, fixes); err != nil {
		return err
	}
	if b.header.last() {
		return m.deliver(true)
	}
	// The budget goes by what the last checkpoint cost, so wait to hear that.
	reached := m.schedule.reached(d.out, &d.state)
	if err := m.deliver(reached); err != nil {
		return err
	}
	if reached && m.schedule.take(d.out, b.end, d.state.header, len(m.open)) {
		return m.begin(b)
	}
	return nil
}

// begin opens a candidate after b, if there is memory for one.
func (m *marker) begin(b *block) error {
	d := m.decoder
	need := int64(usedSize(d.window.filled)) + packerMemory
	granted, err := d.memory.TryGrow(need)
	if !granted {
		m.schedule.pay(d.state.header, 0) // the file can be read without it
		return err
	}
	c := &candidate{
		state:      d.state,
		checkpoint: readers.Checkpoint{Out: d.out, In: b.end},
		collector:  collectors.Get().(*collector),
		reserved:   need,
		packed:     make(chan struct{}),
	}
	c.state.entropy = b.entropy
	c.state.last.reach = max(slices.Max(c.state.last.before[:3]), d.window.offsets[0])
	c.collector.reset(d.window.filled)
	m.open = append(m.open, c)
	return nil
}

// collect shows a block to the open candidates, and closes or drops some of them.
func (m *marker) collect(b *block, fixes *fixes) error {
	d := m.decoder
	for i := 0; i < len(m.open); {
		c := m.open[i]
		after := int(d.state.decoded - c.state.decoded)
		c.collector.note(b.sequences, fixes, after-b.size)
		settled := c.collector.size + after - d.window.size
		if b.header.last() {
			settled = c.collector.size
		}
		kept, err := m.gather(c, settled, after)
		if err != nil {
			return err
		}
		if kept && settled < c.collector.size {
			i++
			continue
		}
		m.open = slices.Delete(m.open, i, i+1)
		if kept {
			m.pack(c)
			continue
		}
		// Charge the budget for what it had come to, to put off the next try.
		m.schedule.pay(c.state.header, int(c.collector.sparse.size()))
		if err := m.release(c); err != nil {
			return err
		}
	}
	return nil
}

// gather takes what is settled, and reports whether c is still within its memory.
func (m *marker) gather(c *candidate, settled, after int) (bool, error) {
	d := m.decoder
	settled = min(settled, c.collector.size)
	for upTo := c.collector.gathered; upTo < settled; {
		upTo = min(upTo+collectStep, settled)
		c.collector.gather(upTo, &d.window, after)
		size := c.collector.sparse.size()
		if size > maxCollected {
			return false, nil
		}
		if size <= c.room {
			continue
		}
		// Its packed form will need as much again.
		more := size - c.room + collectStep/2
		if granted, err := d.memory.TryGrow(2 * more); !granted {
			return false, err
		}
		c.room += more
		c.reserved += 2 * more
	}
	return true, nil
}

// pack closes a candidate, and makes its State.
func (m *marker) pack(c *candidate) {
	m.closed = append(m.closed, c)
	work := func() {
		defer close(c.packed)
		defer fault.Recover(&c.err)
		c.collector.finish()
		c.checkpoint.State, c.err = c.state.marshal(&c.collector.sparse)
	}
	if m.decoder.pipeline.helpersWanted > 0 {
		go work()
	} else {
		work()
	}
}

func (c *candidate) isPacked() bool {
	select {
	case <-c.packed:
		return true
	default:
		return false
	}
}

// deliver marks the closed candidates that are packed, or waits for them all.
func (m *marker) deliver(wait bool) error {
	for len(m.closed) > 0 {
		c := m.closed[0]
		if !wait && !c.isPacked() {
			return nil
		}
		<-c.packed
		m.closed = slices.Delete(m.closed, 0, 1)
		if c.err != nil {
			return c.err
		}
		if m.schedule.pay(c.state.header, len(c.checkpoint.State)) {
			if err := m.decoder.job.Mark(c.checkpoint); err != nil {
				return err
			}
		}
		if err := m.release(c); err != nil {
			return err
		}
	}
	return nil
}

func (m *marker) release(c *candidate) error {
	collectors.Put(c.collector)
	return m.decoder.memory.Shrink(c.reserved)
}

// addTo waits for packing to end, and offers the candidates' memory.
func (m *marker) addTo(offer *readers.Offer) {
	m.awaitPacking()
	for _, c := range slices.Concat(m.closed, m.open) {
		buffers := [][]byte{c.collector.used, c.checkpoint.State}
		for _, part := range c.collector.sparse.parts() {
			buffers = append(buffers, (*part)[:cap(*part)])
		}
		offer.Add(c.reserved, buffers...)
	}
}

func (m *marker) awaitPacking() {
	for _, c := range m.closed {
		<-c.packed
	}
}
