package tree

import (
	"context"
	"math"
	"time"
)

// End is an offset, or a count of lines, past the end of every file.
const End = math.MaxInt64

// Bytes is immutable content whose size may not be known yet.
type Bytes interface {
	ID() ID
	// Info never waits and makes no request.
	Info() Info
	// Inputs gives what the content is directly made from, so far as that has
	// been pinned. A stored object has none, and a wrapper has what it wraps.
	// It never waits.
	Inputs() []Bytes
	// Stat gives the totals that can be had with this effort, and Unknown for
	// the others. It starts no long scan, even with Wait. All the other methods
	// that take a context wait for their answer.
	Stat(ctx context.Context, effort Effort) (Totals, error)
	// Size may have to scan the whole content.
	Size(ctx context.Context) (int64, error)
	// ReadAt is io.ReaderAt: it fills p or says why not, and gives io.EOF only
	// at the true end.
	ReadAt(ctx context.Context, p []byte, off int64, plan Plan) (int, error)
}

// File is Bytes that can be entered by line. Its methods scan no further
// than their answer, and on an indexed file decode at most one block.
type File interface {
	Bytes
	// Newlines counts the LF bytes before off. With End, it is `wc -l`.
	Newlines(ctx context.Context, off int64) (int64, error)
	// Lines counts all lines, a last one without an LF included.
	Lines(ctx context.Context) (int64, error)
	// LineStart gives the offset just after the n-th LF, which is where line n
	// (from 0) starts, or the size of the file if it has fewer.
	LineStart(ctx context.Context, n int64) (int64, error)
}

// Slicer is a File that may be able to show a range of its lines without
// producing the lines before them.
type Slicer interface {
	// Slice gives the lines from first up to end, counted from 0, at no cost.
	// Both may lie past the last line. It gives nil if it has no better way than
	// LineStart.
	Slice(first, end int64) File
}

// Plan says how far a reader means to go on after this read. It only steers
// readahead. With the zero Plan, readahead grows as reading proves sequential.
type Plan struct {
	Sure  int64 // it will read up to this offset
	Limit int64 // if not zero, it will not read past this offset
}

// Info describes a file to people.
type Info struct {
	Source  string    // where it comes from, free of secrets
	Codec   string    // "zstd", "plain", a transform's name; empty until known
	Stored  int64     // size of the stored form; 0 if there is none
	ModTime time.Time // zero if unknown
	State   State
	// Progress is the share of the scan that is done, from 0 to 1.
	Progress float64
	// Scanned is how many bytes an unfinished scan has made.
	Scanned int64
}

// State says how much of a file's index exists.
type State string

// The states, as user.dsfs.state shows them.
const (
	Cold     State = "cold"
	Scanning State = "scanning"
	Indexed  State = "indexed"
)
