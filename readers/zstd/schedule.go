package zstd

import (
	"cmp"

	"dsfs/readers"
)

const (
	// innerSpan is the least distance between checkpoints inside a frame. At
	// the default level the threaded encoder starts a job on each multiple of
	// it, and few matches reach back past those, which halves the cost.
	innerSpan = 8 << 20
	// budget is the share of the input that those checkpoints may take.
	budget = 0.014
	// With a window of wideWindow or more, as from level 17 up, a checkpoint costs
	// about as much as 3 MiB of output does, so the share is larger.
	wideWindow = 8 << 20
	wideBudget = 0.029
	// frameSpan is the least distance between checkpoints at starts of frames, which are free.
	frameSpan = 1 << 20
	// maxOpen bounds the candidates in progress when a job asks for a spacing
	// smaller than the window. Otherwise there is one at a time.
	maxOpen = 64
)

// schedule decides where checkpoints go. It decides before the work is done,
// from what the last one cost, so none is made only to be thrown away.
type schedule struct {
	narrow, wide, frames *readers.Pacer
	span                 int64
	forced               bool  // the job set the spacing
	last                 int64 // Out of the latest checkpoint
	passed               int64 // the latest place that was reached
}

func newSchedule(job readers.Job) schedule {
	return schedule{
		narrow: readers.NewPacer(job, innerSpan, budget),
		wide:   readers.NewPacer(job, innerSpan, wideBudget),
		frames: readers.NewPacer(job, frameSpan, 0),
		span:   cmp.Or(job.Spacing, innerSpan),
		forced: job.Spacing > 0,
		last:   job.From.Out,
		passed: job.From.Out,
	}
}

// takeFrame reports whether to mark the start of a frame.
func (s *schedule) takeFrame(out, in int64) bool {
	if out == s.last || !s.frames.Due(out, in) {
		return false
	}
	s.last = out
	s.passed = out
	return true
}

func (h frameHeader) wide() bool { return h.window.size() >= wideWindow }

// inner returns the pacer of the checkpoints inside a frame.
func (s *schedule) inner(header frameHeader) *readers.Pacer {
	if header.wide() {
		return s.wide
	}
	return s.narrow
}

// pay reports whether to keep a checkpoint of this cost. With a wide window the
// first is a trial, as it alone could take a short frame far over its budget.
func (s *schedule) pay(header frameHeader, cost int) bool {
	if header.wide() {
		return s.wide.PayIfAffordable(cost)
	}
	s.narrow.Paid(cost)
	return true
}

// earliest returns how far into a frame its first checkpoint may be. A short
// frame needs none, and one within the first windows costs as much as any.
func (s *schedule) earliest(header frameHeader) int64 {
	if header.wide() && !s.forced {
		return 3 * header.window.size()
	}
	return s.span
}

// watches reports whether a frame might get checkpoints inside it.
func (s *schedule) watches(header frameHeader) bool {
	if header.window.size() > maxMarkedWindow {
		return false
	}
	return header.size < 0 || header.size > s.earliest(header)
}

// reached reports whether out is the first place on or after a multiple of the span.
func (s *schedule) reached(out int64, frame *state) bool {
	if out/s.span == s.passed/s.span || frame.decoded < s.earliest(frame.header) {
		return false
	}
	s.passed = out
	return true
}

// take reports whether to mark a place that was reached, while open candidates are in progress.
func (s *schedule) take(out, in int64, header frameHeader, open int) bool {
	most := 1
	if s.forced {
		most = maxOpen
	}
	if open >= most || !s.inner(header).Due(out, in) {
		return false
	}
	s.last = out
	return true
}
