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

// Wrapper is a File that has the very bytes of another.
type Wrapper interface {
	Unwrap() File
}

// Forgetter is Bytes whose cached copy and pinned version can be dropped, for
// when they turn out to be corrupt.
type Forgetter interface {
	Forget()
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
}

// State says how much of a file's index exists.
type State string

// The states, as user.dsfs.state shows them.
const (
	Cold     State = "cold"
	Scanning State = "scanning"
	Indexed  State = "indexed"
)
