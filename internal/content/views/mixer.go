package views

import (
	"context"
	"io"
	"time"

	"dsfs/index"
	"dsfs/internal/base/budget"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/cursor"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/lines"
)

const (
	// stockLife is how long a reader may stay away and still find its batch.
	stockLife = 15 * time.Minute
	// finishedLife is how long the last batch is kept once it has been written. Its
	// reader is still behind, and may find that a block has left the cache.
	finishedLife = 10 * time.Second
	// batchOverlap is how much of a batch is written before the one before it is
	// given up. Until then, a new job could start from a checkpoint in that one.
	batchOverlap = 4 << 20
	// maxArena is enough for a round of lines that are too short to read singly.
	maxArena = 8 << 20
	// takeChunk is the unit in which a spill is searched for the ends of lines.
	takeChunk = 16 << 10
	// mixerMemory covers the tables of a round, and the buffers.
	mixerMemory = 16*roundLines + takeChunk + concat.WriterMemory
)

// mixer is one job of a reorderedFile. It loads a batch, which is one long run
// of each stream, into a scratch file. Then, round by round, it finds the lines
// there and writes them in their places.
//
// While it writes, and so while it is paused, it needs little memory, whatever
// the lengths of lines. If it is ended even so, the batch stays in the file's
// stock, and the next job goes on from there.
//
// With no scratch space, a batch is in the job's memory and ends with it. It may
// then be less than a round, which is read once for each batch that it has.
type mixer struct {
	*reorderedFile
	*layout
	ctx   context.Context
	job   readers.Job
	out   *concat.Writer
	stock *stock
	next  int64 // the place to write
	// nextOffer is the offset from which a checkpoint is worth offering again.
	nextOffer int64

	noScratch   bool
	overflowEnd int64 // the end of the last batch that outgrew its spill
	spillMemory int64 // the size of a batch that is in memory

	split   *lines.Splitter
	offsets []int64     // for each stream, where its next line starts in its excerpt
	table   []int32     // the round's permutation
	taken   []takenLine // the round's lines, stream by stream
	arena   []byte      // the bytes of those that fit
}

// takenLine says where a line of the current round is. Its numbers are at most spillLimit.
type takenLine struct {
	offset uint32 // in the arena, or in its stream's excerpt
	size   uint32
	stream int16 // or inArena
	wanted bool
}

const inArena = -1

func newMixer(ctx context.Context, f *reorderedFile, l *layout, job readers.Job) *mixer {
	return &mixer{reorderedFile: f, layout: l, ctx: ctx, job: job, out: concat.NewWriter(job), next: concat.Add(l.places.First, job.From.In)}
}

// reserve declares the mixer's memory, with more for the moment.
func (m *mixer) reserve(more int64) error {
	return m.job.Reserve(mixerMemory + int64(cap(m.arena)) + m.spillMemory + more)
}

func (m *mixer) run() (err error) {
	stock, done := engine.Use(m.workspace.Shelf(), m.id, new(stock))
	m.stock = stock
	defer func() {
		// A replay is ended as soon as it has written its last byte.
		replayedToEnd := m.job.Mark == nil && m.next == m.places.End
		switch finished := err == nil || replayedToEnd; {
		case !finished:
			done(stockLife)
		case m.out.Offset() > index.BlockSize:
			done(finishedLife)
		default:
			done(0)
		}
	}()
	for m.next < m.places.End {
		if err := m.writeBatch(); err != nil {
			return err
		}
	}
	return nil
}

func (m *mixer) writeBatch() error {
	if err := m.out.Resumable(m.next-m.places.First, nil); err != nil {
		return err
	}
	b, err := m.loadedBatch(m.next)
	if err != nil {
		return err
	}
	if b == nil {
		return m.writeLongLine()
	}
	defer m.stock.giveBack(b)
	if err := m.enter(b); err != nil {
		return err
	}
	isBefore := func(other *batch) bool { return other.places.End == b.places.First }
	for start := m.out.Offset(); m.next < b.places.End; {
		if err := m.writeRound(b); err != nil {
			return err
		}
		if m.out.Offset()-start >= batchOverlap || m.next == b.places.End {
			m.stock.discard(isBefore)
		}
	}
	return m.out.Flush()
}

// enter finds, in each stream of a batch, the lines of the next place's round.
func (m *mixer) enter(b *batch) error {
	if err := m.reserve(0); err != nil {
		return err
	}
	if m.split == nil {
		most := min(m.order.places(), roundLines)
		m.split = lines.NewSplitter(nil, int(min(b.size(), takeChunk)))
		m.offsets = make([]int64, len(b.streams))
		m.table = make([]int32, most)
		m.taken = make([]takenLine, most)
	}
	passed := concat.Range{First: b.places.First, End: m.order.round(m.next).First}
	for i, ranges := range linesFor(m.order, passed) {
		m.split.Reset(io.NewSectionReader(b.streams[i].lines, 0, b.streams[i].lines.size))
		if _, err := m.split.Skip(countLines(ranges)); err != nil {
			return cursor.UnexpectedEnd(err)
		}
		m.offsets[i] = m.split.Offset()
	}
	return nil
}

