package vfs

// Reading ahead across files has three parts.
//
// This file takes the evidence: a shard was read whole, or its size or time was
// waited for. Each folder's evidence is worked through in the background.
//
// sequence.go finds the sequences in it: walks through the folder in one order
// and with one stride. Each has a window of the files that should come next,
// which grows for as long as they do come.
//
// prefetch.go works on the windows. It pins every file in one, and loads as many
// of them, in order, as the sequence has earned and the caches have room for.

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/semaphore"

	"dsfs/internal/base/fault"
)

const (
	// maxFolders is how many folders are followed at once.
	maxFolders = 16
	// maxPending is how much evidence may wait for its folder's listing.
	maxPending = 256
	// smallMember is the size below which an archive's member is no evidence.
	// Readahead within the archive covers those.
	smallMember = 1 << 20
)

// use is a set of things that a program did with a file.
type use uint8

const (
	usedMetadata use = 1 << iota // it waited for a size or a time, with no scan
	usedScan                     // it waited for a scan
	usedContent                  // it read the whole file
)

// evidence is one use of a shard.
type evidence struct {
	name         string
	reader       Reader
	use          use
	stored, size int64
}

type readAhead struct {
	Options
	ctx     context.Context
	cancel  context.CancelFunc
	work    sync.WaitGroup
	loading *semaphore.Weighted

	mu      sync.Mutex // guards these, and every folder, sequence and slot
	folders *simplelru.LRU[uint64, *folder]
	open    map[uint64]openFile // the shards being read, by Key
}

type openFile struct {
	node  *Node
	count int
}

// folder is what is known of the use of one folder.
type folder struct {
	node    *Node
	pending []evidence // the first is being worked on
	names   *shardNames
	credit  int // entries that may be listed

	sequences []*sequence
	readers   *simplelru.LRU[Reader, *visit] // each one's latest
	recent    []*visit                       // of all readers, latest last
}

func newReadAhead(options Options) *readAhead {
	a := &readAhead{
		Options: options, open: map[uint64]openFile{},
		loading: semaphore.NewWeighted(int64(min(max(runtime.NumCPU(), 2), 16)) * loadPerCore),
	}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	a.folders, _ = simplelru.NewLRU(maxFolders, func(_ uint64, f *folder) { // fails only for a size below 1
		f.pending = f.pending[:min(len(f.pending), 1)]
		f.end(func(*sequence) bool { return true })
	})
	return a
}

func (a *readAhead) close() {
	a.mu.Lock()
	a.cancel()
	a.mu.Unlock()
	a.work.Wait()
}

// spawn runs work in the background. The lock is held.
func (a *readAhead) spawn(ctx context.Context, f *folder, name string, work func() error) {
	if a.ctx.Err() != nil {
		return
	}
	a.work.Go(func() {
		var err error
		defer func() {
			if err != nil && ctx.Err() == nil {
				// A program that comes to the file will meet the error itself.
				a.Log.Debug("could not read ahead", "folder", f.node.Path(), "file", name, "cause", err.Error())
				LogPanic(a.Log, err)
			}
		}()
		defer fault.Recover(&err)
		err = work()
	})
}

func (a *readAhead) follows(n *Node) bool { return a.ScanAhead && n.Entry.Shard }

func (a *readAhead) countOpen(n *Node, change int) {
	if !a.follows(n) {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if count := a.open[n.Key].count + change; count > 0 {
		a.open[n.Key] = openFile{n, count}
	} else {
		delete(a.open, n.Key)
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

// note takes evidence. It never waits.
func (a *readAhead) note(n *Node, reader Reader, use use) {
	size := n.State().Size
	if !a.follows(n) || n.member && size < smallMember {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	f, ok := a.folders.Get(n.Parent.Key)
	if !ok {
		f = &folder{node: n.Parent, names: &shardNames{}}
		f.readers, _ = simplelru.NewLRU[Reader, *visit](maxSequences, nil)
		a.folders.Add(n.Parent.Key, f)
	}
	if len(f.pending) == maxPending {
		return
	}
	if f.pending = append(f.pending, evidence{n.Entry.Name, reader, use, n.stored.Load(), size}); len(f.pending) == 1 {
		a.spawn(a.ctx, f, n.Entry.Name, func() error { return a.drain(f) })
	}
}

// drain works through a folder's evidence until none is left.
func (a *readAhead) drain(f *folder) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for ; len(f.pending) > 0; f.pending = slices.Delete(f.pending, 0, 1) {
		e := f.pending[0]
		f.credit += listingCredit
		if _, held := f.names.places[byName][e.name]; !held && f.credit >= f.names.cost {
			err = a.relist(f, e.name)
		}
		if current, _ := a.folders.Peek(f.node.Key); current != f {
			continue
		}
		if s := a.follow(f, e); s != nil {
			a.widen(f, s)
			a.load(f, s)
		}
	}
	return err
}

// relist replaces the folder's names. It releases the lock meanwhile.
func (a *readAhead) relist(f *folder, around string) error {
	a.mu.Unlock()
	names, err := func() (names *shardNames, err error) {
		defer fault.Recover(&err)
		return listShards(a.ctx, f.node.Entry.Dir, around)
	}()
	a.mu.Lock()
	if err == nil {
		f.names, f.credit = names, 0
	}
	return err
}
