// Package memo keeps values that are costly to make.
package memo

import (
	"context"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// Memo caches values within a number of bytes. Callers that want the same value
// share the making of it, and a failure is not cached.
type Memo[T any] struct {
	weigh  func(T) int64
	making singleflight.Group

	mu     sync.Mutex
	values *simplelru.LRU[string, T]
	room   int64
}

// itemCost is the memory that a memo spends on an item besides its key and value.
const itemCost = 256

// New returns a Memo that always keeps its newest value. weigh may be nil.
func New[T any](bytes int64, weigh func(T) int64) *Memo[T] {
	s := &Memo[T]{weigh: weigh, room: bytes}
	s.values, _ = simplelru.NewLRU(math.MaxInt, func(key string, value T) { s.room += s.cost(key, value) })
	return s
}

func (s *Memo[T]) cost(key string, value T) int64 {
	if s.weigh == nil {
		return itemCost + int64(len(key))
	}
	return itemCost + int64(len(key)) + s.weigh(value)
}

// Get gives the value for key. build outlives a caller that gives up, since
// others may be waiting, and an interrupted one usually asks again.
func (s *Memo[T]) Get(ctx context.Context, effort tree.Effort, key string, build func(context.Context) (T, error)) (T, error) {
	var none T
	if value, ok := s.find(key); ok {
		return value, nil
	}
	if effort != tree.Wait {
		return none, fault.ErrWouldWait
	}
	made := s.making.DoChan(key, func() (_ any, err error) {
		defer fault.Recover(&err)
		value, ok := s.find(key)
		if !ok {
			if value, err = build(context.WithoutCancel(ctx)); err == nil {
				s.put(key, value)
			}
		}
		return value, err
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

func (s *Memo[T]) find(key string) (T, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.values.Get(key)
}

// put keeps the newest value even if it alone is too heavy.
func (s *Memo[T]) put(key string, value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.room -= s.cost(key, value)
	s.values.Add(key, value)
	for s.room < 0 && s.values.Len() > 1 {
		s.values.RemoveOldest()
	}
}
