package walk

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Pace says how Map works on items.
type Pace struct {
	Jobs int // items worked on at once
	// Ahead is how many items may be under way or done behind one that is slow.
	Ahead int
}

// Map calls work on the walk's items in parallel and yields the results in the
// walk's order. An error from work becomes the item's Err. If ctx ends, the
// sequence is short, so callers check ctx afterwards.
func Map[R any](ctx context.Context, w Walk, pace Pace, work func(context.Context, Item) (R, error)) iter.Seq2[Item, R] {
	type task struct {
		item   Item
		result R
		done   sync.WaitGroup
	}
	return func(yield func(Item, R) bool) {
		ctx, cancel := context.WithCancel(ctx)
		tasks := make(chan *task, pace.Ahead)
		var workers errgroup.Group
		workers.SetLimit(pace.Jobs)
		go func() {
			defer close(tasks)
			for item := range w.Items(ctx) {
				t := &task{item: item}
				t.done.Add(1)
				tasks <- t
				workers.Go(func() error {
					defer t.done.Done()
					if item.Err == nil {
						t.result, t.item.Err = work(ctx, item)
					}
					return nil
				})
			}
		}()
		defer func() {
			cancel()
			for t := range tasks {
				t.done.Wait()
			}
		}()
		for t := range tasks {
			if t.done.Wait(); ctx.Err() != nil || !yield(t.item, t.result) {
				return
			}
		}
	}
}
