// Package budget divides --memory. Every use of it that grows with --memory is named
// here, so that the shares can be seen to add up.
//
// The whole has three parts: the block cache, the working memory that the engine's
// scheduler grants to jobs, and the Go heap for what outlives a job.
package budget

// Share is a part of --memory, in 512ths.
type Share int64

// Whole is all of --memory.
const Whole Share = 512

// Of gives the share in bytes.
func (s Share) Of(memory int64) int64 { return memory / int64(Whole) * int64(s) }

// The three parts.
const (
	Cache = Whole * 6 / 16
	Work  = Whole * 7 / 16
	Heap  = Whole * 3 / 16

	// MostWork is what work may stretch to. It then takes from the cache.
	MostWork   = Whole * 12 / 16
	LeastCache = Cache + Work - MostWork
)

// Within the cache, Readahead holds blocks that no reader has asked for yet.
const (
	Readahead = Cache * 2 / 3
	// FilesAhead is the part of that for the files that readers should come to next.
	// As much again passes through the cache before a reader arrives.
	FilesAhead = Whole * 5 / 32
	// FirstFileAhead is added for a reader that has no file ahead of it, so that it
	// need not wait for the others to use up theirs.
	FirstFileAhead = Whole / 32
)

// These are caches and buffers on the heap.
const (
	Listings     = Whole / 16
	Joins        = Whole / 16
	Concats      = Whole / 32
	Pieces       = Whole / 64
	ServeBuffers = Whole / 64
)
