package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// chain is a range of the lines of a list. It is made of runs, one for each part
// from the one that holds its first line. A run that has no final LF gets one if
// the list has a later line.
type chain struct {
	*list
	lines Range
	start atomic.Pointer[int] // the part of the first run
	sizes sums                // of the runs
	// edges keeps the runs that are less than their parts, by number, since
	// those remember the boundaries that they have found.
	edges   sync.Map
	streaks streaks
}

// run is what a chain shows of one part: file, less its prefix.
type run struct {
	*part
	file    tree.File
	dropped prefix
	lines   Range // of the part's content, which file is
}

func newChain(l *list, lines Range) *chain {
	c := &chain{list: l, lines: lines}
	c.sizes.count, c.sizes.measure = l.counts.count, c.measureRun
	return c
}

func (c *chain) Slice(first, end int64) tree.File {
	return newChain(c.list, c.lines.Sub(Range{first, end}))
}

func (c *chain) ID() tree.ID {
	if c.lines == All {
		return c.id
	}
	return c.id.Then("lines/1 " + c.lines.String())
}

func (c *chain) Info() tree.Info {
	if c.join == nil {
		return infoOf(c.like)
	}
	info := c.join.info
	_, measured := c.sizes.known()
	terms, counted := c.counts.known()
	info.State, info.Progress = tree.Cold, float64(len(terms))/float64(c.counts.count)
	if counted || measured && before(terms, len(terms)) >= c.lines.End {
		info.State, info.Progress = tree.Indexed, 1
	}
	return info
}

// Inputs gives the parts that are open, with the prefixes that were measured.
// Parts gives all those of a join.
func (c *chain) Inputs() []tree.Bytes {
	var inputs []tree.Bytes
	for _, p := range c.held.Values() {
		if inputs = append(inputs, p.content); p.prefix.Load() != nil {
			inputs = append(inputs, tree.AsInputs(Prefixes(c.join.workspace, p.content, c.join.JoinOptions)...)...)
		}
	}
	return inputs
}

// locate finds a line of the list.
func (c *chain) locate(ctx context.Context, effort tree.Effort, line int64) (place, error) {
	return c.counts.find(ctx, effort, line, c.hasLine)
}

func (c *chain) firstPart(ctx context.Context, effort tree.Effort) (int, error) {
	if c.lines.First == 0 {
		return 0, nil
	}
	if c.start.Load() == nil {
		at, err := c.locate(ctx, effort, c.lines.First)
		if err != nil {
			return 0, err
		}
		c.start.Store(&at.item)
	}
	return *c.start.Load(), nil
}

// run gives the k-th run, or nil if there are not so many.
func (c *chain) run(ctx context.Context, effort tree.Effort, k int) (*run, error) {
	if c.lines.Len() == 0 {
		return nil, nil
	}
	first, err := c.firstPart(ctx, effort)
	i, wanted := first+k, All
	if err != nil || i >= c.counts.count {
		return nil, err
	}
	if k == 0 || c.lines.End != tree.End {
		terms, err := c.counts.extend(ctx, effort, i)
		if err != nil {
			return nil, err
		}
		if wanted = c.lines.after(before(terms, i)); wanted.Len() == 0 {
			return nil, nil
		}
		if i < len(terms) && terms[i].amount <= c.lines.End {
			wanted.End = tree.End
		}
	}
	p, err := c.part(ctx, effort, i)
	if err != nil {
		return nil, err
	}
	if edge, ok := c.edges.Load(k); ok && edge.(*run).part == p {
		return edge.(*run), nil
	}
	r := &run{part: p}
	if wanted.First == 0 || c.join != nil && c.join.Header {
		if r.dropped, err = c.prefix(ctx, effort, p); err != nil {
			return nil, c.failed(p, err)
		}
	}
	r.lines = Range{r.dropped.newlines, tree.End}.Sub(wanted)
	if wanted.First == 0 {
		r.lines.First = 0
	} else {
		r.dropped = prefix{}
	}
	if r.file = r.lines.Of(p.content); r.lines != All {
		c.edges.Store(k, r)
	}
	return r, nil
}

