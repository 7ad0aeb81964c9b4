package prefetch

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"dsfs/internal/base/budget"
	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

const (
	// firstAllowance is the stored bytes that are loaded after one file. Pinning a file
	// fetches at most 1 MiB that is not counted, so the first window costs at most 16 MiB.
	firstAllowance = 12 << 20
	// maxAllowance bounds what is wasted when a reader stops. Larger shards are
	// allowed SizeFactor times the size of the last.
	maxAllowance = 256 << 20
	// SizeFactor is how much larger than any before it a file may be and still be
	// loaded. `head` reads a tiny file whole, which says nothing about a large one.
	SizeFactor = 4
	// IdleTime is how long a sequence with no open file keeps room that another needs.
	IdleTime = 2 * time.Second
)

// room is bytes of the caches. fetched is memory too, but has a budget of its own,
// so that files further on never keep the next ones from being decoded.
type room struct{ memory, disk, fetched int64 }

func (r room) plus(other room) room {
	return room{r.memory + other.memory, r.disk + other.disk, r.fetched + other.fetched}
}

// loader does to a file what its reader is expected to.
type loader func(context.Context, tree.File) error

// load starts on the files of the window, in order, for as long as there is room.
// The planner's lock is held, here and in all that it calls.
func (s *Sequence) load() {
	for _, next := range s.window {
		if !next.pinned {
			return
		}
		isComparable := next.stored > 0 && next.stored <= SizeFactor*s.largest
		if next.loaded || !isComparable {
			continue
		}
		work, takes := s.plan(next)
		if work == nil {
			continue
		}
		isAllowed := s.access == Metadata || next.stored-next.takes.fetched <= s.allowance()
		more := room{memory: takes.memory, disk: max(takes.disk-next.takes.disk, 0)}
		if !isAllowed || !s.makeRoom(more) {
			return
		}
		s.planner.startLoading(next, work, takes)
	}
}

// allowance gives how many more stored bytes may be fetched for the window.
func (s *Sequence) allowance() int64 {
	most := max(maxAllowance, SizeFactor*s.last.Stored)
	left := min(firstAllowance+2*s.earned, most)
	for _, next := range s.window {
		if next.loaded {
			left -= next.stored
		} else {
			left -= next.takes.fetched
		}
	}
	return left
}

// roomToFetchWhole gives the room for a new file of the window, if the request that
// pins it should bring all of it. That halves the round trips to a distant store.
// The file's size is not known yet, so it is taken to be like those before it.
func (s *Sequence) roomToFetchWhole() room {
	expected := s.largest + s.largest/8
	readsWholeObjects := s.hasRemoteShards && s.access&(Scan|Content) != 0
	if !readsWholeObjects || expected > tree.MaxExpected || expected > s.allowance() {
		return room{}
	}
	takes := room{disk: expected, fetched: expected}
	if !s.hasRoom(takes) {
		return room{}
	}
	return takes
}

func (p *Planner) startLoading(next *slot, work loader, takes room) {
	next.loaded = true
	next.takes = takes
	p.held.Add(takes.memory)
	p.spawn(next, func() error {
		weight := min(next.stored, loadPerCore)
		if err := p.loading.Acquire(next.ctx, weight); err != nil {
			return err
		}
		defer p.loading.Release(weight)
		return work(next.ctx, next.file)
	})
}

// largestDecoded is the most memory that one file may take to be decoded ahead.
func (p *Planner) largestDecoded() int64 { return budget.FilesAhead.Of(p.Memory) / 2 }

// plan chooses what to do with a file, going by what the reader did with those
// before it. work is nil if anything more than pinning would be done twice.
func (s *Sequence) plan(next *slot) (work loader, takes room) {
	if !next.local {
		takes.disk = next.stored
	}
	size := tree.Known(next.file).Size
	if size == tree.Unknown {
		size = int64(float64(next.stored) * s.expansion)
	}
	memory := size + min(size, next.stored)
	switch {
	case s.access&Content != 0 && memory <= s.planner.largestDecoded():
		takes.memory = max(memory, 1)
		return s.planner.decode, takes
	case s.access&Scan != 0:
		return scan, takes
	case s.access == Metadata:
		return measure, room{}
	}
	return nil, takes
}

