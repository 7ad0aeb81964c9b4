package tree

import "context"

// Effort is how much a caller will pay for an answer from an Opener, or from a
// File's size and line methods. Where the answer costs more, they give
// fault.ErrWouldWait. It travels in the context, so that layers between the
// caller and the stores need not know about it. Dirs ignore it.
type Effort int

const (
	// Wait does whatever it takes. It is the default.
	Wait Effort = iota
	// Glance is for `ls -l`: it looks for existing indexes and measures
	// objects already known to be small, but starts no long scan.
	Glance
	// Instant makes no request and decodes nothing.
	Instant
)

type effortKey struct{}

// WithEffort returns a context that allows the given effort.
func WithEffort(ctx context.Context, effort Effort) context.Context {
	return context.WithValue(ctx, effortKey{}, effort)
}

// EffortOf returns the effort that ctx allows.
func EffortOf(ctx context.Context) Effort {
	effort, _ := ctx.Value(effortKey{}).(Effort)
	return effort
}
