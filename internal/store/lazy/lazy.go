// Package lazy makes a client on first use, so that starting dsfs costs
// nothing, and makes it again when its credentials may have been mended.
package lazy

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"sync/atomic"
	"time"

	"dsfs/internal/base/memo"
	"dsfs/internal/base/tree"
)

// minAge spaces out the searches for credentials, which can take seconds.
const minAge = 10 * time.Second

// Value is made once, however many goroutines want it. A failure is not kept.
type Value[T any] struct {
	build      func(context.Context) (T, error)
	newest     *memo.Memo[made[T]] // by generation
	generation atomic.Int64
}

type made[T any] struct {
	value T
	at    time.Time
}

// New returns a Value that build makes. The context given to build outlives
// any one caller.
func New[T any](build func(context.Context) (T, error)) *Value[T] {
	return &Value[T]{build: build, newest: memo.New[made[T]](0, nil)}
}

// Get returns the value, making it if need be.
func (v *Value[T]) Get(ctx context.Context) (T, error) {
	got, err := v.get(ctx, v.generation.Load())
	return got.value, err
}

func (v *Value[T]) get(ctx context.Context, generation int64) (made[T], error) {
	return v.newest.Get(ctx, tree.Wait, strconv.FormatInt(generation, 10), func(ctx context.Context) (made[T], error) {
		value, err := v.build(ctx)
		return made[T]{value, time.Now()}, err
	})
}

// Use calls use with the value. If that is refused permission and the value is
// no longer new, it makes the value again and calls use once more.
func (v *Value[T]) Use(ctx context.Context, use func(T) error) error {
	for again := false; ; again = true {
		generation := v.generation.Load()
		got, err := v.get(ctx, generation)
		if err != nil {
			return err
		}
		err = use(got.value)
		if again || !errors.Is(err, fs.ErrPermission) || time.Since(got.at) < minAge {
			return err
		}
		v.generation.CompareAndSwap(generation, generation+1)
	}
}
