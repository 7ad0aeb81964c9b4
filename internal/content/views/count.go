package views

import (
	"context"
	"errors"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// lineCount is tree.LinesOf for a produced view's parent. The engine asks a view
// two things for each question, so without it the questions would double at each
// level of a stack.
type lineCount struct {
	parent tree.File
	known  atomic.Pointer[[2]int64]
	// refused is set when the first half of a Stat found the count too costly.
	refused atomic.Bool
}

func (c *lineCount) get(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
	if known := c.known.Load(); known != nil {
		return known[0], known[1], nil
	}
	if effort != tree.Wait && c.refused.Swap(false) {
		return 0, 0, fault.ErrWouldWait
	}
	if lines, newlines, err = tree.LinesOf(ctx, c.parent, effort); err == nil {
		c.known.Store(&[2]int64{lines, newlines})
	}
	return lines, newlines, err
}

// forSize is get for a Producer's Size, which a Stat follows with its Lines.
func (c *lineCount) forSize(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
	c.refused.Store(false)
	lines, newlines, err = c.get(ctx, effort)
	c.refused.Store(errors.Is(err, fault.ErrWouldWait))
	return lines, newlines, err
}
