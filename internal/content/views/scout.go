package views

import (
	"context"
	"iter"
	"sync"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// scouts is how many lines ahead of a cursor are sought. The engine keeps
// about that many decoders for readers that jump.
const scouts = 3

// scouted yields rising line numbers of f unchanged. Meanwhile it seeks to the
// next few that lie far apart, so that their requests and decoding overlap.
func scouted(ctx context.Context, f tree.File, numbers iter.Seq[int64]) iter.Seq[int64] {
	total, _, err := tree.LinesOf(ctx, f, tree.MetadataOnly)
	if err != nil || f.Info().State != tree.Indexed {
		return numbers // seeking ahead would be scanning ahead
	}
	meanLine := max(tree.Known(f).Size, 0) / max(total, 1)
	return func(yield func(int64) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()

		var queue [scouts]int64
		var queued, previous int64
		for line := range numbers {
			if multiply(line-previous, meanLine) >= jumpDistance {
				running.Go(func() {
					var ignored error // the cursor will meet it too
					defer fault.Recover(&ignored)
					_, ignored = f.LineStart(ctx, line)
				})
			}
			slot := &queue[queued%scouts]
			if queued >= scouts && !yield(*slot) {
				return
			}
			*slot, previous = line, line
			queued++
		}
		for i := max(queued-scouts, 0); i < queued; i++ {
			if !yield(queue[i%scouts]) {
				return
			}
		}
	}
}
