package zstd

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasBMI2 {
		fastLoop = bmi2FastLoop
	}
}

// bmi2FastLoop is portableFastLoop in assembly. It checks no bounds: a table's
// states lead only to its own, and in.left starts inside the stream and falls.
//
//go:noescape
func bmi2FastLoop(tables *[fieldCount]table, in *backward, at *states, out []sequence) int
