// Package prefetch reads ahead across files, for programs that go through a folder
// and for readers of a join. One Planner serves them all, within one budget.
//
// Its callers only say what a reader has used and which files come next. For
// example, a program reads a.jsonl to its end. The folder starts a Sequence, calls
// Advance with that use, and calls Extend with b.jsonl to e.jsonl. Those four are
// the sequence's window. The planner pins them all, and decodes the first few into
// the cache. When the program has read b.jsonl too, the window grows by two files,
// and more of it may be loaded. If the program stops, little was wasted, because
// what may be loaded grows only with what has been used.
//
// The planner does to the next files what the reader did to the last ones. If it
// only asked for their sizes, then the next are measured and not kept in memory.
package prefetch

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"dsfs/internal/base/fault"
)

const (
	// loadPerCore is the stored bytes that load at once for each core: one large
	// shard, or enough small ones to cover their latency.
	loadPerCore = 16 << 20
	// maxSequences is how many are followed at once. The oldest ends first.
	maxSequences = 4096
	// abandonedTime is how often a sequence is checked for a reader that has gone.
	abandonedTime = 30 * time.Second
)

// Options configure a Planner.
type Options struct {
	// Memory and CacheSize are the engine's, and bound what is read ahead.
	Memory, CacheSize int64
	// Log may be nil.
	Log *slog.Logger
}

// Planner owns all the work of reading ahead across files. It is safe for concurrent
// use. A nil Planner means that reading ahead is off, and has only Held and Close.
type Planner struct {
	Options
	ctx     context.Context
	cancel  context.CancelFunc
	work    sync.WaitGroup
	loading *semaphore.Weighted
	held    atomic.Int64 // the memory that all windows take

	mu        sync.Mutex // guards these, and every Sequence
	sequences []*Sequence
	open      map[Key]openFile
}

// Key tells a file from all others that a Planner hears of.
type Key uint64

type openFile struct {
	stored func() int64
	count  int
}

// New returns a Planner.
func New(options Options) *Planner {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	cores := min(max(runtime.NumCPU(), 2), 16)
	p := &Planner{Options: options, open: map[Key]openFile{}, loading: semaphore.NewWeighted(int64(cores) * loadPerCore)}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// Close ends all work, and waits until it has stopped.
func (p *Planner) Close() {
	if p == nil {
		return
	}
	p.mu.Lock()
	p.cancel()
	for _, s := range slices.Clone(p.sequences) {
		s.end()
	}
	p.mu.Unlock()
	p.work.Wait()
}

// Held gives the bytes of the block cache that files ahead of their readers take.
func (p *Planner) Held() int64 {
	if p == nil {
		return 0
	}
	return p.held.Load()
}

// Start begins a sequence, with an empty window.
func (p *Planner) Start() *Sequence {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.sequences) == maxSequences {
		oldest := slices.MinFunc(p.sequences, func(a, b *Sequence) int { return cmp.Compare(a.usedAt.Load(), b.usedAt.Load()) })
		oldest.end()
	}
	s := &Sequence{planner: p}
	s.Touch()
	s.watchdog = time.AfterFunc(abandonedTime, s.endIfAbandoned)
	p.sequences = append(p.sequences, s)
	return s
}

// endIfAbandoned gives back the room of a window whose reader never came.
func (s *Sequence) endIfAbandoned() {
	s.planner.mu.Lock()
	defer s.planner.mu.Unlock()
	if s.isIdle(abandonedTime) {
		s.end()
	} else if !s.ended {
		s.watchdog.Reset(abandonedTime)
	}
}

// Opened says that a program has a file open, until Closed. What is loaded ahead
// must not push that file out of the disk cache. stored gives its stored size.
func (p *Planner) Opened(key Key, stored func() int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[key] = openFile{stored, p.open[key].count + 1}
}

// Closed undoes one Opened.
func (p *Planner) Closed(key Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	file := p.open[key]
	file.count--
	if file.count > 0 {
		p.open[key] = file
	} else {
		delete(p.open, key)
	}
}

// IsOpen reports whether a program has the file open.
func (p *Planner) IsOpen(key Key) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.isOpen(key)
}

func (p *Planner) isOpen(key Key) bool { return p.open[key].count > 0 }

// spawn does some work for a file of a window, in the background. The lock is held.
func (p *Planner) spawn(next *slot, work func() error) {
	if p.ctx.Err() != nil {
		return
	}
	p.work.Go(func() {
		err := withoutPanic(work)
		if err != nil && next.ctx.Err() == nil {
			// A reader that comes to the file will meet the error itself.
			p.Log.Debug("could not read ahead", "file", next.name, "cause", err.Error())
			fault.LogPanic(p.Log, err)
		}
	})
}

func withoutPanic(work func() error) (err error) {
	defer fault.Recover(&err)
	return work()
}
