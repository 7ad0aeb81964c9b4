package index

import (
	"encoding/binary"
	"math"
)

// Block is what is known of BlockSize decoded bytes, or of the last few.
type Block struct {
	Number         int64
	Checksum       uint32
	NewlinesBefore int64 // in all earlier blocks
	Newlines       int64
}

// Checkpoint is a readers.Checkpoint whose state has not been loaded.
type Checkpoint struct {
	Out, In int64
	state   ref
}

// page is a run of blocks, and the checkpoints that were marked meanwhile. Its
// first checkpoint repeats the last one of the page before, so that the two
// ends of any span are on one page.
type page struct {
	firstBlock, newlinesBefore int64
	blocks                     []blockEntry
	checkpoints                []Checkpoint
}

type blockEntry struct {
	checksum uint32
	newlines uint32 // up to the end of this block, from the start of the page
}

func (p *page) block(i int) Block {
	var before uint32
	if i > 0 {
		before = p.blocks[i-1].newlines
	}
	return Block{
		Number:         p.firstBlock + int64(i),
		Checksum:       p.blocks[i].checksum,
		NewlinesBefore: p.newlinesBefore + int64(before),
		Newlines:       int64(p.blocks[i].newlines - before),
	}
}

func (p *page) newlines() int64 {
	if len(p.blocks) == 0 {
		return 0
	}
	return int64(p.blocks[len(p.blocks)-1].newlines)
}

func (p *page) add(checksum uint32, newlines int) {
	p.blocks = append(p.blocks, blockEntry{checksum, uint32(p.newlines()) + uint32(newlines)})
}

// totals covers this page's blocks and all before, taking them to be whole.
func (p *page) totals() Totals {
	newlines := p.newlinesBefore + p.newlines()
	blocks := p.firstBlock + int64(len(p.blocks))
	return Totals{Size: blocks * BlockSize, Newlines: newlines, Lines: newlines}
}

// following returns the empty page that comes after p.
func (p *page) following() *page {
	return &page{
		firstBlock:     p.firstBlock + int64(len(p.blocks)),
		newlinesBefore: p.newlinesBefore + p.newlines(),
		checkpoints:    []Checkpoint{p.checkpoints[len(p.checkpoints)-1]},
	}
}

func (p *page) encode() []byte {
	out := binary.AppendUvarint(nil, uint64(len(p.blocks)))
	for i := range p.blocks {
		block := p.block(i)
		out = binary.LittleEndian.AppendUint32(out, block.Checksum)
		out = binary.AppendUvarint(out, uint64(block.Newlines))
	}
	out = binary.AppendUvarint(out, uint64(len(p.checkpoints)))
	var previous int64
	for _, c := range p.checkpoints {
		out = binary.AppendUvarint(out, uint64(c.Out-previous))
		out = binary.AppendVarint(out, c.In)
		out = c.state.append(out)
		previous = c.Out
	}
	return out
}

func decodePage(data []byte, firstBlock, newlinesBefore int64) (*page, error) {
	d := decoder{data: data}
	p := &page{firstBlock: firstBlock, newlinesBefore: newlinesBefore, blocks: make([]blockEntry, d.number(pageEntries))}
	var newlines, out int64
	for i := range p.blocks {
		p.blocks[i].checksum = d.uint32()
		newlines += d.number(BlockSize)
		p.blocks[i].newlines = uint32(newlines)
	}
	p.checkpoints = make([]Checkpoint, d.number(pageEntries))
	for i := range p.checkpoints {
		out += d.number(math.MaxInt64 - out)
		p.checkpoints[i] = Checkpoint{Out: out, In: d.signed(), state: d.ref(maxState)}
	}
	d.require(len(p.checkpoints) > 0)
	return p, d.finish("page")
}

// pageRef is a page's entry in the directory.
type pageRef struct {
	ref
	firstBlock, newlinesBefore int64
	blocks, newlines           int64
	firstCheckpoint            int64 // its Out
}

func (p *page) describe(at ref) pageRef {
	return pageRef{at, p.firstBlock, p.newlinesBefore, int64(len(p.blocks)), p.newlines(), p.checkpoints[0].Out}
}

// Totals describe a whole file.
type Totals struct {
	Size     int64
	Newlines int64
	// Lines is Newlines, plus one if the file's last byte is not a newline.
	Lines int64
}

// With returns the totals of whole blocks followed by the file's last block,
// which is empty only if the file is.
func (t Totals) With(last []byte, newlines int) Totals {
	t.Size += int64(len(last))
	t.Newlines += int64(newlines)
	t.Lines = t.Newlines
	if len(last) > 0 && last[len(last)-1] != '\n' {
		t.Lines++
	}
	return t
}

func encodeDirectory(totals Totals, pages []pageRef) []byte {
	var out []byte
	for _, field := range []int64{totals.Size, totals.Lines - totals.Newlines, int64(len(pages))} {
		out = binary.AppendUvarint(out, uint64(field))
	}
	for _, p := range pages {
		out = p.append(out)
		for _, field := range []int64{p.blocks, p.newlines, p.firstCheckpoint} {
			out = binary.AppendUvarint(out, uint64(field))
		}
	}
	return out
}

func decodeDirectory(data []byte) (Totals, []pageRef, error) {
	const smallestEntry = 9
	d := decoder{data: data}
	totals := Totals{Size: d.number(maxBlocks * BlockSize), Lines: d.number(1)}
	pages := make([]pageRef, d.number(int64(len(data)/smallestEntry)))
	var blocks, checkpoint int64
	for i := range pages {
		p := pageRef{ref: d.ref(maxPage), firstBlock: blocks, newlinesBefore: totals.Newlines}
		p.blocks = d.number(pageEntries)
		p.newlines = d.number(p.blocks * BlockSize)
		p.firstCheckpoint = d.number(totals.Size)
		d.require(p.firstCheckpoint >= checkpoint)
		if i == 0 {
			d.require(p.firstCheckpoint == 0)
		}
		pages[i] = p
		checkpoint = p.firstCheckpoint
		blocks += p.blocks
		totals.Newlines += p.newlines
	}
	totals.Lines += totals.Newlines
	d.require(len(pages) > 0)
	d.require(blocks == (totals.Size+BlockSize-1)/BlockSize)
	d.require(totals.Lines <= totals.Size)
	return totals, pages, d.finish("directory")
}
