// Package memo keeps values that are costly to make.
package memo

import (
	"context"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// Memo caches values within a number of bytes. Callers that want the same value
// share the making of it, and a failure is not cached.
type Memo[T any] struct {
	weigh  func(T) int64
	making Shared[T]

	mu     sync.Mutex
	values *simplelru.LRU[string, item[T]]
	room   int64
}

// item is a value, and what it cost when it was put.
type item[T any] struct {
	value T
	cost  int64
}

// itemCost is the memory that a memo spends on an item besides its key and value.
const itemCost = 256

// New returns a Memo that always keeps its newest value. weigh may be nil.
func New[T any](bytes int64, weigh func(T) int64) *Memo[T] {
	s := &Memo[T]{weigh: weigh, room: bytes}
	s.values, _ = simplelru.NewLRU(math.MaxInt, func(_ string, gone item[T]) { s.room += gone.cost })
	return s
}

func (s *Memo[T]) cost(key string, value T) int64 {
	if s.weigh == nil {
		return itemCost + int64(len(key))
	}
	return itemCost + int64(len(key)) + s.weigh(value)
}

// Get gives the value for key, and shares a call of build if there is none.
func (s *Memo[T]) Get(ctx context.Context, effort tree.Effort, key string, build func(context.Context) (T, error)) (T, error) {
	if value, ok := s.Find(key); ok {
		return value, nil
	}
	if effort != tree.Wait {
		var none T
		return none, fault.ErrWouldWait
	}
	return s.making.Do(ctx, key, func(ctx context.Context) (value T, err error) {
		value, ok := s.Find(key)
		if !ok {
			if value, err = build(ctx); err == nil {
				s.Put(key, value)
			}
		}
		return value, err
	})
}

// Find gives the value for key, if there is one.
func (s *Memo[T]) Find(key string) (T, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.values.Get(key)
	return found.value, ok
}

// Put adds or replaces a value, and keeps it even if it alone is too heavy. To have
// a value that has grown weighed again, put it again.
func (s *Memo[T]) Put(key string, value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values.Remove(key)
	cost := s.cost(key, value)
	s.room -= cost
	s.values.Add(key, item[T]{value, cost})
	for s.room < 0 && s.values.Len() > 1 {
		s.values.RemoveOldest()
	}
}
