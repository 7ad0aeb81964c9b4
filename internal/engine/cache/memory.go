// Package cache keeps blocks of stored and decoded bytes, in memory and on
// disk, within fixed sizes.
//
// # In memory
//
// Memory lends out buffers of BlockSize bytes. A decoder calls Take for an empty
// one, fills it, calls Put to cache it under a Key, and calls Release. A reader
// calls Get, copies what it needs, and calls Release too. A block is evicted only
// while nobody holds it. Blocks that their reader has finished go first
// (stream.go), then the least recently used, and last those that were read ahead
// and still wait for their reader.
//
// # On disk
//
// Disk is a folder that any number of processes share. Suppose that two of them
// want block 70 of one object at the same moment.
//
//  1. Both derive the same Name from the object's URL and version. Block 70 belongs
//     in the file NAME.1, the segment that holds blocks 64 to 127 (segment.go).
//  2. The first process finds the block's entry in that segment empty. It writes a
//     claim there (claim.go), and starts its request.
//  3. The second finds the claim, and looks again every few milliseconds. If the
//     first process dies, the claim lapses and the second fetches the block itself.
//  4. The first takes room from the Quota (quota.go), which evicts old segments if
//     the folder is full (evict.go). It appends the block to the segment, and then
//     replaces its claim with the block's offset, length and checksum.
//  5. The second reads the block, and checks it against that checksum.
//
// No lock guards a segment. A race or a crash can only cause a wrong checksum,
// which counts as a miss.
package cache

import (
	"container/list"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// BlockSize is the unit in which bytes are fetched, checked and cached. It is
// zstd's largest block and the kernel's usual read, and fits a core's cache.
const BlockSize = 128 << 10

// Owner tells one file's blocks from another's, within this process.
type Owner uint64

var owners atomic.Uint64

// NewOwner returns an Owner that has no blocks. Taking a new one is how a file
// disowns what it has cached.
func NewOwner() Owner { return Owner(owners.Add(1)) }

// Key names a block in memory.
type Key struct {
	Owner Owner
	Block int64
}

// Block is a buffer on loan from a Memory, which will not reuse it until every
// holder has called Release. It must not be changed after Put.
type Block struct {
	Data []byte

	memory   *Memory
	spare    bool // from the Go heap, because every slot was on loan
	key      Key
	holders  int
	queue    *list.List // the one that it is in, or nil unless cached
	place    *list.Element
	queued   int64 // Memory.taken when it joined
	consumed int64 // bytes that Spend has been told of
}

// Memory is a least-recently-used cache of blocks. Its slots lie outside the Go
// heap, so that the collector's headroom does not double their cost.
//
// Blocks that were made ahead of a reader wait in a queue of their own until
// their first use. Otherwise all that is decoded meanwhile would push them out.
type Memory struct {
	mu     sync.Mutex
	fresh  []byte   // never handed out
	free   []*Block // resident, holding nothing
	shed   []*Block // given back to the kernel
	used   int      // resident slots
	limit  int
	cached map[Key]*Block
	recent list.List // of *Block, newest first
	ahead  list.List // likewise
	spent  list.List // likewise; see stream.go
	taken  int64     // how many blocks have been lent empty
}

// NewMemory returns a cache that may grow to size bytes.
func NewMemory(size int64) (*Memory, error) {
	slots := int(size / BlockSize)
	arena, err := unix.Mmap(-1, 0, slots*BlockSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("map %d bytes for the block cache: %w", size, err)
	}
	preferHugePages(arena)
	m := &Memory{fresh: arena, limit: slots, cached: map[Key]*Block{}}
	runtime.AddCleanup(m, func(arena []byte) { _ = unix.Munmap(arena) }, arena)
	return m, nil
}

// Take lends an empty block with room for BlockSize bytes.
func (m *Memory) Take() *Block {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.taken++
	b := m.slot()
	b.Data = b.Data[:0]
	b.holders = 1
	b.consumed = 0
	return b
}

func (m *Memory) slot() *Block {
	switch {
	case len(m.free) > 0:
		return pop(&m.free)
	case m.spent.Len() > spentTrail && m.evictFrom(&m.spent):
		return pop(&m.free)
	case m.used < m.limit && len(m.shed) > 0:
		m.used++
		return pop(&m.shed)
	case m.used < m.limit && len(m.fresh) > 0:
		m.used++
		b := &Block{Data: m.fresh[:0:BlockSize], memory: m}
		m.fresh = m.fresh[BlockSize:]
		return b
	case m.evict():
		return pop(&m.free)
	}
	return &Block{Data: make([]byte, 0, BlockSize), memory: m, spare: true}
}

func pop(blocks *[]*Block) *Block {
	last := len(*blocks) - 1
	b := (*blocks)[last]
	*blocks = (*blocks)[:last]
	return b
}

// evict frees one block that nobody holds.
func (m *Memory) evict() bool {
	if m.evictFrom(&m.spent) {
		return true
	}
	if m.hasSurplusAhead() && m.evictFrom(&m.ahead) {
		return true
	}
	return m.evictFrom(&m.recent) || m.evictFrom(&m.ahead)
}

// hasSurplusAhead reports whether readahead crowds out the rest, or its reader has left.
func (m *Memory) hasSurplusAhead() bool {
	const abandonedAfter = 8 // turnovers of the cache
	oldest := m.ahead.Back()
	if oldest == nil {
		return false
	}
	age := m.taken - oldest.Value.(*Block).queued
	return m.ahead.Len() > m.limit*7/8 || age > abandonedAfter*int64(m.limit)
}

func (m *Memory) evictFrom(queue *list.List) bool {
	for e := queue.Back(); e != nil; e = e.Prev() {
		if b := e.Value.(*Block); b.holders == 0 {
			queue.Remove(e)
			delete(m.cached, b.key)
			b.queue = nil
			m.free = append(m.free, b)
			return true
		}
	}
	return false
}

// enqueue makes b the newest of a queue.
func (m *Memory) enqueue(b *Block, queue *list.List) {
	b.queued = m.taken
	if b.queue == queue {
		queue.MoveToFront(b.place)
		return
	}
	if b.queue != nil {
		b.queue.Remove(b.place)
	}
	b.queue = queue
	b.place = queue.PushFront(b)
}

// Put caches b under key. The caller still holds it.
func (m *Memory) Put(key Key, b *Block) { m.put(key, b, &m.recent) }

// PutAhead is Put for a block that a reader is expected to come for.
func (m *Memory) PutAhead(key Key, b *Block) { m.put(key, b, &m.ahead) }

func (m *Memory) put(key Key, b *Block, queue *list.List) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if old := m.cached[key]; old != nil {
		m.enqueue(old, queue)
		return
	}
	if !b.spare {
		b.key = key
		m.cached[key] = b
		m.enqueue(b, queue)
	}
}

