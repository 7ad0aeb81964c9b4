package cache

import "sync"

// Nobody will come back for some blocks: their reader has said so, or it goes
// through a file that is larger than the cache. Keeping them would push out the
// blocks of other files, and make every write go to memory that is new to the
// processor's cache and to the kernel. So such blocks are marked as spent, and
// their slots are used again first.
const (
	// spentTrail is how many spent blocks are kept, for reads that come out of order.
	spentTrail = 8 << 20 / BlockSize
	// streamAfter is how far a reader has to go to count as streaming.
	streamAfter = 16 << 20
)

// Stream recognizes a file that has one reader, who goes straight through it.
// The zero value is ready, and is safe for concurrent use.
type Stream struct {
	mu         sync.Mutex
	start, end int64
}

// Read notes a read of [off, end), and reports whether the file is being streamed.
// A read that starts further than slop from the furthest so far begins the count again.
func (s *Stream) Read(off, end, slop int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if off < s.end-slop || off > s.end+slop {
		s.start = off
		s.end = off
	}
	s.end = max(s.end, end)
	return s.end-s.start >= streamAfter
}

// Exceeds reports whether a file of this size is larger than the cache.
func (m *Memory) Exceeds(size int64) bool {
	_, limit := m.Usage()
	return size > limit
}

// PutSpent is Put for a block that nobody is expected to come for.
func (m *Memory) PutSpent(key Key, b *Block) { m.put(key, b, &m.spent) }

// Spend notes that the owner's bytes in [off, end) are not needed again. A block is
// spent once that has been said of all its bytes. The kernel's reads straddle blocks
// and overtake one another, so a read of a block's end says nothing of its start.
func (m *Memory) Spend(owner Owner, off, end int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for n := off / BlockSize; n < Blocks(end); n++ {
		b := m.cached[Key{owner, n}]
		if b == nil {
			continue
		}
		b.consumed += min(end, (n+1)*BlockSize) - max(off, n*BlockSize)
		if b.consumed >= int64(len(b.Data)) {
			b.consumed = 0
			m.enqueue(b, &m.spent)
		}
	}
}
