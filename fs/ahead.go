//go:build linux

package fs

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"regexp"
	"strconv"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/semaphore"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

const (
	// maxTrails is how many folders are followed at once.
	maxTrails = 16
	// smallMember is the size below which an archive member is not a shard.
	smallMember = 1 << 20
	// listingAllowance is how many entries each finished shard may spend on
	// listing its folder again, which a reader that jumps backwards requires.
	listingAllowance = 256
)

// scanAhead indexes the shard that a reader is about to need, one at a time.
type scanAhead struct {
	ctx  context.Context
	log  *slog.Logger
	turn *semaphore.Weighted

	mu     sync.Mutex
	trails *simplelru.LRU[*node, *trail]
}

// trail follows the reading of one folder.
type trail struct {
	folder *node

	// Guarded by scanAhead.mu.
	current  string // the shard that the reader has reached
	finished bool   // it has been read to its end
	expected string // the one after it, once known
	cancel   context.CancelFunc

	listing   sync.Mutex // guards the rest
	cursor    cursor
	listed    int // entries that the cursor has passed
	allowance int
}

func newScanAhead(ctx context.Context, log *slog.Logger) *scanAhead {
	a := &scanAhead{ctx: ctx, log: log, turn: semaphore.NewWeighted(1)}
	a.trails, _ = simplelru.NewLRU(maxTrails, func(_ *node, t *trail) { // fails only for a size below 1
		t.cancel()
		go func() {
			t.listing.Lock()
			defer t.listing.Unlock()
			t.cursor.close()
		}()
	})
	context.AfterFunc(ctx, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.trails.Purge()
	})
	return a
}

// finished notes that a shard has been read from start to end.
func (a *scanAhead) finished(n *node, size int64) {
	if n.member && size < smallMember {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	t, ok := a.trails.Get(n.parent)
	if !ok {
		t = &trail{folder: n.parent, cursor: cursor{dir: n.parent.entry.Dir}, cancel: func() {}}
		a.trails.Add(n.parent, t)
	}
	if t.current != n.entry.Name {
		a.advance(t, n)
	}
	t.finished = true
}

// opened keeps ahead of a reader that goes from a finished shard to the next.
func (a *scanAhead) opened(n *node) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t, ok := a.trails.Peek(n.parent); ok && t.finished && (n.entry.Name == t.expected || n.entry.Name == increment(t.current)) {
		a.advance(t, n)
	}
}

// advance moves the trail to n. A scan of n itself goes on; one of any other
// shard was a wrong guess, and stops unless a program waits for it.
func (a *scanAhead) advance(t *trail, n *node) {
	name := n.entry.Name
	counting := name == increment(t.current)
	ctx, cancel := context.WithCancel(a.ctx)
	if before := t.cancel; name == t.expected {
		context.AfterFunc(ctx, before)
	} else {
		before()
	}
	t.current, t.expected, t.finished, t.cancel = name, "", false, cancel
	go func() {
		defer cancel()
		if err := a.scanNext(ctx, t, name, counting); err != nil && ctx.Err() == nil {
			// A program that comes to the file will meet the error itself.
			a.log.Info("could not scan ahead", "after", n.path(), "cause", err.Error())
		}
	}()
}

func (a *scanAhead) scanNext(ctx context.Context, t *trail, name string, counting bool) (err error) {
	defer fault.Recover(&err)
	next, err := t.successor(ctx, name, counting)
	if err != nil || next.Open == nil {
		return err
	}
	a.mu.Lock()
	if t.current == name {
		t.expected = next.Name
	}
	a.mu.Unlock()
	if err := a.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.turn.Release(1)
	file, err := next.Open(ctx, tree.Wait)
	if err != nil {
		return err
	}
	a.log.Debug("scanning ahead", "file", path.Join(t.folder.path(), next.Name))
	_, err = file.Size(ctx)
	return err
}

// successor finds the file after name, if there is one. A reader that has been
// counting goes from 9 to 10; any other goes in the order of the listing.
func (t *trail) successor(ctx context.Context, name string, counting bool) (next tree.Entry, err error) {
	if counting {
		if next, err := t.folder.entry.Dir.Lookup(ctx, increment(name)); err == nil && next.Open != nil {
			return next, nil
		}
	}
	t.listing.Lock()
	defer t.listing.Unlock()
	if ctx.Err() != nil {
		return next, ctx.Err()
	}
	t.allowance += listingAllowance
	if name < t.cursor.last {
		if t.allowance < t.listed {
			return next, nil
		}
		t.allowance, t.listed = t.allowance-t.listed, 0
		t.cursor.moveTo("")
	}
	err = t.cursor.walk(ctx, func(entry tree.Entry) bool {
		t.listed++
		if entry.Name > name && entry.Open != nil {
			next = entry
		}
		return next.Open == nil
	})
	return next, err
}

// numbered finds a name's last number, leaving aside suffixes such as .mp3 and
// totals such as -of-01024.
var numbered = regexp.MustCompile(`^(.*?)(\d+)((?:-of-\d+)?\D*(?:\.[A-Za-z]\w*)*)$`)

// increment adds one to the number in a name, or gives "" if it has none.
func increment(name string) string {
	parts := numbered.FindStringSubmatch(name)
	if parts == nil {
		return ""
	}
	number, err := strconv.ParseUint(parts[2], 10, 63)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s%0*d%s", parts[1], len(parts[2]), number+1, parts[3])
}
