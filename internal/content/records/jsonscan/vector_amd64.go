package jsonscan

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// skipVectors passes over ordinary bytes and the usual two-byte escapes in a
// string, and gives their length. It may stop early, but never inside an escape.
//
//go:noescape
func skipVectors(text []byte) int

// unescapeVectors is Unescape for as far as skipVectors would go. lf and cr are
// what \n and \r become.
//
//go:noescape
func unescapeVectors(dst, src []byte, lf, cr byte) (written, read int)

// packing has, for each set of eight bytes, the shuffle that moves them to the front.
//
//nolint:unused // the assembly reads it
var packing = func() (shuffles [256]uint64) {
	for set := range shuffles {
		for i := 7; i >= 0; i-- {
			if set>>i&1 != 0 {
				shuffles[set] = shuffles[set]<<8 | uint64(i)
			}
		}
	}
	return shuffles
}()
