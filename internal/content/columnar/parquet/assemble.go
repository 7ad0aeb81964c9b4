package parquet

import (
	"bytes"
	"cmp"

	"dsfs/internal/content/columnar/column"
)

// assembler turns the first rows of the leaves' vectors into nested arrays.
type assembler struct {
	memory  *column.Memory
	readers []*chunkReader // by leaf number; nil where not wanted
	rows    int
}

// firstLeaf gives a wanted leaf beneath n. Any of them tells n's shape.
func firstLeaf(n *node) *node {
	for _, child := range n.children {
		if child.field.Wanted {
			return firstLeaf(child)
		}
	}
	return n
}

// children fills the arrays of n's wanted children, each of which must have so many slots.
func (s assembler) children(n *node, a *column.Array, slots int) error {
	for i, child := range n.children {
		if child.field.Wanted {
			if err := s.array(child, a.Child(i), slots); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s assembler) array(n *node, a *column.Array, slots int) error {
	c := s.readers[firstLeaf(n).number]
	v := &c.vector
	count := len(v.defs)
	if v.rows > s.rows {
		count = c.span(v.reps, v.defs, s.rows)
	}
	reps := v.reps[:min(count, len(v.reps))]
	defs := v.defs[:count]
	mismatch := func() error {
		return column.Corrupt("the levels of column %q do not fit its schema or its neighbours", c.leaf.path)
	}

	a.Index = a.Index[:0]
	found := count
	present := count
	if len(reps) > 0 && reps[0] != 0 {
		return mismatch()
	}
	if len(reps) > 0 || bytes.Count(defs, []byte{c.leaf.def}) < count {
		if err := column.Grow(s.memory, &a.Index, slots); err != nil {
			return err
		}
		found, present = index(a, n.levels, reps, defs, slots)
	}
	if found != slots {
		return mismatch()
	}

	switch n.field.Kind {
	case column.Struct:
		return s.children(n, a, present)
	case column.List, column.Map:
		if err := cmp.Or(column.Resize(s.memory, &a.Starts, present), column.Resize(s.memory, &a.Ends, present)); err != nil {
			return err
		}
		items, ok := bound(a, n.levels, reps, defs)
		if !ok {
			return mismatch()
		}
		return s.children(n, a, items)
	}
	values, err := c.handOver(a, count, s.rows)
	if err == nil && values != present {
		return mismatch()
	}
	return err
}

// index fills a.Index with up to most slots, and counts those that there are
// and those that are not null.
func index(a *column.Array, l levels, reps, defs []byte, most int) (slots, present int) {
	for i, def := range defs {
		inDeeperList := len(reps) > 0 && reps[i] > l.rep
		if def < l.slot || inDeeperList {
			continue
		}
		slots++
		if slots > most {
			break
		}
		if def < l.def {
			a.Index = append(a.Index, -1)
		} else {
			a.Index = append(a.Index, int32(present))
			present++
		}
	}
	return slots, present
}

// bound fills the Starts and Ends of the lists that are not null, and counts their items.
func bound(a *column.Array, l levels, reps, defs []byte) (items int, ok bool) {
	list := -1
	open := false
	for i, rep := range reps {
		def := defs[i]
		if rep <= l.rep {
			open = def > l.def
			if def < l.def {
				continue
			}
			list++
			a.Starts[list] = int32(items)
		} else if !open || def <= l.def {
			return 0, false // it goes on with a list that has no items
		}
		if open && rep <= l.rep+1 {
			items++
		}
		a.Ends[list] = int32(items)
	}
	return items, true
}
