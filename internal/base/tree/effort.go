package tree

import (
	"context"
	"errors"

	"dsfs/internal/base/fault"
)

// Effort is how much a caller will pay for an answer. Each allows all that the
// ones before it do.
type Effort int

const (
	// Instant makes no request and decodes nothing.
	Instant Effort = iota
	// MetadataOnly is for `ls -l`: it uses what a folder's files share, such as
	// a summary, and measures objects already known to be small.
	MetadataOnly
	// PerFile allows a few small requests for this file alone: its version, its
	// index, a footer. It starts no long scan.
	PerFile
	// Wait does whatever it takes.
	Wait
)

// Unknown stands for a total that costs more than the effort allowed.
const Unknown = -1

// Totals measures a whole file. Newlines and Lines are known or Unknown together.
type Totals struct {
	Size     int64
	Newlines int64 // LF bytes
	Lines    int64 // one more than Newlines if the last line has no LF
}

// NoTotals is what Stat gives when it knows nothing.
var NoTotals = Totals{Unknown, Unknown, Unknown}

// Pin calls an Opener or a Pinner for a caller that may not want the first block.
// With Wait, opening may fetch that too, so less effort is tried first.
func Pin[B Bytes](ctx context.Context, effort Effort, open func(context.Context, Effort) (B, error)) (B, error) {
	b, err := open(ctx, min(effort, PerFile))
	if effort == Wait && errors.Is(err, fault.ErrWouldWait) {
		return open(ctx, effort)
	}
	return b, err
}

// SizeOf gives the size of b, or fault.ErrWouldWait if that costs more than effort.
func SizeOf(ctx context.Context, b Bytes, effort Effort) (int64, error) {
	if effort == Wait {
		return b.Size(ctx)
	}
	totals, err := b.Stat(ctx, effort)
	if err == nil && totals.Size == Unknown {
		return 0, fault.ErrWouldWait
	}
	return totals.Size, err
}

// LinesOf counts the lines and the LFs of f, or gives fault.ErrWouldWait if that
// costs more than effort.
func LinesOf(ctx context.Context, f File, effort Effort) (lines, newlines int64, err error) {
	if effort == Wait {
		if lines, err = f.Lines(ctx); err == nil {
			newlines, err = f.Newlines(ctx, End)
		}
		return lines, newlines, err
	}
	totals, err := f.Stat(ctx, effort)
	if err == nil && totals.Lines == Unknown {
		return 0, 0, fault.ErrWouldWait
	}
	return totals.Lines, totals.Newlines, err
}

// Known gives the totals that cost nothing, for estimates and progress.
func Known(b Bytes) Totals {
	totals, err := b.Stat(context.Background(), Instant)
	if err != nil {
		return NoTotals
	}
	return totals
}
