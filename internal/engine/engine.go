// Package engine turns producers of bytes, such as a codec run over a stored
// object, into files that can be entered at any byte or line.
//
// A file is what all its readers share: its totals, its index, and its jobs. A
// job runs the producer from a checkpoint, cuts the output into blocks, and puts
// them in the memory cache. There are two kinds. The one job that goes past the
// end of the index is the scan, which extends it. Any other is a replay, whose
// blocks must match the index.
//
// # An example
//
// A program reads the first lines of a.jsonl.zst, which has no index yet.
//
//  1. file.ReadAt (file.go) does not find block 0 in memory. It opens an empty
//     index (fileindex.go) and asks for a job that will make the block
//     (demand.go). There is none, so the scan starts, and the reader waits in its
//     queue.
//  2. The scan runs the zstd codec (decoded.go) over the stored bytes (input.go).
//     For each block of output it adds a checksum and a count of newlines to the
//     index (scan.go), caches the block, and hands it to the reader (job.go). Now
//     and then the codec marks a checkpoint, where decoding can start again.
//  3. The program stops reading. Nobody wants the next block, so the scan pauses.
//  4. Another program asks for the file's size, and waits for the same scan to
//     reach the end. The index is then complete, and is saved.
//  5. Later a program reads at 1 GiB, and that block is no longer in memory. A
//     replay (replay.go) starts at the last checkpoint before it, and compares
//     each block with the index before it serves it.
//  6. If programs keep seeking into that span, a replay also saves its blocks in
//     the disk cache (repack.go), so that they need not be decoded again.
//
// A job belongs to no reader. It runs while anyone waits for it or readahead
// wants more. Package scheduler gives it memory, and may move its window to disk
// or end it. Readers that were waiting for an ended job get errTryAgain, which
// makes file.withIndex go round again and start another job.
//
// # Locks
//
// Locks are taken in this order: a file's opening; the file's own, which also
// guards its jobs' shared fields; the engine's; the scheduler's; an index's or a
// cache's. A file's own lock is never held across I/O, and no two files' locks
// are held at once.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"dsfs/index"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/prefetch"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/cache"
	"dsfs/internal/engine/fetch"
	"dsfs/internal/engine/indexstore"
	"dsfs/internal/engine/readahead"
	"dsfs/internal/engine/scheduler"
	"dsfs/internal/store"
	"dsfs/readers"
)

const (
	blockSize = index.BlockSize
	// The cache and the index must agree; this fails to compile otherwise.
	_ = uint(blockSize-cache.BlockSize) + uint(cache.BlockSize-blockSize)

	// recentFiles, of each kind, keep their indexes and blocks while nobody holds them.
	recentFiles = 512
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
	// NoScanAhead turns off reading ahead across files.
	NoScanAhead bool
	// FetchLimit is the most bytes that may be fetched; 0 means no limit.
	FetchLimit int64
	// Outage is how long Store retries before it gives up.
	Outage time.Duration

	// IndexStore is a URL or absolute folder where indexes are looked for too.
	IndexStore string
	// Verify ignores cached data and saved indexes, as Engine.Verify needs.
	Verify bool
	// Auditor may be nil, and then every sound index is believed.
	Auditor Auditor

	// Spacing overrides the codecs' choice of checkpoints; see readers.Job.
	Spacing int64
}

// Engine makes files. It is safe for concurrent use.
type Engine struct {
	*core
	indexes *indexstore.Chain
}

// core is what an Engine shares with those made by WithIndexStore.
type core struct {
	options Options
	log     *slog.Logger
	cores   int

	blocks    *cache.Memory
	disk      *cache.Disk
	readahead readahead.Pool
	planner   *prefetch.Planner
	fetcher   *fetch.Fetcher
	scheduler *scheduler.Scheduler
	cached    *indexstore.Chain // the cache folder alone
	shelf     Shelf
	facts     *factMemory

	produced     *cache.Registry[fileKey, file]
	decoded      *cache.Registry[fileKey, decodedFile]
	materialized *cache.Registry[fileKey, materializedFile]

	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup // of jobs
	mu      sync.Mutex
	scans   map[*scan]struct{}

	tuned                      atomic.Bool
	deaths                     atomic.Int64 // files that have failed for good
	decodedBytes, hits, misses atomic.Int64
}

