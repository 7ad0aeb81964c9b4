//go:build linux

package fs

import (
	"container/list"
	"slices"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"dsfs/internal/vfs"
)

const (
	// maxNodes bounds the inodes that are not in use. Left alone, the kernel
	// keeps every one that `ls -l` touches until the machine is short of memory.
	maxNodes = 16384
	// sweepEvery is how many new nodes pay for one sweep. A sweep takes twice as
	// many, since some turn out to be in use.
	sweepEvery = 512
	// maxJoined bounds the files of @join that are not in use. Each holds the list
	// of its corpus, and a training run opens a new one in every epoch.
	maxJoined = 8
	// openingTime is how long a program may take from a lookup to its open.
	openingTime = time.Second
)

// table holds the nodes that the kernel knows.
type table struct {
	mu     sync.RWMutex
	byID   map[uint64]*node
	byName map[childKey]*node
	byAge  list.List    // oldest first
	joined []joinedNode // oldest first
	lastID uint64
	limit  int
	// prune asks the kernel to forget those inodes that are not in use. It is
	// nil before Linux 6.18.
	prune func(ids []uint64) fuse.Status
}

// joinedNode is a file of @join, or a view of one.
type joinedNode struct {
	id    uint64
	added time.Time
}

type childKey struct {
	parent *node
	name   string
}

func (n *node) key() childKey { return childKey{n.parent, n.Entry.Name} }

func newTable(root *vfs.Node) *table {
	const id = fuse.FUSE_ROOT_ID
	return &table{
		byID:   map[uint64]*node{id: {id: id, Node: root}},
		byName: map[childKey]*node{},
		lastID: id,
		limit:  maxNodes,
	}
}

func (t *table) count() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.byID)
}

// get gives nil for a node that was swept away.
func (t *table) get(id uint64) *node {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byID[id]
}

// live is get, but gives nil for a dead node too.
func (t *table) live(id uint64) *node {
	if n := t.get(id); n != nil && n.State().Death == nil {
		return n
	}
	return nil
}

// retain counts one more lookup of a node.
func (t *table) retain(id uint64) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.byID[id]
	if n != nil {
		n.lookups++
	}
	return n
}

// retainChild counts one more lookup of the live node with that name, if any.
func (t *table) retainChild(parent *node, name string) *node {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.retainLocked(childKey{parent, name})
}

func (t *table) retainLocked(key childKey) *node {
	n := t.byName[key]
	if n == nil || n.State().Death != nil {
		return nil
	}
	n.lookups++
	t.byAge.MoveToBack(n.age)
	return n
}

// add counts the first lookup of n, or gives the node that won a race with it.
func (t *table) add(n *node) *node {
	t.mu.Lock()
	winner := t.retainLocked(n.key())
	if winner != nil {
		t.mu.Unlock()
		return winner
	}
	t.lastID++
	n.id = t.lastID
	n.lookups = 1
	n.age = t.byAge.PushBack(n)
	t.byID[n.id] = n
	t.byName[n.key()] = n
	var unwanted []uint64
	if len(t.byID) > t.limit && n.id%sweepEvery == 0 {
		unwanted = t.sweep()
	}
	if n.Entry.Corpus != nil {
		t.joined = append(t.joined, joinedNode{n.id, time.Now()})
		unwanted = append(unwanted, t.sweepJoined()...)
	}
	prune := t.prune
	t.mu.Unlock()
	if len(unwanted) > 0 {
		prune(unwanted) // the kernel answers with Forget
	}
	return n
}

// sweep picks the oldest nodes for the kernel to prune. Where it cannot, they
// are dropped on this side alone: the kernel then gets ESTALE for them and looks
// the name up again. That does not work for an open file, nor for a folder,
// which may be a program's working directory.
func (t *table) sweep() (unwanted []uint64) {
	for range 2 * sweepEvery {
		n := t.byAge.Front().Value.(*node)
		t.byAge.MoveToBack(n.age)
		if t.prune != nil {
			unwanted = append(unwanted, n.id)
		} else if n.Entry.Dir == nil && !n.inUse() {
			t.remove(n)
		}
	}
	return unwanted
}

// sweepJoined is sweep for the joined files, but the newest.
func (t *table) sweepJoined() (unwanted []uint64) {
	t.joined = slices.DeleteFunc(t.joined, func(j joinedNode) bool { return t.byID[j.id] == nil })
	for _, old := range t.joined[:max(0, len(t.joined)-maxJoined)] {
		switch n := t.byID[old.id]; {
		case n.inUse():
		case t.prune != nil:
			unwanted = append(unwanted, n.id)
		case time.Since(old.added) > openingTime:
			t.remove(n)
		}
	}
	return unwanted
}

func (n *node) inUse() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.openers) > 0 || n.calls.Load() > 0
}

func (t *table) forget(id, lookups uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.byID[id]
	if n == nil || n.parent == nil {
		return
	}
	n.lookups -= min(lookups, n.lookups)
	if n.lookups == 0 {
		t.remove(n)
	}
}

func (t *table) remove(n *node) {
	delete(t.byID, n.id)
	if t.byName[n.key()] == n {
		delete(t.byName, n.key())
	}
	t.byAge.Remove(n.age)
}
