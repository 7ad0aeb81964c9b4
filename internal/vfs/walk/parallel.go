package walk

import (
	"context"
	"iter"
	"sync"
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
		// Workers last, since a new goroutine would grow its stack again for each small file.
		pending := make(chan *task)
		worker := func() {
			for t := range pending {
				if t.item.Err == nil {
					t.result, t.item.Err = work(ctx, t.item)
				}
				t.done.Done()
			}
		}
		go func() {
			defer close(tasks)
			defer close(pending)
			workers := 0
			for item := range w.Items(ctx) {
				if workers < pace.Jobs {
					workers++
					go worker()
				}
				t := &task{item: item}
				t.done.Add(1)
				tasks <- t
				pending <- t
			}
		}()
		defer func() {
			cancel()
			for t := range tasks {
				t.done.Wait()
			}
		}()
		for t := range tasks {
			t.done.Wait()
			if ctx.Err() != nil || !yield(t.item, t.result) {
				return
			}
		}
	}
}
