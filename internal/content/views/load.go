package views

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync/atomic"

	"dsfs/index"
	"dsfs/internal/base/budget"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/cursor"
	"dsfs/internal/engine"
)

// This file chooses a mixer's batches and loads them. Nothing here affects the
// bytes of a file.
const (
	// Each batch enters the parent once for each stream, which in a zstd shard
	// wastes about 4 MiB of decoding. So batches start small, for `head`, and grow
	// to outweigh that. Among other readers the decoders are not kept from one
	// batch to the next, so even the first is large.
	firstBatch   = 4 << 20
	crowdedBatch = 64 << 20
	batchGrowth  = 8
	fullBatch    = 512 << 20
	// spillLimit bounds the scratch space of one batch, when lines are so long, or
	// so uneven, that it outgrows its estimate.
	spillLimit = 2 << 30

	// Loaders wait for the network as well as for cores.
	minLoaders = 4
	// A loader reads whole blocks of the parent, and gathers short runs of lines
	// in a buffer.
	loaderChunk  = index.BlockSize
	loaderMemory = loaderChunk + chunkSize
	// estimateLines is how many lines are read to estimate their length.
	estimateLines = 64
)

// loadedBatch lends a batch that holds place. It gives nil if the line there is
// too long to share one, and is best copied by itself.
func (m *mixer) loadedBatch(place int64) (*batch, error) {
	for {
		b, err := m.batchFor(place)
		if b == nil {
			return nil, err
		}
		if err = m.load(b); err == nil {
			return b, nil
		}
		m.stock.giveBack(b)
		switch {
		case errors.Is(err, errSpillFull):
			m.stock.meanLine.Store(2 * max(m.stock.meanLine.Load(), b.spill.used.Load()/b.places.Len()))
			m.overflowEnd = b.places.End
		case errors.Is(err, errNoScratch):
			m.noScratch = true
		default:
			return nil, err // the streams that were loaded are kept for the next job
		}
		m.stock.discard(func(other *batch) bool { return other == b })
	}
}

// batchFor finds a batch that holds place, or makes an empty one.
func (m *mixer) batchFor(place int64) (*batch, error) {
	m.spillMemory = 0
	if b := m.stock.find(place); b != nil {
		return b, nil
	}
	if err := m.estimate(place); err != nil {
		return nil, err
	}
	if !m.noScratch {
		b, err := m.scratchBatch(place)
		if b != nil {
			return b, nil
		}
		m.noScratch = err != nil
	}
	return m.memoryBatch(place)
}

// estimate makes sure that the stock has a mean length of lines.
func (m *mixer) estimate(place int64) error {
	if m.stock.meanLine.Load() > 0 {
		return nil
	}
	size, count := tree.Known(m.parent).Size, m.total
	if size == tree.Unknown {
		if err := m.reserve(chunkSize); err != nil {
			return err
		}
		// These lines are the first that a loader will want, so it finds them cached.
		for i, ranges := range linesFor(m.order, concat.Range{First: place, End: min(m.order.round(place).End, m.places.End)}) {
			if len(ranges) == 0 {
				continue
			}
			first := ranges[0].First
			end := m.total
			if !m.crowded {
				end = m.endOfStream(i, place, first)
			}
			count = min(estimateLines, end-first)
			in := cursor.New(m.ctx, m.parent, chunkSize)
			in.Goal = first + count
			var err error
			if size, err = in.CopyWithin(io.Discard, first, count, end); err != nil {
				return cursor.UnexpectedEnd(err)
			}
			break
		}
	}
	m.stock.meanLine.Store(size/count + 1)
	return nil
}

// endOfStream gives the end of the consecutive lines, around line, that a stream
// has yet to give the file from place on.
func (m *mixer) endOfStream(stream int, place, line int64) int64 {
	left := roundsOver(m.order, concat.Range{First: place, End: m.places.End})
	return holding(m.order.ranges(stream, left), line).End
}

