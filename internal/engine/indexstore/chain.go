// Package indexstore finds and saves indexes, and the totals of files that are
// too small to have one.
//
// They are in two kinds of place. The cache folder is private to one user, and
// gets the index of every scan. An index store is a folder anywhere that many
// machines read, and only Publish writes to it. Both hold FOLDER-KEY/FILE-KEY.dsi
// for each index. Totals are rows: of a hash table in the cache folder, and of
// each folder's summary in an index store. A Chain is the cache folder followed
// by any number of index stores. docs/formats/index.md gives the layouts.
//
// Suppose that `dsfs index` runs on one machine, and training on a hundred others.
//
//  1. On the first machine, a scan calls Chain.Begin and Chain.Finish (saved.go),
//     which leave the shard's index in the cache folder (local.go).
//  2. Chain.Publish (publish.go) copies it to the index store, and holds back a row
//     with the shard's size and lines. Chain.Summarize then merges all such rows
//     into the summary of the shard's folder.
//  3. On another machine, a program lists that folder. Chain.Totals finds nothing
//     in the cache folder, so it fetches the summary, once (folder.go), and answers
//     for every shard from that.
//  4. The program seeks in one shard. Chain.Find opens that shard's index in the
//     store (remote.go), and only the parts that are used are fetched.
//  5. If a part proves to be damaged, Saved.Refuse stops Find from offering that
//     index, and the engine scans the shard.
//
// A place that fails costs its readers a scan and not an error, unless the file
// is Private.
package indexstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/index"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine/fetch"
)

const (
	// RetryAfter is how long an answer of "not there" is believed, and how long
	// a place that has failed is left alone.
	RetryAfter = 30 * time.Second
	// maxRefusals is how many unfit indexes are remembered.
	maxRefusals = 4096
)

// Options configure a Chain.
type Options struct {
	CacheDir  string // empty if there is none
	CacheSize int64
	Fetcher   *fetch.Fetcher
	Log       *slog.Logger
}

// File is a file whose index is wanted. Nothing is saved or found for one whose
// ID is Volatile.
type File struct {
	ID     tree.ID
	Source string // for messages
	// Private indexes hold content that may never be made again. They stay in
	// the cache folder, for good.
	Private bool
}

func (f File) identity() index.Identity { return index.Identify(f.ID.Name, f.ID.Version) }

func (f File) row(totals index.Totals) index.Row {
	return index.Row{Key: index.KeyOf(f.ID.Name), Identity: f.identity(), Totals: totals}
}

// place is the cache folder or an index store.
type place interface {
	// mayHave reports whether there may be totals for some version of id.
	mayHave(ctx context.Context, id tree.ID) bool
	// row returns the totals or the fact that is recorded apart from any index, and where.
	row(ctx context.Context, effort tree.Effort, f File) (row index.Row, where string, ok bool)
	// open returns a complete index. The error is io/fs.ErrNotExist if there is
	// none, if it costs more than effort, or if the place cannot be reached.
	open(ctx context.Context, effort tree.Effort, f File) (*index.Index, error)
	// where names the location of a file's index, for messages.
	where(id tree.ID) string
	// discard gets rid of what it can of a damaged index, and reports whether
	// the index itself is gone.
	discard(ctx context.Context, f File, fingerprint uint32) bool
}

// Chain is a list of places to look in. It is safe for concurrent use.
type Chain struct {
	*shared
	stores []*remote
	longer sync.Map // of *Chain, by the URL of its last store
}

// shared is common to a Chain and all that With makes from it.
type shared struct {
	Options
	local    *local // nil without a cache folder
	remotes  sync.Map
	refusals *lru.Cache[string, refusal] // by place.where

	// ctx is for requests that callers share.
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex
	running sync.WaitGroup
}

// New returns a Chain of the cache folder alone. It makes no request.
func New(options Options) *Chain {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &shared{Options: options}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.refusals, _ = lru.New[string, refusal](maxRefusals) // fails only for a size below 1
	if options.CacheDir != "" {
		s.local = newLocal(options.CacheDir, options.CacheSize)
	}
	return &Chain{shared: s}
}

// With returns c followed by the index store at url: the same Chain each time.
// It makes no request.
func (c *Chain) With(url string) *Chain {
	longer, ok := c.longer.Load(url)
	if !ok {
		store, _ := c.remotes.LoadOrStore(url, newRemote(url, c.shared))
		stores := append(slices.Clip(c.stores), store.(*remote))
		longer, _ = c.longer.LoadOrStore(url, &Chain{shared: c.shared, stores: stores})
	}
	return longer.(*Chain)
}

// Close ends the requests of c and of all Chains related to it, and settles the
// cache folder's accounts. Rows in the cache folder are already written.
func (c *Chain) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.running.Wait()
	if c.local != nil {
		c.local.close()
	}
}

// spawn runs work in the background, unless the Chain is closed.
func (s *shared) spawn(work func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.running.Go(work)
	}
	return s.ctx.Err()
}

func (c *Chain) places(f File) (places []place) {
	if f.ID.Volatile {
		return nil
	}
	if c.local != nil {
		places = append(places, c.local)
	}
	if !f.Private {
		for _, store := range c.stores {
			places = append(places, store)
		}
	}
	return places
}

// MayHave reports whether asking for the version of id, which has none yet, may
// yield totals. It costs what Totals does with tree.MetadataOnly.
func (c *Chain) MayHave(ctx context.Context, id tree.ID) bool {
	return slices.ContainsFunc(c.places(File{ID: id}), func(p place) bool { return p.mayHave(ctx, id) })
}

// Totals returns what rows, summaries and local indexes say of the file. It
// makes no request with tree.Instant, and otherwise reads at most the summary
// of the file's folder.
func (c *Chain) Totals(ctx context.Context, effort tree.Effort, f File) (index.Totals, bool) {
	for _, p := range c.places(f) {
		if row, _, ok := p.row(ctx, effort, f); ok {
			return row.Totals, true
		}
		if ix, err := p.open(ctx, tree.Instant, f); err == nil && !c.refused(p.where(f.ID), ix) {
			return ix.Totals()
		}
	}
	return index.Totals{}, false
}

// Find returns a complete index of the file. The error is io/fs.ErrNotExist,
// ctx's, or a failure to read a Private index, which must not be made again for
// that. Stores across a network are asked only from tree.PerFile up.
func (c *Chain) Find(ctx context.Context, effort tree.Effort, f File) (*Saved, error) {
	for _, p := range c.places(f) {
		ix, err := p.open(ctx, effort, f)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, fs.ErrNotExist):
		case err != nil && f.Private && !isUnfit(err):
			// Not wrapped, or the caller would blame an index of its own.
			return nil, fmt.Errorf("%s: cannot read its stored copy: %s", f.Source, err.Error())
		case err != nil:
			logged, _ := c.refusals.ContainsOrAdd(p.where(f.ID), refusal{})
			if !logged {
				c.logIgnored(f, p, err)
			}
		case !c.refused(p.where(f.ID), ix):
			return &Saved{Index: ix, chain: c, file: f, place: p}, nil
		}
	}
	return nil, fs.ErrNotExist
}

func (c *Chain) logIgnored(f File, p place, cause error) {
	c.Log.Warn("ignoring an index", "file", f.Source, "index", p.where(f.ID), "error", cause)
}
