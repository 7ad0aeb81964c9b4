// Package engine turns stored objects, and streams derived from them, into
// files that can be entered at any byte or line.
//
// A stream is the state that all readers of one file share: its index, and the
// jobs that decode it. A job runs a codec or a recipe from a checkpoint, cuts
// the output into blocks, and puts them in the memory cache. The one job that
// goes past the end of the index is the scan, which extends it. Any other is a
// replay, whose blocks must match the index. A job belongs to no reader: it
// runs while anyone waits for it or readahead wants more, then pauses, and is
// ended when it has been idle for long or its memory is needed.
//
// A stream's lock guards its jobs' shared fields too, and is never held across
// a wait for the network.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/engine/memory"
	"dsfs/internal/engine/readahead"
	"dsfs/internal/engine/shelf"
	"dsfs/internal/store"
	"dsfs/readers"
)

const (
	blockSize = index.BlockSize
	// The cache and the index must agree; this fails to compile otherwise.
	_ = uint(blockSize-cache.BlockSize) + uint(cache.BlockSize-blockSize)

	// MinMemory is the least that runs a decoder beside a useful cache.
	MinMemory = 16 << 20

	// How Options.Memory is divided, in sixteenths. The rest is for listings,
	// tables, inodes and garbage. Work that must overdraw takes from the cache.
	cacheShare    = 6
	workShare     = 7
	maxWorkShare  = 12
	minCacheShare = cacheShare + workShare - maxWorkShare

	// runtimeOverhead is the Go heap that is allowed beyond Options.Memory.
	runtimeOverhead = 24 << 20

	// recentStreams keep their indexes and blocks while nobody holds them.
	recentStreams = 512
)

// Options configure an Engine.
type Options struct {
	Store  store.Store
	Codecs []readers.Codec
	Log    *slog.Logger

	CacheDir  string
	CacheSize int64
	Memory    int64
	// MemoryElastic lets a shard with a huge window exceed Memory, up to half
	// of the machine's.
	MemoryElastic bool
	// FetchLimit is the most bytes that may be fetched; 0 means no limit.
	FetchLimit int64
	// Outage is how long Store retries before it gives up.
	Outage time.Duration

	// IndexStore is a URL or absolute folder where indexes are looked for too.
	IndexStore string
	// Publish makes Index write to IndexStore.
	Publish bool
	// Verify ignores all that is cached, and compares each scan with the saved indexes.
	Verify bool

	// Spacing overrides the codecs' choice of checkpoints; see readers.Job.
	Spacing int64
}

// Engine makes files. It is safe for concurrent use.
type Engine struct {
	*core
	shelves []*shelf.Shelf
	// scope keeps files that trust different index stores apart.
	scope string
}

// core is what an Engine shares with those made by WithIndexStore.
type core struct {
	options Options
	log     *slog.Logger
	cores   int

	blocks    *cache.Memory
	disk      *cache.Disk
	indexDir  string // empty if there is no usable cache folder
	budget    memory.Budget
	readahead readahead.Pool
	fetcher   *fetch.Fetcher
	streams   *cache.Registry[streamKey, stream]
	jobs      *jobList
	turns     chan struct{} // see turn.go
	outbox    outbox
	scoped    sync.Map // of *Engine, by scope

	tuned                 atomic.Bool
	decoded, hits, misses atomic.Int64
}

// New returns an Engine. It makes no request.
func New(options Options) (*Engine, error) {
	if options.Memory < MinMemory {
		return nil, fmt.Errorf("%w: --memory must be at least %s", fault.ErrLimit, humanize.IBytes(MinMemory))
	}
	c := &core{
		options: options, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), cores: runtime.GOMAXPROCS(0),
		streams: cache.NewRegistry[streamKey, stream](recentStreams),
	}
	var err error
	if c.blocks, err = cache.NewMemory(c.share(cacheShare)); err != nil {
		return nil, err
	}
	c.openCacheDir()
	c.jobs, c.turns = newJobList(), make(chan struct{}, c.cores)
	c.budget.Limits = memory.Limits{Usual: c.share(workShare), Stretch: c.share(maxWorkShare), Largest: c.share(maxWorkShare)}
	if options.MemoryElastic {
		c.budget.Largest = max(c.budget.Largest, memory.OfMachine()/2)
	}
	c.budget.Reclaim, c.budget.Overdrawn = c.jobs.reclaim, c.rebalance
	c.readahead.Size = func() int64 {
		_, limit := c.blocks.Usage()
		return limit * 2 / 3
	}
	c.fetcher = fetch.New(fetch.Options{
		Store: options.Store, Memory: c.blocks, Disk: c.disk, Readahead: &c.readahead,
		Limit: options.FetchLimit, Outage: options.Outage,
	})
	e := &Engine{core: c}
	if options.IndexStore != "" {
		e.shelves = []*shelf.Shelf{shelf.New(options.IndexStore, c.fetcher, c.log)}
		if options.Publish {
			c.outbox.shelf = e.shelves[0]
		}
	}
	return e, nil
}

