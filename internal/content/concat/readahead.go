package concat

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"sync"

	"dsfs/internal/base/prefetch"
	"dsfs/internal/base/tree"
)

const (
	// maxWalks is how many readers of one joined range are told apart.
	maxWalks = 64
	// maxStep allows for a few empty files between two that a reader enters.
	maxStep = 4
)

// walks follows the readers that go from one file of a join into the next, and
// tells the engine's planner which files they will need.
type walks struct {
	mu     sync.Mutex
	recent []*walk
}

// walk is one reader's way through the files.
type walk struct {
	current  *part              // the last whose start it read
	sequence *prefetch.Sequence // nil until it has read a whole file
	expected int                // the last file that the planner was told of
}

// readAhead takes note of a read at off, which lies in the run r that starts at base.
func (j *joinedRange) readAhead(ctx context.Context, r *run, base, off int64, plan tree.Plan) {
	if j.files == nil || j.files.workspace.Planner() == nil {
		return
	}
	if off != base || r.lines.First > 0 {
		j.walks.touch(r.number)
		return
	}
	sequence, from, finished := j.walks.enter(j.files.workspace.Planner(), r.part)
	if sequence == nil {
		return
	}
	use := prefetch.Use{
		Key: j.files.key(finished.number), Access: prefetch.Content,
		Stored: tree.ShardInfo(finished.opened).Stored, Size: tree.Known(finished.opened).Size,
	}
	sequence.Advance(use, func(name string) bool { return j.files.isBetween(name, finished.number, r.number) })
	last := j.lastNeeded(ctx, r.number, from+sequence.Wants()-1, cmp.Or(plan.Limit, tree.End)-off)
	var next []prefetch.File
	for i := from; i <= last; i++ {
		next = append(next, j.files.ahead(i))
	}
	j.walks.expect(sequence, last)
	sequence.Extend(next)
}

// lastNeeded gives the last file up to most that is wholly wanted by a reader at the
// start of file first, who will read at most limit bytes. It is less than first if
// there is none. A file whose size is not known counts as its stored size.
func (j *joinedRange) lastNeeded(ctx context.Context, first, most int, limit int64) int {
	most = min(most, j.files.Len()-1)
	hasLimit := limit < tree.End/2 // with none, it is tree.End less the reader's offset
	var counts []term
	if j.lines.End != tree.End {
		counts, _ = j.counts.extend(ctx, tree.MetadataOnly, most+1) // the reader will meet any error
	}
	for i := first; i <= most; i++ {
		if i < len(counts) && counts[i].amount > j.lines.End {
			return i - 1
		}
		if !hasLimit {
			continue
		}
		f, err := j.files.Open(ctx, tree.Instant, i)
		if err == nil {
			limit -= max(tree.Known(f).Size, tree.ShardInfo(f).Stored)
		}
		if limit < 0 {
			return i - 1
		}
	}
	return most
}

// touch keeps the planner from taking a reader of a part for idle.
func (w *walks) touch(number int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, walk := range w.recent {
		if walk.current.number == number && walk.sequence != nil {
			walk.sequence.Touch()
		}
	}
}

// enter notes that a reader is at the start of a part. If it has just finished
// another, enter gives that one, the reader's sequence, and the first file that the
// sequence does not expect yet.
func (w *walks) enter(planner *prefetch.Planner, p *part) (sequence *prefetch.Sequence, from int, finished *part) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.ContainsFunc(w.recent, func(walk *walk) bool { return walk.current.number == p.number }) {
		return nil, 0, nil
	}
	for _, walk := range w.recent {
		step := p.number - walk.current.number
		if step < 1 || step > maxStep {
			continue
		}
		if walk.sequence == nil || walk.sequence.Ended() {
			walk.sequence = planner.Start()
			walk.expected = 0
		}
		finished = walk.current
		walk.current = p
		return walk.sequence, max(walk.expected+1, p.number), finished
	}
	if len(w.recent) == maxWalks {
		if oldest := w.recent[0].sequence; oldest != nil {
			oldest.End()
		}
		w.recent = slices.Delete(w.recent, 0, 1)
	}
	w.recent = append(w.recent, &walk{current: p})
	return nil, 0, nil
}

func (w *walks) expect(sequence *prefetch.Sequence, last int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, walk := range w.recent {
		if walk.sequence == sequence {
			walk.expected = max(walk.expected, last)
		}
	}
}

func (files *Files) key(i int) prefetch.Key {
	return prefetch.Key(maphash.Comparable(hashSeed, [2]uint64{files.hashes[i], uint64(i)}))
}

// isBetween reports whether a file between two others has this name.
func (files *Files) isBetween(name string, before, after int) bool {
	return slices.ContainsFunc(files.entries[before+1:after], func(entry tree.Entry) bool { return entry.Name == name })
}

// ahead describes file i to the planner.
func (files *Files) ahead(i int) prefetch.File {
	open := func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		if !files.entries[i].Shard {
			return nil, nil
		}
		return files.Open(ctx, effort, i)
	}
	return prefetch.File{Key: files.key(i), Name: files.Name(i), Open: open}
}