// measureRun measures a run for c.sizes. open means that an LF is added.
func (c *chain) measureRun(ctx context.Context, effort tree.Effort, k int) (_ term, err error) {
	r, err := c.run(ctx, effort, k)
	if r == nil {
		return term{last: true}, err
	}
	defer func() { err = c.failed(r.part, err) }()
	size, err := tree.SizeOf(ctx, r.file, effort)
	if err != nil {
		return term{}, err
	}
	t := term{amount: size - r.dropped.size, last: r.number == c.counts.count-1}
	if t.amount == 0 {
		return t, c.checkEmpty(ctx, effort, r.part)
	} else if t.last {
		return t, nil
	}
	lines, newlines, err := tree.LinesOf(ctx, r.file, min(effort, tree.PerFile))
	switch {
	case effort != tree.Wait || !errors.Is(err, fault.ErrWouldWait):
		t.open = lines > newlines
	case r.lines.End != tree.End:
		lines, newlines, err = tree.LinesOf(ctx, r.file, effort)
		t.open = lines > newlines
	default: // a plain file, whose size took no scan
		var end [1]byte
		if _, err = r.file.ReadAt(ctx, end[:], size-1, tree.Plan{Limit: size}); err == io.EOF {
			err = nil
		}
		t.open = end[0] != '\n'
	}
	if t.last = lines == r.lines.Len(); err == nil && t.open {
		if t.open, err = c.followed(ctx, effort, r.number); t.open {
			t.amount++
		}
	}
	return t, err
}

// hasByte reports whether the k-th run has a byte n of its own.
func (c *chain) hasByte(ctx context.Context, k int, n int64) (bool, error) {
	r, err := c.run(ctx, tree.Wait, k)
	if r == nil {
		return false, err
	}
	n = Add(n, r.dropped.size)
	if size := tree.Known(r.file).Size; size != tree.Unknown {
		return n < size, nil
	}
	has, err := hasByte(ctx, r.file, n)
	return has, c.failed(r.part, err)
}

// runAt finds the run that holds a byte, or gives nil past the end.
func (c *chain) runAt(ctx context.Context, off int64) (*run, place, error) {
	at, err := c.sizes.find(ctx, tree.Wait, off, c.hasByte)
	if err != nil || !at.found {
		return nil, at, err
	}
	r, err := c.run(ctx, tree.Wait, at.item)
	return r, at, err
}

func (c *chain) ReadAt(ctx context.Context, p []byte, off int64, plan tree.Plan) (n int, err error) {
	if off < 0 {
		return 0, errors.New("negative offset")
	}
	for n < len(p) {
		next := Add(off, int64(n))
		r, at, err := c.runAt(ctx, next)
		if r == nil {
			return n, cmp.Or(err, io.EOF)
		}
		if next == at.base {
			c.readAhead(ctx, r, cmp.Or(plan.Limit, tree.End)-next)
		}
		if err := c.check(ctx, r.part); err != nil {
			return n, c.failed(r.part, err)
		}
		inRun := func(off int64) int64 { return Add(max(off-at.base, 0), r.dropped.size) }
		shifted := tree.Plan{Sure: inRun(plan.Sure)}
		if plan.Limit != 0 {
			shifted.Limit = max(inRun(plan.Limit), 1)
		}
		got, err := r.file.ReadAt(ctx, p[n:], inRun(next), shifted)
		if n += got; n == len(p) {
			break
		} else if err != io.EOF {
			return n, c.failed(r.part, err)
		}
		terms, err := c.sizes.extend(ctx, tree.Wait, at.item+1)
		if err != nil {
			return n, err
		}
		if terms[at.item].open {
			p[n] = '\n'
			n++
		}
		if off+int64(n) != terms[at.item].amount {
			return n, c.failed(r.part, fmt.Errorf("%w: it does not have the size that it had", fault.ErrChanged))
		}
	}
	return n, nil
}
