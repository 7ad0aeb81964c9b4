package vfs

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

const (
	// A window holds firstWindow files after one, and two more after each further
	// one. At maxWindow, it keeps a host's 16 connections busy.
	firstWindow = 4
	maxWindow   = 32
	// firstAllowance is the stored bytes that are loaded after one file. Pinning
	// a file fetches at most 1 MiB more, so the first window costs at most 16 MiB.
	firstAllowance = 12 << 20
	// maxAllowance bounds what is wasted when a program stops. Larger shards are
	// allowed sizeFactor times the size of the last.
	maxAllowance = 256 << 20
	// sizeFactor is how much larger than any before it a file may be and still be
	// loaded. `head` reads a tiny file whole, which says nothing about a large one.
	sizeFactor = 4
	// loadPerCore is the stored bytes that load at once for each core: one large
	// shard, or enough small ones to cover their latency.
	loadPerCore = 16 << 20
	// idleTime is how long a sequence with no open file keeps room that another needs.
	idleTime = 2 * time.Second
)

// slot is a file in a window.
type slot struct {
	name   string
	ctx    context.Context
	cancel context.CancelFunc

	pinned bool      // the attempt is over
	file   tree.File // nil if it failed
	stored int64
	local  bool

	loaded bool // or being loaded
	takes  room
}

// room is bytes of the caches.
type room struct{ memory, disk int64 }

// widen fills a sequence's window, and pins the files that are new to it.
func (a *readAhead) widen(f *folder, s *sequence) {
	from := s.head
	if n := len(s.window); n > 0 && f.names.distance(s.order, from, s.window[n-1].name) > 0 {
		from = s.window[n-1].name
	}
	for len(s.window) < min(firstWindow+2*(s.files-1), maxWindow) {
		var ok bool
		if from, ok = f.names.after(s.order, from, s.stride); !ok {
			return
		}
		next, use := &slot{name: from}, s.use
		next.ctx, next.cancel = context.WithCancel(a.ctx)
		s.window = append(s.window, next)
		a.spawn(next.ctx, f, next.name, func() error {
			file, err := pinShard(next.ctx, f.node.Entry.Dir, next.name, use)
			var info tree.Info
			if file != nil {
				info = shardInfo(file)
			}
			a.mu.Lock()
			defer a.mu.Unlock()
			next.pinned, next.file, next.stored, next.local = true, file, info.Stored, path.IsAbs(info.Source)
			a.load(f, s)
			return err
		})
	}
}

// pinShard fetches a shard's version and, where the store gives both in one
// request and data is wanted, its beginning.
func pinShard(ctx context.Context, dir tree.Dir, name string, use use) (_ tree.File, err error) {
	defer fault.Recover(&err)
	entry, err := dir.Lookup(ctx, name)
	if err != nil || !entry.Shard || entry.Open == nil {
		return nil, err
	}
	if use == usedMetadata {
		return entry.Open(ctx, tree.PerFile)
	}
	return entry.Open(ctx, tree.Wait)
}

// load starts on the files of a window, in order, for as long as there is room.
func (a *readAhead) load(f *folder, s *sequence) {
	allowance := min(firstAllowance+2*s.earned, max(maxAllowance, sizeFactor*s.last.stored))
	for _, next := range s.window {
		switch {
		case !next.pinned:
			return
		case next.loaded:
			allowance -= next.stored
			continue
		case next.stored == 0 || next.stored > sizeFactor*s.largest:
			continue
		}
		work, takes := a.plan(s, next)
		if work == nil {
			continue
		}
		if s.use != usedMetadata && next.stored > allowance || !a.makeRoom(s, takes) {
			return
		}
		next.loaded, next.takes = true, takes
		allowance -= next.stored
		a.spawn(next.ctx, f, next.name, func() error {
			weight := min(next.stored, loadPerCore)
			if err := a.loading.Acquire(next.ctx, weight); err != nil {
				return err
			}
			defer a.loading.Release(weight)
			return work(next.ctx, next.file)
		})
	}
}

