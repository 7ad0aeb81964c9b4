package runs

import (
	"context"
	"io"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
)

// heldParts is how many parts of one list stay open. Each takes a few KB, and
// the others are opened again when they are needed.
const heldParts = 2048

// list is files that are put end to end, and their line counts. All the chains
// over it share it.
type list struct {
	id   tree.ID
	open func(ctx context.Context, effort tree.Effort, i int) (*part, error)
	held *lru.Cache[int, *part]
	// counts has the lines of each part that follow its prefix.
	counts sums
	header atomic.Pointer[header]
	// The totals of the parts that have been counted, for estimates.
	countedBytes, countedLines atomic.Int64

	// Exactly one of these is set.
	join *join     // the parts are whole files, which lose their prefixes
	like tree.File // the parts are views, which this file's Info describes
}

// part is an open file of a list.
type part struct {
	number  int
	name    string
	opened  tree.File
	content tree.File // opened, or what MapParts made of it
	prefix  atomic.Pointer[prefix]
	checked atomic.Bool
}

func newList(count int, open func(context.Context, tree.Effort, int) (*part, error)) *list {
	l := &list{open: open}
	l.held, _ = lru.New[int, *part](heldParts)
	l.counts.count, l.counts.measure = count, l.countLines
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
	if earlier, ok, _ := l.held.PeekOrAdd(i, p); ok {
		return earlier, nil
	}
	return p, nil
}

// failed names the part in err, and lets go of it if it is dead.
func (l *list) failed(p *part, err error) error {
	if unlessWouldWait(err) == nil || err == io.EOF {
		return err
	}
	if fault.Fatal(err) {
		l.held.Remove(p.number)
	}
	if l.join == nil {
		return err
	}
	return l.join.failed(Blame(p.opened, err))
}

// countLines measures a part for l.counts.
func (l *list) countLines(ctx context.Context, effort tree.Effort, i int) (_ term, err error) {
	p, err := l.part(ctx, effort, i)
	if err != nil {
		return term{}, err
	}
	defer func() { err = l.failed(p, err) }()
	if err := l.beforeCounting(ctx, effort, p); err != nil {
		return term{}, err
	}
	lines, newlines, err := tree.LinesOf(ctx, p.content, effort)
	if err != nil {
		return term{}, err
	}
	if l.join == nil {
		return term{amount: lines, open: lines > newlines}, nil
	}
	size := tree.Known(p.content).Size
	if size != tree.Unknown {
		l.countedBytes.Add(size)
		l.countedLines.Add(lines)
	}
	// A byte order mark changes the count only if it is the whole part.
	var dropped prefix
	if l.join.Header || lines > 0 && newlines == 0 && (size == tree.Unknown || size == int64(len(bom))) {
		if dropped, err = l.prefix(ctx, effort, p); err != nil {
			return term{}, err
		}
	}
	if dropped.size > 0 && newlines == dropped.newlines {
		if size, err = tree.SizeOf(ctx, p.content, effort); err != nil {
			return term{}, err
		} else if size == dropped.size {
			return term{}, l.checkEmpty(ctx, effort, p)
		}
	}
	return term{amount: lines - dropped.newlines, open: lines > newlines}, nil
}

// hasLine reports whether part i has a line n after its prefix, and scans no
// further than that line.
func (l *list) hasLine(ctx context.Context, i int, n int64) (_ bool, err error) {
	p, err := l.part(ctx, tree.Wait, i)
	if err != nil {
		return false, err
	}
	defer func() { err = l.failed(p, err) }()
	if totals, err := p.content.Totals(ctx, tree.PerFile, tree.WantAll); err != nil {
		return false, err
	} else if totals.Lines != tree.Unknown {
		counted, err := l.countLines(ctx, tree.Wait, i)
		return n < counted.amount, err
	}
	// A byte order mark alone moves no later line, and would cost a read.
	var dropped prefix
	if n == 0 || l.join != nil && l.join.Header {
		if dropped, err = l.prefix(ctx, tree.Wait, p); err != nil {
			return false, err
		}
	}
	if n == 0 {
		return hasByte(ctx, p.content, dropped.size)
	}
	// A view of a table counts a slice from its metadata, with no scan.
	line := Add(n, dropped.newlines)
	if sliced := p.content.Slice(line, Add(line, 1)); sliced != nil {
		lines, err := tree.Lines(ctx, sliced)
		return lines > 0, err
	}
	start, err := p.content.LineStart(ctx, line)
	if err != nil {
		return false, err
	}
	return hasByte(ctx, p.content, start)
}

// followed reports whether any part after the i-th has a line.
func (l *list) followed(ctx context.Context, effort tree.Effort, i int) (more bool, err error) {
	for i++; i < l.counts.count && !more && err == nil; i++ {
		if effort == tree.Wait {
			more, err = l.hasLine(ctx, i, 0)
		} else {
			var counted term
			counted, err = l.countLines(ctx, effort, i)
			more = counted.amount > 0
		}
	}
	return more, err
}

func hasByte(ctx context.Context, f tree.File, off int64) (bool, error) {
	n, err := f.ReadAt(ctx, make([]byte, 1), off, tree.Plan{})
	if err == io.EOF {
		err = nil
	}
	return n > 0, err
}
