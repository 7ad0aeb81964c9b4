package tree

import (
	"context"

	"dsfs/internal/base/fault"
)

// Unknown stands for a total that was not wanted, or costs more than the effort allowed.
const Unknown = -1

// Totals measures a whole file. Newlines and Lines are known or Unknown together.
type Totals struct {
	Size     int64
	Newlines int64 // LF bytes
	Lines    int64 // one more than Newlines if the last line has no LF
}

// NoTotals is the answer of a file that knows nothing.
var NoTotals = Totals{Unknown, Unknown, Unknown}

// OnlySize is the totals of content whose lines have not been counted.
func OnlySize(size int64) Totals { return Totals{Size: size, Newlines: Unknown, Lines: Unknown} }

// OnlyLines is the totals of content whose size is not known.
func OnlyLines(lines, newlines int64) Totals {
	return Totals{Size: Unknown, Newlines: newlines, Lines: lines}
}

// Want says which totals a caller will pay for.
type Want uint8

// The totals that can be wanted. WantLines covers Newlines too.
const (
	WantSize Want = 1 << iota
	WantLines
	WantAll = WantSize | WantLines
)

// Size reports whether the size is wanted.
func (w Want) Size() bool { return w&WantSize != 0 }

// Lines reports whether the counts of lines and LFs are wanted.
func (w Want) Lines() bool { return w&WantLines != 0 }

// Has reports whether all the wanted totals are known.
func (t Totals) Has(wanted Want) bool {
	lacksSize := wanted.Size() && t.Size == Unknown
	lacksLines := wanted.Lines() && t.Lines == Unknown
	return !lacksSize && !lacksLines
}

// require is b.Totals, but gives fault.ErrWouldWait for a wanted total that is Unknown.
func require(ctx context.Context, b Bytes, effort Effort, wanted Want) (Totals, error) {
	totals, err := b.Totals(ctx, effort, wanted)
	if err != nil {
		return Totals{}, err
	}
	if !totals.Has(wanted) {
		return Totals{}, fault.ErrWouldWait
	}
	return totals, nil
}

// SizeOf gives the size of b, or fault.ErrWouldWait if that costs more than effort.
func SizeOf(ctx context.Context, b Bytes, effort Effort) (int64, error) {
	totals, err := require(ctx, b, effort, WantSize)
	return totals.Size, err
}

// LinesOf counts the lines and the LFs of f, or gives fault.ErrWouldWait if that
// costs more than effort.
func LinesOf(ctx context.Context, f File, effort Effort) (lines, newlines int64, err error) {
	totals, err := require(ctx, f, effort, WantLines)
	return totals.Lines, totals.Newlines, err
}

// Size waits for the size of b, which may take a scan.
func Size(ctx context.Context, b Bytes) (int64, error) { return SizeOf(ctx, b, Wait) }

// Lines waits for the number of lines of f, a last one without an LF included.
func Lines(ctx context.Context, f File) (int64, error) {
	lines, _, err := LinesOf(ctx, f, Wait)
	return lines, err
}

// Known gives the totals that cost nothing, for estimates and progress.
func Known(b Bytes) Totals {
	totals, err := b.Totals(context.Background(), Instant, WantAll)
	if err != nil {
		return NoTotals
	}
	return totals
}
