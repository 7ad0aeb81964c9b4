// Package lazy makes a client on first use, so that starting dsfs costs
// nothing, and makes it again when its credentials may have been mended.
package lazy

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// minAge spaces out the searches for credentials, which can take seconds.
const minAge = 10 * time.Second

// Value is made once, however many goroutines want it. A failure is not kept.
type Value[T any] struct {
	build  func(context.Context) (T, error)
	flight singleflight.Group

	mu    sync.Mutex
	value T
	built time.Time // zero if there is no value
}

// New returns a Value that build makes. The context given to build outlives
// any one caller.
func New[T any](build func(context.Context) (T, error)) *Value[T] {
	return &Value[T]{build: build}
}

// Get returns the value, making it if need be.
func (v *Value[T]) Get(ctx context.Context) (T, error) {
	for {
		if value, ok := v.peek(); ok {
			return value, nil
		}
		var zero T
		select {
		case result := <-v.flight.DoChan("", func() (any, error) { return nil, v.fill(context.WithoutCancel(ctx)) }):
			if result.Err != nil {
				return zero, result.Err
			}
		case <-ctx.Done():
			return zero, ctx.Err()
		}
	}
}

func (v *Value[T]) peek() (T, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.value, !v.built.IsZero()
}

func (v *Value[T]) fill(ctx context.Context) error {
	if _, ok := v.peek(); ok {
		return nil
	}
	value, err := v.build(ctx)
	if err == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.value, v.built = value, time.Now()
	}
	return err
}

// Use calls use with the value. If that is refused permission and the value is
// no longer new, it makes the value again and calls use once more.
func (v *Value[T]) Use(ctx context.Context, use func(T) error) error {
	for again := false; ; again = true {
		value, err := v.Get(ctx)
		if err != nil {
			return err
		}
		if err = use(value); again || !errors.Is(err, fs.ErrPermission) || !v.expire() {
			return err
		}
	}
}

func (v *Value[T]) expire() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if time.Since(v.built) < minAge {
		return false
	}
	v.built = time.Time{}
	return true
}
