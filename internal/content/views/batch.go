package views

import (
	"slices"
	"sync"
	"sync/atomic"

	"dsfs/internal/content/concat"
	"dsfs/internal/content/cursor"
)

// maxBatches is how many batches of one file are kept. There are several when its
// readers are at different places.
const maxBatches = 4

// batch is the lines for consecutive places of a reorderedFile, stream by stream.
type batch struct {
	places concat.Range
	spill  *spill
	sweep  bool // it is loaded in one pass over the parent, not stream by stream

	// loading is full while a job loads the batch, and guards streams until then.
	loading chan struct{}
	loaded  atomic.Bool
	streams []stream

	users int // jobs, and the stock while it lists the batch; guarded by the stock's lock
}

// stream is one stream's part of a batch.
type stream struct {
	lines *excerpt        // nil until it is loaded
	at    cursor.Position // where the parent was left, by the batch before or by this one
}

func newBatch(places concat.Range, s *spill, streams int) *batch {
	return &batch{places: places, spill: s, loading: make(chan struct{}, 1), streams: make([]stream, streams), users: 1}
}

func (b *batch) size() (size int64) {
	for _, s := range b.streams {
		size += s.lines.size
	}
	return size
}

// trail is what a batch leaves for the one that follows it.
type trail struct {
	end     int64 // the place after it
	size    int64
	streams []cursor.Position
}

// stock is what the jobs of one reorderedFile share. It is on the engine's shelf,
// so a job that follows one that was ended finds its batch, loaded or half loaded.
type stock struct {
	meanLine atomic.Int64 // 0 until it is estimated
	trail    atomic.Pointer[trail]

	mu      sync.Mutex
	batches []*batch // oldest first
}

// find lends the batch that holds place, or gives nil.
func (s *stock) find(place int64) *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lend(place)
}

func (s *stock) lend(place int64) *batch {
	for _, b := range s.batches {
		if b.places.Holds(place) {
			b.users++
			return b
		}
	}
	return nil
}

// add lends fresh to its maker and lists it, unless another job has meanwhile
// added a batch for place. Then it lends that one.
func (s *stock) add(fresh *batch, place int64) *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.lend(place); b != nil {
		s.release(fresh)
		return b
	}
	if len(s.batches) == maxBatches {
		s.release(s.batches[0])
		s.batches = slices.Delete(s.batches, 0, 1)
	}
	fresh.users++
	s.batches = append(s.batches, fresh)
	return fresh
}

// giveBack ends a job's use of a batch.
func (s *stock) giveBack(b *batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(b)
}

func (s *stock) release(b *batch) {
	b.users--
	if b.users == 0 {
		b.spill.close()
	}
}

// discard stops listing some batches. Jobs that have them go on using them.
func (s *stock) discard(unwanted func(*batch) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var kept []*batch
	for _, b := range s.batches {
		if unwanted(b) {
			s.release(b)
		} else {
			kept = append(kept, b)
		}
	}
	s.batches = kept
}

// Size implements engine.Shelved.
func (s *stock) Size() (size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.batches {
		size += b.spill.used.Load()
	}
	return size
}

// Close implements engine.Shelved.
func (s *stock) Close() { s.discard(func(*batch) bool { return true }) }
