package zstd

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/huff0"
)

// worker decodes literals and sequences. Any number can run at once.
type worker struct {
	lanes [2]lane

	// The Huffman code is kept for as long as blocks go on using it.
	description []byte
	scratch     *huff0.Scratch
	huffman     *huff0.Decoder // nil if there is none
}

var workers = sync.Pool{New: func() any { return new(worker) }}

// decode makes one or two blocks ready to be executed, or sets their errors.
func (w *worker) decode(blocks []block) {
	for i := range blocks {
		b := &blocks[i]
		w.lanes[i].start(&b.entropy.tables, b.coded.sequences, b.coded.sequenceCount, placeholders, b.space.sequences[:])
	}
	if len(blocks) == 2 && loops.decodeTwo != nil {
		w.decodeTogether()
	}
	for i := range blocks {
		blocks[i].err = w.finish(&blocks[i], &w.lanes[i])
	}
}

// decodeTogether runs both lanes in one loop, until one of them is near its end.
func (w *worker) decodeTogether() {
	first := &w.lanes[0]
	second := &w.lanes[1]
	for {
		n := min(first.safe(), second.safe())
		if n == 0 {
			return
		}
		done := loops.decodeTwo(&w.lanes, n)
		first.advance((done + 1) / 2)
		second.advance(done / 2)
		if done < 2*n {
			w.lanes[done%2].step()
		}
	}
}

// finish decodes the rest of a block. It checks the sums of the lengths, on
// which the safety of executing them rests.
func (w *worker) finish(b *block, l *lane) (err error) {
	if err := l.finish(); err != nil {
		return err
	}
	if b.literals, err = w.decodeLiterals(b); err != nil {
		return err
	}
	literals, matched := loops.sum(l.out)
	b.size = len(b.literals) + matched
	if literals > len(b.literals) || b.size > maxBlock {
		return errSequences
	}
	b.sequences = l.out
	b.offsets = l.offsets
	b.last = l.last
	return nil
}

// decodeLiterals returns a part of the block's space, with slack after it.
func (w *worker) decodeLiterals(b *block) ([]byte, error) {
	coded := &b.coded
	literals := b.space.literals[:coded.literalCount]
	switch coded.literalKind {
	case rawLiterals:
		return coded.literals, nil
	case runLiterals:
		for n := copy(literals, coded.literals); n < len(literals); {
			n += copy(literals[n:], literals[:n])
		}
		return literals, nil
	}

	if err := w.useHuffman(b.entropy.huffman[:b.entropy.huffmanSize]); err != nil {
		return nil, err
	}
	decompress := w.huffman.Decompress1X
	if coded.fourStreams {
		decompress = w.huffman.Decompress4X
	}
	// The library fills its destination to the capacity.
	out, err := decompress(literals[:0:len(literals)], coded.literals)
	if err != nil {
		return nil, err
	}
	if len(out) != len(literals) {
		return nil, errBlock
	}
	copy(literals, out) // which costs nothing if, as expected, they are the same memory
	return literals, nil
}

func (w *worker) useHuffman(description []byte) (err error) {
	if w.huffman != nil && bytes.Equal(description, w.description) {
		return nil
	}
	w.huffman = nil
	w.description = append(w.description[:0], description...)
	if w.scratch, _, err = huff0.ReadTable(w.description, w.scratch); err != nil {
		return err
	}
	w.huffman = w.scratch.Decoder()
	return nil
}
