package memo

import (
	"context"

	"golang.org/x/sync/singleflight"

	"dsfs/internal/base/fault"
)

// Shared gives callers that want the same value at one time the result of one call.
type Shared[T any] struct{ calls singleflight.Group }

// Do calls build, or waits for the call under way for key. build outlives a caller
// that gives up, since others may be waiting, and an interrupted one usually asks again.
func (s *Shared[T]) Do(ctx context.Context, key string, build func(context.Context) (T, error)) (T, error) {
	var none T
	made := s.calls.DoChan(key, func() (_ any, err error) {
		defer fault.Recover(&err)
		return build(context.WithoutCancel(ctx))
	})
	select {
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case result := <-made:
		if result.Err != nil {
			return none, result.Err
		}
		return result.Val.(T), nil
	}
}
