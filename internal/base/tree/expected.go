package tree

import "context"

// MaxExpected is the most that the request which pins an object may bring. A larger
// object is better fetched over several connections.
const MaxExpected = 4 << 20

type expectedKey struct{}

// Expecting gives the context for opening a file whose first stored bytes, so many of
// them, will be read. The request that pins its object can then bring them too.
func Expecting(ctx context.Context, stored int64) context.Context {
	return context.WithValue(ctx, expectedKey{}, min(stored, MaxExpected))
}

// Expected gives what Expecting was told, or 0.
func Expected(ctx context.Context) int64 {
	stored, _ := ctx.Value(expectedKey{}).(int64)
	return stored
}
