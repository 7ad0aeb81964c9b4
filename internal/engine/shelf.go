package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"dsfs/internal/base/tree"
)

const (
	// ShelfSize is the scratch space that the items of a Shelf share.
	ShelfSize = 16 << 30
	// maxShelved bounds the number of items, each of which holds files open.
	maxShelved = 4096
	// shelfGrace is how long an idle item is kept even if it exceeds ShelfSize. The
	// next job of a reader that is still there starts well within it.
	shelfGrace = time.Minute
)

// Shelved is work in progress that is kept in scratch files.
type Shelved interface {
	// Size is the scratch space that it takes now. It must not wait.
	Size() int64
	// Close frees that space. No job uses the item then.
	Close()
}

// Shelf keeps what a producer has prepared from one of its jobs to the next, so
// that ending a job for its memory does not undo its work. An item that no job
// uses is closed when its time is up, when the shelf is full and it has been
// idle longest, or when the Engine closes.
type Shelf struct {
	// Disk bounds the items that can make do with less scratch space.
	Disk DiskShare

	mu      sync.Mutex
	slots   map[tree.ID]*slot
	readers atomic.Int64
}

type slot struct {
	item      Shelved
	users     int
	hasReader bool
	idleSince time.Time
	expiry    *time.Timer // nil while it has users
}

// Shelf implements Workspace.
func (c *core) Shelf() *Shelf { return &c.shelf }

// Readers counts the items that are in use, or whose readers are expected back:
// those that are kept for a minute or more.
func (s *Shelf) Readers() int { return int(s.readers.Load()) }

// Use lends the item of the file id, which is fresh if there was none. The
// caller gives it back with done, saying how long it is worth keeping.
func Use[T Shelved](s *Shelf, id tree.ID, fresh T) (item T, done func(keepFor time.Duration)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slots == nil {
		s.slots = map[tree.ID]*slot{}
	}
	used := s.slots[id]
	if used == nil {
		used = &slot{item: fresh}
		s.slots[id] = used
	}
	used.users++
	s.setReader(used, true)
	if used.expiry != nil {
		used.expiry.Stop()
		used.expiry = nil
	}
	return used.item.(T), func(keepFor time.Duration) { s.giveBack(id, used, keepFor) }
}

func (s *Shelf) giveBack(id tree.ID, used *slot, keepFor time.Duration) {
	s.mu.Lock()
	used.users--
	if used.users > 0 {
		s.mu.Unlock()
		return
	}
	used.idleSince = time.Now()
	s.setReader(used, keepFor >= shelfGrace)
	if keepFor > 0 {
		used.expiry = time.AfterFunc(keepFor, func() { s.expire(id, keepFor) })
	}
	s.mu.Unlock()
	if keepFor == 0 {
		s.expire(id, 0)
	}
	for item := s.takeSurplus(); item != nil; item = s.takeSurplus() {
		item.Close()
	}
}

// expire closes an item if it has been idle for so long.
func (s *Shelf) expire(id tree.ID, idle time.Duration) {
	s.mu.Lock()
	found := s.slots[id]
	expired := found != nil && found.users == 0 && time.Since(found.idleSince) >= idle
	if expired {
		s.remove(id)
	}
	s.mu.Unlock()
	if expired {
		found.item.Close()
	}
}

// takeSurplus removes the item that has been idle longest, if the shelf is full.
func (s *Shelf) takeSurplus() Shelved {
	s.mu.Lock()
	defer s.mu.Unlock()
	var size int64
	var oldest *slot
	var oldestID tree.ID
	for id, held := range s.slots {
		size += held.item.Size()
		if held.users > 0 {
			continue
		}
		if oldest == nil || held.idleSince.Before(oldest.idleSince) {
			oldest = held
			oldestID = id
		}
	}
	if oldest == nil {
		return nil
	}
	tooLarge := size > ShelfSize && time.Since(oldest.idleSince) >= shelfGrace
	if tooLarge || len(s.slots) > maxShelved {
		return s.remove(oldestID)
	}
	return nil
}

// remove is called with the lock held.
func (s *Shelf) remove(id tree.ID) Shelved {
	removed := s.slots[id]
	if removed.expiry != nil {
		removed.expiry.Stop()
	}
	s.setReader(removed, false)
	delete(s.slots, id)
	return removed.item
}

// setReader is called with the lock held.
func (s *Shelf) setReader(changed *slot, has bool) {
	if has && !changed.hasReader {
		s.readers.Add(1)
	} else if !has && changed.hasReader {
		s.readers.Add(-1)
	}
	changed.hasReader = has
}

// close is called once all jobs have ended.
func (s *Shelf) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.slots {
		s.remove(id).Close()
	}
}
