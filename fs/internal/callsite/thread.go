package callsite

import (
	"slices"
	"strconv"
	"strings"
)

// statCalls are the numbers of stat, fstat, lstat and newfstatat on x86-64.
var statCalls = []uint64{4, 5, 6, 262}

// systemCall is where a thread entered the kernel.
type systemCall struct {
	number uint64
	sp     uint64 // the stack pointer
	pc     uint64 // the address of the instruction after the call
}

func (c systemCall) isStat() bool { return slices.Contains(statCalls, c.number) }

// parseSystemCall reads /proc/TID/syscall: the call's number, its six arguments,
// the stack pointer and the program counter.
func parseSystemCall(line string) (call systemCall, ok bool) {
	fields := strings.Fields(line)
	if len(fields) != 9 {
		return call, false
	}
	var values [9]uint64
	for i, field := range fields {
		value, err := strconv.ParseUint(field, 0, 64)
		if err != nil {
			return call, false
		}
		values[i] = value
	}
	return systemCall{number: values[0], sp: values[7], pc: values[8]}, true
}
