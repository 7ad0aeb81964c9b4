package views

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"slices"

	"dsfs/internal/base/budget"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/cursor"
	"dsfs/internal/engine"
)

const (
	// pileBuffer is how much of a pile is gathered before it is written.
	pileBuffer = 32 << 10
	// More piles need fewer passes, but each has a buffer and a file.
	minPiles, maxPiles = 8, 128
)

// pileSorter puts lines in order, when each comes with its place and every place
// gets one. It deals them onto piles, each for a range of places, and then sorts
// one pile at a time in memory. A pile that is too large is dealt again.
//
// In a pile, each line follows its place in the pile's range, as a varint.
type pileSorter struct {
	ctx       context.Context
	workspace engine.Workspace
	out       io.Writer
	room      int64 // for one pile in memory
	piles     int64 // the most that lines are dealt onto at once

	content []byte
	spans   []span
}

// span is where a line is in a pile's content.
type span struct{ start, end uint32 }

const spanSize = 8

func newPileSorter(ctx context.Context, w engine.Workspace, out io.Writer) *pileSorter {
	room := min(budget.LargeBuffer.Of(w.Memory()), 64<<20)
	return &pileSorter{ctx: ctx, workspace: w, out: out, room: room, piles: min(max(room/4/pileBuffer, minPiles), maxPiles)}
}

// memory allows for piles that are dealt again, and for buffers that have grown.
func (s *pileSorter) memory() int64 { return s.room + 4*s.piles*pileBuffer }

// sort writes the lines for some places, which fill gives to a dealer.
func (s *pileSorter) sort(places concat.Range, fill func(*dealer) error) error {
	if places.Len() == 0 {
		return nil
	}
	d := &dealer{workspace: s.workspace, places: places, shift: bits.Len64(uint64((places.Len() - 1) / s.piles))}
	d.piles = make([]pile, (places.Len()-1)>>d.shift+1)
	defer func() {
		for i := range d.piles {
			d.piles[i].close()
		}
	}()
	if err := fill(d); err != nil {
		return err
	}
	for i := range d.piles {
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		count := min(1<<d.shift, places.Len()-int64(i)<<d.shift)
		if err := s.sortPile(&d.piles[i], count); err != nil {
			return cursor.UnexpectedEnd(err)
		}
		d.piles[i].close()
	}
	return nil
}

func (s *pileSorter) sortPile(p *pile, count int64) error {
	switch {
	case p.size()+count*spanSize <= s.room:
		return s.sortInMemory(p, count)
	case count > 1:
		return s.sort(concat.Range{End: count}, p.deal)
	}
	in := bufio.NewReader(p.reader())
	if _, err := binary.ReadUvarint(in); err != nil {
		return err
	}
	_, err := io.Copy(s.out, in)
	return err
}

func (s *pileSorter) sortInMemory(p *pile, count int64) error {
	s.content = slices.Grow(s.content[:0], int(p.size()))[:p.size()]
	s.spans = slices.Grow(s.spans[:0], int(count))[:count]
	content, spans := s.content, s.spans
	if _, err := io.ReadFull(p.reader(), content); err != nil {
		return err
	}
	for end := 0; end < len(content); {
		place, size := binary.Uvarint(content[end:])
		start := end + size
		end = start + bytes.IndexByte(content[start:], '\n') + 1
		spans[place] = span{uint32(start), uint32(end)}
	}
	out := bufio.NewWriterSize(s.out, min(len(content), pileBuffer))
	for _, line := range spans {
		_, _ = out.Write(content[line.start:line.end]) // Flush repeats the error
	}
	return out.Flush()
}

// dealer is an io.Writer that puts lines on the piles for their places.
type dealer struct {
	// upcoming has the places of the lines that are written next. A line whose
	// place is outside the dealer's range is dropped.
	upcoming []int64

	workspace engine.Workspace
	places    concat.Range
	shift     int // each pile is for 1<<shift places
	piles     []pile
	inside    bool  // a line has begun and not ended
	current   *pile // of that line; nil if it is dropped
}

func (d *dealer) Write(text []byte) (int, error) {
	for rest := text; len(rest) > 0; {
		if !d.inside {
			d.begin(d.upcoming[0])
			d.upcoming = d.upcoming[1:]
		}
		size := bytes.IndexByte(rest, '\n') + 1
		d.inside = size == 0
		if d.inside {
			size = len(rest)
		}
		if p := d.current; p != nil {
			p.buffer = append(p.buffer, rest[:size]...)
			if len(p.buffer) >= pileBuffer {
				if err := p.flush(d.workspace); err != nil {
					return 0, err
				}
			}
		}
		rest = rest[size:]
	}
	return len(text), nil
}

func (d *dealer) begin(place int64) {
	if !d.places.Holds(place) {
		d.current = nil
		return
	}
	place -= d.places.First
	d.current = &d.piles[place>>d.shift]
	d.current.buffer = binary.AppendUvarint(d.current.buffer, uint64(place&(1<<d.shift-1)))
}

// endLine gives the last line an LF, if it has none.
func (d *dealer) endLine() error {
	if !d.inside {
		return nil
	}
	_, err := d.Write(lf)
	return err
}

// pile is bytes in a scratch file, followed by those in a buffer.
type pile struct {
	file   *os.File
	stored int64
	buffer []byte
}

func (p *pile) size() int64 { return p.stored + int64(len(p.buffer)) }

func (p *pile) flush(w engine.Workspace) (err error) {
	if p.file == nil {
		p.file, err = w.Scratch()
	}
	if err == nil {
		_, err = p.file.Write(p.buffer)
	}
	if err != nil {
		// With %v, a missing or forbidden cache folder does not pass for a missing or forbidden file.
		return fmt.Errorf("no scratch space for a full shuffle: %v", err) //nolint:errorlint // see above
	}
	p.stored += int64(len(p.buffer))
	p.buffer = p.buffer[:0]
	return nil
}

func (p *pile) reader() io.Reader {
	if p.file == nil {
		return bytes.NewReader(p.buffer)
	}
	return io.MultiReader(io.NewSectionReader(p.file, 0, p.stored), bytes.NewReader(p.buffer))
}

// deal gives the pile's lines to d, and closes the pile.
func (p *pile) deal(d *dealer) error {
	defer p.close()
	in := bufio.NewReaderSize(p.reader(), pileBuffer)
	var upcoming [1]int64
	for {
		if !d.inside {
			place, err := binary.ReadUvarint(in)
			if err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
			upcoming[0] = int64(place)
			d.upcoming = upcoming[:]
		}
		piece, err := in.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if _, err := d.Write(piece); err != nil {
			return err
		}
	}
}

func (p *pile) close() {
	if p.file != nil {
		_ = p.file.Close() // nothing in it is wanted any more
	}
	*p = pile{}
}
