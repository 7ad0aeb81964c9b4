// Package zstd decodes Zstandard (RFC 8878), with checkpoints inside frames, and
// on several cores even when a file is one frame.
//
// # The format
//
// A frame is a series of blocks, each of which gives up to 128 KiB. A block
// holds literals, which are plain bytes, and sequences. A sequence says "take so
// many literals, then copy a match of so many bytes from so far back". With the
// literals "abc-!", the sequences (4, 3, back 4) and (0, 5, back 1) give
//
//	abc- abc ccccc !
//
// where the literal that is left over comes last. A match may reach as far back
// as the frame's window. Literals are Huffman coded and sequences are FSE coded,
// and a block may reuse the tables of an earlier one.
//
// # The stages
//
// Undoing those two codes is most of the work, and needs no earlier output. So
// each block goes through three stages, of which the second can run on any core.
//
//  1. The splitter reads the block, and gives it a copy of the descriptions of
//     the tables that it uses (split.go, entropy.go).
//  2. A worker decodes its literals and sequences (worker.go, lane.go). It takes
//     a pair of blocks, since the processor can overlap two streams of bits.
//  3. The window executes the sequences, one block after another (window.go).
//
// The goroutine that calls Decode does stages 1 and 3, and stage 2 as well unless
// a helper has got there first (pipeline.go).
//
// One thing ties a block's sequences to earlier blocks: a sequence may say "the
// same offset as last time". A worker does not know that offset yet, so it writes
// a placeholder, which stage 3 replaces (offsets.go).
//
// The inner loops of stages 2 and 3 exist in Go (loops.go) and in amd64 assembly.
// The assembly checks no lengths. It is safe because the worker has summed them,
// and because every buffer has slack at its end.
//
// # Checkpoints
//
// Between two blocks, the decoder's state is the tables' descriptions, three
// recent offsets, and the window (state.go). Later blocks copy only a small part
// of that window, and only that part is stored. In the example, a checkpoint after
// "abc-" would need "abc" and not "-". So a checkpoint is a candidate until a whole
// window of output has followed it, during which the marker notes which of its
// bytes the matches use (marker.go, sparse.go).
//
// docs/formats/zstd.md describes the stored state.
package zstd

import (
	"io"

	"github.com/cespare/xxhash/v2"

	"dsfs/internal/base/fault"
	"dsfs/readers"
	"dsfs/readers/internal/framing"
)

// Codec is the zstd format: any number of frames, skippable ones included.
type Codec struct{}

// Name returns "zstd".
func (Codec) Name() string { return "zstd" }

// Match also accepts skippable frames that hide what follows them. Those could
// start lz4 too, but in practice they start zstd.
func (Codec) Match(head []byte) bool {
	magic := framing.FirstMagic(head)
	return magic == frameMagic || framing.Skippable(magic)
}

// Decode implements readers.Codec.
func (Codec) Decode(in io.Reader, job readers.Job) (err error) {
	defer fault.Recover(&err)
	d := newDecoder(in, job)
	defer d.close()
	if job.Pageable != nil {
		job.Pageable(fixedMemory, d.offer)
	}
	if len(job.From.State) > 0 {
		if err := d.resume(); err != nil {
			return err
		}
	}
	for {
		b, err := d.pipeline.next()
		if b == nil {
			return err
		}
		if err := d.write(b); err != nil {
			return err
		}
	}
}

// decoder is one call of Decode.
type decoder struct {
	job      readers.Job
	memory   *framing.Memory
	pipeline pipeline
	window   window
	marker   *marker // nil on a replay

	out   int64 // the offset of the next decoded byte
	state state // of the current frame, after the last block that was executed
}

// fixedMemory is what a decoder cannot page out: one pair of blocks, and a worker.
const fixedMemory = pairMemory + 256<<10

func newDecoder(in io.Reader, job readers.Job) *decoder {
	d := &decoder{job: job, memory: framing.NewMemory(job, fixedMemory), out: job.From.Out}
	d.pipeline.init(framing.NewInput(in, job.From.In), job, d.memory)
	d.window.memory = d.memory
	if job.Mark != nil {
		d.marker = newMarker(d)
	}
	return d
}

func (d *decoder) close() {
	d.pipeline.close()
	d.window.close()
	if d.marker != nil {
		d.marker.awaitPacking()
	}
}

// offer gives the memory that can be paged out, once no other goroutine uses it.
func (d *decoder) offer() readers.Offer {
	offer := readers.Offer{Buffers: [][]byte{d.window.ring}}
	d.pipeline.addTo(&offer)
	if d.marker != nil {
		d.marker.addTo(&offer)
	}
	return offer
}

// resume puts the decoder in the state of the checkpoint that the job starts at.
func (d *decoder) resume() error {
	saved, packed, err := parseState(d.job.From.State)
	if err != nil {
		return err
	}
	offsets, err := saved.recentOffsets()
	if err != nil {
		return err
	}
	d.state = *saved
	d.pipeline.splitter.resume(saved)

	if err := d.memory.Grow(packed.size()); err != nil {
		return err
	}
	sparse, err := packed.unpack()
	if err != nil {
		return err
	}
	size := saved.header.window.size()
	extent, ok := sparse.extent(min(saved.decoded, size))
	if !ok {
		return errState
	}
	d.window.reset(saved.header.window, offsets)
	if err := d.window.restore(sparse, int(extent)); err != nil {
		return err
	}
	return d.memory.Shrink(packed.size())
}

// write executes a block that a worker has decoded, and writes its output.
func (d *decoder) write(b *block) error {
	if b.opensFrame {
		if err := d.startFrame(b); err != nil {
			return err
		}
	}
	if err := d.window.makeRoom(b.size); err != nil {
		return err
	}
	before := d.window.offsets.fixes()
	output, err := d.window.execute(b)
	if err != nil {
		return b.corrupt(err)
	}
	d.out += int64(len(output))
	d.state.decoded += int64(len(output))
	if declared := d.state.header.size; declared >= 0 && d.state.decoded > declared {
		return framing.CorruptAt(b.end, "zstd frame is longer than the %d bytes that it declares", declared)
	}
	if d.checksHash() {
		_, _ = d.state.hash.Write(output) // never fails
	}
	if len(output) > 0 {
		if _, err := d.job.Out.Write(output); err != nil {
			return err
		}
	}
	if b.header.last() {
		if err := d.checkFrame(b); err != nil {
			return err
		}
	}
	if d.marker == nil {
		return nil
	}
	return d.marker.afterBlock(b, &before)
}

func (d *decoder) startFrame(b *block) error {
	d.state = state{header: b.frame, hash: *xxhash.New()}
	d.window.reset(b.frame.window, frameStartOffsets)
	if d.marker == nil {
		return nil
	}
	return d.marker.beforeFrame(b.frameStart)
}

// checksHash is false on a replay, which its caller checks against the index.
func (d *decoder) checksHash() bool { return d.marker != nil && d.state.header.checksum }

// checkFrame holds the output to what the frame says of it. b is its last block.
func (d *decoder) checkFrame(b *block) error {
	if declared := d.state.header.size; declared >= 0 && d.state.decoded != declared {
		return framing.CorruptAt(b.end, "zstd frame has %d bytes but declares %d", d.state.decoded, declared)
	}
	if d.checksHash() && b.checksum != uint32(d.state.hash.Sum64()) {
		return framing.CorruptAt(b.end, "zstd checksum does not match")
	}
	return nil
}
