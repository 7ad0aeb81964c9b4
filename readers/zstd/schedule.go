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
	// frameSpan is the least distance between checkpoints at starts of frames, which are free.
	frameSpan = 1 << 20
	// maxOpen bounds the candidates in progress when a job asks for a spacing
	// smaller than the window. Otherwise there is one at a time.
	maxOpen = 64
)

// schedule decides where checkpoints go. It decides before the work is done,
// from what the last one cost, so none is made only to be thrown away.
type schedule struct {
	inner, frames *readers.Pacer
	span          int64
	atOnce        int   // candidates
	last          int64 // Out of the latest checkpoint
	passed        int64 // the latest place that was reached
}

func newSchedule(job readers.Job) schedule {
	s := schedule{
		inner:  readers.NewPacer(job, innerSpan, budget),
		frames: readers.NewPacer(job, frameSpan, 0),
		span:   cmp.Or(job.Spacing, innerSpan),
		atOnce: 1,
		last:   job.From.Out,
		passed: job.From.Out,
	}
	if job.Spacing > 0 {
		s.atOnce = maxOpen
	}
	return s
}

// takeFrame reports whether to mark the start of a frame.
func (s *schedule) takeFrame(out, in int64) bool {
	if out == s.last || !s.frames.Due(out, in) {
		return false
	}
	s.last, s.passed = out, out
	return true
}

// reached reports whether out is the first place at or after a multiple of the
// span. Places early in a frame do not count: a short frame will soon end.
func (s *schedule) reached(out, inFrame int64) bool {
	if out/s.span == s.passed/s.span || inFrame < s.span {
		return false
	}
	s.passed = out
	return true
}

// take reports whether to mark a place that was reached, while open candidates are in progress.
func (s *schedule) take(out, in int64, open int) bool {
	if open >= s.atOnce || !s.inner.Due(out, in) {
		return false
	}
	s.last = out
	return true
}
