package zstd

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI2 {
		loops = innerLoops{decodeOne: decodeOneBMI2, decodeTwo: decodeTwoBMI2, sum: sumAVX2, execute: executeAVX2}
	}
}

//go:noescape
func decodeOneBMI2(l *lane, n int) int

//go:noescape
func decodeTwoBMI2(l *[2]lane, n int) int

//go:noescape
func sumAVX2(s []sequence) (literals, matched int)

//go:noescape
func executeAVX2(p *pass) bool

// move is one case of recent.after, as a permutation of a vector and an addition
// to it. The vector holds the three offsets, and then the coded value.
//
//nolint:unused // assembly uses it
type move struct{ from, add [4]int32 }

// moves lets assembly update the recent offsets without a branch. Its index is
// twice the coded value, or 8 for a new offset, plus 1 if there are no literals.
//
//nolint:unused // assembly uses it
var moves = func() [10]move {
	first := move{from: [4]int32{0, 1, 2}}
	second := move{from: [4]int32{1, 0, 2}}
	third := move{from: [4]int32{2, 0, 1}}
	firstLessOne := move{from: [4]int32{0, 0, 1}, add: [4]int32{-1}}
	fresh := move{from: [4]int32{3, 0, 1}, add: [4]int32{-3}}
	return [10]move{2: first, second, second, third, third, firstLessOne, fresh, fresh}
}()
