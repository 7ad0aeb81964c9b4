package vfs

// A folder is read ahead for programs that go through its shards in order. This
// file hears of each use of a shard, and works through each folder's uses in the
// background. follow.go finds the order in them. Package prefetch does the reading.

import (
	"context"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/prefetch"
	"dsfs/internal/base/tree"
)

const (
	// maxFolders is how many folders are followed at once.
	maxFolders = 16
	// maxPending is how many uses may wait for their folder's listing.
	maxPending = 256
	// smallMember is the size below which an archive's member is not followed.
	// Readahead within the archive covers those.
	smallMember = 1 << 20
)

// use is one use of a shard.
type use struct {
	prefetch.Use
	name   string
	reader Reader
}

type readAhead struct {
	Options
	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu      sync.Mutex // guards every folder; it is taken before the planner's
	folders *simplelru.LRU[uint64, *folder]
}

// folder is what is known of the use of one folder.
type folder struct {
	node    *Node
	planner *prefetch.Planner
	pending []use // the first is being worked on
	names   *shardNames
	credit  int // entries that may be listed

	walks   []*walk
	readers *simplelru.LRU[Reader, *visit] // each one's latest
	recent  []*visit                       // of all readers, latest last
}

func newReadAhead(options Options) *readAhead {
	a := &readAhead{Options: options}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	a.folders, _ = simplelru.NewLRU(maxFolders, func(_ uint64, f *folder) { // fails only for a size below 1
		f.pending = f.pending[:min(len(f.pending), 1)]
		f.end(func(*walk) bool { return true })
	})
	return a
}

func (a *readAhead) close() {
	a.mu.Lock()
	a.cancel()
	a.folders.Purge()
	a.mu.Unlock()
	a.work.Wait()
}

func (a *readAhead) follows(n *Node) bool { return a.Planner != nil && n.Entry.Shard }

func (a *readAhead) opened(n *Node) {
	if a.follows(n) {
		a.Planner.Opened(prefetch.Key(n.Key), n.stored.Load)
	}
}

func (a *readAhead) closed(n *Node) {
	if a.follows(n) {
		a.Planner.Closed(prefetch.Key(n.Key))
	}
}

func (a *readAhead) expects(n *Node) bool {
	if !a.follows(n) {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	f, ok := a.folders.Peek(n.Parent.Key)
	return ok && f.expecting(n.Entry.Name, nil) != nil
}

// note hears of a use. It never waits.
func (a *readAhead) note(n *Node, reader Reader, access prefetch.Access) {
	size := n.State().Size
	isSmallMember := n.member && size < smallMember
	if !a.follows(n) || isSmallMember {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	f := a.folder(n.Parent)
	if len(f.pending) == maxPending || a.ctx.Err() != nil {
		return
	}
	used := prefetch.Use{Key: prefetch.Key(n.Key), Access: access, Stored: n.stored.Load(), Size: size}
	f.pending = append(f.pending, use{used, n.Entry.Name, reader})
	if len(f.pending) == 1 {
		a.work.Go(func() { a.drain(f) })
	}
}

func (a *readAhead) folder(n *Node) *folder {
	f, ok := a.folders.Get(n.Key)
	if !ok {
		f = &folder{node: n, planner: a.Planner, names: &shardNames{}}
		f.readers, _ = simplelru.NewLRU[Reader, *visit](maxWalks, nil) // fails only for a size below 1
		a.folders.Add(n.Key, f)
	}
	return f
}

// drain works through a folder's uses until none is left.
func (a *readAhead) drain(f *folder) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(f.pending) > 0 {
		u := f.pending[0]
		f.credit += listingCredit
		if !f.names.holds(u.name) && f.credit >= f.names.cost {
			a.relist(f, u.name)
		}
		if current, _ := a.folders.Peek(f.node.Key); current == f {
			f.readAhead(u)
		}
		f.pending = slices.Delete(f.pending, 0, 1)
	}
}

// relist replaces the folder's names. It releases the lock meanwhile.
func (a *readAhead) relist(f *folder, around string) {
	a.mu.Unlock()
	names, err := listShards(a.ctx, f.node.Entry.Dir, around)
	a.mu.Lock()
	if err == nil {
		f.names = names
		f.credit = 0
	} else if a.ctx.Err() == nil {
		a.Log.Debug("could not read ahead", "folder", f.node.Path(), "cause", err.Error())
		fault.LogPanic(a.Log, err)
	}
}

// readAhead tells the planner of the files that should follow a use, if any.
func (f *folder) readAhead(u use) {
	w := f.follow(u)
	if w == nil {
		return
	}
	name := w.furthest
	if window := w.Window(); len(window) > 0 && f.names.distance(w.order, name, window[len(window)-1]) > 0 {
		name = window[len(window)-1]
	}
	var next []prefetch.File
	for range w.Wants() {
		var exists bool
		name, exists = f.names.after(w.order, name, w.stride)
		if !exists {
			break
		}
		next = append(next, prefetch.File{Key: f.key(name), Name: name, Open: shardOpener(f.node.Entry.Dir, name)})
	}
	w.Extend(next)
}

func (f *folder) key(name string) prefetch.Key { return prefetch.Key(f.node.ChildKey(name)) }

// shardOpener opens nothing if the name proves not to be a shard's.
func shardOpener(dir tree.Dir, name string) tree.Opener {
	return func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		entry, err := dir.Lookup(ctx, name)
		if err != nil || !entry.Shard || entry.Open == nil {
			return nil, err
		}
		return entry.Open(ctx, effort)
	}
}
