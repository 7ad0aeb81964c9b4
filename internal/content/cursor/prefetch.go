package cursor

import (
	"context"
	"iter"
	"sync"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
)

// prefetchLines is how many lines ahead of a cursor are sought. The engine keeps
// about that many decoders for readers that jump.
const prefetchLines = 3

// Prefetched yields rising line numbers of f unchanged. Meanwhile it seeks to the
// next few that lie far apart, so that their requests and decoding overlap.
func Prefetched(ctx context.Context, f tree.File, numbers iter.Seq[int64]) iter.Seq[int64] {
	total, _, err := tree.LinesOf(ctx, f, tree.MetadataOnly)
	if err != nil || !Indexed(f) {
		return numbers // seeking ahead would be scanning ahead
	}
	meanLine := max(tree.Known(f).Size, 0) / max(total, 1)
	return func(yield func(int64) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()

		var queue [prefetchLines]int64
		var queued, previous int64
		for line := range numbers {
			if concat.Multiply(line-previous, meanLine) >= indexedJump {
				running.Go(func() {
					var ignored error // the cursor will meet it too
					defer fault.Recover(&ignored)
					from, offset, ignored := concat.Seek(ctx, f, line)
					if ignored == nil {
						ignored = tree.Prefetch(ctx, from, offset, offset+1)
					}
				})
			}
			slot := &queue[queued%prefetchLines]
			if queued >= prefetchLines && !yield(*slot) {
				return
			}
			*slot, previous = line, line
			queued++
		}
		for i := max(queued-prefetchLines, 0); i < queued; i++ {
			if !yield(queue[i%prefetchLines]) {
				return
			}
		}
	}
}
