package views

import (
	"context"
	"io"
	"sync"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/cursor"
	"dsfs/internal/content/runs"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/lines"
)

// None of these affects the bytes of a shuffle.
const (
	// A batch goes on where the last one left the parent's decoders. If memory
	// is too short to keep them, it wastes about 64 MiB of decoding in a zstd
	// shard. So batches start small, for `head`, and grow to outweigh that.
	firstBatch  = 4 << 20
	batchGrowth = 8
	fullBatch   = 128 << 20
	// A lane that left one of the parent's blocks half read could find
	// it evicted, and the decoder past it.
	laneChunk = index.BlockSize
	// spillLimit bounds the scratch space of one shuffle or pick, when lines
	// are so long, or so uneven, that a batch outgrows its estimate.
	spillLimit = 1 << 30
	// Loaders wait for the network as well as for cores.
	minLoaders = 4
	// mixerOverhead covers the tables of a round, and the output buffer.
	mixerOverhead = 512 << 10
)

// mixer writes a shuffle. It loads a batch of rounds, one long run from each
// stratum, into spills. Then it takes each round's lines from there and writes
// them in their places. Its memory does not depend on the lengths of lines.
type mixer struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	parent tree.File
	order  *shuffleOrder
	out    *runs.Writer

	meanLine int64
	spills   []*spill
	lanes    [strata]lane

	taken  []takenLine // the round's lines, stratum by stratum
	arena  []byte      // the bytes of those that fit
	table  [roundLines]int32
	buffer []byte
}

// lane is a stratum on its way through a batch.
type lane struct {
	source *cursor.Cursor
	runs   []loadedRun // those not finished
	split  *lines.Splitter
}

type loadedRun struct {
	excerpt
	bytes *io.SectionReader
	lines int64
}

type takenLine struct {
	run          *io.SectionReader // nil if the line is in the arena
	offset, size int64
	open         bool // it has no LF
}

func newMixer(ctx context.Context, w engine.Workspace, parent tree.File, o *shuffleOrder, job readers.Job) (*mixer, error) {
	meanLine, err := runs.MeanLine(ctx, parent)
	if err != nil {
		return nil, err
	}
	size := meanLine * o.total
	// One share of memory is the arena, and the spills divide another.
	memory := max(min(w.Memory()/64, 8<<20, size), chunkSize)
	sourceChunk, splitChunk := min(size+1, laneChunk), min(size+1, chunkSize)
	if err := job.Reserve(2*memory + strata*(sourceChunk+splitChunk) + mixerOverhead); err != nil {
		return nil, err
	}
	loaders := int64(min(max(job.Workers, minLoaders), strata))
	ctx, cancel := context.WithCancelCause(ctx)
	m := &mixer{
		ctx: ctx, cancel: cancel, parent: parent, order: o, out: runs.NewWriter(job),
		meanLine: meanLine,
		arena:    make([]byte, 0, memory),
		buffer:   make([]byte, chunkSize),
	}
	for range loaders {
		m.spills = append(m.spills, newSpill(w, memory/loaders, spillLimit/loaders))
	}
	for i := range m.lanes {
		m.lanes[i] = lane{source: cursor.New(ctx, parent, int(sourceChunk)), split: lines.NewSplitter(nil, int(splitChunk))}
	}
	return m, nil
}

func (m *mixer) close() {
	m.cancel(nil)
	for _, s := range m.spills {
		s.close()
	}
}

// write writes the lines at places, but for the first done of them.
//
// Checkpoints fall between batches, and a replay loads the batch that the scan
// did. It is usually ended a few lines later, so then its batches start small.
func (m *mixer) write(places runs.Range, done int64, replay bool) error {
	for at := runs.Add(places.First, done); at < places.End; {
		batch := m.nextBatch(runs.Range{First: at, End: places.End}, done)
		if err := m.out.Resumable(at-places.First, nil); err != nil {
			return err
		}
		if err := m.load(batch); err != nil {
			return err
		}
		wanted := runs.Range{First: at, End: min(batch.End, places.End)}
		if err := m.writeRounds(wanted); err != nil {
			return err
		}
		if at, done = wanted.End, done+wanted.Len(); replay {
			done, replay = 0, false
		}
	}
	return nil
}

