package column

import (
	"errors"
	"runtime/debug"
	"sync"
	"unsafe"

	"dsfs/internal/base/fault"
)

const (
	// headroom is the most that is reserved beyond the need, so that reserving is rare.
	headroom = 8 << 20
	// hugeBuffer takes longer to fill than a garbage collection does.
	hugeBuffer = 32 << 20
)

// Memory accounts for one job's buffers. It is safe for concurrent use.
type Memory struct {
	// Reserve is readers.Job's. With nil, there is no limit.
	Reserve func(total int64) error

	mu            sync.Mutex
	used, granted int64
}

// Require reserves room for buffers that are about to be made. One request for
// all of them does not wait while holding some, and is refused with their total.
func (m *Memory) Require(bytes int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.cover(m.used + bytes)
}

// Expect is Require for an estimate, which is no reason to refuse.
func (m *Memory) Expect(bytes int64) error {
	if err := m.Require(bytes); !errors.Is(err, fault.ErrLimit) {
		return err
	}
	return nil
}

// Take counts bytes as used, or as free again if negative.
func (m *Memory) Take(bytes int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.cover(m.used + bytes)
	if err == nil {
		m.used += bytes
	}
	return err
}

// Free counts bytes as no longer used.
func (m *Memory) Free(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used -= bytes
}

func (m *Memory) cover(need int64) error {
	if need <= m.granted || m.Reserve == nil {
		return nil
	}
	total := need + min(need/2, headroom)
	err := m.Reserve(total)
	if errors.Is(err, fault.ErrLimit) {
		total = need
		err = m.Reserve(need)
	}
	if err == nil {
		m.granted = total
	}
	return err
}

// Grow makes room in *s for n more elements.
func Grow[T byte | int32 | int64](m *Memory, s *[]T, n int) error {
	if n <= cap(*s)-len(*s) {
		return nil
	}
	size := int64(unsafe.Sizeof(*new(T)))
	need := int64(len(*s)) + int64(n)
	if int64(n) > MaxBuffer || need*size > MaxBuffer {
		return ErrBuffer
	}
	// With some slack, the next page of about this size fits too.
	capacity := max(need+need/16, min(int64(len(*s))*3/2, MaxBuffer/size)) + 64
	if err := m.Take((capacity - int64(cap(*s))) * size); err != nil {
		return err
	}
	old := *s
	*s = nil
	if len(old) == 0 {
		old = nil // so that it can be collected to make room
	}
	*s = append(allocate[T](capacity), old...)
	return nil
}

// allocate gives an empty slice. Before a huge one it frees the buffers of jobs
// that have ended, which the collector would get to only after the allocation.
func allocate[T byte | int32 | int64](capacity int64) []T {
	if capacity*int64(unsafe.Sizeof(*new(T))) >= hugeBuffer {
		debug.FreeOSMemory()
	}
	return make([]T, 0, capacity)
}

// Resize gives *s n elements of no particular value.
func Resize[T byte | int32 | int64](m *Memory, s *[]T, n int) error {
	*s = (*s)[:0]
	err := Grow(m, s, n)
	if err == nil {
		*s = (*s)[:n]
	}
	return err
}

// Append is append, but quicker for the short values that most tables are made
// of. It may write over dst's spare capacity.
func Append(dst, src []byte) []byte {
	const short = 16
	if n := len(dst); len(src) <= short && min(cap(src), cap(dst)-n) >= short {
		block := [short]byte(src[:short])
		*(*[short]byte)(dst[n : n+short]) = block
		return dst[:n+len(src)]
	}
	return append(dst, src...)
}

// Pool passes buffers from one group to a later one. Unlike sync.Pool it drops
// nothing, which would leave Memory's count wrong.
type Pool[T any] struct {
	mu   sync.Mutex
	free []*T
}

// Get gives the value that was put last, or a new one.
func (p *Pool[T]) Get() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		return new(T)
	}
	value := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return value
}

// Put gives a value back.
func (p *Pool[T]) Put(value *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, value)
}
