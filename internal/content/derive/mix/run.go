package mix

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/views"
	"dsfs/readers"
	"dsfs/readers/lines"
)

// None of these affects the bytes of a mixture.
const (
	// The inputs share bufferMemory for their buffers, within these bounds.
	bufferMemory = 512 << 10
	minBuffer    = 1 << 10
	maxBuffer    = 32 << 10
	// An input of at most maxHeldLines that is repeated more than fewPasses times is
	// held in memory if it fits, since a file for each pass would cost more than its lines.
	maxHeldLines = 8192
	fewPasses    = 2
	// heldLineCost is the memory that a held line takes besides its bytes.
	heldLineCost = 32
	// anchorSpacing is the most that a seek reads of a shuffle that has no index.
	// Entering a shuffle afresh wastes about as much.
	anchorSpacing = 64 << 20
)

// run writes the part. A checkpoint's In is how many of its places have been
// written, and its State holds the position of each input's reader.
func (f *part) run(ctx context.Context, job readers.Job) error {
	p, err := f.plan(ctx, tree.Wait)
	if err != nil {
		return err
	}
	places := f.places.UpTo(p.rows)
	if job.From.In < 0 || job.From.In > places.Len() {
		return concat.ErrCheckpoint
	}
	left := concat.Range{First: places.First + job.From.In, End: places.End}
	inputs, err := f.newReaders(ctx, job, p, left)
	if err != nil {
		return err
	}
	state := func() (state []byte) {
		for _, input := range inputs {
			state = input.position.append(state)
		}
		return state
	}
	out := concat.NewWriter(job)
	written := job.From.In
	for i := range p.inputsAt(left) {
		if err := out.Resumable(written, state); err != nil {
			return err
		}
		if err := inputs[i].copyLine(ctx, out); err != nil {
			return err
		}
		written++
	}
	size := out.Offset()
	f.size.CompareAndSwap(nil, &size) // spares the seeks, if nobody has asked yet
	return out.Flush()
}

// newReaders reserves the job's memory, and gives each input's reader for the places that are left.
func (f *part) newReaders(ctx context.Context, job readers.Job, p *plan, left concat.Range) ([]*reader, error) {
	bufferSize := min(max(bufferMemory/len(p.sources), minBuffer), maxBuffer)
	memory := int64(concat.WriterMemory + bufferSize*len(p.sources))
	room := f.workspace.Memory() / 64
	whole := p.draws(f.places.UpTo(p.rows))
	state := job.From.State
	var inputs []*reader
	for i, draws := range p.draws(left) {
		r := &reader{source: p.sources[i], draws: whole[i], next: draws.First}
		r.position.anchor = r.passStart()
		if job.From.In > 0 {
			var err error
			if state, err = r.resume(state); err != nil {
				return nil, err
			}
		}
		if r.lines <= maxHeldLines && draws.Len() > fewPasses*r.lines {
			size, err := tree.Size(ctx, r.file)
			if err != nil {
				return nil, err
			}
			cost := 2*size + heldLineCost*r.lines // the input, and one pass
			if cost <= room {
				r.hold = true
				room -= cost
				memory += cost
			}
		}
		inputs = append(inputs, r)
	}
	if err := job.Reserve(memory); err != nil {
		return nil, err
	}
	for _, r := range inputs {
		r.split = lines.NewSplitter(nil, bufferSize)
	}
	return inputs, nil
}

// reader gives the draws of one input to a part, in order. It reads one file for
// each pass, so that a shuffle that has paused goes on with what it has loaded.
type reader struct {
	source
	draws    concat.Range // of the whole part
	next     int64        // the next draw
	position position
	split    *lines.Splitter
	open     bool // split is at the next draw

	hold bool     // the input is to be read from memory
	held [][]byte // its lines, each with an LF
	text []byte   // the pass that is being read from them
}