// memoryAhead is how much may wait in the engine's block cache, which has 12/32
// of the memory. As much again passes through it before the reader arrives.
func (a *readAhead) memoryAhead() int64 { return a.Memory / 32 * 5 }

// plan chooses what to do with a file, going by what the program did with those
// before it. work is nil if anything more than pinning would be done twice.
func (a *readAhead) plan(s *sequence, next *slot) (work func(context.Context, tree.File) error, takes room) {
	if !next.local {
		takes.disk = next.stored
	}
	size := tree.Known(next.file).Size
	if size == tree.Unknown {
		size = int64(float64(next.stored) * s.expansion)
	}
	memory := size + min(size, next.stored)
	switch {
	case s.use&usedContent != 0 && memory <= a.memoryAhead()/2:
		takes.memory = max(memory, 1)
		return func(ctx context.Context, file tree.File) error { return decode(ctx, file, a.memoryAhead()/2) }, takes
	case s.use&usedScan != 0:
		return func(ctx context.Context, file tree.File) error {
			_, err := tree.Size(ctx, file)
			return err
		}, takes
	case s.use == usedMetadata:
		return func(ctx context.Context, file tree.File) error {
			_, err := file.Totals(ctx, tree.PerFile, tree.WantAll)
			return err
		}, room{}
	}
	return nil, takes
}

// decode brings a file's content into the memory cache, unless it is over limit.
func decode(ctx context.Context, file tree.File, limit int64) error {
	size, err := tree.SizeOf(ctx, file, tree.PerFile)
	if errors.Is(err, fault.ErrWouldWait) {
		// A shard's own scan leaves its blocks there. That of a view's shard does not.
		if size, err = tree.Size(ctx, file); file.Info().Stored > 0 {
			return err
		}
	}
	if err == nil && size <= limit {
		whole := tree.ReaderAt(ctx, file, tree.Plan{Sure: size, Limit: size})
		_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, io.NewSectionReader(whole, 0, size), make([]byte, min(size+1, 128<<10)))
	}
	return err
}

// makeRoom reports whether s may take more of the caches. It may end idle sequences.
func (a *readAhead) makeRoom(s *sequence, more room) bool {
	if more == (room{}) || a.hasRoom(s, more) {
		return true
	}
	for _, f := range a.folders.Values() {
		f.end(func(other *sequence) bool {
			return other != s && (len(other.window) == 0 || time.Since(other.lastAt) > idleTime && !a.isOpen(f, other.last.name) &&
				!slices.ContainsFunc(other.window, func(slot *slot) bool { return a.isOpen(f, slot.name) }))
		})
	}
	return a.hasRoom(s, more)
}

func (a *readAhead) hasRoom(s *sequence, more room) bool {
	all, own, sharers := more, int64(0), int64(0)
	for _, f := range a.folders.Values() {
		for _, other := range f.sequences {
			if other.use&usedContent != 0 && len(other.window) > 0 {
				sharers++
			}
			for _, slot := range other.window {
				all.memory, all.disk = all.memory+slot.takes.memory, all.disk+slot.takes.disk
				if other == s {
					own += slot.takes.memory
				}
			}
		}
	}
	limit := a.memoryAhead()
	if own == 0 {
		limit += a.Memory / 32 // so that a new sequence need not wait for the others to shrink
	}
	if more.memory > 0 && (all.memory > limit || own > 0 && own+more.memory > limit/sharers) {
		return false
	}
	reading := s.last.stored // a program may stat a file before it opens it
	for _, file := range a.open {
		if file.node.Entry.Name != s.last.name {
			reading += file.node.stored.Load()
		}
	}
	// The disk cache drops what was used longest ago, and files that have been
	// read since a file was loaded are newer than it. So each needs room twice.
	// Files that all fit in memory need no disk.
	return more.disk == 0 || reading+2*all.disk <= a.CacheSize || more.memory > 0 && reading <= a.memoryAhead()/2
}
