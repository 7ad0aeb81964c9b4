package prefetch

import (
	"context"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"dsfs/internal/base/tree"
)

const (
	// FirstWindow files are expected after one was used, and two more after each
	// further one.
	FirstWindow = 4
	// MaxWindow files keep a host's 16 connections busy.
	MaxWindow = 32
)

// Access is a set of things that a reader did with a file.
type Access uint8

// The kinds of access.
const (
	Metadata Access = 1 << iota // it waited for a size or a time, with no scan
	Scan                        // it waited for a scan
	Content                     // it read the whole file
)

// Use is one use of a file.
type Use struct {
	Key    Key
	Access Access
	Stored int64
	Size   int64 // or tree.Unknown
}

// File is one that a reader should come to.
type File struct {
	Key  Key
	Name string
	// Open may give nil for a file that is not to be read ahead.
	Open tree.Opener
}

// Sequence is one walk through a list of files, by one reader or by several together.
type Sequence struct {
	planner  *Planner
	watchdog *time.Timer
	usedAt   atomic.Int64 // in nanoseconds of Unix time

	ended  bool
	access Access // all that was done with its files
	files  int    // how many were used
	last   Use
	// expansion is the size over the stored bytes of the last file whose size was known.
	expansion float64
	// earned is the stored bytes of the files that were read or scanned, after the
	// first. largest is those of the largest file.
	earned, largest int64
	// hasRemoteShards says that the last file to be pinned was a remote object's whole
	// content. A view may need only a part of its object.
	hasRemoteShards bool
	window          []*slot // files that have not been used yet, in order
}

// slot is a file in a window.
type slot struct {
	key    Key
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

// Touch says that the sequence's reader is still at work. It takes no lock.
func (s *Sequence) Touch() { s.usedAt.Store(time.Now().UnixNano()) }

// CountEarlierFile is for a new sequence whose reader used a file before it began.
func (s *Sequence) CountEarlierFile() {
	s.planner.mu.Lock()
	defer s.planner.mu.Unlock()
	s.files++
}

// Advance counts a file as used. It takes that file out of the window, and any
// other for which passed is true.
func (s *Sequence) Advance(use Use, passed func(name string) bool) {
	s.planner.mu.Lock()
	defer s.planner.mu.Unlock()
	if s.files > 0 && s.earns(use) {
		s.earned += use.Stored
	}
	s.files++
	s.largest = max(s.largest, use.Stored)
	s.last = use
	s.note(use)
	s.drop(func(next *slot) bool { return next.key == use.Key || passed(next.name) })
}

// earns reports whether a use cost a scan or a read, or would have without the planner.
func (s *Sequence) earns(use Use) bool {
	if use.Access != Metadata {
		return true
	}
	wasLoaded := slices.ContainsFunc(s.window, func(next *slot) bool { return next.key == use.Key && next.loaded })
	return wasLoaded && s.access != Metadata
}

// UseAgain adds to what was done with the last file, as when Python waits for its
// size and then reads it.
func (s *Sequence) UseAgain(use Use) {
	s.planner.mu.Lock()
	defer s.planner.mu.Unlock()
	s.note(use)
}

func (s *Sequence) note(use Use) {
	s.Touch()
	s.access |= use.Access
	if use.Size != tree.Unknown {
		s.expansion = float64(use.Size) / float64(max(use.Stored, 1))
	}
}

// drop takes files out of the window, and stops the work on them.
func (s *Sequence) drop(which func(*slot) bool) {
	s.window = slices.DeleteFunc(s.window, func(next *slot) bool {
		if !which(next) {
			return false
		}
		next.cancel()
		s.planner.held.Add(-next.takes.memory)
		return true
	})
}

// Window gives the names of the files that are expected, in order.
func (s *Sequence) Window() []string {
	s.planner.mu.Lock()
	defer s.planner.mu.Unlock()
	names := make([]string, len(s.window))
	for i, next := range s.window {
		names[i] = next.name
	}
	return names
}

// Expects reports whether the window holds a file.
func (s *Sequence) Expects(key Key) bool {
	s.planner.mu.Lock()
	defer s.planner.mu.Unlock()
	return slices.ContainsFunc(s.window, func(next *slot) bool { return next.key == key })
}

// Wants gives how many more files the window should have.
func (s *Sequence) Wants() int {
	s.planner.mu.Lock()
	defer s.planner.mu.Unlock()
	return max(min(FirstWindow+2*(s.files-1), MaxWindow)-len(s.window), 0)
}

// Extend adds files to the window, which may be none, and goes on with the work.
func (s *Sequence) Extend(files []File) {
	p := s.planner
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.ended {
		return
	}
	// With Wait, the request for a file's version may also bring its beginning.
	effort := tree.Wait
	if s.access == Metadata {
		effort = tree.PerFile
	}
	for _, file := range files {
		next := &slot{key: file.Key, name: file.Name, takes: s.roomToFetchWhole()}
		next.ctx, next.cancel = context.WithCancel(p.ctx)
		s.window = append(s.window, next)
		ctx := tree.Expecting(next.ctx, next.takes.fetched)
		p.spawn(next, func() error { return s.pin(ctx, next, file.Open, effort) })
	}
	s.load()
}

func (s *Sequence) pin(ctx context.Context, next *slot, open tree.Opener, effort tree.Effort) error {
	var file tree.File
	var shard tree.Info
	var isShard bool
	err := withoutPanic(func() (err error) {
		file, err = open(ctx, effort)
		if file != nil && err == nil {
			shard = tree.ShardInfo(file)
			isShard = file.Info().Stored > 0
		}
		return err
	})
	s.planner.mu.Lock()
	defer s.planner.mu.Unlock()
	next.pinned = true
	next.file = file
	next.stored = shard.Stored
	next.local = path.IsAbs(shard.Source)
	s.hasRemoteShards = isShard && !next.local
	s.load()
	return err
}

// End stops the work on the window.
func (s *Sequence) End() {
	s.planner.mu.Lock()
	defer s.planner.mu.Unlock()
	s.end()
}

func (s *Sequence) end() {
	s.ended = true
	s.watchdog.Stop()
	s.drop(func(*slot) bool { return true })
	s.planner.sequences = slices.DeleteFunc(s.planner.sequences, func(other *Sequence) bool { return other == s })
}

// Ended reports whether End was called, or the planner has given the sequence's
// room to another because it was idle.
func (s *Sequence) Ended() bool {
	s.planner.mu.Lock()
	defer s.planner.mu.Unlock()
	return s.ended
}
