package engine

import (
	"runtime"

	"dsfs/internal/engine/scheduler"
)

// The default for Options.Memory grows with the machine, since each busy core
// needs a decoder and its readahead.
const (
	LeastDefaultMemory = 512 << 20
	mostDefaultMemory  = 4 << 30
	memoryPerCore      = 128 << 20
	machineShare       = 16 // it takes at most one part in so many
)

// DefaultMemory returns a value for Options.Memory that suits this machine.
func DefaultMemory() int64 { return defaultMemory(runtime.GOMAXPROCS(0), scheduler.MachineMemory()) }

func defaultMemory(cores int, machine int64) int64 {
	wanted := min(int64(cores)*memoryPerCore, mostDefaultMemory, machine/machineShare)
	const mib = 1 << 20
	return max(wanted/mib*mib, LeastDefaultMemory)
}
