package tree

import (
	"context"
	"fmt"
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
	// Totals gives those of the wanted totals that can be had with this effort,
	// and any others that are at hand. The rest are Unknown. With Wait, a File
	// gives all that are wanted, and may scan its whole content to do so. All the
	// other methods that take a context wait for their answer.
	Totals(ctx context.Context, effort Effort, wanted Want) (Totals, error)
	// ReadAt is io.ReaderAt: it fills p or says why not, and gives io.EOF only
	// at the true end.
	ReadAt(ctx context.Context, p []byte, off int64, plan Plan) (int, error)
}

// File is Bytes that can be entered by line. Its methods scan no further
// than their answer, and on an indexed file decode at most one block. A wrapper
// embeds a File, and so forwards whatever it does not change.
type File interface {
	Bytes
	// Newlines counts the LF bytes before off. With End, it is `wc -l`.
	Newlines(ctx context.Context, off int64) (int64, error)
	// LineStart gives the offset just after the n-th LF, which is where line n
	// (from 0) starts, or the size of the file if it has fewer.
	LineStart(ctx context.Context, n int64) (int64, error)
	// Slice gives the lines from first up to end, counted from 0, at no cost and
	// without producing the lines before them. Both may lie past the last line.
	// It gives nil if the file has no better way than LineStart.
	Slice(first, end int64) File
	// Trace says where a line, counted from 0, is stored. The line must exist.
	// It may be slow.
	Trace(ctx context.Context, line int64) (Origin, error)
}

// Origin is the place where a line is stored.
type Origin struct {
	Source string // as in Info
	Member string // its path, if the line is in a member of the archive Source
	Line   int64  // counted from 0; in a file that has no lines, the number of the row
}

// String is for messages, and counts lines from 1.
func (o Origin) String() string {
	if o.Member != "" {
		return fmt.Sprintf("%s: member %q: line %d", o.Source, o.Member, o.Line+1)
	}
	return fmt.Sprintf("%s: line %d", o.Source, o.Line+1)
}

// Plan says how far a reader means to go on after this read. It only steers
// readahead and caching. With the zero Plan, readahead grows as reading proves
// sequential.
type Plan struct {
	Sure  int64 // it will read up to this offset
	Limit int64 // if not zero, it will not read past this offset
	// Once says that it will not come back for these bytes, because it keeps them or
	// what it makes of them. They then need no room in memory.
	Once bool
}

// Info describes a file to people.
type Info struct {
	Source  string    // where it comes from, free of secrets
	Codec   string    // "zstd", "plain", a transform's name; empty until known
	Stored  int64     // size of the stored form; 0 if there is none
	ModTime time.Time // zero if unknown
	State   State
	// Written says that dsfs wrote the lines, as a record view does. They are then
	// text with no byte order mark, and each holds one record unless it is CSV.
	Written bool
	// Progress is the share of the scan that is done, from 0 to 1.
	Progress float64
	// Measuring says that someone waits for the whole scan, to learn the totals.
	Measuring bool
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
