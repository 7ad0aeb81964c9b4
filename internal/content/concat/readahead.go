package concat

import (
	"cmp"
	"context"
	"sync"
	"time"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

const (
	// maxAhead is the most parts that are read before their reader comes.
	maxAhead = 32
	// maxStreaks is how many readers of one chain are told apart.
	maxStreaks = 64
	// expansion is a guess at a cold part's size, over its stored size.
	expansion = 4
	// aheadTimeout ends work for a reader that has gone.
	aheadTimeout = time.Minute
)

// streaks follows the readers that go from one part of a chain into the next.
type streaks struct {
	mu     sync.Mutex
	recent []streak
}

type streak struct {
	part    int // the last that it entered
	window  int // how many parts to read ahead
	started int // the last part that was read ahead
}

// enter notes that a reader is at the start of a part, and gives its streak.
func (s *streaks) enter(part int) streak {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.recent {
		// A few empty parts may lie between.
		if r := &s.recent[i]; r.part == part {
			return streak{}
		} else if r.part < part && part <= r.part+4 {
			r.part, r.window = part, min(max(2*r.window, 2), maxAhead)
			return *r
		}
	}
	s.recent = append(s.recent[max(len(s.recent)+1-maxStreaks, 0):], streak{part: part})
	return streak{}
}

func (s *streaks) record(part, started int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.recent {
		if s.recent[i].part == part {
			s.recent[i].started = started
		}
	}
}

// readAhead starts on the parts after r, for a reader at the start of r that
// wants at most limit bytes. The first part that it enters starts nothing, and
// each further one doubles the window, within an eighth of the memory. Only whole
// parts are read ahead: beside a larger one, a round trip is nothing.
func (c *joinedRange) readAhead(ctx context.Context, r *run, plan tree.Plan, off int64) {
	limit := cmp.Or(plan.Limit, tree.End) - off
	if c.files == nil {
		return
	}
	s := c.streaks.enter(r.number)
	if s.window == 0 {
		return
	}
	last := min(r.number+s.window, c.counts.count-1)
	var terms []term
	if c.lines.End != tree.End {
		terms, _ = c.counts.extend(ctx, tree.MetadataOnly, last+1)
	}
	room := min(limit, c.files.workspace.Memory()/8)
	for i := r.number; i <= last && (i >= len(terms) || terms[i].amount <= c.lines.End); i++ {
		p, err := c.part(ctx, tree.PerFile, i)
		if err != nil {
			break // the reader will meet it too
		}
		size := tree.Known(p.content).Size
		if size == tree.Unknown {
			size = expansion * storedSize(p.opened)
			if size == 0 {
				break // its server gives no length, so it may be huge
			}
		}
		if room -= size; room < 0 || !c.files.entries[i].Shard {
			break
		}
		if i > max(r.number, s.started) {
			s.started = i
			go c.load(p) //nolint:errcheck // the reader will meet it too
		}
	}
	c.streaks.record(r.number, s.started)
}

// load brings a part into the engine's cache. The work is no single reader's.
func (l *list) load(p *part) (err error) {
	defer fault.Recover(&err)
	ctx, cancel := context.WithTimeout(context.Background(), aheadTimeout)
	defer cancel()
	size, err := tree.Size(ctx, p.content)
	if err == nil {
		_, err = p.content.ReadAt(ctx, make([]byte, 1), 0, tree.Plan{Sure: size})
	}
	return err
}

// storedSize is the size of the object that f comes from, or 0.
func storedSize(f tree.File) int64 {
	for input := range tree.Closure(f) {
		if stored := input.Info().Stored; stored > 0 {
			return stored
		}
	}
	return 0
}
