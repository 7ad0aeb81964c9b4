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
	// MetadataOnly uses what a folder's files share, such as a summary. It fetches no data.
	MetadataOnly
	// Listing is for `ls -l`: it also measures objects already known to be small.
	Listing
	// PerFile allows a few small requests for this file alone: its version, its
	// index, a footer. It starts no long scan.
	PerFile
	// Wait does whatever it takes.
	Wait
)

// Pin calls an Opener or a Pinner for a caller that may not want the first block.
// With Wait, opening may fetch that too, so less effort is tried first.
func Pin[B Bytes](ctx context.Context, effort Effort, open func(context.Context, Effort) (B, error)) (B, error) {
	b, err := open(ctx, min(effort, PerFile))
	if effort == Wait && errors.Is(err, fault.ErrWouldWait) {
		return open(ctx, effort)
	}
	return b, err
}
