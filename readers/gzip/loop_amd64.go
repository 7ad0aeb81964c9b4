package gzip

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 {
		fastLoop = avx2Loop
	}
}

// avx2Loop is fastLoop in assembly.
//
//go:noescape
func avx2Loop(t *tables, in []byte, pos int, out []byte, head, pause, floor int) (newPos, newHead int)
