package zstd

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasBMI2 {
		sprint = bmi2Sprint
	}
}

// bmi2Sprint is portableSprint in assembly. It checks no bounds: a table's
// states lead only to its own, and in.left starts inside the stream and falls.
//
//go:noescape
func bmi2Sprint(tables *[fieldCount]table, in *backward, at *states, out []sequence) int