func (c *core) share(sixteenths int64) int64 { return c.options.Memory / 16 * sixteenths }

// TuneRuntime fits the Go runtime to the engine. It affects the whole process.
func (e *Engine) TuneRuntime() {
	// With a thread to spare, the kernel can run a reply to a reader at once.
	// Otherwise it waits for a decoder's time slice to end.
	runtime.GOMAXPROCS(e.cores + 2)
	// The memory limit is what bounds the heap, so collect seldom below it.
	debug.SetGCPercent(300)
	e.tuned.Store(true)
	e.rebalance(0)
}

// rebalance moves memory from the cache to work that has overdrawn its share.
func (c *core) rebalance(overdrawn int64) {
	cached := max(c.share(cacheShare)-overdrawn, c.share(minCacheShare))
	c.blocks.Resize(cached)
	if c.tuned.Load() {
		debug.SetMemoryLimit(c.share(16-cacheShare) + overdrawn + runtimeOverhead)
	}
}

// Close ends all work, and saves what has been scanned for a later process.
func (e *Engine) Close() {
	e.jobs.close()
	e.fetcher.Close()
	for _, s := range e.streams.Values() {
		s.close()
	}
	e.disk.Close()
	e.blocks.Resize(0)
}

// WithIndexStore returns the same engine, for files that may also use the
// indexes at url. They are only read.
func (e *Engine) WithIndexStore(url string) *Engine {
	extended := &Engine{core: e.core, scope: e.scope + "\x00" + url}
	extended.shelves = append(append(extended.shelves, e.shelves...), shelf.New(url, e.fetcher, e.log))
	first, _ := e.scoped.LoadOrStore(extended.scope, extended)
	return first.(*Engine)
}

// Store returns the store that objects come from.
func (e *Engine) Store() store.Store { return e.options.Store }

// Codecs returns the codecs that Decode recognises.
func (e *Engine) Codecs() []readers.Codec { return e.options.Codecs }

// Log implements Workspace.
func (e *Engine) Log() *slog.Logger { return e.log }

// Memory returns Options.Memory, to scale buffers by.
func (e *Engine) Memory() int64 { return e.options.Memory }

// Reserve waits for working memory, for work that is not a readers.Job.
func (e *Engine) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	hold := e.budget.NewHold(ctx)
	if err := hold.Grow(ctx, bytes); err != nil {
		hold.Release()
		return nil, err
	}
	return hold.Release, nil
}

// Object pins the stored bytes at url. listed is what a listing said of them,
// or nil.
func (e *Engine) Object(ctx context.Context, effort tree.Effort, url string, listed *store.Object) (tree.Bytes, error) {
	if object := e.fetcher.Known(url, listed); object != nil {
		return object, nil
	}
	if effort != tree.Wait && !e.fetcher.IsLocal(url) && (effort == tree.Instant || effort < tree.PerFile && !e.mayBeIndexed(ctx, url)) {
		return nil, fault.ErrWouldWait
	}
	object, err := e.fetcher.Pin(ctx, url)
	if err != nil {
		return nil, err
	}
	return object, nil
}

// mayBeIndexed reports whether asking for the object's version is likely to
// yield a size.
func (e *Engine) mayBeIndexed(ctx context.Context, url string) bool {
	key := e.Store().Key(url)
	id := tree.ID{Folder: fetch.Folder(key), Name: key}.Then(decodeStep)
	if _, err := os.Stat(e.indexPath(id)); err == nil {
		return true
	}
	for _, shelf := range e.shelves {
		if shelf.Covers(ctx, id.Folder) {
			return true
		}
	}
	return false
}
