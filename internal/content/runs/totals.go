package runs

import (
	"context"

	"dsfs/internal/base/tree"
)

func (c *chain) size(ctx context.Context, effort tree.Effort) (int64, error) {
	upTo := c.sizes.count
	if _, complete := c.sizes.known(); !complete && c.lines.End != tree.End && c.lines.Len() > 0 {
		first, err := c.firstPart(ctx, effort)
		if err != nil {
			return 0, err
		}
		last, err := c.locate(ctx, effort, c.lines.End-1)
		if err != nil {
			return 0, err
		}
		if _, err := c.sizes.extend(ctx, effort, last.item-first+1); err != nil {
			return 0, err
		}
		upTo = last.item - first + 2 // which finds no run, and so the end
	}
	terms, err := c.sizes.extend(ctx, effort, upTo)
	return before(terms, len(terms)), err
}

func (c *chain) count(ctx context.Context, effort tree.Effort) (lines, newlines int64, err error) {
	if c.lines.Len() == 0 {
		return 0, 0, nil
	}
	// If a line follows the range, all those in it are whole.
	if c.lines.End != tree.End {
		if at, err := c.locate(ctx, effort, c.lines.End); err != nil || at.found {
			return c.lines.Len(), c.lines.Len(), err
		}
	}
	terms, err := c.counts.extend(ctx, effort, c.counts.count)
	total := before(terms, len(terms))
	ended := total
	for i := len(terms) - 1; i >= 0 && terms[i].amount == total; i-- {
		if terms[i].open {
			ended--
		}
	}
	return c.lines.UpTo(total).Len(), c.lines.UpTo(ended).Len(), err
}

func (c *chain) Totals(ctx context.Context, effort tree.Effort, wanted tree.Want) (tree.Totals, error) {
	if effort != tree.Wait && c.join != nil && c.counts.count > maxMeasured {
		effort = min(effort, tree.MetadataOnly)
	}
	totals := tree.NoTotals
	if wanted.Lines() {
		lines, newlines, err := c.count(ctx, effort)
		if unlessWouldWait(err) != nil {
			return tree.NoTotals, err
		}
		if err == nil {
			totals = tree.OnlyLines(lines, newlines)
		}
	}
	if wanted.Size() {
		size, err := c.size(ctx, effort)
		if unlessWouldWait(err) != nil {
			return tree.NoTotals, err
		}
		if err == nil {
			totals.Size = size
		}
	}
	return totals, nil
}

func (c *chain) Newlines(ctx context.Context, off int64) (int64, error) {
	if off <= 0 {
		return 0, nil
	}
	if off != tree.End {
		r, at, err := c.runAt(ctx, off)
		if err != nil {
			return 0, err
		} else if r != nil {
			terms, err := c.counts.extend(ctx, tree.Wait, r.number)
			if err != nil {
				return 0, err
			}
			inRun, err := r.file.Newlines(ctx, off-at.base+r.dropped.size)
			return max(before(terms, r.number)-c.lines.First, 0) + inRun - r.dropped.newlines, c.failed(r.part, err)
		}
	}
	_, newlines, err := c.count(ctx, tree.Wait)
	return newlines, err
}

func (c *chain) LineStart(ctx context.Context, n int64) (int64, error) {
	if n <= 0 {
		return 0, nil
	}
	if n >= c.lines.Len() {
		return tree.Size(ctx, c)
	}
	first, err := c.firstPart(ctx, tree.Wait)
	if err != nil {
		return 0, err
	}
	at, err := c.locate(ctx, tree.Wait, c.lines.First+n)
	if err != nil {
		return 0, err
	} else if !at.found {
		return tree.Size(ctx, c)
	}
	k := at.item - first
	terms, err := c.sizes.extend(ctx, tree.Wait, k)
	if n -= max(at.base-c.lines.First, 0); err != nil {
		return 0, err
	} else if n == 0 {
		return before(terms, k), nil
	}
	r, err := c.run(ctx, tree.Wait, k)
	if err != nil {
		return 0, err
	}
	start, err := r.file.LineStart(ctx, n+r.dropped.newlines)
	return before(terms, k) + start - r.dropped.size, c.failed(r.part, err)
}
