// Package callsite finds the function that called stat, in a thread that is
// blocked in that call.
//
// A program's name does not say what it will do with a file's size: Python's
// open() and os.path.getsize() both ask for it, and only the second uses it. The
// function that asked does say so. A few functions call stat only for the mode or
// the block size, and are right when told 0, as they must be for files in /proc.
//
// # How the function is found
//
// Take a C program that calls fopen and then getline. glibc sizes the stream's
// buffer in _IO_file_doallocate, which calls fstat, which enters the kernel.
//
//  1. /proc/TID/syscall gives the number of the system call, the stack pointer,
//     and the address of the next instruction, which is inside fstat (thread.go).
//  2. /proc/TID/maps says that this address belongs to libc.so.6 (memory.go).
//  3. libc's unwind tables, which stripping leaves in place, say how far above the
//     stack pointer fstat keeps its return address (unwind.go). Nothing else on
//     the stack is looked at, because stacks are full of stale return addresses.
//  4. The tables of the file that holds the return address give the start of the
//     function that it points into.
//  5. That start is compared with the address of _IO_file_doallocate, from libc's
//     dynamic symbols (image.go). CPython's function has no symbol, and is found
//     through its type (python.go).
//
// Only the caller of stat counts, never the caller's caller. So only the frame of
// libc's stat is unwound. It is a leaf that keeps nothing on the stack, and GCC
// gives it no frame pointer even in a libc that is built with them.
//
// # Doubt
//
// Whatever is unexpected gives Other, which makes the program wait for the true
// size. The memory is the caller's to corrupt, so no length in it is trusted, and
// one search has a budget of reads and bytes. Everything is read from memory, not
// from files, which may have been deleted or lie in another mount namespace.
// Nothing is written, and the thread is never stopped or traced.
package callsite

import (
	"path"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Site is a function that calls stat.
type Site int

const (
	// Other is any function that might use the size, or one that was not found.
	Other Site = iota
	// Stdio is glibc's _IO_file_doallocate, which wants the block size.
	Stdio
	// PythonOpen is CPython's FileIO.__init__, which wants the mode and the block size.
	PythonOpen
	// ZshCompletion is ztat in zsh's completion module, which wants the mode.
	ZshCompletion
)

// maxPythons is how many builds of CPython are remembered.
const maxPythons = 64

// Finder finds call sites. It is safe for concurrent use.
type Finder struct {
	// typeOffsets remembers where each build of CPython describes its FileIO type.
	typeOffsets *lru.Cache[fileID, uint64]
}

// NewFinder returns a Finder that has seen no program yet.
func NewFinder() *Finder {
	typeOffsets, _ := lru.New[fileID, uint64](maxPythons) // fails only for a size of 0
	return &Finder{typeOffsets}
}

// siteOf names the function that made a blocked system call through libc.
func (f *Finder) siteOf(call systemCall, mem *memory) Site {
	if !call.isStat() {
		return Other
	}
	libc := loadImage(mem, call.pc)
	if libc == nil || !isGlibc(libc.path) {
		return Other
	}
	returnAddress, found := libc.returnAddress(call.pc, call.sp)
	if !found {
		return Other
	}
	caller := loadImage(mem, returnAddress)
	if caller == nil {
		return Other
	}
	// The address just before a return address is inside the call instruction.
	function, found := caller.functionAt(returnAddress - 1)
	if !found {
		return Other
	}

	var site Site
	var start uint64 // of the one function in that file that is spared
	switch name := path.Base(caller.path); {
	case caller.bias == libc.bias:
		site = Stdio
		start = caller.symbol("_IO_file_doallocate")
	case strings.HasPrefix(name, "python"), strings.HasPrefix(name, "libpython"):
		site = PythonOpen
		start = f.fileIOInit(caller)
	case name == "complete.so":
		site = ZshCompletion
		start = caller.symbol("ztat")
	}
	if start == 0 || start != function.start {
		return Other
	}
	return site
}

// isGlibc knows its file's name since version 2.34, and the name before that.
func isGlibc(file string) bool {
	name := path.Base(file)
	return name == "libc.so.6" || strings.HasPrefix(name, "libc-2.")
}
