package scheduler

import "github.com/KimMachineGun/automemlimit/memlimit"

// MachineMemory returns the memory of the machine, or of the process's cgroup if
// that is less. It is 0 if unknown.
func MachineMemory() int64 {
	total, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		total = min(total, limit)
	}
	return int64(total)
}
