// Package fetch turns a stored object into cached bytes that are pinned to one
// version. Each block is fetched once while it fits the cache, however many
// readers want it, and sequential readers get parallel requests ahead of them.
//
// Suppose that a decoder reads https://example.com/a.zst from its start.
//
//  1. Fetcher.PinAndRead (pin.go) asks the server for the first block. The reply
//     gives the object's size and ETag. That version is now pinned: every later
//     request names it, and fails with fault.ErrChanged if it has been replaced.
//  2. Object.ReadAt (object.go) tells package readahead of each read, and starts
//     flights for the blocks that are wanted now or soon. A flight (flight.go) is a
//     goroutine that brings a few MiB of neighbouring blocks into memory.
//  3. The flight takes what it can from the disk cache. For the rest it claims the
//     blocks, so that other processes wait for them, and makes one Range request.
//  4. As each block arrives, the flight hands it to the readers who wait for it,
//     and to a diskWriter (writer.go), which stores it while the next one arrives.
//
// If the server ignores Range, all flights share one reply that runs from the
// start (whole.go). If it gives no length either, the size is unknown until that
// reply ends (unsized.go).
package fetch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/memo"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/readahead"
	"dsfs/internal/store"
)

const (
	// minPins is the fewest versions that are remembered for objects that nobody holds.
	minPins = 32 << 10
	// cachePerPin is the bytes of block cache for which one more is remembered, at
	// about 400 bytes each. The default memory then holds those of the largest join,
	// which would otherwise ask for them again whenever it passes over its files.
	cachePerPin = 1800
	// recentObjects keep their blocks in memory while nobody holds them.
	recentObjects = 1024
)

// Options configure a Fetcher.
type Options struct {
	Store     store.Store
	Memory    *cache.Memory
	Disk      *cache.Disk
	Readahead *readahead.Pool
	// Limit is the most bytes that may be fetched; 0 means no limit.
	Limit int64
	// Outage is how long the store retries before it gives up.
	Outage time.Duration
}

// Fetcher pins objects and runs their requests.
type Fetcher struct {
	Options
	ctx     context.Context
	cancel  context.CancelFunc
	flights sync.WaitGroup

	objects *cache.Registry[version, Object]
	pins    *lru.Cache[string, pin]
	gone    *lru.Cache[version, struct{}] // so that an old listing is not believed
	pinning *memo.Shared[*Object]         // by key

	reserved, fetched, requests, hits, misses, inFlight atomic.Int64

	mu       sync.Mutex
	volatile map[cache.Name]struct{} // deleted from the disk at Close
}

type version struct{ key, name string }

// pin is one version of an object.
type pin struct {
	store.Object
	version
}

// newPin makes up a version for an object that has no validator.
func newPin(key string, stored store.Object) pin {
	name := stored.Version
	if name == "" {
		name = rand.Text()
	}
	return pin{stored, version{key, strconv.FormatInt(stored.Size, 10) + " " + name}}
}

// New returns a Fetcher.
func New(options Options) *Fetcher {
	f := &Fetcher{Options: options, objects: cache.NewRegistry[version, Object](recentObjects), volatile: map[cache.Name]struct{}{}}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	f.pinning = &memo.Shared[*Object]{Life: f.ctx, Spawn: f.spawn, CancelUnwanted: true}
	_, cacheSize := options.Memory.Usage()
	f.pins, _ = lru.New[string, pin](max(minPins, int(cacheSize/cachePerPin))) // fails only for a size below 1
	f.gone, _ = lru.New[version, struct{}](minPins)
	return f
}

// Close ends all requests, and deletes what must not outlive the process.
func (f *Fetcher) Close() {
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.flights.Wait()
	for name := range f.volatile {
		f.Disk.Remove(name)
	}
}

// spawn runs work unless the Fetcher is closed.
func (f *Fetcher) spawn(work func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() == nil {
		f.flights.Go(work)
	}
	return f.ctx.Err()
}

// Known returns the object if its version is known without a request, from an
// earlier Pin or from listed, which may be nil.
func (f *Fetcher) Known(url string, listed *store.Object) *Object {
	key := f.Store.Key(url)
	if p, ok := f.pins.Get(key); ok {
		return f.object(p)
	}
	if listed != nil && listed.Version != "" {
		if p := newPin(key, *listed); !f.gone.Contains(p.version) {
			return f.object(p)
		}
	}
	return nil
}

// Exact returns this version of the object, whatever is pinned or known to be gone.
func (f *Fetcher) Exact(url string, stored store.Object) *Object {
	return f.object(newPin(f.Store.Key(url), stored))
}

// Folder returns the key of the folder that holds the object with this key.
func Folder(key string) string { return key[:strings.LastIndexByte(key, '/')+1] }

func (f *Fetcher) object(p pin) *Object {
	return f.objects.Get(p.version, func() *Object {
		o := &Object{
			fetcher: f, stored: p.Object, version: p.version,
			tracker: readahead.Tracker{Pool: f.Readahead, Max: f.reach(p.Object), Step: maxRequest},
		}
		o.id = tree.ID{Folder: Folder(p.key), Name: p.key, Version: p.name, Volatile: p.Version == ""}
		o.whole.progress.L = &o.whole.mu
		if p.Size == store.UnknownSize {
			o.markUnsized()
		}
		o.owner.Store(uint64(cache.NewOwner()))
		if !p.Local {
			o.disk = f.Disk
			o.name = cache.NameOf("stored", o.id.Name, o.id.Version)
		}
		if o.id.Volatile && o.disk != nil {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.volatile[o.name] = struct{}{}
		}
		return o
	})
}

// unpin makes the next user of the object ask the store for its version.
func (f *Fetcher) unpin(v version) {
	f.gone.Add(v, struct{}{})
	if p, ok := f.pins.Peek(v.key); ok && p.version == v {
		f.pins.Remove(v.key)
	}
}

// reserve sets aside up to size bytes of the fetch limit, in whole blocks unless
// all of it fits.
func (f *Fetcher) reserve(size int64) (int64, error) {
	for {
		reserved := f.reserved.Load()
		granted := size
		if f.Limit > 0 && reserved+size > f.Limit {
			granted = (f.Limit - reserved) / cache.BlockSize * cache.BlockSize
		}
		if granted == 0 {
			return 0, fmt.Errorf("%w: --fetch-limit allows no more, after %s", fault.ErrLimit, humanize.IBytes(uint64(reserved)))
		}
		if f.reserved.CompareAndSwap(reserved, reserved+granted) {
			return granted, nil
		}
	}
}

// OutlastOutage calls try, and once more if that joined shared work near the end
// of an outage. Every caller is owed a wait of its own before it is given
// fault.ErrUnavailable.
func (f *Fetcher) OutlastOutage(try func() error) error {
	since := time.Now()
	err := try()
	joinedLate := errors.Is(err, fault.ErrUnavailable) && time.Since(since) < f.Outage/2
	if joinedLate {
		return try()
	}
	return err
}

// Stats are totals since the start. Hits and Misses count blocks that came
// from the disk cache and from the network.
type Stats struct{ Fetched, Requests, Hits, Misses int64 }

// Stats returns the totals.
func (f *Fetcher) Stats() Stats {
	return Stats{f.fetched.Load(), f.requests.Load(), f.hits.Load(), f.misses.Load()}
}

// IsLocal reports whether url, after mirrors, is on this machine.
func (f *Fetcher) IsLocal(url string) bool { return strings.HasPrefix(f.Store.Key(url), "/") }
