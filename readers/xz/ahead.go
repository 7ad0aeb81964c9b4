package xz

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/readers"
	"dsfs/readers/internal/framing"
)

// maxAheadBlock is the largest block, stored or decoded, that is held in memory whole.
const maxAheadBlock = 1 << 30

var errAbandoned = errors.New("the block is no longer wanted")

// aheadBlock is a block that a goroutine of its own decodes, from memory to memory.
type aheadBlock struct {
	header    blockHeader
	memory    int64
	input     []byte
	inputErr  error // what cut the input short, if anything did
	abandoned atomic.Bool

	// These may be read once done is closed.
	done   chan struct{}
	output []byte
	end    int64 // the offset of the input after it
	err    error
}

// startAhead starts to decode a block beside others, if that is possible. To make
// room it may write earlier blocks. If it does not start, it has written them all.
func (d *decoder) startAhead(header blockHeader) (started bool, err error) {
	cores := 1 + d.job.Helpers()
	sized := min(header.compressed, header.decoded) >= 0 && max(header.compressed, header.decoded) <= maxAheadBlock
	possible := sized && cores > 1 && d.job.Mark != nil
	for {
		if possible && len(d.ahead) < cores && d.hasEarned(header) {
			if started, err := d.tryAhead(header); started || err != nil {
				return started, err
			}
		}
		if len(d.ahead) == 0 {
			return false, nil
		}
		if err := d.writeOldest(); err != nil {
			return false, err
		}
	}
}

// hasEarned reports whether a block lies within about twice as much input as has
// been decoded. So a short read never fetches a whole block.
func (d *decoder) hasEarned(header blockHeader) bool {
	ahead := d.in.Offset() + header.compressed - d.written
	return ahead <= (d.written-d.job.From.In)*5/2
}

func (d *decoder) tryAhead(header blockHeader) (started bool, err error) {
	if err := d.releaseDictionary(); err != nil {
		return false, err
	}
	size := header.compressed + int64(len(padding(header.compressed))+checks[d.state.Check].size)
	memory := size + header.decoded + dictionaryMemory(header.dictionary) + fixedMemory
	if granted, err := d.memory.TryGrow(memory); !granted {
		return false, err
	}
	b := &aheadBlock{header: header, memory: memory, done: make(chan struct{})}
	start := d.in.Offset()
	b.input = make([]byte, size)
	d.filling = b
	b.inputErr = d.in.Fill(b.input)
	b.input = b.input[:d.in.Offset()-start]
	d.filling = nil
	d.ahead = append(d.ahead, b)
	go b.decode(start, d.state.Check)
	if b.inputErr != nil {
		// What has arrived is still written.
		if err := d.writeAll(); err != nil {
			return true, err
		}
	}
	return true, b.inputErr
}

func (b *aheadBlock) decode(start int64, check checkID) {
	defer close(b.done)
	defer fault.Recover(&b.err)
	b.output = make([]byte, 0, b.header.decoded)
	in := framing.NewInput(io.MultiReader(bytes.NewReader(b.input), b), start)
	decoder := blockDecoder{in: in, out: b, verify: true, reserve: func(int64, int64) error { return nil }}
	_, _, b.err = decoder.decode(b.header, check)
	b.end = in.Offset()
}

// Read gives what follows the input.
func (b *aheadBlock) Read([]byte) (int, error) {
	if b.inputErr != nil {
		return 0, b.inputErr
	}
	return 0, io.EOF
}

// Write takes the output.
func (b *aheadBlock) Write(p []byte) (int, error) {
	if b.abandoned.Load() {
		return 0, errAbandoned
	}
	b.output = append(b.output, p...)
	return len(p), nil
}

// writeOldest waits for the first block that is being decoded, and writes it.
func (d *decoder) writeOldest() error {
	b := d.ahead[0]
	if err := d.mark(b.header.start); err != nil {
		return err
	}
	<-b.done
	if len(b.output) > 0 {
		if _, err := d.job.Out.Write(b.output); err != nil {
			return err
		}
	}
	if b.err != nil {
		return b.err
	}
	d.ahead = slices.Delete(d.ahead, 0, 1)
	d.passBlock(b.header, b.header.compressed, b.header.decoded, b.end)
	return d.memory.Shrink(b.memory)
}

func (d *decoder) writeAll() error {
	for len(d.ahead) > 0 {
		if err := d.writeOldest(); err != nil {
			return err
		}
	}
	return nil
}

// abandon ends the goroutines that are still decoding.
func (d *decoder) abandon() {
	for _, b := range d.ahead {
		b.abandoned.Store(true)
	}
	for _, b := range d.ahead {
		<-b.done
	}
}

// offer gives the memory that can be paged out, once no other goroutine uses it.
func (d *decoder) offer() readers.Offer {
	var offer readers.Offer
	if d.blocks.lzma == nil {
		offer.Add(d.dictionary)
	} else if dictionary := framing.PrivateBytes(d.blocks.lzma, "dict", "buf", "data"); dictionary != nil {
		offer.Add(d.dictionary, dictionary)
	}
	if d.filling != nil {
		offer.Add(d.filling.memory, d.filling.input)
	}
	for _, b := range d.ahead {
		<-b.done
		offer.Add(b.memory, b.input, b.output)
	}
	return offer
}