func scan(ctx context.Context, file tree.File) error {
	_, err := tree.Size(ctx, file)
	return err
}

func measure(ctx context.Context, file tree.File) error {
	_, err := file.Totals(ctx, tree.PerFile, tree.WantAll)
	return err
}

// decode brings a file's content into the memory cache, unless it proves too large.
func (p *Planner) decode(ctx context.Context, file tree.File) error {
	size, err := tree.SizeOf(ctx, file, tree.PerFile)
	if errors.Is(err, fault.ErrWouldWait) {
		size, err = tree.Size(ctx, file)
		// A shard's own scan leaves its blocks there. That of a view's shard does not.
		if file.Info().Stored > 0 {
			return err
		}
	}
	if err != nil || size > p.largestDecoded() {
		return err
	}
	whole := tree.ReaderAt(ctx, file, tree.Plan{Sure: size, Limit: size})
	discard := struct{ io.Writer }{io.Discard} // hides ReadFrom, which reads in small steps
	_, err = io.CopyBuffer(discard, io.NewSectionReader(whole, 0, size), make([]byte, min(size+1, 128<<10)))
	return err
}

// makeRoom reports whether s may take more of the caches. It may end idle sequences.
func (s *Sequence) makeRoom(more room) bool {
	if more == (room{}) || s.hasRoom(more) {
		return true
	}
	for _, other := range slices.Clone(s.planner.sequences) {
		if other != s && other.isIdle(IdleTime) {
			other.end()
		}
	}
	return s.hasRoom(more)
}

func (s *Sequence) isIdle(patience time.Duration) bool {
	p := s.planner
	isRecent := time.Since(time.Unix(0, s.usedAt.Load())) <= patience
	if isRecent || p.isOpen(s.last.Key) {
		return false
	}
	return !slices.ContainsFunc(s.window, func(next *slot) bool { return p.isOpen(next.key) })
}

func (s *Sequence) taken() room {
	var total room
	for _, next := range s.window {
		total = total.plus(next.takes)
	}
	return total
}

func (s *Sequence) hasRoom(more room) bool {
	all := more
	var readers int64
	for _, other := range s.planner.sequences {
		all = all.plus(other.taken())
		if other.access&Content != 0 && len(other.window) > 0 {
			readers++
		}
	}
	if more.memory > 0 && !s.hasMemory(more.memory, all.memory, readers) {
		return false
	}
	if more.fetched > 0 && all.fetched > budget.FilesFetched.Of(s.planner.Memory) {
		return false
	}
	if more.disk == 0 {
		return true
	}
	reading := s.beingRead()
	fitsMemory := more.memory > 0 && reading <= s.planner.largestDecoded()
	// The disk cache drops what was used longest ago, and files that have been
	// read since a file was loaded are newer than it. So each needs room twice.
	return fitsMemory || reading+2*all.disk <= s.planner.CacheSize
}

// hasMemory reports whether s may take more, when all the readers would then have total.
func (s *Sequence) hasMemory(more, total, readers int64) bool {
	limit := budget.FilesAhead.Of(s.planner.Memory)
	own := s.taken().memory
	if own == 0 {
		return total <= limit+budget.FirstFileAhead.Of(s.planner.Memory)
	}
	return total <= limit && own+more <= limit/readers
}

// beingRead gives the stored bytes of the files that are open.
func (s *Sequence) beingRead() int64 {
	total := s.last.Stored // a program may stat a file before it opens it
	for key, file := range s.planner.open {
		if key != s.last.Key {
			total += file.stored()
		}
	}
	return total
}