// writeRound writes what the batch has left of the next place's round.
func (m *mixer) writeRound(b *batch) error {
	round := m.order.round(m.next)
	held := overlap(round, b.places)
	table, taken := m.table[:round.Len()], m.taken[:round.Len()]
	m.order.permute(round, table)
	clear(taken)
	for _, number := range table[held.First-round.First : held.End-round.First] {
		taken[number].wanted = true
	}
	if err := m.fitArena(b); err != nil {
		return err
	}
	if err := m.take(b, round, held.Len()); err != nil {
		return err
	}
	// A job may be ended at any checkpoint, so there are none inside a batch that
	// would end with it.
	resumable := b.spill.file != nil
	for m.next < held.End {
		if resumable && m.out.Offset() >= m.nextOffer {
			m.nextOffer = m.out.Offset() + concat.WriterMemory
			if err := m.out.Resumable(m.next-m.places.First, nil); err != nil {
				return err
			}
		}
		line := taken[table[m.next-round.First]]
		m.next++
		if m.endsOpen && m.next == m.places.End {
			line.size--
		}
		if err := m.put(b, line); err != nil {
			return err
		}
	}
	return nil
}

// fitArena gives the arena the size that a round needs, within this reader's share.
func (m *mixer) fitArena(b *batch) error {
	var size int64
	if b.spill.file != nil {
		memory := m.workspace.Memory()
		share := min(budget.LargeBuffer.Of(memory)/int64(m.workspace.Shelf().Readers()), budget.Buffer.Of(memory), maxArena)
		size = min(share, b.size(), 2*roundLines*m.stock.meanLine.Load())
	}
	if held := int64(cap(m.arena)); size/2 <= held && held <= size+size/2 {
		return nil
	}
	m.arena = nil
	if err := m.reserve(size); err != nil {
		return err
	}
	m.arena = make([]byte, 0, size)
	return nil
}

// take finds the count lines of a round that are wanted. Short ones are copied,
// because reading each from the scratch file would cost more than decoding it did.
func (m *mixer) take(b *batch, round concat.Range, count int64) error {
	m.arena = m.arena[:0]
	short, room := cap(m.arena)/int(count), 0
	rest, meanLine := m.taken, m.stock.meanLine.Load()
	var in excerptReader
	for i, s := range b.streams {
		owed := countLines(m.order.ranges(i, round))
		in = excerptReader{lines: s.lines, offset: m.offsets[i], step: 2 * owed * meanLine}
		m.split.Reset(&in)
		for j := range rest[:owed] {
			line := &rest[j]
			if !line.wanted {
				continue
			}
			start := m.split.Offset()
			piece, whole, err := m.split.Piece()
			// Room that earlier lines left unused goes to later, longer ones.
			room += short
			if whole && len(m.arena)+len(piece) <= room {
				*line = takenLine{stream: inArena, offset: uint32(len(m.arena)), size: uint32(len(piece))}
				m.arena = append(m.arena, piece...)
				continue
			}
			for err == nil && !whole {
				_, whole, err = m.split.Piece()
			}
			if err != nil {
				return cursor.UnexpectedEnd(err)
			}
			*line = takenLine{stream: int16(i), offset: uint32(m.offsets[i] + start), size: uint32(m.split.Offset() - start)}
		}
		m.offsets[i] += m.split.Offset()
		rest = rest[owed:]
	}
	return nil
}

func (m *mixer) put(b *batch, line takenLine) error {
	end := line.offset + line.size
	if line.stream == inArena {
		_, err := m.out.Write(m.arena[line.offset:end])
		return err
	}
	return copyAt(m.out, b.streams[line.stream].lines, int64(line.offset), int64(end))
}

// copyAt writes the bytes of in from off up to end, by way of out's own buffer.
func copyAt(out *concat.Writer, in io.ReaderAt, off, end int64) error {
	for off < end {
		if int64(out.Available()) < min(end-off, concat.WriterMemory) {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		piece := out.AvailableBuffer()[:min(int64(out.Available()), end-off)]
		if n, err := in.ReadAt(piece, off); n < len(piece) {
			return cursor.UnexpectedEnd(err)
		}
		if _, err := out.Write(piece); err != nil {
			return err
		}
		off += int64(len(piece))
	}
	return nil
}

// writeLongLine copies the next place's line straight from the parent.
func (m *mixer) writeLongLine() error {
	if err := m.reserve(chunkSize); err != nil {
		return err
	}
	line := lineAt(m.order, m.next)
	m.next++
	in := cursor.New(m.ctx, m.parent, chunkSize)
	size, err := in.CopyWithin(m.out, line, 1, line+1)
	if err != nil {
		return cursor.UnexpectedEnd(err)
	}
	m.stock.meanLine.Store(size + 1)
	staysOpen := m.endsOpen && m.next == m.places.End
	if m.parentOpen && line == m.total-1 && !staysOpen {
		_ = m.out.WriteByte('\n') // Flush repeats the error
	}
	return m.out.Flush()
}
