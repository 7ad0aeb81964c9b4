package concat

import (
	"cmp"
	"context"
	"errors"
	"sort"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// workers is how many parts are opened or measured at once. Most of that is
// waiting for the network, and the engine limits the decoding.
const workers = 16

// sums holds the running totals of a list of amounts, which it measures from
// the first on, as far as it is asked.
type sums struct {
	count   int
	measure func(ctx context.Context, effort tree.Effort, i int) (term, error)

	mu    sync.Mutex
	terms []term // only ever appended to
}

type term struct {
	// amount is one item's when measured, and the running total in sums.terms.
	amount int64
	open   bool // the item's last line has no LF of its own
	last   bool // all later amounts are 0
}

// before is the total of the first i terms.
func before(terms []term, i int) int64 {
	if i == 0 {
		return 0
	}
	return terms[i-1].amount
}

func (s *sums) known() (terms []term, complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.terms, s.complete()
}

func (s *sums) complete() bool {
	n := len(s.terms)
	if n == s.count {
		return true
	}
	return n > 0 && s.terms[n-1].last
}

// extend measures the first upTo items, in parallel. It gives all the terms
// that are known, even with an error.
func (s *sums) extend(ctx context.Context, effort tree.Effort, upTo int) ([]term, error) {
	// Short of Wait, batches start small, so that a cold list is given up at once.
	for batch := 1; ; batch *= 4 {
		terms, complete := s.known()
		from := len(terms)
		left := min(upTo, s.count) - from
		if complete || left <= 0 {
			return terms, nil
		}
		if effort != tree.Wait {
			left = min(left, batch)
		}
		measured := make([]term, left)
		done := make([]bool, left)
		err := InParallel(ctx, left, func(ctx context.Context, i int) (err error) {
			measured[i], err = s.measure(ctx, effort, from+i)
			done[i] = err == nil
			return err
		})
		terms, complete = s.record(from, measured, done)
		if err != nil && !complete {
			return terms, err
		}
	}
}

// record adds the amounts of the items that start at from, up to the first that is
// not done. Another caller may have added some of them meanwhile.
func (s *sums) record(from int, measured []term, done []bool) (terms []term, complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := len(s.terms) - from; i < len(measured); i++ {
		if !done[i] || s.complete() {
			break
		}
		measured[i].amount += before(s.terms, from+i)
		s.terms = append(s.terms, measured[i])
	}
	return s.terms, s.complete()
}

// place is where a unit, such as a line or a byte, lies in a list.
type place struct {
	item  int
	base  int64 // how many units the earlier items have
	found bool  // if not, base is the total
}

// find locates unit number target. Where an item's amount would take a scan,
// holds says whether it has a unit n, so that the scan goes no further than that.
func (s *sums) find(ctx context.Context, effort tree.Effort, target int64, holds func(ctx context.Context, i int, n int64) (bool, error)) (place, error) {
	cheap := effort
	if effort == tree.Wait {
		cheap = tree.MetadataOnly
	}
	var background *errgroup.Group
	measured := 0 // items whose amounts came cheaply
	scanned := 0  // items whose amounts took a scan
	for {
		terms, complete := s.known()
		n := len(terms)
		i := sort.Search(n, func(i int) bool { return terms[i].amount > target })
		if i < n || complete {
			return place{item: i, base: before(terms, i), found: i < n}, nil
		}
		more, err := s.extend(ctx, cheap, n+1+measured/2)
		gained := len(more) - n
		measured += gained
		if gained > 0 || err == nil {
			continue
		}
		if effort != tree.Wait || unlessWouldWait(err) != nil {
			return place{}, err
		}
		if background == nil {
			var cancel context.CancelFunc
			ctx, cancel = context.WithCancel(ctx)
			background = new(errgroup.Group)
			defer background.Wait() //nolint:errcheck // whoever needs those items meets their errors
			defer cancel()
		}
		// The further the target proves to be, the more items are scanned at once.
		if scanned > 0 {
			upTo := n + 1 + min(scanned, workers)
			ctx := ctx
			background.Go(func() (err error) {
				defer fault.Recover(&err)
				_, err = s.extend(ctx, tree.Wait, upTo)
				return err
			})
		}
		base := before(terms, n)
		inside, err := holds(ctx, n, target-base)
		if inside || err != nil {
			return place{item: n, base: base, found: true}, err
		}
		if _, err := s.extend(ctx, tree.Wait, n+1); err != nil {
			return place{}, err
		}
		scanned++
	}
}

// InParallel calls work for 0 to n-1, starting them in order, until one fails.
// It gives fault.ErrWouldWait only if there is no other error.
func InParallel(ctx context.Context, n int, work func(ctx context.Context, i int) error) error {
	if n == 1 {
		return work(ctx, 0)
	}
	var next atomic.Int64
	var wouldWait atomic.Bool
	group, stop := errgroup.WithContext(ctx)
	for range min(n, workers) {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			for stop.Err() == nil && !wouldWait.Load() {
				i := next.Add(1) - 1
				if i >= int64(n) {
					break
				}
				err := work(stop, int(i))
				if errors.Is(err, fault.ErrWouldWait) {
					wouldWait.Store(true)
					break
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), context.Cause(ctx)); err != nil {
		return err
	}
	if wouldWait.Load() {
		return fault.ErrWouldWait
	}
	return nil
}
