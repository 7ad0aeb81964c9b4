package gzip

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

// docs/formats/gzip.md describes what this file writes and reads.

const (
	stateRevision = 1
	// stateHeadSize is the size of the part of State that is not compressed.
	stateHeadSize = 14
	// maxStateBody is more than codes, runs and a window can take together.
	maxStateBody = 2 * windowSize

	// minGap is the fewest unused bytes that cost more than starting a new run.
	minGap = 3
)

var errState = fmt.Errorf("%w: invalid gzip checkpoint", fault.ErrCorrupt)

// draft is a checkpoint that waits for the next window's worth of output, to
// learn which bytes of its own window are used.
type draft struct {
	at     readers.Checkpoint
	head   []byte
	block  []byte
	window [windowSize]byte // ends at at.Out
	used   [windowSize]byte // 1 or 0 for each byte of window

	gaps, lengths, kept []byte
	packed              bytes.Buffer
	packer              *flate.Writer
}

// begin records the state of d, which is between two symbols.
func (r *draft) begin(d *decoder) {
	r.at = readers.Checkpoint{Out: d.decoded(), In: d.consumed()}

	flags := byte(d.pos%8) | byte(d.block.kind)<<3
	if d.block.final {
		flags |= 1 << 5
	}
	r.head = append(r.head[:0], stateRevision, flags)
	r.head = binary.LittleEndian.AppendUint32(r.head, d.checksum())
	r.head = binary.LittleEndian.AppendUint64(r.head, uint64(d.decoded()-d.memberStart))

	r.block = r.block[:0]
	switch d.block.kind {
	case storedBlock:
		r.block = binary.AppendUvarint(r.block, uint64(d.block.left))
	case dynamicBlock:
		for _, c := range []*code{&d.dynamic.symbols, &d.dynamic.distances} {
			r.block = append(binary.AppendUvarint(r.block, uint64(len(c.lengths))), c.lengths...)
		}
	}

	history := d.out[max(d.head-windowSize, 0):d.head]
	copy(r.window[windowSize-len(history):], history)
	clear(r.used[:])
}

var allUsed = bytes.Repeat([]byte{1}, maxMatch)

// use notes that a match copies length bytes from a decoded offset.
func (r *draft) use(offset int64, length int) {
	if back := r.at.Out - offset; back > 0 {
		copy(r.used[windowSize-back:], allUsed[:length])
	}
}

// finish returns the checkpoint.
func (r *draft) finish() (readers.Checkpoint, error) {
	runs := r.collectRuns()
	r.packed.Reset()
	r.packed.Write(r.head)
	if r.packer == nil {
		// Higher levels save only about 4% of State.
		var err error
		if r.packer, err = flate.NewWriter(nil, flate.BestSpeed); err != nil {
			return r.at, err
		}
	}
	r.packer.Reset(&r.packed)
	// The numbers and the text each get a Huffman code of their own. Close
	// reports any earlier error.
	_, _ = r.packer.Write(slices.Concat(r.block, binary.AppendUvarint(nil, uint64(runs)), r.gaps, r.lengths))
	_ = r.packer.Flush()
	_, _ = r.packer.Write(r.kept)
	err := r.packer.Close()
	return readers.Checkpoint{Out: r.at.Out, In: r.at.In, State: bytes.Clone(r.packed.Bytes())}, err
}

// collectRuns splits the window into runs of used bytes, and counts them.
func (r *draft) collectRuns() (runs int) {
	r.gaps = r.gaps[:0]
	r.lengths = r.lengths[:0]
	r.kept = r.kept[:0]
	next := func(value byte, from int) int {
		if i := bytes.IndexByte(r.used[from:], value); i >= 0 {
			return from + i
		}
		return windowSize
	}
	done := 0
	start := next(1, 0)
	for start < windowSize {
		end := next(0, start)
		following := next(1, end)
		for following < windowSize && following-end < minGap {
			end = next(0, following)
			following = next(1, end)
		}
		r.gaps = binary.AppendUvarint(r.gaps, uint64(start-done))
		r.lengths = binary.AppendUvarint(r.lengths, uint64(end-start))
		r.kept = append(r.kept, r.window[start:end]...)
		runs++
		done = end
		start = following
	}
	return runs
}

// resume is start for a checkpoint inside a member.
func (d *decoder) resume(in io.Reader, job readers.Job) error {
	state := job.From.State
	if len(state) < stateHeadSize || state[0] != stateRevision || state[1]>>6 != 0 {
		return errState
	}
	flags := state[1]
	size := binary.LittleEndian.Uint64(state[6:])
	if size > uint64(job.From.Out) {
		return errState
	}
	body := new(stateBody)
	packed := bytes.NewReader(state[stateHeadSize:])
	if err := d.run(packed, readers.Job{Out: body}, Deflate{}.stream); err != nil {
		return errState
	}

	d.start(in, job)
	d.pos = int(flags & 7)
	d.crc = binary.LittleEndian.Uint32(state[2:])
	d.memberStart -= int64(size)
	d.outBase -= windowSize
	d.startAfterWindow()
	d.block = block{kind: blockKind(flags >> 3 & 3), final: flags>>5 != 0}
	if !d.restoreBlock(body) || !body.window(d.out[:windowSize]) {
		return errState
	}
	return nil
}

func (d *decoder) restoreBlock(body *stateBody) bool {
	switch d.block.kind {
	case betweenBlocks:
		return !d.block.final
	case storedBlock:
		d.block.left = body.number(1<<16 - 1)
		return d.pos == 0
	case fixedBlock:
		d.block.codes = fixedCodes()
	case dynamicBlock:
		d.block.codes = &d.dynamic
		symbols := body.take(body.number(maxSymbols))
		distances := body.take(body.number(maxDistances))
		if len(symbols) < firstLength || len(distances) == 0 {
			return false
		}
		if slices.Max(symbols) > maxCodeBits || slices.Max(distances) > maxCodeBits {
			return false
		}
		return d.dynamic.build(symbols, distances)
	}
	return true
}

// stateBody is the compressed part of State, unpacked by writing to it.
type stateBody struct {
	rest    []byte
	invalid bool // once set, reads return nothing
}

func (b *stateBody) Write(p []byte) (int, error) {
	if len(b.rest)+len(p) > maxStateBody {
		return 0, errState
	}
	b.rest = append(b.rest, p...)
	return len(p), nil
}

func (b *stateBody) number(limit int) int {
	value, n := binary.Uvarint(b.rest)
	b.invalid = b.invalid || n <= 0 || value > uint64(limit)
	if b.invalid {
		return 0
	}
	b.rest = b.rest[n:]
	return int(value)
}

func (b *stateBody) take(n int) []byte {
	b.invalid = b.invalid || n > len(b.rest)
	if b.invalid {
		return nil
	}
	p := b.rest[:n]
	b.rest = b.rest[n:]
	return p
}

// window reads the rest of the body, and reports whether all of it was valid.
func (b *stateBody) window(window []byte) bool {
	// What another job left here must not show through a damaged State.
	clear(window)
	gaps := make([]uint16, b.number(windowSize/2))
	lengths := make([]uint16, len(gaps))
	for _, numbers := range [][]uint16{gaps, lengths} {
		for i := range numbers {
			numbers[i] = uint16(b.number(windowSize))
		}
	}
	for i := range gaps {
		gap := int(gaps[i])
		length := int(lengths[i])
		if gap+length > len(window) {
			return false
		}
		copy(window[gap:], b.take(length))
		window = window[gap+length:]
	}
	return !b.invalid && len(b.rest) == 0
}