// scratchBatch makes a batch in a scratch file, where other jobs can find it. It
// gives nil if the disk is so short of space that memory holds more.
func (m *mixer) scratchBatch(place int64) (*batch, error) {
	s, err := scratchSpill(m.workspace)
	if err != nil {
		return nil, err
	}
	// A reader has two batches while it passes from one to the next.
	evenShare := s.disk.Limit() / int64(m.workspace.Shelf().Readers()) / 2
	room := min(evenShare, s.disk.Left(), spillLimit/2)
	places, sweep := m.plan(place, room)
	memoryIsBetter := room < m.memoryShare() && places.End < m.places.End
	if places.Len() == 0 || memoryIsBetter {
		s.close()
		return nil, nil
	}
	return m.stock.add(m.newBatch(places, s, sweep), place), nil
}

// plan chooses the places for a batch in a scratch file, whose lines should fit
// in room. They are none if a line is larger than that.
func (m *mixer) plan(place, room int64) (places concat.Range, sweep bool) {
	readers := int64(m.workspace.Shelf().Readers())
	largest := min(max(engine.ShelfSize/readers, firstBatch), fullBatch)
	size := int64(firstBatch)
	sweepSize := min(2*largest, room)
	sweep = m.sweepPays(sweepSize)
	switch {
	case sweep:
		// Each batch costs a pass.
		size = sweepSize
		room = sweepSize
	case readers > 1:
		size = min(crowdedBatch, largest)
	}
	// Readahead may ask for a place a little beyond the last batch before anyone
	// asks for the place at its end.
	if before := m.stock.trail.Load(); before != nil && before.end <= place {
		grown := max(size, min(concat.Multiply(before.size, batchGrowth), largest))
		if next := m.batchFrom(before.end, grown, room); next.Holds(place) {
			return next, sweep
		}
	}
	if whole := m.batchFrom(max(m.order.round(place).First, m.places.First), size, room); whole.Holds(place) {
		return whole, sweep
	}
	return m.batchFrom(place, size, room), sweep
}

// sweepPays reports whether batches of this size are best loaded in a pass each.
// The other way reads only the file's own lines, and about a round more for each stream.
func (m *mixer) sweepPays(batchSize int64) bool {
	if !m.crowded {
		return false
	}
	perBatch := max(batchSize/m.stock.meanLine.Load(), 1)
	passes := (m.places.Len()-1)/perBatch + 1
	byStream := m.places.Len() + int64(m.order.streams())*roundLines
	return passes == 1 || concat.Multiply(passes, m.total) <= byStream
}

// batchFrom gives the places from first on that hold about size bytes, and at most room.
func (m *mixer) batchFrom(first, size, room int64) concat.Range {
	meanLine := m.stock.meanLine.Load()
	left := concat.Range{First: first, End: m.places.End}
	if concat.Multiply(left.Len(), meanLine) <= 2*size {
		return m.within(left, room) // a small last batch would cost as many seeks as a large one
	}
	last := first + max(size/meanLine-1, 0)
	return m.within(left.UpTo(m.order.round(last).End), room)
}

// within gives the first of some places that hold at most room bytes. It cuts them
// between rounds if it can, since a round that two batches share is read twice.
func (m *mixer) within(places concat.Range, room int64) concat.Range {
	end := places.First + room/m.stock.meanLine.Load()
	if end >= places.End {
		return places
	}
	if roundStart := m.order.round(end).First; roundStart > places.First {
		end = roundStart
	}
	return places.UpTo(end)
}

// memoryShare is this reader's even share of the memory for batches.
func (m *mixer) memoryShare() int64 {
	memory := m.workspace.Memory()
	evenShare := budget.AllShuffles.Of(memory) / int64(m.workspace.Shelf().Readers())
	return min(evenShare, budget.OneShuffle.Of(memory))
}

// memoryBatch makes a batch in the job's own memory. It is as large as the
// reader's share allows, since its rounds are read again for each batch.
func (m *mixer) memoryBatch(place int64) (*batch, error) {
	room := min(max(m.memoryShare(), budget.Buffer.Of(m.workspace.Memory())), spillLimit)
	places := m.within(concat.Range{First: place, End: m.places.End}, room*7/8)
	if places.Len() == 0 {
		return nil, nil
	}
	m.spillMemory = min(room, 2*places.Len()*m.stock.meanLine.Load())
	if err := m.reserve(0); err != nil {
		return nil, err
	}
	return m.newBatch(places, memorySpill(m.spillMemory), m.sweepPays(room*7/8)), nil
}

