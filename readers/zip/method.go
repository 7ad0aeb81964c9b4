package zip

import (
	"bufio"
	"cmp"
	"fmt"
	"hash/crc32"
	"io"

	"dsfs/internal/base/fault"
	"dsfs/readers"
	"dsfs/readers/bzip2"
	"dsfs/readers/gzip"
	"dsfs/readers/xz"
	"dsfs/readers/zstd"
)

const (
	methodStored    = 0
	methodDeflate   = 8
	methodDeflate64 = 9
	methodBzip2     = 12
	methodOldZstd   = 20
	methodZstd      = 93
	methodXZ        = 95

	// copySize is the buffer through which a stored member passes.
	copySize = 128 << 10
)

var errCRC = fmt.Errorf("%w: zip member fails its CRC", fault.ErrCorrupt)

var methodNames = map[uint16]string{
	1: "Shrink", 6: "Implode", 14: "LZMA", 96: "JPEG", 97: "WavPack", 98: "PPMd",
}

// Codec gives the codec that decodes and checks the stored bytes, or says by
// name why there is none.
func (c Content) Codec() (readers.Codec, error) {
	switch {
	case c.Encrypted:
		return nil, fmt.Errorf("%w: the zip member is encrypted", fault.ErrUnsupported)
	case c.Method == methodStored:
		return stored{c.CRC, c.Stored}, nil
	case c.Method == methodDeflate:
		return gzip.Deflate{CRC: c.CRC}, nil
	case c.Method == methodDeflate64:
		return gzip.Deflate64{CRC: c.CRC}, nil
	case c.Method == methodZstd, c.Method == methodOldZstd:
		return checked{zstd.Codec{}, c.CRC}, nil
	case c.Method == methodXZ:
		return checked{xz.Codec{}, c.CRC}, nil
	case c.Method == methodBzip2:
		return bzip2.Codec{}, nil // its blocks have CRCs of their own
	}
	name := cmp.Or(methodNames[c.Method], "unknown")
	return nil, fmt.Errorf("%w: zip compression method %d (%s)", fault.ErrUnsupported, c.Method, name)
}

// stored is the codec of a member that is not compressed: a copy that checks
// the CRC. A checkpoint's State is the CRC so far.
type stored struct {
	crc  uint32
	size int64
}

func (stored) Name() string      { return "stored" }
func (stored) Match([]byte) bool { return false }

func (s stored) Decode(in io.Reader, job readers.Job) error {
	var crc uint32
	hasState := len(job.From.State) == 4
	if !hasState && job.From.Out != 0 {
		return fmt.Errorf("%w: invalid checkpoint in a stored zip member", fault.ErrCorrupt)
	}
	if hasState {
		crc = le.Uint32(job.From.State)
	}
	size := min(copySize, cmp.Or(job.Spacing, copySize), s.size+1)
	if err := job.Reserve(size); err != nil {
		return err
	}
	buffered := bufio.NewReaderSize(in, int(size))
	at := job.From.Out
	marked := at
	for {
		_, err := buffered.Peek(1)
		if err == io.EOF {
			break
		}
		if err != nil {
			return err
		}
		if job.Mark != nil && at-marked >= cmp.Or(job.Spacing, 1<<20) {
			if err := job.Mark(readers.Checkpoint{Out: at, In: at, State: le.AppendUint32(nil, crc)}); err != nil {
				return err
			}
			marked = at
		}
		chunk, _ := buffered.Peek(buffered.Buffered())
		crc = crc32.Update(crc, crc32.IEEETable, chunk)
		if _, err := job.Out.Write(chunk); err != nil {
			return err
		}
		at += int64(len(chunk))
		_, _ = buffered.Discard(len(chunk))
	}
	if crc != s.crc {
		return errCRC
	}
	return nil
}
