package concat

import (
	"fmt"
	"math/bits"

	"dsfs/internal/base/tree"
)

// Range is the lines from First up to End, counted from 0. Both may lie past
// the end of a file.
type Range struct {
	First, End int64
}

// All is every line.
var All = Range{0, tree.End}

// String is part of file identities.
func (r Range) String() string { return fmt.Sprintf("%d-%d", r.First, r.End) }

// Len is the number of lines in r.
func (r Range) Len() int64 { return r.End - r.First }

// UpTo is the part of r that exists in a file of so many lines.
func (r Range) UpTo(total int64) Range {
	return Range{min(r.First, total), min(r.End, total)}
}

// Sub is the part of r that inner selects, counting from r.First.
func (r Range) Sub(inner Range) Range {
	return Range{Add(r.First, inner.First), Add(r.First, inner.End)}.UpTo(r.End)
}

// after is the part of r that follows the first n lines, counted afresh.
func (r Range) after(n int64) Range {
	if r.End != tree.End {
		r.End = max(r.End-n, 0)
	}
	return Range{max(r.First-n, 0), r.End}
}

// Add is a + b for numbers that are not negative, but at most tree.End.
func Add(a, b int64) int64 {
	return a + min(b, tree.End-a)
}

// Multiply is a * b for numbers that are not negative, but at most tree.End.
func Multiply(a, b int64) int64 {
	if b != 0 && a > tree.End/b {
		return tree.End
	}
	return a * b
}

// Split gives the k-th of n consecutive parts of total lines, for k < n.
func Split(total, k, n int64) Range {
	boundary := func(k int64) int64 {
		high, low := bits.Mul64(uint64(k), uint64(total))
		quotient, _ := bits.Div64(high, low, uint64(n))
		return int64(quotient)
	}
	return Range{boundary(k), boundary(k + 1)}
}

// PartOf is the k for which Split(total, k, n) holds line, for line < total.
func PartOf(total, line, n int64) int64 {
	high, low := bits.Mul64(uint64(line+1), uint64(n))
	quotient, remainder := bits.Div64(high, low, uint64(total))
	if remainder == 0 {
		quotient--
	}
	return int64(quotient)
}

// Holds reports whether line is in r.
func (r Range) Holds(line int64) bool { return r.First <= line && line < r.End }