// New returns an Engine. It makes no request.
func New(options Options) (*Engine, error) {
	if options.Memory < MinMemory {
		return nil, fmt.Errorf("%w: --memory must be at least %s", fault.ErrLimit, humanize.IBytes(MinMemory))
	}
	c := &core{
		options: options, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), cores: runtime.GOMAXPROCS(0),
		produced:     cache.NewRegistry[fileKey, file](recentFiles),
		decoded:      cache.NewRegistry[fileKey, decodedFile](recentFiles),
		materialized: cache.NewRegistry[fileKey, materializedFile](recentFiles),
		scans:        map[*scan]struct{}{},
		facts:        newFactMemory(),
	}
	if !options.NoScanAhead {
		c.planner = prefetch.New(prefetch.Options{Memory: options.Memory, CacheSize: options.CacheSize, Log: c.log})
	}
	if err := c.divideMemory(); err != nil {
		return nil, err
	}
	cacheDir := options.CacheDir
	dataSize := options.CacheSize
	if options.Verify {
		dataSize = 0
	}
	disk, usable := indexstore.OpenCache(cacheDir, dataSize, c.log)
	c.disk = disk
	if !usable {
		cacheDir = ""
	}
	c.fetcher = fetch.New(fetch.Options{
		Store: options.Store, Memory: c.blocks, Disk: c.disk, Readahead: &c.readahead,
		Limit: options.FetchLimit, Outage: options.Outage,
	})
	c.cached = indexstore.New(indexstore.Options{CacheDir: cacheDir, CacheSize: options.CacheSize, Fetcher: c.fetcher, Log: c.log})
	c.life, c.stop = context.WithCancel(context.Background())
	e := &Engine{c, c.cached}
	if options.IndexStore != "" {
		e = e.WithIndexStore(options.IndexStore)
	}
	return e, nil
}

// Close ends all work, and saves what has been scanned for a later process.
func (e *Engine) Close() {
	e.planner.Close()
	e.mu.Lock()
	e.stop()
	e.mu.Unlock()
	e.running.Wait()
	e.shelf.close()
	closeAll(e.produced)
	closeAll(e.decoded)
	e.cached.Close()
	e.fetcher.Close()
	e.disk.Close()
	e.blocks.Resize(0)
}

// WithIndexStore returns the same engine, for files that may also use the
// indexes at url. They are only read.
func (e *Engine) WithIndexStore(url string) *Engine { return &Engine{e.core, e.indexes.With(url)} }

// Store returns the store that objects come from.
func (e *Engine) Store() store.Store { return e.options.Store }

// Planner implements Workspace.
func (e *Engine) Planner() *prefetch.Planner { return e.planner }

// Log implements Workspace.
func (e *Engine) Log() *slog.Logger { return e.log }

// Scratch implements Workspace.
func (c *core) Scratch() (*os.File, error) { return c.cached.Scratch() }

// Object pins the stored bytes at url. listed is what a listing said of them,
// or nil.
func (e *Engine) Object(ctx context.Context, effort tree.Effort, url string, listed *store.Object) (tree.Bytes, error) {
	if object := e.fetcher.Known(url, listed); object != nil {
		return object, nil
	}
	pin := e.fetcher.Pin
	switch {
	case effort == tree.PerFile, e.fetcher.IsLocal(url):
	case effort == tree.Instant:
		return nil, fault.ErrWouldWait
	case e.mayBeIndexed(ctx, url):
	case effort == tree.Wait:
		pin = e.fetcher.PinAndRead // whatever is asked of a cold file starts with its first bytes
	default:
		return nil, fault.ErrWouldWait
	}
	defer scheduler.Waiting(ctx, nil)()
	object, err := pin(ctx, url)
	if err != nil {
		return nil, err
	}
	return object, nil
}

// Fits reports whether what Object gave has the size and version that the store now states.
func Fits(pinned tree.Bytes, now store.Object) bool { return pinned.(*fetch.Object).Is(now) }

// mayBeIndexed reports whether the object's version is likely to yield its totals.
func (e *Engine) mayBeIndexed(ctx context.Context, url string) bool {
	key := e.Store().Key(url)
	return e.indexes.MayHave(ctx, tree.ID{Folder: fetch.Folder(key), Name: key}.Then(decodeStep))
}
