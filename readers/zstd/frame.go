package zstd

import (
	"io"
	"math/bits"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"
)

// decoderMemory is what the library needs beside the window: buffers for a
// block, its literals and its output.
const decoderMemory = 1 << 20

// decoders holds idle decoders by the power of two of their window, so that a
// job never gets one much larger than it reserved.
var decoders [33]sync.Pool

// frame is both the library's input and its output, for one frame.
//
// Without concurrency the library writes all of a block's output before it
// asks for the next block's header. That is how frame knows where blocks end,
// in the input and the output alike. The marker checks it on every block that
// it collects from.
type frame struct {
	*stream
	header  frameHeader
	decoded int64          // bytes of this frame so far
	hash    *xxhash.Digest // nil if the checksum is absent or not to be checked
	watched bool           // the scanner is shown each block

	started bool // the prelude is over
	block   blockHeader
	scratch [3]byte
	staged  []byte // what the library has yet to read of the block's header
	left    int    // and of its body
	err     error  // ours, which the library may disguise
}

// decodeFrame decodes from a state to the end of its frame.
func (s *stream) decodeFrame(from *state, window sparseWindow) error {
	prelude, err := from.prelude(window)
	if err != nil {
		return err
	}
	f := &frame{stream: s, header: from.header, decoded: from.decoded}
	if s.scanner != nil {
		f.watched = s.scanner.startFrame(from)
		if f.header.checksum {
			f.hash = &from.hash
		}
	}

	pool := &decoders[bits.Len64(uint64(f.header.window.size()-1))]
	decoder, _ := pool.Get().(*zstd.Decoder)
	if decoder == nil {
		decoder, err = zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return err
		}
	}
	s.decoder = decoder
	if err = decoder.Reset(io.MultiReader(append(prelude, f)...)); err == nil {
		_, err = decoder.WriteTo(f)
	}
	if s.decoder = nil; decoder.Reset(nil) == nil {
		pool.Put(decoder)
	}
	if f.err != nil {
		return f.err
	}
	if err != nil {
		return s.in.Corrupt("zstd: %v", err)
	}
	return f.finish()
}

// Read passes blocks through unchanged, straight into the library's buffer.
func (f *frame) Read(p []byte) (n int, err error) {
	if len(f.staged) == 0 && f.left == 0 {
		if f.block.last() {
			return 0, io.EOF
		}
		if f.err = f.nextBlock(); f.err != nil {
			return 0, f.err
		}
	}
	if len(f.staged) > 0 {
		n = copy(p, f.staged)
		f.staged = f.staged[n:]
		return n, nil
	}
	n, f.err = f.in.Some(p[:min(len(p), f.left)])
	f.left -= n
	if f.watched && f.block.kind() == compressedBlock {
		f.scanner.input(p[:n])
	}
	return n, f.err
}

func (f *frame) nextBlock() error {
	if f.watched && f.started {
		if err := f.scanner.betweenBlocks(f); err != nil {
			return err
		}
	}
	header, err := f.in.Uint(3)
	f.started, f.block = true, blockHeader(header)
	f.staged, f.left = f.block.append(f.scratch[:0]), f.block.stored()
	return err
}

// Write takes a block's output, straight from the library's window.
func (f *frame) Write(p []byte) (int, error) {
	if !f.started {
		return len(p), nil
	}
	f.decoded += int64(len(p))
	f.out += int64(len(p))
	if f.header.size >= 0 && f.decoded > f.header.size {
		f.err = f.in.Corrupt("zstd frame is longer than the %d bytes that it declares", f.header.size)
		return 0, f.err
	}
	if _, f.err = f.job.Out.Write(p); f.err != nil {
		return 0, f.err
	}
	if f.hash != nil {
		_, _ = f.hash.Write(p) // never fails
	}
	if f.watched {
		f.scanner.output(p)
	}
	return len(p), nil
}

// finish checks what the frame says about its content.
func (f *frame) finish() error {
	if !f.block.last() || f.left > 0 {
		return f.in.Corrupt("zstd frame ended early")
	}
	if f.header.size >= 0 && f.decoded != f.header.size {
		return f.in.Corrupt("zstd frame has %d bytes but declares %d", f.decoded, f.header.size)
	}
	if f.header.checksum {
		sum, err := f.in.Uint(4)
		if err != nil {
			return err
		}
		if f.hash != nil && sum != uint32(f.hash.Sum64()) {
			return f.in.Corrupt("zstd checksum does not match")
		}
	}
	if f.watched {
		return f.scanner.endFrame(f)
	}
	return nil
}
