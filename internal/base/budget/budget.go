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
	// FilesFetched is the part for small files that are fetched, but not yet decoded.
	FilesFetched = Whole * 2 / 32
	// ColumnsAhead is the part for the row groups that one reader of a table will need.
	ColumnsAhead = Whole / 16
)

// These are caches and buffers on the heap.
const (
	Listings     = Whole / 16
	Joins        = Whole / 16
	Concats      = Whole / 32
	Volumes      = Whole / 64
	ServeBuffers = Whole / 64
)

// These say how much working memory one job asks the scheduler for, at most.
const (
	LargeBuffer = Whole / 32  // for sorting lines, or a row group that is decoded whole
	Buffer      = Whole / 64  // for sorting a table, or the lines of one shuffle or mixture
	Batch       = Whole / 128 // for one batch of decoded rows
	SmallBuffer = Whole / 512 // for a sorted table, before it moves to a scratch file
	// Pipeline is for all the row groups that one view of a table decodes at once.
	Pipeline = Whole / 4
	// With no scratch disk, all shuffles together keep their lines in AllShuffles, and
	// one in at most OneShuffle.
	AllShuffles = Whole * 3 / 8
	OneShuffle  = Whole / 4
)
