package cache

import (
	"runtime"
	"sync"
	"weak"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Registry gives everyone who asks for one key the same value, for as long as
// anyone holds that value or it is among the most recently asked for.
type Registry[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]weak.Pointer[V]
	recent *lru.Cache[K, *V]
}

// NewRegistry returns a registry that itself keeps recent > 0 values alive.
func NewRegistry[K comparable, V any](recent int) *Registry[K, V] {
	alive, _ := lru.New[K, *V](recent) // fails only for a size below 1
	return &Registry[K, V]{values: map[K]weak.Pointer[V]{}, recent: alive}
}

// Get returns the value for key, calling create if there is none.
func (r *Registry[K, V]) Get(key K, create func() *V) *V {
	r.mu.Lock()
	defer r.mu.Unlock()
	value := r.values[key].Value()
	if value == nil {
		value = create()
		r.values[key] = weak.Make(value)
		// The registry is named weakly too, or its own hold would keep every
		// value alive for good.
		self := weak.Make(r)
		runtime.AddCleanup(value, func(key K) { self.Value().dropCollected(key) }, key)
	}
	r.recent.Add(key, value)
	return value
}

func (r *Registry[K, V]) dropCollected(key K) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values[key].Value() == nil {
		delete(r.values, key)
	}
}

// Remove makes the next Get of key create a new value, unless it already would
// give something other than value.
func (r *Registry[K, V]) Remove(key K, value *V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values[key].Value() == value {
		delete(r.values, key)
		r.recent.Remove(key)
	}
}

// Values returns the values that are alive.
func (r *Registry[K, V]) Values() []*V {
	r.mu.Lock()
	defer r.mu.Unlock()
	var values []*V
	for _, pointer := range r.values {
		if value := pointer.Value(); value != nil {
			values = append(values, value)
		}
	}
	return values
}
