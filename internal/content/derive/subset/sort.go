package subset

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"

	"dsfs/internal/base/budget"
	"dsfs/internal/base/numbers"
	"dsfs/internal/base/table"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

const (
	// A group is the rows whose numbers differ only in their low groupBits.
	groupBits = 16
	// groupCost is about the memory that a group takes besides its rows.
	groupCost = 96
)

// sortList writes the rows that text names, in the form that a list reads.
//
// Sorting the numbers one by one would take minutes for a long list. So they are
// gathered by group, only the groups are sorted, and a bitmap puts each group in order.
func sortList(ctx context.Context, w engine.Workspace, text tree.File, out io.Writer) error {
	memory := min(budget.Buffer.Of(w.Memory()), 8<<20)
	release, err := w.Reserve(ctx, 4*memory) // the groups and the sorter, while their slices double
	if err != nil {
		return err
	}
	defer release()
	sorter := table.NewSorter(table.Space{Memory: int(memory), Scratch: w.Scratch})
	defer sorter.Close()
	if err := gather(ctx, text, sorter, memory); err != nil {
		return err
	}
	pages := pageWriter{out: out}
	var current group
	err = sorter.Drain(ctx, func(key, value []byte) error {
		first := int64(binary.BigEndian.Uint64(key)) << groupBits
		if first != current.first {
			if err := current.drain(&pages); err != nil {
				return err
			}
			current.first = first
		}
		current.add(value)
		return nil
	})
	if err != nil {
		return err
	}
	if err := current.drain(&pages); err != nil {
		return err
	}
	return pages.flush()
}

// gather gives sorter records whose key is a group, and whose value is the low
// bits of some of its rows.
func gather(ctx context.Context, text tree.File, sorter *table.Sorter, memory int64) error {
	groups := map[int64]*[]byte{}
	var used int64
	flush := func() error {
		for number, rows := range groups {
			if err := sorter.Add(binary.BigEndian.AppendUint64(nil, uint64(number)), *rows); err != nil {
				return err
			}
		}
		clear(groups)
		used = 0
		return nil
	}
	in := numbers.NewList(tree.NewReader(ctx, text, 0, tree.End))
	for {
		number, err := in.Next()
		if err == io.EOF {
			return flush()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", text.Info().Source, err)
		}
		row := number - 1
		rows := groups[row>>groupBits]
		if rows == nil {
			rows = new([]byte)
			groups[row>>groupBits] = rows
			used += groupCost
		}
		*rows = binary.LittleEndian.AppendUint16(*rows, uint16(row))
		used += 2
		if used >= memory {
			if err := flush(); err != nil {
				return err
			}
		}
	}
}

// group is a set of rows, as a bitmap.
type group struct {
	first int64
	words [1 << groupBits / 64]uint64
}

func (g *group) add(rows []byte) {
	for ; len(rows) > 0; rows = rows[2:] {
		row := binary.LittleEndian.Uint16(rows)
		g.words[row/64] |= 1 << (row % 64)
	}
}

// drain writes the rows in rising order, and leaves the group empty.
func (g *group) drain(out *pageWriter) error {
	for i := range g.words {
		for word := g.words[i]; word != 0; word &= word - 1 {
			if err := out.add(g.first + int64(64*i+bits.TrailingZeros64(word))); err != nil {
				return err
			}
		}
	}
	clear(g.words[:])
	return nil
}