// newBatch makes a batch whose streams go on from the last one, if it follows that.
func (m *mixer) newBatch(places concat.Range, s *spill, sweep bool) *batch {
	b := newBatch(places, s, m.order.streams())
	b.sweep = sweep
	if before := m.stock.trail.Load(); before != nil && before.end == places.First {
		for i := range b.streams {
			b.streams[i].at = before.streams[i]
		}
	}
	return b
}

// load reads the streams that the batch lacks, or waits for the job that does.
func (m *mixer) load(b *batch) error {
	if b.loaded.Load() {
		return nil
	}
	if err := takeTurn(m.ctx, m.job.Reserve, b.loading); err != nil {
		return err
	}
	defer func() { <-b.loading }()
	if b.loaded.Load() {
		return nil
	}
	loaders := min(max(m.job.Workers, minLoaders), strata, len(b.streams))
	if b.sweep {
		loaders = 1
	}
	if err := m.reserve(int64(loaders) * loaderMemory); err != nil {
		return err
	}
	byStream := linesFor(m.order, b.places)
	var next atomic.Int64
	err := concat.InParallel(m.ctx, loaders, func(ctx context.Context, _ int) error {
		chunk := min(concat.Multiply(m.total, m.stock.meanLine.Load()), loaderChunk)
		in := cursor.New(ctx, m.parent, int(chunk))
		in.ReadOn = b.sweep
		out := bufio.NewWriterSize(nil, int(min(chunk, chunkSize)))
		for i := int(next.Add(1) - 1); i < len(b.streams); i = int(next.Add(1) - 1) {
			if err := m.loadStream(b, i, byStream[i], in, out); err != nil {
				return err
			}
		}
		return nil
	})
	if fault.Fatal(err) {
		m.stock.trail.Store(nil)
		m.stock.Close() // it holds slices of a file that is dead
	}
	if err == nil {
		m.finishLoading(b)
	}
	return err
}

// takeTurn fills turn, a channel with room for one. A job that has to wait gives
// up its memory first, since the job whose turn it is may need that to finish.
func takeTurn(ctx context.Context, reserve func(int64) error, turn chan<- struct{}) error {
	select {
	case turn <- struct{}{}:
		return nil
	default:
	}
	if err := reserve(0); err != nil {
		return err
	}
	select {
	case turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// loadStream copies a stream's ranges to the batch's spill. Every line there has an LF.
func (m *mixer) loadStream(b *batch, i int, ranges []concat.Range, in *cursor.Cursor, out *bufio.Writer) error {
	s := &b.streams[i]
	if s.lines != nil {
		return nil
	}
	lines := &excerpt{spill: b.spill}
	out.Reset(lines)
	if !b.sweep {
		in.Resume(s.at)
	}
	inRounds := m.order.ranges(i, roundsOver(m.order, b.places))
	var consecutive concat.Range
	end := m.total
	for _, r := range ranges {
		if !b.sweep && !consecutive.Holds(r.First) {
			consecutive = holding(inRounds, r.First)
			end = m.endOfStream(i, b.places.First, r.First)
			in.Goal = consecutive.End
		}
		if _, err := in.CopyWithin(out, r.First, r.Len(), end); err != nil {
			return cursor.UnexpectedEnd(err)
		}
		if m.parentOpen && r.End == m.total {
			_ = out.WriteByte('\n') // Flush repeats the error
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	*s = stream{lines: lines, at: in.Position()}
	return nil
}

func (m *mixer) finishLoading(b *batch) {
	left := &trail{end: b.places.End, size: b.size()}
	for _, s := range b.streams {
		left.streams = append(left.streams, s.at)
	}
	m.stock.trail.Store(left)
	// Until it has passed the lines that did not fit, the mixer goes on expecting them.
	if b.places.End >= m.overflowEnd {
		m.stock.meanLine.Store(left.size/b.places.Len() + 1)
	}
	b.loaded.Store(true)
}
