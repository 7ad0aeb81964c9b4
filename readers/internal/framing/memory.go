package framing

import (
	"errors"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

// Memory keeps the total that a job has reserved, so that each part of a codec
// can ask for its own share and give it back.
type Memory struct {
	job   readers.Job
	total int64
}

// NewMemory returns a Memory whose first Grow also reserves fixed bytes.
func NewMemory(job readers.Job, fixed int64) *Memory { return &Memory{job: job, total: fixed} }

// Grow waits for so many more bytes.
func (m *Memory) Grow(bytes int64) error {
	if err := m.job.Reserve(m.total + bytes); err != nil {
		return err
	}
	m.total += bytes
	return nil
}

// GrowTowards is Grow for a window that may in the end need eventual more bytes.
// A refusal names that amount, so that following its advice is sure to help.
func (m *Memory) GrowTowards(bytes, eventual int64) error {
	err := m.Grow(bytes)
	if errors.Is(err, fault.ErrLimit) && eventual > bytes {
		if refusal := m.job.Reserve(m.total + eventual); refusal != nil {
			return refusal
		}
	}
	return err
}

// TryGrow is Grow for memory that the job can do without.
func (m *Memory) TryGrow(bytes int64) (granted bool, err error) {
	if m.job.TryReserve == nil {
		err := m.Grow(bytes)
		if errors.Is(err, fault.ErrLimit) {
			return false, nil
		}
		return err == nil, err
	}
	if !m.job.TryReserve(m.total + bytes) {
		return false, nil
	}
	m.total += bytes
	return true, nil
}

// Shrink gives bytes back.
func (m *Memory) Shrink(bytes int64) error { return m.Grow(-bytes) }
