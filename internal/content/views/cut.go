package views

import (
	"fmt"
	"math/bits"

	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
)

// lineRange is the lines from first up to end, counted from 0. Both may lie
// past the end of a file. It is also the @lines view.
type lineRange struct {
	first, end int64
}

var allLines = lineRange{0, tree.End}

func (r lineRange) of(_ *engine.Engine, parent tree.File) tree.File {
	return cut(parent, r)
}

func (r lineRange) String() string { return fmt.Sprintf("%d-%d", r.first, r.end) }

func (r lineRange) len() int64 { return r.end - r.first }

// upTo is the part of r that exists in a file of so many lines.
func (r lineRange) upTo(total int64) lineRange {
	return lineRange{min(r.first, total), min(r.end, total)}
}

// sub is the part of r that inner selects, counting from r.first.
func (r lineRange) sub(inner lineRange) lineRange {
	return lineRange{add(r.first, inner.first), add(r.first, inner.end)}.upTo(r.end)
}

// cutter is a view that can show a range of its lines without producing the
// lines before them.
type cutter interface {
	cut(r lineRange) tree.File
}

// cut returns the lines r of f, at no cost.
func cut(f tree.File, r lineRange) tree.File {
	if r == allLines {
		return f
	}
	if c, ok := f.(cutter); ok {
		return c.cut(r)
	}
	return &section{parent: f, lines: r}
}

// add and multiply stop at tree.End, which stands for "no end".
func add(a, b int64) int64 {
	return a + min(b, tree.End-a)
}

func multiply(a, b int64) int64 {
	if b != 0 && a > tree.End/b {
		return tree.End
	}
	return a * b
}

// share is the k-th of n consecutive parts of total lines, for k < n.
func share(total, k, n int64) lineRange {
	boundary := func(k int64) int64 {
		high, low := bits.Mul64(uint64(k), uint64(total))
		quotient, _ := bits.Div64(high, low, uint64(n))
		return int64(quotient)
	}
	return lineRange{boundary(k), boundary(k + 1)}
}

// shareOf is the k for which share(total, k, n) holds line, for line < total.
func shareOf(total, line, n int64) int64 {
	high, low := bits.Mul64(uint64(line+1), uint64(n))
	quotient, remainder := bits.Div64(high, low, uint64(total))
	if remainder == 0 {
		quotient--
	}
	return int64(quotient)
}