// Get lends the block cached under key, or returns nil.
func (m *Memory) Get(key Key) *Block {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.cached[key]
	if b != nil {
		b.use()
	}
	return b
}

// Has reports whether key is cached. It does not count as a use.
func (m *Memory) Has(key Key) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.cached[key] != nil
}

// Expect reports whether key is cached, and if so treats it as PutAhead does.
func (m *Memory) Expect(key Key) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.cached[key]
	if b != nil {
		m.enqueue(b, &m.ahead)
	}
	return b != nil
}

// Retain lends the block to a reader too.
func (b *Block) Retain() *Block {
	b.memory.mu.Lock()
	defer b.memory.mu.Unlock()
	b.use()
	return b
}

func (b *Block) use() {
	b.holders++
	if b.queue != nil {
		b.memory.enqueue(b, &b.memory.recent)
	}
}

// Release ends one holder's loan. It does nothing to a nil block.
func (b *Block) Release() {
	if b == nil {
		return
	}
	m := b.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	b.holders--
	if b.holders == 0 && b.queue == nil && !b.spare {
		m.free = append(m.free, b)
	}
}

// Resize changes the limit, up to the original size, and gives what is over it
// back to the kernel.
func (m *Memory) Resize(size int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limit = int(size / BlockSize)
	for m.used > m.limit {
		if len(m.free) == 0 {
			m.evict()
		}
		if len(m.free) == 0 {
			return // the rest are on loan
		}
		b := pop(&m.free)
		_ = unix.Madvise(b.Data[:BlockSize], unix.MADV_DONTNEED) // only advice
		m.shed = append(m.shed, b)
		m.used--
	}
}

// Usage returns the bytes in use and the limit.
func (m *Memory) Usage() (used, limit int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return int64(m.used) * BlockSize, int64(m.limit) * BlockSize
}
