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
	"dsfs/readers/lines"
)

// anchorSpacing is the most that a seek reads of a shuffle that has no index.
// Entering a shuffle afresh wastes about as much. Tests lower it.
var anchorSpacing int64 = 64 << 20

// reader gives the draws of one input to a part, in order. It reads one file for
// each pass, so that a shuffle that has paused goes on with what it has loaded.
type reader struct {
	source
	draws    concat.Range // of the whole part
	next     int64        // the next draw
	position position
	split    *lines.Splitter
	stage    *stage // or nil
	open     bool   // split is at the next draw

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
	pass, offset := r.findPass(draws)
	open := func(passed int64) io.Reader { return out.Reading(ctx, pass, offset+passed) }
	if r.stage != nil {
		return r.stage.through(r.number, open), nil
	}
	return open(0), nil
}

// findPass gives a file that ends with draws, and the next draw's offset in it.
func (r *reader) findPass(draws concat.Range) (tree.File, int64) {
	p := r.position
	pass := r.pass(draws)
	info := pass.Info()
	if info.State == tree.Indexed || info.Scanned >= p.anchorOffset {
		return pass, p.offset
	}
	draws.First = p.anchor
	return r.pass(draws), p.offset - p.anchorOffset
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
