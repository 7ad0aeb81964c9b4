package views

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/shard"
	"dsfs/internal/tree"
	"dsfs/readers"
	"dsfs/readers/lines"
)

// None of these affects the bytes of a shuffle.
const (
	// A batch enters the parent once for each stratum, which wastes about
	// 64 MiB of decoding in a zstd shard. So batches start small, for `head`,
	// and grow until that is a fraction of their size.
	firstBatch  = 4 << 20
	batchGrowth = 16
	fullBatch   = 192 << 20
	// stashLimit bounds the scratch space of one shuffle or pick, when lines
	// are so long, or so uneven, that a batch outgrows its estimate.
	stashLimit = 1 << 30
	// Loaders wait for the network as well as for cores.
	minLoaders = 4
	// mixerOverhead covers the tables of a round and the buffers of the strata.
	mixerOverhead = 1 << 20
)

// mixer writes a shuffle. It loads a batch of rounds, one long run from each
// stratum, into stashes. Then it takes each round's lines from there and writes
// them in their places. Its memory does not depend on the lengths of lines.
type mixer struct {
	ctx    context.Context
	parent tree.File
	deal   *deal
	out    *output

	meanLine int64
	loaders  []*loader
	lanes    [strata]lane

	taken  []takenLine // the round's lines, stratum by stratum
	arena  []byte      // the bytes of those that fit
	table  [roundLines]int32
	buffer []byte
}

// loader stashes the runs of some strata.
type loader struct {
	stash
	buffer []byte
}

// lane is what one stratum gives to a batch.
type lane struct {
	runs  []loadedRun // those not finished
	split *lines.Splitter
}

type loadedRun struct {
	bytes *io.SectionReader
	lines int64
}

type takenLine struct {
	run          *io.SectionReader // nil if the line is in the arena
	offset, size int64
	open         bool // it has no LF
}

func newMixer(ctx context.Context, e *shard.Engine, parent tree.File, d *deal, job readers.Job) (*mixer, error) {
	size, err := parent.Size(ctx)
	if err != nil {
		return nil, err
	}
	// One share of memory is the arena, and the stashes divide another.
	memory := max(min(e.Memory()/64, 8<<20, size), chunkSize)
	if err := job.Reserve(2*memory + mixerOverhead); err != nil {
		return nil, err
	}
	m := &mixer{
		ctx: ctx, parent: parent, deal: d, out: newOutput(job),
		meanLine: size/max(d.total, 1) + 1,
		loaders:  make([]*loader, min(max(job.Workers, minLoaders), strata/2)),
		arena:    make([]byte, 0, memory),
		buffer:   make([]byte, chunkSize),
	}
	for i := range m.loaders {
		n := int64(len(m.loaders))
		m.loaders[i] = &loader{newStash(e, memory/n, stashLimit/n), make([]byte, min(memory, chunkSize))}
	}
	for i := range m.lanes {
		m.lanes[i].split = lines.NewSplitter(nil, int(min(size+1, chunkSize)))
	}
	return m, nil
}

func (m *mixer) close() {
	for _, l := range m.loaders {
		l.close()
	}
}

// write writes the lines at places, but for the first done of them.
//
// Checkpoints fall between batches, and a replay loads the batch that the scan
// did. It is usually ended a few lines later, so then its batches start small.
func (m *mixer) write(places lineRange, done int64, replay bool) error {
	for at := add(places.first, done); at < places.end; {
		batch := m.nextBatch(lineRange{at, places.end}, done)
		if err := m.out.resumable(at - places.first); err != nil {
			return err
		}
		if err := m.load(batch); err != nil {
			return err
		}
		wanted := lineRange{at, min(batch.end, places.end)}
		if err := m.writeRounds(wanted); err != nil {
			return err
		}
		if at, done = wanted.end, done+wanted.len(); replay {
			done, replay = 0, false
		}
	}
	return nil
}

// nextBatch chooses whole rounds of one phase that hold the first of the places
// left, for a reader who has had done lines.
func (m *mixer) nextBatch(left lineRange, done int64) lineRange {
	_, phase := m.deal.phase(left.first)
	left = left.upTo(phase.end)
	count := min(max(multiply(done, batchGrowth), firstBatch/m.meanLine), fullBatch/m.meanLine) + 1
	if left.len() < count+count/2 {
		count = left.len() // a small remainder would not be worth its entries
	}
	return lineRange{m.deal.round(left.first).first, m.deal.round(left.first + count - 1).end}
}

// writeRounds writes places of the loaded batch.
func (m *mixer) writeRounds(places lineRange) error {
	for at := places.first; at < places.end; {
		round := m.deal.round(at)
		if err := m.take(round); err != nil {
			return err
		}
		for table := m.deal.permute(round, &m.table); at < min(round.end, places.end); at++ {
			if err := m.put(m.taken[table[at-round.first]], at); err != nil {
				return err
			}
		}
	}
	return m.out.flush()
}

func (m *mixer) load(batch lineRange) error {
	// The runs outlive the group, so only the loading may use its context.
	group, ctx := errgroup.WithContext(m.ctx)
	for first, l := range m.loaders {
		l.reset()
		group.Go(func() error {
			for i := first; i < strata; i += len(m.loaders) {
				lane := &m.lanes[i]
				lane.runs = nil
				for _, run := range m.deal.runs(i, batch) {
					start, stop, err := locate(ctx, m.parent, run)
					if err != nil {
						return err
					}
					x, err := l.add(ctx, m.parent, start, stop-start, l.buffer)
					if err != nil {
						return err
					}
					lane.runs = append(lane.runs, loadedRun{l.open(m.ctx, m.parent, x), run.len()})
				}
				lane.begin()
			}
			return nil
		})
	}
	return group.Wait()
}

func (l *lane) begin() {
	if len(l.runs) > 0 {
		l.split.Reset(l.runs[0].bytes)
	}
}

// take finds the lines of a round. Short ones are copied, because reading each
// from the scratch file would cost more than decoding it did.
func (m *mixer) take(round lineRange) error {
	m.taken, m.arena = m.taken[:0], m.arena[:0]
	short := cap(m.arena) / int(round.len())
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
				return unexpectedEnd(err)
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
	if err == nil && line.open && place < m.deal.total-1 {
		_, err = m.out.Write(lf)
	}
	return err
}