// position is a place in the file of a pass. That file may have no index when a
// job resumes, so a position also names an anchor: a recent draw at which a
// shorter file can start. Jobs that resume near one another share that file.
type position struct {
	offset       int64
	anchor       int64
	anchorOffset int64
}

func (p position) append(state []byte) []byte {
	for _, number := range []int64{p.offset, p.anchor, p.anchorOffset} {
		state = binary.AppendUvarint(state, uint64(number))
	}
	return state
}

// resume takes the reader's position from the front of a checkpoint's state.
func (r *reader) resume(state []byte) (rest []byte, err error) {
	p := &r.position
	for _, field := range []*int64{&p.offset, &p.anchor, &p.anchorOffset} {
		number, n := binary.Uvarint(state)
		if n <= 0 || number > tree.End {
			return nil, concat.ErrCheckpoint
		}
		*field = int64(number)
		state = state[n:]
	}
	if p.anchor < r.passStart() || p.anchor > r.next || p.anchorOffset > p.offset {
		return nil, concat.ErrCheckpoint
	}
	return state, nil
}

// passStart is the part's first draw in the pass of the next draw.
func (r *reader) passStart() int64 { return max(r.draws.First, r.next-r.next%r.lines) }

// copyLine writes the next draw, with an LF.
func (r *reader) copyLine(ctx context.Context, out *concat.Writer) error {
	if !r.open {
		in, err := r.openPass(ctx, out)
		if err != nil {
			return err
		}
		r.split.Reset(in)
		r.open = true
	}
	start := out.Offset()
	for ended := false; !ended; {
		piece, last, err := r.split.Piece()
		if err == io.EOF {
			return fmt.Errorf("%s: %w: it has fewer lines than were counted", r.file.Info().Source, fault.ErrCorrupt)
		}
		if err != nil {
			return err
		}
		if last && len(piece) == 0 {
			piece = []byte{'\n'}
		}
		if _, err := out.Write(piece); err != nil {
			return err
		}
		ended = last
	}
	r.advance(out.Offset() - start)
	return nil
}

func (r *reader) advance(lineSize int64) {
	r.next++
	p := &r.position
	p.offset += lineSize
	if r.next%r.lines == 0 {
		*p = position{anchor: r.next}
		r.open = false
	}
	if p.offset-p.anchorOffset >= anchorSpacing {
		p.anchor = r.next
		p.anchorOffset = p.offset
	}
}

// openPass gives the lines from the next draw to the end of its pass, or of the part.
func (r *reader) openPass(ctx context.Context, out *concat.Writer) (io.Reader, error) {
	draws := r.inFirstPass(concat.Range{First: r.passStart(), End: r.draws.End})
	if r.hold {
		return r.openHeld(ctx, concat.Range{First: r.next, End: draws.End})
	}
	p := r.position
	pass := r.pass(draws)
	info := pass.Info()
	if info.State == tree.Indexed || info.Scanned >= p.anchorOffset {
		return out.Reading(ctx, pass, p.offset), nil
	}
	draws.First = p.anchor
	return out.Reading(ctx, r.pass(draws), p.offset-p.anchorOffset), nil
}

// openHeld gives what pass would, from memory.
func (r *reader) openHeld(ctx context.Context, draws concat.Range) (io.Reader, error) {
	if r.held == nil {
		all, err := io.ReadAll(tree.NewReader(ctx, r.file, 0, tree.End))
		if err != nil {
			return nil, err
		}
		if !bytes.HasSuffix(all, []byte{'\n'}) {
			all = append(all, '\n')
		}
		r.held = bytes.SplitAfter(all, []byte{'\n'})
	}
	first := draws.First % r.lines
	r.text = r.text[:0]
	for _, line := range views.ShuffledLines(r.lines, r.seedAt(draws.First))[first : first+draws.Len()] {
		r.text = append(r.text, r.held[line]...)
	}
	return bytes.NewReader(r.text), nil
}
