package zstd

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

const (
	// maxMarkedWindow is the largest window that gets checkpoints inside its
	// frame: that of --long. With more, each would be hundreds of megabytes.
	maxMarkedWindow = 128 << 20
	// maxCollected bounds a collector's log. A candidate that needs more is dropped.
	maxCollected = 32 << 20
)

// collectLimit is enough for a whole window of short matches. A wide window's
// checkpoint that needed as much would never fit its budget.
func collectLimit(header frameHeader) int64 {
	if header.wide() {
		return min(header.window.size(), maxCollected)
	}
	return 2*header.window.size() + maxBlock
}

// candidate is a checkpoint in the making. It is open until a whole window of
// output has followed it, for until then a match can reach back before it.
type candidate struct {
	state      state
	checkpoint readers.Checkpoint // State is nil if it was dropped
	workspace  *workspace
	dropped    atomic.Bool

	// The marker sets these and checkpoint.State, and then closes done.
	cost int // what it is charged to the budget
	err  error
	done chan struct{}
}

// block is a compressed block on its way to the marker.
type block struct {
	body    []byte
	section section // points into body
	start   int64   // of its output, in the frame
	output  []byte  // only while a candidate is open
	// If restart is set, the blocks before it were not parsed, and left these offsets.
	restart bool
	offsets recent
}

// task is one step for the marker. One field is set.
type task struct {
	parse       *block
	open, close *candidate
}

// marker follows the sequences of the blocks that it is given, and turns
// candidates into checkpoints. It belongs to one goroutine at a time.
type marker struct {
	parser  parser
	offsets recent // after the last sequence
	before  recent // before it
	open    []*candidate
	err     error
}

// workspace is the memory that one candidate needs while it is open.
type workspace struct {
	collector
	window sparseWindow
	packer *zstd.Encoder
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// do never fails: an error is kept for the candidates that it spoils.
func (m *marker) do(t task) {
	if m.err == nil {
		m.err = m.try(t)
	}
	if t.close != nil {
		t.close.err = m.err
		close(t.close.done)
	}
}

func (m *marker) try(t task) (err error) {
	defer fault.Recover(&err)
	switch {
	case t.open != nil:
		m.begin(t.open)
		return nil
	case t.close != nil:
		return m.finish(t.close)
	}
	return m.follow(t.parse)
}

func (m *marker) begin(c *candidate) {
	if c.state.entropy.hasTables {
		if !m.offsets.known() {
			c.dropped.Store(true)
			return
		}
		// An offset that is still unknown here was pushed out unused, so any will do.
		before := recent{max(m.before.first, 1), max(m.before.second, 1), max(m.before.third, 1)}
		c.state.last = lastSequence{
			before:   before,
			reach:    max(before.first, before.second, before.third, m.offsets.first),
			literals: m.parser.sequences[len(m.parser.sequences)-1].literals,
			stream:   m.parser.codeLast(),
		}
	}
	c.workspace = workspaces.Get().(*workspace)
	c.workspace.reset(int(min(c.state.decoded, c.state.header.window.size())))
	m.open = append(m.open, c)
}

func (m *marker) finish(c *candidate) (err error) {
	if c.dropped.Load() {
		return nil
	}
	defer m.remove(c)
	w := c.workspace
	if w.packer == nil {
		if w.packer, err = newPacker(); err != nil {
			return err
		}
	}
	w.finish(&w.window)
	c.checkpoint.State, err = c.state.marshal(&w.window, w.packer)
	c.cost = len(c.checkpoint.State)
	return err
}

func (m *marker) remove(c *candidate) {
	m.open = slices.DeleteFunc(m.open, func(other *candidate) bool { return other == c })
	workspaces.Put(c.workspace)
	c.workspace = nil
}

func (m *marker) follow(b *block) error {
	if b.restart {
		m.offsets = b.offsets
	}
	sequences, err := m.parser.parse(&b.section)
	if err != nil {
		return err
	}
	offsets := m.offsets
	m.before = offsets
	if len(m.open) == 0 {
		for _, s := range sequences[:len(sequences)-1] {
			m.before = m.before.after(s)
		}
	}
	for _, c := range slices.Backward(m.open) {
		if m.before, err = c.collect(b, sequences, offsets); err != nil {
			return err
		}
		if collected := int64(len(c.workspace.log)); collected > collectLimit(c.state.header) {
			c.cost = int(collected) // more than it would have cost, to put off the next try
			c.dropped.Store(true)
			m.remove(c)
		}
	}
	m.offsets = m.before.after(sequences[len(sequences)-1])
	return nil
}

// collect gathers what the block's matches copy from before the candidate. The
// bytes are taken from where they were copied to, so no history is needed. It
// returns the recent offsets before the last sequence.
func (c *candidate) collect(b *block, sequences []sequence, offsets recent) (before recent, err error) {
	ahead := int(b.start - c.state.decoded)
	at, matched := 0, 0
	for _, s := range sequences {
		before, offsets = offsets, offsets.after(s)
		at += int(s.literals)
		if back := int(offsets.first) - at - ahead; back > 0 {
			end := at + min(back, int(s.match))
			if back > c.workspace.size || end > len(b.output) {
				return before, errSequences
			}
			c.workspace.add(c.workspace.size-back, b.output[at:end])
		}
		at += int(s.match)
		matched += int(s.match)
	}
	if matched+b.section.literals != len(b.output) {
		return before, errors.New("a block's sequences do not add up to its output")
	}
	return before, nil
}
