package zip

import (
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

// checked adds a member's CRC to a codec whose own checksum is optional. A
// checkpoint's State is the CRC so far, the offset that it reaches, which is
// Out or later, and then the codec's State.
type checked struct {
	readers.Codec
	crc uint32
}

const checkedStateSize = 12

func (checked) Match([]byte) bool { return false }

func (c checked) Decode(in io.Reader, job readers.Job) error {
	s := &summer{job: job, written: job.From.Out}
	if state := job.From.State; len(state) >= checkedStateSize {
		s.crc = le.Uint32(state)
		s.summed = int64(le.Uint64(state[4:]))
		job.From.State = state[checkedStateSize:]
	}
	if s.summed < s.written {
		return fmt.Errorf("%w: invalid checkpoint in a zip member", fault.ErrCorrupt)
	}
	if job.Mark == nil {
		return c.Codec.Decode(in, job)
	}
	job.Out = s
	job.Mark = s.hold
	if err := c.Codec.Decode(in, job); err != nil {
		return err
	}
	if s.crc != c.crc {
		return errCRC
	}
	return s.release()
}

// summer computes the CRC of a scan's output. It holds each checkpoint back
// until the bytes before it are in the CRC.
type summer struct {
	job             readers.Job
	crc             uint32
	written, summed int64

	mu   sync.Mutex
	held []readers.Checkpoint
}

func (s *summer) hold(c readers.Checkpoint) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = append(s.held, c)
	return nil
}

func (s *summer) Write(p []byte) (int, error) {
	if skip := s.summed - s.written; skip < int64(len(p)) {
		s.crc = crc32.Update(s.crc, crc32.IEEETable, p[skip:])
		s.summed = s.written + int64(len(p))
	}
	s.written += int64(len(p))
	if err := s.release(); err != nil {
		return 0, err
	}
	return s.job.Out.Write(p)
}

func (s *summer) release() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(s.held) > 0 && s.held[0].Out <= s.summed; s.held = s.held[1:] {
		c := s.held[0]
		c.State = slices.Concat(le.AppendUint64(le.AppendUint32(nil, s.crc), uint64(s.summed)), c.State)
		if err := s.job.Mark(c); err != nil {
			return err
		}
	}
	return nil
}
