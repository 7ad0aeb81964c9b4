package rows

import (
	"context"
	"sync/atomic"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
)

// Derive gives a file that is made from the rows of s, at no cost. find makes it
// when it is first needed, or gives fault.ErrWouldWait. Its ID holds step, and those
// of any others that it is made from.
func (s Source) Derive(step string, find func(context.Context, tree.Effort) (Table, error), others ...tree.File) tree.File {
	var found atomic.Pointer[Table]
	once := func(ctx context.Context, effort tree.Effort) (Table, error) {
		if found.Load() == nil {
			t, err := find(ctx, effort)
			if err != nil {
				return Table{}, err
			}
			found.CompareAndSwap(nil, &t)
		}
		return *found.Load(), nil
	}
	bytes := concat.Defer(s.File, step, func(ctx context.Context, effort tree.Effort) (tree.File, error) {
		t, err := once(ctx, effort)
		if err != nil {
			return nil, err
		}
		return t.bytes(), nil
	}, others...)
	if s.IsTable() {
		return newDerived(s, bytes, once)
	}
	return Table{Lines: bytes, source: s}.File()
}

// Select gives what choose makes of the file's rows, at no cost. mayScan is as for
// Open. step names choose in the ID of a table; other text keeps the ID that choose gives it.
func (s Source) Select(step string, mayScan bool, choose func(Table) (Table, error)) tree.File {
	find := func(ctx context.Context, effort tree.Effort) (Table, error) {
		t, err := s.Open(ctx, effort, mayScan)
		if err != nil {
			return Table{}, err
		}
		return choose(t)
	}
	if !s.IsTable() {
		// Opening it needs no facts, so this does not depend on what is cached.
		if t, err := find(context.Background(), tree.Instant); err == nil {
			return t.File()
		}
	}
	return s.Derive(step, find)
}

// derived is the maker of a file that was made from a Table.
type derived struct {
	bytes Source // the file, as if nothing were known of it
	table func(context.Context, tree.Effort) (Table, error)
}

func newDerived(like Source, bytes tree.File, table func(context.Context, tree.Effort) (Table, error)) tree.File {
	like.File = bytes
	return &made{bytes, derived{like, table}}
}

func (d derived) isTable() bool { return d.bytes.IsTable() }

func (d derived) head(ctx context.Context, effort tree.Effort) (Head, error) {
	t, err := d.table(ctx, effort)
	if err != nil || t.findHead == nil {
		return t.Head, err
	}
	return t.findHead(ctx, effort, d.bytes)
}

func (d derived) open(ctx context.Context, effort tree.Effort, mayScan bool) (Table, error) {
	t, err := d.table(ctx, effort)
	if err != nil || t.findHead == nil {
		return t, err
	}
	head, err := t.findHead(ctx, effort, d.bytes)
	if err != nil {
		return Table{}, err
	}
	examined, err := d.bytes.openTable(ctx, effort, mayScan, head)
	examined.emptyRows = t.emptyRows
	examined.alike = t.alike
	return examined, err
}

// census takes no pass if the rows were selected from ones that are all records.
func (d derived) census(ctx context.Context, effort tree.Effort) (Census, error) {
	t, err := d.table(ctx, effort)
	if err != nil {
		return Census{}, err
	}
	regular := false
	if t.regular != nil {
		if regular, err = t.regular(ctx, effort); err != nil {
			return Census{}, err
		}
	}
	if !regular {
		head, err := d.head(ctx, effort)
		if err != nil {
			return Census{}, err
		}
		return d.bytes.takeCensus(ctx, effort, head)
	}
	lines, _, err := tree.LinesOf(ctx, t.Lines, effort)
	return Census{Rows: max(lines-t.Head.bodyLine(), 0), Escapes: t.Escaped}, err
}