// nextBatch chooses whole rounds that hold the first of the places left, for a
// reader who has had done lines.
func (m *mixer) nextBatch(left runs.Range, done int64) runs.Range {
	count := min(max(runs.Multiply(done, batchGrowth), firstBatch/m.meanLine), fullBatch/m.meanLine)
	last := min(left.First+count, left.End-1)
	return runs.Range{First: m.order.round(left.First).First, End: m.order.round(last).End}
}

// writeRounds writes places of the loaded batch.
func (m *mixer) writeRounds(places runs.Range) error {
	for at := places.First; at < places.End; {
		round := m.order.round(at)
		if err := m.take(round); err != nil {
			return err
		}
		for table := m.order.permute(round, &m.table); at < min(round.End, places.End); at++ {
			if err := m.put(m.taken[table[at-round.First]], at); err != nil {
				return err
			}
		}
	}
	return m.out.Flush()
}

// load reads a batch into the spills, each of which has a goroutine to fill it.
func (m *mixer) load(batch runs.Range) error {
	var group sync.WaitGroup
	for first, s := range m.spills {
		s.reset()
		group.Go(func() {
			for i := first; i < strata && m.ctx.Err() == nil; i += len(m.spills) {
				if err := m.loadLane(&m.lanes[i], m.order.ranges(i, batch), s); err != nil {
					m.cancel(err)
				}
			}
		})
	}
	group.Wait()
	if err := context.Cause(m.ctx); err != nil {
		return err
	}
	// Only now is it known what each spill holds.
	for i := range m.lanes {
		l := &m.lanes[i]
		for j := range l.runs {
			var err error
			if l.runs[j].bytes, err = m.spills[i%len(m.spills)].open(m.ctx, m.parent, l.runs[j].excerpt); err != nil {
				return err
			}
		}
		l.begin()
	}
	return nil
}

func (m *mixer) loadLane(l *lane, ranges []runs.Range, s *spill) (err error) {
	defer fault.Recover(&err)
	l.runs = nil
	for _, r := range ranges {
		x := excerpt{line: r.First, spilled: s.size}
		l.source.Goal = r.End
		if x.size, err = l.source.Copy(s, r.First, r.Len()); err != nil {
			return cursor.UnexpectedEnd(err)
		}
		l.runs = append(l.runs, loadedRun{excerpt: x, lines: r.Len()})
	}
	return nil
}

func (l *lane) begin() {
	if len(l.runs) > 0 {
		l.split.Reset(l.runs[0].bytes)
	}
}

// take finds the lines of a round. Short ones are copied, because reading each
// from the scratch file would cost more than decoding it did.
func (m *mixer) take(round runs.Range) error {
	m.taken, m.arena = m.taken[:0], m.arena[:0]
	short := cap(m.arena) / int(round.Len())
	for i := range m.lanes {
		lane := &m.lanes[i]
		for range owed(i, round) {
			if lane.split.Number() == lane.runs[0].lines {
				lane.runs = lane.runs[1:]
				lane.begin()
			}
			line := takenLine{run: lane.runs[0].bytes, offset: lane.split.Offset()}
			piece, last, err := lane.split.Piece()
			// Room that earlier lines left unused goes to later, longer ones.
			if last && len(m.arena)+len(piece) <= short*(len(m.taken)+1) {
				m.taken = append(m.taken, takenLine{offset: int64(len(m.arena)), size: int64(len(piece))})
				m.arena = append(m.arena, piece...)
				continue
			}
			for err == nil && !last {
				piece, last, err = lane.split.Piece()
			}
			if err != nil {
				return cursor.UnexpectedEnd(err)
			}
			line.size, line.open = lane.split.Offset()-line.offset, len(piece) == 0
			m.taken = append(m.taken, line)
		}
	}
	return nil
}

func (m *mixer) put(line takenLine, place int64) error {
	if line.run == nil {
		_, err := m.out.Write(m.arena[line.offset : line.offset+line.size])
		return err
	}
	err := copyAt(m.out, line.run, line.offset, line.size, m.buffer)
	if err == nil && line.open && place < m.order.total-1 {
		_, err = m.out.Write(lf)
	}
	return err
}
