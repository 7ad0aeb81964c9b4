package concat

import (
	"context"
	"errors"
	"io"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// heldParts is how many parts of one list stay open. Each takes a few KB, and
// the others are opened again when they are needed.
const heldParts = 2048

// list is files that are put end to end, and their line counts. All the ranges
// over it share it.
type list struct {
	id     tree.ID
	open   func(ctx context.Context, effort tree.Effort, i int) (*part, error)
	held   *lru.Cache[int, *part]
	counts sums // of the parts' lines

	// Exactly one of these is set.
	files *Files    // the parts are made of whole files
	like  tree.File // the parts are views, which this file's Info describes
}

// part is an open file of a list.
type part struct {
	number  int
	opened  tree.File
	content tree.File // what the list shows of opened
}

func newList(id tree.ID, count int, open func(context.Context, tree.Effort, int) (*part, error)) *list {
	l := &list{id: id, open: open}
	l.held, _ = lru.New[int, *part](heldParts) // fails only for a size below 1
	l.counts.count = count
	l.counts.measure = l.countLines
	return l
}

func (l *list) part(ctx context.Context, effort tree.Effort, i int) (*part, error) {
	if p, ok := l.held.Get(i); ok {
		return p, nil
	}
	p, err := l.open(ctx, effort, i)
	if err != nil {
		return nil, err
	}
	earlier, raced, _ := l.held.PeekOrAdd(i, p)
	if raced {
		return earlier, nil
	}
	return p, nil
}

// failed names the part in err, which may be nil, and lets go of it if it is dead.
func (l *list) failed(p *part, err error) error {
	if fault.Fatal(err) {
		l.held.Remove(p.number)
	}
	if l.files == nil {
		return err
	}
	return l.files.Failed(p.number, p.opened, err)
}

// countLines measures a part for l.counts.
func (l *list) countLines(ctx context.Context, effort tree.Effort, i int) (term, error) {
	p, err := l.part(ctx, effort, i)
	if err != nil {
		return term{}, err
	}
	lines, newlines, err := tree.LinesOf(ctx, p.content, effort)
	if err != nil {
		return term{}, l.failed(p, err)
	}
	return term{amount: lines, open: lines > newlines}, nil
}

// hasLine reports whether part i has a line n, and scans no further than that line.
func (l *list) hasLine(ctx context.Context, i int, n int64) (bool, error) {
	p, err := l.part(ctx, tree.Wait, i)
	if err != nil {
		return false, err
	}
	has, err := hasLine(ctx, p.content, n)
	return has, l.failed(p, err)
}

// followed reports whether any part after the i-th has a line.
func (l *list) followed(ctx context.Context, effort tree.Effort, i int) (more bool, err error) {
	for next := i + 1; next < l.counts.count; next++ {
		if effort == tree.Wait {
			more, err = l.hasLine(ctx, next, 0)
		} else {
			var counted term
			counted, err = l.countLines(ctx, effort, next)
			more = counted.amount > 0
		}
		if more || err != nil {
			return more, err
		}
	}
	return false, nil
}

func hasLine(ctx context.Context, f tree.File, n int64) (bool, error) {
	lines, _, err := tree.LinesOf(ctx, f, tree.PerFile)
	if !errors.Is(err, fault.ErrWouldWait) {
		return n < lines, err
	}
	if n == 0 {
		return hasByte(ctx, f, 0)
	}
	lines, err = tree.Lines(ctx, Slice(f, n, Add(n, 1)))
	return lines > 0, err
}

func hasByte(ctx context.Context, f tree.File, off int64) (bool, error) {
	n, err := f.ReadAt(ctx, make([]byte, 1), off, tree.Plan{})
	if err == io.EOF {
		err = nil
	}
	return n > 0, err
}
