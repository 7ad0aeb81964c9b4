package columnar

import (
	"context"
	"io"
	"iter"
	"math/bits"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/columnar/column"
)

// Which rows pass a filter is stored as blocks, and then their total. A block is
// the number of passing rows before it, and one bit for each of its rows, from the
// lowest bit of the first word. No row after the last block passes.
const (
	blockRows    = 1 << 14
	blockNumbers = 1 + blockRows/64
	blockSize    = 8 * blockNumbers
)

// passingRows reads those blocks. It is a column.Filter for one scan.
type passingRows struct {
	layout        *column.Layout
	blocks, total int64
	reached       int64 // the end of the rows that have been asked for
}

// stored gives the passing rows, or fault.ErrWouldWait if finding them costs more than effort.
func (f *filter) stored(ctx context.Context, effort tree.Effort) (*passingRows, error) {
	layout, err := f.metadata(ctx, effort, f.passingStep(), smallFile, f.writePassing)
	if err != nil {
		return nil, err
	}
	total, err := layout.Numbers(ctx, layout.Size-8, 1)
	if err != nil {
		return nil, err
	}
	return &passingRows{layout: layout, blocks: layout.Size / blockSize, total: total[0]}, nil
}

func (f *filter) writePassing(ctx context.Context, out io.Writer, _ *column.Input, memory *column.Memory) error {
	scan := f.newScan(memory)
	ctx, cancel := context.WithCancel(ctx)
	defer scan.Input.Wait()
	defer cancel()
	e, err := f.evaluate(ctx, scan)
	if err != nil {
		return err
	}
	var total int64
	var block []byte
	for first := int64(0); !e.Exhausted(); first += blockRows {
		set, err := e.Passing(ctx, column.Range{Start: first, End: first + blockRows})
		if err != nil {
			return err
		}
		block = column.AppendNumbers(block[:0], total)
		for _, word := range set.Words() {
			block = column.AppendNumbers(block, int64(word))
		}
		if _, err := out.Write(block); err != nil {
			return err
		}
		total += set.Count()
	}
	return column.WriteNumbers(out, total)
}

// block gives the number of passing rows before a block, and those in it.
func (p *passingRows) block(ctx context.Context, n int64) (before int64, rows iter.Seq[int64], err error) {
	numbers, err := p.layout.Numbers(ctx, n*blockSize, blockNumbers)
	if err != nil {
		return 0, nil, err
	}
	return numbers[0], func(yield func(int64) bool) {
		for i, number := range numbers[1:] {
			for word := uint64(number); word != 0; word &= word - 1 {
				if !yield(n*blockRows + int64(64*i+bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}, nil
}

// row gives the number in the file of the n-th passing row, or tree.End if there is none.
func (p *passingRows) row(ctx context.Context, n int64) (int64, error) {
	if n >= p.total {
		return tree.End, nil
	}
	number, err := p.layout.Search(ctx, 0, p.blocks, blockNumbers, n)
	if err != nil {
		return 0, err
	}
	passed, rows, err := p.block(ctx, number)
	if err != nil {
		return 0, err
	}
	for row := range rows {
		if passed == n {
			return row, nil
		}
		passed++
	}
	return 0, column.Corrupt("the index of its passing rows is malformed")
}

// narrow makes a scan give the passing rows that s selects.
func (p *passingRows) narrow(ctx context.Context, scan *column.Scan, s selection) (err error) {
	scan.Filter = p
	if scan.First, err = p.row(ctx, s.first); err != nil {
		return err
	}
	scan.End, err = p.row(ctx, s.end)
	return err
}

func (p *passingRows) Exhausted() bool { return p.reached >= p.blocks*blockRows }

func (p *passingRows) Passing(ctx context.Context, wanted column.Range) (*column.RowSet, error) {
	set, err := column.NewRowSet(wanted)
	if err != nil {
		return nil, err
	}
	for n := wanted.Start / blockRows; n < p.blocks && n*blockRows < wanted.End; n++ {
		_, rows, err := p.block(ctx, n)
		if err != nil {
			return nil, err
		}
		for row := range rows {
			if row >= wanted.End {
				break
			}
			if row >= wanted.Start {
				set.Add(row)
			}
		}
	}
	p.reached = wanted.End
	return set, nil
}
